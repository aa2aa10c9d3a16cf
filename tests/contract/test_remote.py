from dataclasses import replace

import pytest

from bulkjobs.domain.causes import Cause
from bulkjobs.domain.remote.enrolments import Enrolment, Pin
from bulkjobs.domain.remote.messages import Answer, Verdict
from bulkjobs.domain.rows import Platform
from tests.contract.records import NOW, ODD_TEXTS, at, command, job_id

EVERY_BYTE = bytes(range(256))


def save_commands(store, *commands):
    store.add_targets(["North", "North"])
    with store.write() as uow:
        uow.commands.save(commands)


def test_a_command_is_added_and_then_replaced(store):
    save_commands(store, command("a"))
    learnt = command(
        "a",
        verdict=Verdict.QUEUED,
        cause=Cause.DEVICE_ERROR,
        answer=Answer.ERROR,
        answered_at=at(1),
        heard_at=at(2),
        resolved_ran=False,
        resolved_at=at(3),
        wants_wake=True,
    )
    stand_in = command("b", sequence=2, connector=None, udid=None, question=True, polled=True)
    with store.write() as uow:
        uow.commands.save([learnt, stand_in])
    with store.read() as uow:
        assert uow.commands.get(["b", "a"]) == [learnt, stand_in]


@pytest.mark.parametrize("text", ["", "a\x00", "\n", "\ud800", "x" * 10_000], ids=range(5))
def test_any_text_may_be_given_as_a_commands_id(store, text):
    save_commands(store, command("a"))
    with store.read() as uow:
        assert uow.commands.get([text, *ODD_TEXTS, "a"]) == [command("a")]


def test_commands_come_in_sequence_by_target_or_by_device(store):
    first, second = command("z"), command("y", sequence=2)
    elsewhere = command("x", job=2, sequence=3)
    save_commands(store, elsewhere, second, first, command("w", position=2))
    with store.read() as uow:
        assert uow.commands.of_targets(job_id(1), [1, 9]) == [first, second]
        assert uow.commands.of_devices(["D1", "D9"]) == [first, second, elsewhere]
        assert uow.commands.of_devices(["D1"], first.operation) == [first, second, elsewhere]
        assert uow.commands.of_devices(["D1"], "device.other") == []
        assert uow.commands.of_targets(job_id(1), []) == uow.commands.of_devices([]) == []


def test_a_jobs_connectors_are_those_that_its_commands_name(store):
    unrouted, elsewhere = command("b", sequence=2, connector=None), command("c", 2, connector="x")
    save_commands(store, command("a"), unrouted, elsewhere)
    with store.read() as uow:
        assert uow.commands.connectors_of(job_id(1)) == {"mdm"}
        assert uow.commands.connectors_of(job_id(9)) == set()


def test_a_command_outlives_its_device_until_it_is_removed(store):
    save_commands(store, command("a"), command("b", sequence=2))
    with store.write() as uow:
        uow.devices.remove(["D1"])
        uow.commands.remove(["b", "unknown"])
    with store.read() as uow:
        assert uow.commands.of_devices(["D1"]) == [command("a")]


def test_enrolments_are_added_and_replaced_by_udid(store):
    odd = {
        text: Enrolment(text, text, "mdm", True, Platform.IOS, NOW, EVERY_BYTE)
        for text in ODD_TEXTS
    }
    with store.write() as uow:
        uow.enrolments.save([Enrolment(text) for text in ODD_TEXTS])
        uow.enrolments.save(list(odd.values()))
    with store.read() as uow:
        assert uow.enrolments.get([*ODD_TEXTS, "unknown"]) == odd


def test_only_an_active_enrolment_is_found_by_serial(store):
    current = Enrolment("new", "D1")
    ended = [Enrolment("old", "D1", active=False), Enrolment("gone", "D2", active=False)]
    with store.write() as uow:
        uow.enrolments.save([current, *ended, Enrolment("nameless")])
    with store.read() as uow:
        assert uow.enrolments.active(["D1", "D2", "D9"]) == {"D1": current}


def test_a_connector_adopts_only_enrolments_that_name_none(store):
    orphan, taken = Enrolment("a", "D1"), Enrolment("b", "D2", "other")
    with store.write() as uow:
        uow.enrolments.save([orphan, taken])
        uow.enrolments.adopt("mdm")
    with store.read() as uow:
        assert uow.enrolments.get(["a", "b"]) == {"a": replace(orphan, connector="mdm"), "b": taken}


def test_pins_come_newest_first_and_need_no_job_or_device(store):
    old, new, newest = (
        Pin(serial, job_id(number), "North", "device.lock", at(number), EVERY_BYTE)
        for number, serial in enumerate(["D1", "D1", "D2"])
    )
    with store.write() as uow:
        assert uow.pins.newest() is None
        uow.pins.add([old, newest, new])
    with store.read() as uow:
        assert uow.pins.of_devices(["D1", "D9"]) == [new, old]
        assert uow.pins.newest() == newest
