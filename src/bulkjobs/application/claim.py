"""The first step of a remote slice: commit each attempt and its lease before anything is sent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bulkjobs.application.lookups import authority_of, conflicts_of, routes_of
from bulkjobs.application.pins import assign_pins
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
from bulkjobs.domain.remote.enrolments import Route, takes_pin
from bulkjobs.domain.remote.messages import Order
from bulkjobs.domain.targets import FAILED, PENDING, Target
from bulkjobs.ports.vault import Vault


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
    claimed = []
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
        claimed.append((case.target, command, route))
    errands.sends += _write_orders(bench.context.vault, edit, claimed)


def _write_orders(
    vault: Vault, edit: RemoteEdit, claimed: Sequence[tuple[Target, Command, Route]]
) -> Iterator[Errand]:
    """Gather what each command needs, opening its secrets. A new PIN is stored with the claim."""
    uow, operation = edit.uow, edit.operation
    acts = [(target, route) for target, command, route in claimed if not command.question]
    macs = [target for target, route in acts if takes_pin(route, operation)]
    pins = assign_pins(vault, uow, edit.job, macs)
    app = uow.apps.get(operation.app) if isinstance(operation, AppOperation) else None
    identifier = content = None
    if isinstance(operation, ProfileOperation) and (profile := uow.profiles.get(operation.profile)):
        identifier = profile.identifier
        content = None if isinstance(operation, RemoveProfile) else vault.open(profile.sealed)
    for target, command, route in claimed:
        token = route.enrolment.sealed_unlock_token if operation.needs_unlock_token else None
        order = Order(
            command_id=command.id,
            udid=route.enrolment.udid,
            operation=Query() if command.question else operation,
            platform=route.platform,
            argument=target.argument,
            app=app,
            profile_identifier=identifier,
            profile_content=content,
            pin=pins.get(target.serial),
            unlock_token=token and vault.open(token),
        )
        yield Errand(route.connector, command, order)
