"""The first step of a remote slice: commit each attempt and its lease before anything is sent."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from bulkjobs.application.lookups import authority_of, conflicts_of, routes_of
from bulkjobs.application.remote_editing import Case, RemoteEdit
from bulkjobs.application.slices import Bench
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.operations.commands import (
    AppOperation,
    ProfileOperation,
    Query,
    RemoveProfile,
)
from bulkjobs.domain.remote.catalogue import Connector
from bulkjobs.domain.remote.commands import Command
from bulkjobs.domain.remote.delivery import awaited
from bulkjobs.domain.remote.enrolments import Pin, Route
from bulkjobs.domain.remote.messages import Order
from bulkjobs.domain.targets import FAILED, PENDING


class Errand(NamedTuple):
    connector: Connector
    command: Command
    order: Order | None = None


@dataclass
class Errands:
    """What to do at the MDM server once the claim has committed."""

    sends: list[Errand] = field(default_factory=list)
    wakes: list[Errand] = field(default_factory=list)
    looks: list[Errand] = field(default_factory=list)
    refused: int = 0


def claim(bench: Bench, edit: RemoteEdit, most: int) -> Errands:
    errands = Errands()
    targets, reached = edit.next_slice(most)
    ready: list[Case] = []
    out: list[Case] = []
    for case in edit.cases(targets):
        is_ready = case.state.status is PENDING and not awaited(case.state, case.commands)
        (ready if is_ready else out).append(case)
    edit.job = edit.job.with_course(reached=reached)
    if out:
        _attend(bench, edit, out, errands)
    if ready:
        _start(bench, edit, ready, errands)
    return errands


def _attend(bench: Bench, edit: RemoteEdit, cases: Sequence[Case], errands: Errands) -> None:
    """Commands that are out: end the leases and silences that have run out, and watch the rest."""
    known = bench.context.gateways.traits
    connectors = {each.name: each for each in edit.uow.connectors.all() if each.kind in known}
    rules = edit.rules
    for case in cases:
        out = awaited(case.state, case.commands)
        edit.move(case, case.state._replace(due_at=rules.next_look(out)))
        for command in out:
            connector = connectors.get(command.connector or "")
            if connector and command.wants_wake:
                errands.wakes.append(Errand(connector, command))
            if connector and command.polled:
                errands.looks.append(Errand(connector, command))
            command = command._replace(wants_wake=False)
            edit.note(case, command)
            edit.learn(case, command.lapsed(rules.now, rules.silence))


def _start(bench: Bench, edit: RemoteEdit, cases: Sequence[Case], errands: Errands) -> None:
    uow, job, operation, rules = edit.uow, edit.job, edit.operation, edit.rules
    serials = [case.target.serial for case in cases]
    authority = authority_of(uow, job, operation, uow.grant(job.creator))
    routes = routes_of(bench.context, uow, operation, serials)
    conflicts = conflicts_of(uow, job, operation, serials)
    writer = _OrderWriter(bench, edit, serials)
    for case in cases:
        serial = case.target.serial
        route, denial = routes[serial], authority.refuses(case.target.campus)
        if denial or serial in conflicts or isinstance(route, str):
            cause = Cause.COMMAND_CONFLICT if serial in conflicts else Cause.NOT_ENROLLED
            edit.move(case, case.state.attempted().ended(FAILED, uow.now, denial or cause))
            errands.refused += 1
            continue
        question = rules.must_ask(case.commands, route.enrolment.udid)
        command = edit.new_command(case, route, bench.lease, question=question)
        edit.move(case, rules.claimed(case.state, case.commands))
        errands.sends.append(Errand(route.connector, command, writer.write(case, command, route)))
    uow.pins.add(writer.new_pins)


class _OrderWriter:
    """Gathers what a command needs, opening its secrets. A new PIN is stored with the claim."""

    def __init__(self, bench: Bench, edit: RemoteEdit, serials: Sequence[str]) -> None:
        uow, operation = edit.uow, edit.operation
        self._vault, self._edit = bench.context.vault, edit
        self.new_pins: list[Pin] = []
        pins = uow.pins.of_devices(serials) if operation.needs_pin else []
        self._pins = {pin.serial: pin for pin in pins if pin.job_id == edit.job.id}
        self._blank = Order("", "", operation)
        if isinstance(operation, AppOperation):
            self._blank = replace(self._blank, app=uow.apps.get(operation.app))
        if isinstance(operation, ProfileOperation) and (
            profile := uow.profiles.get(operation.profile)
        ):
            content = (
                None if isinstance(operation, RemoveProfile) else self._vault.open(profile.sealed)
            )
            self._blank = replace(
                self._blank, profile_identifier=profile.identifier, profile_content=content
            )

    def write(self, case: Case, command: Command, route: Route) -> Order:
        operation, enrolment = self._edit.operation, route.enrolment
        if command.question:
            return Order(command.id, enrolment.udid, Query(), route.platform)
        token = enrolment.sealed_unlock_token if operation.needs_unlock_token else None
        return replace(
            self._blank,
            command_id=command.id,
            udid=enrolment.udid,
            platform=route.platform,
            argument=case.target.argument,
            pin=self._pin(case) if operation.needs_pin and route.takes_pin else None,
            unlock_token=token and self._vault.open(token),
        )

    def _pin(self, case: Case) -> str:
        """The same for every attempt of one target, since any of them may be the one that ran."""
        target, job = case.target, self._edit.job
        if known := self._pins.get(target.serial):
            return self._vault.open(known.sealed).decode()
        pin = f"{secrets.randbelow(1_000_000):06}"
        sealed, now = self._vault.seal(pin.encode()), self._edit.uow.now
        self.new_pins.append(Pin(target.serial, job.id, target.campus, job.operation, now, sealed))
        return pin
