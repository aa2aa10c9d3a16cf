"""The part of a submission's checks that concerns connectors."""

from collections.abc import Iterator, Sequence

from bulkjobs.application.context import Context, no_such
from bulkjobs.application.remote.connectors import find_connector
from bulkjobs.application.remote.other_jobs import conflicts_of
from bulkjobs.application.remote.routes import routes_of
from bulkjobs.application.remote.secret_key import secrets_of
from bulkjobs.application.write_backs import through
from bulkjobs.domain.inventory.devices import Device
from bulkjobs.domain.inventory.fields import FieldName
from bulkjobs.domain.jobs.admission import ERASE_WINDOW
from bulkjobs.domain.jobs.device_list import Listed, Problem
from bulkjobs.domain.jobs.job import Job
from bulkjobs.domain.jobs.targets import Target
from bulkjobs.domain.operations.base import RemoteOperation
from bulkjobs.domain.operations.write_back import as_argument
from bulkjobs.domain.refusals import Code, Hint, Refusal, invalid
from bulkjobs.domain.remote import repeats
from bulkjobs.domain.remote.connectors import Connector, certificate_notice, check_certificate
from bulkjobs.domain.remote.links import NoRoute, Route
from bulkjobs.domain.text import counted, listing, quoted
from bulkjobs.ports.storage import UnitOfWork


class Routing:
    """Finds each listed device's route. One that has none becomes a problem of the list."""

    def __init__(
        self,
        context: Context,
        uow: UnitOfWork,
        operation: RemoteOperation,
        via: str | None,
        listed: Listed,
    ) -> None:
        self._context, self._uow, self._operation = context, uow, operation
        self._via = find_connector(uow, via).name if via is not None else None
        if operation.writes_fields and via is None:
            self._via = _the_one_that_writes(uow)
        found = routes_of(context, uow, operation, listed.entries, via=self._via)
        _ask_to_choose({s: way for s, way in found.items() if isinstance(way, NoRoute)})
        devices = uow.devices.get(found) if operation.writes_fields else {}
        self._fields: dict[str, str] = {}
        for serial, device in devices.items():
            if isinstance(way := found[serial], Route):
                self._fields[serial] = as_argument(known_fields(device, way.connector))
                found[serial] = way if self._fields[serial] else NoRoute("it has no value to write")
        for serial, way in found.items():
            if isinstance(way, NoRoute):
                listed.problems.append(Problem(serial, listed.entries.pop(serial).line, way.reason))
        self._routes = {s: way for s in listed.entries if isinstance(way := found[s], Route)}
        self._connectors = {way.connector.name: way.connector for way in self._routes.values()}

    @property
    def makes_pins(self) -> bool:
        return any(route.takes_pin for route in self._routes.values())

    def checked(self, job: Job) -> Job:
        """The job with its subject and connectors, unless something stands in its way."""
        context, uow, operation = self._context, self._uow, self._operation
        if operation.writes_fields:
            return through(job, self._via or "")
        subject = _subject(context, uow, operation, list(self._routes.values()))
        job = job._replace(
            subject=subject, via=self._via, connectors=tuple(sorted(self._connectors))
        )
        if self.makes_pins:
            secrets_of(context.vault, uow)  # refuses now, not at the claim, without the key
        for connector in self._connectors.values():
            check_certificate(connector, uow.now)
        if held := conflicts_of(context, uow, job, operation, self._routes, job.repeats_meant_at):
            raise repeats.repeat_refusal({s: held[s] for s in self._routes if s in held})
        return job

    def with_fields(self, targets: list[Target]) -> list[Target]:
        return [t._replace(argument=self._fields.get(t.serial, t.argument)) for t in targets]

    def warnings(self) -> list[str]:
        notices = (certificate_notice(each, self._uow.now) for each in self._connectors.values())
        return [*sorted(filter(None, notices)), *self._caps()]

    def notes(self) -> list[str]:
        alike = {(way.connector.name, way.platform): way for way in self._routes.values()}.values()
        notes = (way.support.notes_for(self._operation, way.platform) for way in alike)
        return list(dict.fromkeys(note for some in notes for note in some))

    def _caps(self) -> Iterator[str]:
        for name, connector in self._connectors.items() if self._operation.wipes else ():
            if cap := self._context.gateways.kinds[connector.kind].erases_a_day:
                used = len(self._uow.attempts.erase_times(name, self._uow.now - ERASE_WINDOW))
                wanted = sum(route.connector is connector for route in self._routes.values())
                waiting = max(wanted - max(cap - used, 0), 0)
                yield (
                    f"{name} allows {cap:,} erases a day, and earlier jobs have used {used:,}. "
                    f"Of this job's {wanted:,}, {waiting:,} will wait for room."
                )


def known_fields(device: Device, connector: Connector) -> list[FieldName]:
    """A field that nobody has filled or cleared here is not cleared there."""
    return [name for name in connector.writes if device.value(name) or device.field(name).manual]


def _the_one_that_writes(uow: UnitOfWork) -> str:
    if len(names := [each.name for each in writing_connectors(uow)]) > 1:
        raise invalid(f"Several connectors write. Name one: {listing(names)}.", Hint(option="via"))
    return names[0]


def writing_connectors(uow: UnitOfWork, via: str | None = None) -> list[Connector]:
    named = uow.connectors.all() if via is None else [find_connector(uow, via)]
    if writing := [each for each in named if each.writes]:
        return writing
    problem = f"{via} has not been told" if via else "No connector has been told"
    raise Refusal(
        Code.CONFLICT, f"{problem} which fields it may write.", Hint("set_connector", "writes")
    )


def _ask_to_choose(lost: dict[str, NoRoute]) -> None:
    if torn := {serial: way for serial, way in lost.items() if way.choices}:
        choices = sorted({name for way in torn.values() for name in way.choices})
        raise invalid(
            f"Several connectors can send this to {counted(len(torn), 'device')}: {listing(torn)}. "
            f"Name the one to use: {listing(choices)}.",
            Hint(option="via"),
            serials=list(torn),
            connectors=choices,
        )


def _subject(
    context: Context, uow: UnitOfWork, operation: RemoteOperation, routes: Sequence[Route]
) -> str | None:
    """What the command is about. Refuses an app or a profile that cannot be sent."""
    if name := operation.app_name:
        if not (app := uow.apps.get(name)):
            raise no_such("app", name, "apps", Code.INVALID_INPUT)
        return app.subject
    if not (name := operation.profile_name):
        return operation.subject
    if not (profile := uow.profiles.get(name)):
        raise no_such("profile", name, "profiles", Code.INVALID_INPUT)
    size = len(context.vault.open(profile.sealed))
    if operation.effect.safe_to_repeat and not profile.settings_only:
        raise invalid(
            f"The profile {quoted(profile.name)} holds more than restrictions, Wi-Fi or proxy "
            "settings, so it is not safe to repeat. Install it as a profile instead."
        )
    for route in routes if operation.sends_profile else ():
        if size > (most := route.kind.largest_profile or size):
            raise Refusal(
                Code.TOO_LARGE,
                f"The profile {quoted(profile.name)} has {size:,} bytes, and "
                f"{route.connector.name} takes at most {most:,}. Split it into several.",
            )
    return profile.subject
