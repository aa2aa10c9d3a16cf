"""Snipe-IT through an administrator's and a technician's calls, on PostgreSQL."""

import random
from datetime import UTC, datetime

import pytest

from bulkjobs import Refusal, SetAssetTag, SetFields, SetLocation, SettableClock
from bulkjobs.entrypoints.cli.show.targets import TARGETS
from bulkjobs.entrypoints.files.reports import export_job
from tests.support.school import TENANT, eventually
from tests.support.vendors.snipeit import FakeSnipeIt
from tests.support.vendors.traffic import Call, Fault


class Office:
    """One connector that writes all it can, and a clock that moves only when it is told to."""

    def __init__(self, school, snipe):
        school.environ |= snipe.environ
        self.snipe, self.clock = snipe, SettableClock(datetime.now(UTC))
        self.app = school.connect(clock=self.clock)
        self.admin, self.me = self.app.admin(TENANT), self.app.acting_as(TENANT, "boss")
        writes = ["location", "asset-tag", "status"]
        self.admin.add_connector(
            "snipe-it", **snipe.options, writes=writes, campus="North", sync_every="never"
        )

    def stock(self, count):
        records = self.snipe.populate(count)
        self.admin.sync_connector("snipe-it")
        return records

    def start(self, operation, serials):
        """The write-back, once all that needs no waiting has been done."""
        job = self.me.submit(operation, serials)
        self.app.run_until_idle()
        return self.me.job(self.me.job(job.id).write_backs[0])

    def finish(self, job):
        for _ in range(20):
            if (job := self.me.job(job.id)).finished_at:
                return job
            self.clock.advance(minutes=1)
            self.app.run_until_idle()
        raise AssertionError("The job never finished.")

    def errors(self, job):
        return {each.serial: each.error.message for each in self.me.targets(job.id) if each.error}


@pytest.fixture
def office(school):
    with FakeSnipeIt() as snipe:
        yield Office(school, snipe)


def tags(records):
    return {record.serial: record.fields["asset_tag"] for record in records}


def rotation(records):
    """Each takes the next one's tag, and the last the first's."""
    return dict(zip(tags(records), tags([*records[1:], records[0]]).values(), strict=True))


def test_a_room_that_is_missing_fails_its_device_alone_until_it_is_added(office):
    one, other = office.stock(2)
    assert office.admin.test_connector("snipe-it").ok
    office.snipe.add_room("Lab")
    rows = {
        one.serial: {"location": "Lab", "status": "Archived"},
        other.serial: {"location": "Gym"},
    }
    job = office.start(SetFields(), rows)
    [(serial, message)] = office.errors(job).items()
    assert serial == other.serial
    assert message.endswith("Snipe-IT has no location of this name. Add it there.")
    office.snipe.add_room("Gym")
    office.me.retry(job.id)
    assert office.finish(job).all_succeeded
    assert [(r.fields["location"], len(r.writes)) for r in (one, other)] == [("Lab", 1), ("Gym", 1)]
    office.clock.advance(hours=1)
    assert office.admin.sync_connector("snipe-it").changed == 0
    assert office.me.device(one.serial).disagreements == []


@pytest.mark.parametrize("settings", [{"requests_per_minute": "0"}, {"create_locations": "maybe"}])
def test_a_setting_that_makes_no_sense_is_refused(office, settings):
    with pytest.raises(Refusal, match="cannot be the"):
        office.admin.set_connector("snipe-it", settings=settings)


def test_a_swap_works_from_the_two_ends_of_a_job_and_so_does_its_undo(office):
    office.admin.configure(limits={"sweep_targets": 3})
    first, *_, last = records = office.stock(11)
    before = tags(records)
    wanted = {each.serial: f"NEW-{each.id}" for each in records} | rotation([first, last])
    job = office.finish(office.start(SetAssetTag(), wanted))
    assert job.all_succeeded
    assert tags(records) == wanted
    assert office.snipe.requests[Call.WRITE] == 11 + 2
    assert {target.attempts for target in office.me.targets(job.id)} == {1}
    undo = office.me.undo(job.follows)
    office.app.run_until_idle()
    assert office.finish(office.me.job(office.me.job(undo.id).write_backs[0])).all_succeeded
    assert tags(records) == before


@pytest.mark.parametrize("seed", range(3))
def test_rotations_work_in_any_order_with_two_workers_and_lost_replies(school, office, seed):
    chance, records = random.Random(seed), office.stock(23)
    chance.shuffle(records)
    wanted = rotation(records[:2]) | rotation(records[2:5]) | rotation(records[5:])
    office.admin.configure(limits={"sweep_targets": 3})
    office.snipe.delay = 0.01
    faults = [None] * 28 + [Fault.REPLY_LOST, Fault.REQUEST_LOST]
    office.snipe.faults[Call.WRITE] += chance.sample(faults, len(faults))
    local = office.me.submit(SetAssetTag(), dict(sorted(wanted.items())))

    def is_finished(job_id):
        done = {t.serial for t in office.me.targets(job_id) if t.status == "succeeded"}
        assert all(tags(records)[serial] == wanted[serial] for serial in done)
        if not office.me.job(job_id).counts.running:  # or the clock would end their leases
            office.clock.advance(seconds=10)
        return len(done) == len(wanted)

    with school.working(clock=office.clock), school.working(clock=office.clock):
        [job_id] = eventually(lambda: office.me.job(local.id).write_backs)
        eventually(lambda: is_finished(job_id), patience=20)
    assert tags(records) == wanted


def test_an_asset_whose_partner_fails_says_that_it_bears_a_temporary_tag(office):
    office.admin.configure(limits={"sweep_targets": 1})
    one, other = records = office.stock(2)
    other.extra["invalid"], wanted = "serial", rotation(records)
    job = office.finish(office.start(SetAssetTag(), wanted))
    assert job.counts.failed == 2
    assert "temporary tag" in office.errors(job)[one.serial]
    assert "unfinished on 1 asset" in office.admin.test_connector("snipe-it").notes[0]
    other.extra.clear()
    office.me.retry(job.id)
    assert office.finish(job).all_succeeded
    assert tags(records) == wanted


@pytest.fixture
def half_a_swap(office):
    """A write-back with a target that waits, whose result is only the vendor's reference."""
    job = office.start(SetAssetTag(), rotation(office.stock(2)))
    waiting = [each for each in office.me.targets(job.id) if not each.finished_at]
    assert {key for each in waiting for key in each.result} == {"reference"}
    return job, waiting


def test_a_target_that_waits_at_the_vendor_is_listed(half_a_swap):
    _, waiting = half_a_swap
    assert {TARGETS["Result"](each) for each in waiting} == {""}


def test_a_target_that_waits_at_the_vendor_is_exported(office, half_a_swap):
    job, waiting = half_a_swap
    export = export_job(office.me, job.id, status="pending")
    rows = [dict(zip(export.header, row, strict=True)) for row in export.rows]
    assert {row["serial"]: row["values"] for row in rows} == {each.serial: None for each in waiting}


def test_a_swap_that_is_undone_halfway_ends_with_the_first_tags(office):
    office.admin.configure(limits={"sweep_targets": 1})
    before = tags(records := office.stock(3))
    halfway = office.start(SetAssetTag(), rotation(records))
    assert any(tag.startswith("bulkjobs-swap-") for tag in tags(records).values())
    office.clock.advance(seconds=0.1)
    undo = office.me.undo(halfway.follows)
    office.app.run_until_idle()
    assert office.finish(office.me.job(office.me.job(undo.id).write_backs[0])).all_succeeded
    office.finish(halfway)
    assert tags(records) == before


def test_a_tag_that_is_taken_outside_the_job_moves_no_asset(office):
    [ours] = office.stock(1)
    theirs = office.snipe.add("", asset_tag="DESK-1")
    job = office.start(SetAssetTag(), {ours.serial: "DESK-1"})
    assert "Another asset in Snipe-IT has this tag" in office.errors(job)[ours.serial]
    assert ours.writes == theirs.writes == []


def test_two_workers_create_a_room_once(school, office):
    records = office.stock(13)
    office.admin.set_connector("snipe-it", settings={"create_locations": "yes"})
    office.admin.configure(limits={"sweep_targets": 2})
    office.snipe.delay = 0.02
    local = office.me.submit(SetLocation("Gym"), list(tags(records)))
    with school.working(clock=office.clock), school.working(clock=office.clock):
        [job_id] = eventually(lambda: office.me.job(local.id).write_backs)
        assert school.finished(office.me.job(job_id), office.me).all_succeeded
    assert [each.request.method for each in office.snipe.log].count("POST") == 1
