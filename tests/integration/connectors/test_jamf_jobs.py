"""Jamf Pro through an administrator's and a user's calls, on PostgreSQL."""

from datetime import UTC, datetime, timedelta

import pytest

import bulkjobs
from bulkjobs.entrypoints.files.importing import import_file
from tests.support.gateways import connector_for
from tests.support.school import TENANT, at_once
from tests.support.vendors.jamf import FakeJamf
from tests.support.vendors.jamf_calls import request_for
from tests.support.vendors.records import Mood
from tests.support.vendors.traffic import Call, Fault

both_ways = pytest.mark.parametrize("switches", FakeJamf.both_ways(), ids=["usual", "turned"])


class District:
    def __init__(self, school, jamf):
        self.jamf, self.clock = jamf, bulkjobs.SettableClock(datetime.now(UTC))
        jamf.now = self.clock.now
        school.environ |= jamf.environ
        self.app = school.connect(clock=self.clock)
        self.admin, self.me = self.app.admin(TENANT), self.app.acting_as(TENANT, "boss")
        writes = ["location", "asset_tag", "assigned_to"]
        self.admin.add_connector(
            "jamf", **jamf.options, writes=writes, campus="Unassigned", sync_every="never"
        )

    def sync(self):
        return self.admin.sync_connector("jamf")

    def run(self, operation, records, **options):
        job = self.me.submit(operation, [each.serial for each in records], **options)
        self.app.run_until_idle()
        return self.me.job(job.id)

    def wait(self, **duration):
        self.clock.advance(**duration)
        self.app.run_until_idle()

    def outcomes(self, job_id):
        return [each.error.code if each.error else each.status for each in self.me.targets(job_id)]


@pytest.fixture
def switches():
    return {}


@pytest.fixture
def jamf(stack, switches):
    return stack.enter_context(FakeJamf(**switches))


@pytest.fixture
def district(school, jamf):
    return District(school, jamf)


@both_ways
def test_rooms_cost_a_request_each_and_a_retry_touches_only_what_failed(district, jamf):
    records = [*jamf.populate(58), *jamf.populate(9, "ios")]
    assert district.admin.test_connector("jamf").ok
    assert district.sync().added == 67
    jamf.requests.clear()
    jamf.privileges.remove("Update Mobile Devices")
    [written] = district.run(bulkjobs.SetLocation("Lab"), records).write_backs
    assert district.outcomes(written) == ["succeeded"] * 58 + ["key_refused"] * 9
    assert jamf.requests[Call.READ] == 2
    jamf.privileges.add("Update Mobile Devices")
    jamf.requests.clear()
    district.me.retry(written)
    district.wait(seconds=1)
    assert (district.me.job(written).all_succeeded, jamf.requests) == (True, {Call.WRITE: 9})
    assert {(each.fields["location"], len(each.writes)) for each in records} == {("Lab", 1)}
    district.wait(minutes=11)
    assert district.sync().unchanged == 67


@pytest.mark.parametrize("end", ["a send", "a new key", "a week"])
def test_no_read_and_no_outage_hides_that_the_key_may_not_send(district, jamf, end):
    records = jamf.populate(3)
    district.sync()
    jamf.privileges.remove("Send Computer Restart Command")
    job = district.run(bulkjobs.Restart(), records)
    jamf.go_down()
    district.run(bulkjobs.SetLocation("Lab"), records[:1])
    jamf.come_up()
    assert len(district.me.connector_states()[0].troubles) == 2
    district.sync()
    assert not district.admin.test_connector("jamf").ok
    [trouble] = district.me.connector_states()[0].troubles
    assert "refused the connector's key" in trouble

    if end == "a send":
        jamf.privileges.add("Send Computer Restart Command")
        district.me.retry(job.id)
        district.app.run_until_idle()
    elif end == "a new key":
        district.admin.set_connector("jamf", key="another")
    else:
        district.clock.advance(days=7)
        district.sync()
    assert district.me.connector_states()[0].troubles == []


@both_ways
def test_clearing_succeeds_only_if_the_record_shows_it(district, jamf):
    records = [jamf.add(platform=each, location="Hall") for each in ("macos", "ios")]
    district.sync()
    [written] = district.run(bulkjobs.SetFields({"location": None}), records).write_backs
    district.wait(minutes=11)
    assert district.outcomes(written) == ["succeeded" if jamf.blank_clears else "not_stored"] * 2


@pytest.mark.parametrize("site", ["North", None])
def test_a_sync_says_what_the_export_does(district, jamf, site):
    words = {"location": "12", "asset_tag": "T1", "model": "MacBook Air"}
    jamf.add("C02AAAA1", name="One", campus=site, **words).extra["building"] = "Main"
    jamf.add("C02AAAA2", name="Two").extra["building"] = "Annex"
    district.sync()
    export = (
        "Computer Name,Serial Number,Last Check-in,Site,Building,Room,Asset Tag,Model,Platform\n"
        f"One,C02AAAA1,,{site},Main,12,T1,MacBook Air,Mac\nTwo,C02AAAA2,,None,Annex,,,,Mac\n"
    )
    report = import_file(district.me, export.encode())
    assert (report.source, report.unchanged, report.held_moves) == ("jamf", 2, [])
    campuses = [each.campus for each in district.me.devices()]
    assert campuses == (["North", "Unassigned"] if site else ["Main", "Annex"])


def test_a_sync_that_breaks_off_changes_nothing(district, jamf):
    jamf.populate(3)
    jamf.faults[Call.LIST].extend([None, Fault.HTML_PAGE])
    with pytest.raises(bulkjobs.Refusal, match=r"web page.*not read to the end"):
        district.sync()
    assert district.me.count_devices().count == 0


@both_ways
def test_a_lock_whose_reply_is_lost_is_found_and_keeps_its_pin(district, jamf):
    found, doubtful = jamf.populate(2)
    district.sync()
    jamf.queue(doubtful, {"commandType": "DEVICE_LOCK"})
    jamf.faults[Call.COMMAND].extend([Fault.REPLY_LOST] * 2)
    job = district.run(bulkjobs.Lock(), [found, doubtful])
    district.wait(hours=2)  # by when the token has expired
    assert district.outcomes(job.id) == ["succeeded", "outcome_unknown"]
    [pin], [command] = district.me.pins(found.serial), found.commands
    assert (pin.pin, pin.state) == (command.body["pin"], "acknowledged")


def test_a_search_never_takes_the_command_of_another_attempt(district, jamf):
    mac = jamf.add()
    district.sync()
    jamf.now = lambda: district.clock.now() + timedelta(seconds=60)  # its clock is ahead
    first = district.run(bulkjobs.Restart(), [mac])
    district.wait(seconds=59)
    assert district.outcomes(first.id) == ["succeeded"]
    jamf.faults[Call.COMMAND].append(Fault.REQUEST_LOST)
    second = district.run(bulkjobs.Restart(), [mac], again=True)
    district.wait(minutes=5)
    assert (district.outcomes(second.id), len(mac.commands)) == (["outcome_unknown"], 1)


def test_an_erase_waits_until_the_device_has_been_seen(district, jamf):
    ipad = jamf.add(platform="ios", seen_ago=timedelta(days=3))
    district.sync()
    job = district.run(bulkjobs.Erase(), [ipad], expect=1)
    district.wait(minutes=30)
    assert not ipad.commands
    jamf.check_in(ipad)
    district.wait(minutes=21)
    district.wait(minutes=1)
    assert (district.outcomes(job.id), ipad.ran) == (["succeeded"], {"device.erase": 1})


def test_a_rename_waits_for_its_device_which_a_retry_wakes(district, jamf):
    ipad, mac = jamf.add(platform="ios", name="Old"), jamf.add()
    ipad.mood = Mood.OFFLINE
    district.sync()
    with pytest.raises(bulkjobs.Refusal):
        district.me.submit(bulkjobs.SetName(), {mac.serial: "New"})
    job = district.me.submit(bulkjobs.SetName(), {ipad.serial: "New"})
    district.wait(seconds=1)
    district.me.retry(job.id)
    district.wait(seconds=5)
    assert (jamf.woken, district.me.device(ipad.serial).name) == ([ipad], "Old")
    ipad.mood = Mood.WELL
    jamf.check_in(ipad)
    district.wait(minutes=1)
    assert (len(ipad.commands), district.me.device(ipad.serial).name) == (1, "New")


def test_all_processes_together_make_five_requests_at_once(school, district, jamf):
    jamf.delay = 0.1
    connector = connector_for(jamf)
    gateways = [school.connect().admin(TENANT).context.gateways for _ in range(3)]
    ways = [each.open(TENANT, connector) for each in gateways] * 5
    sends = zip(ways, map(request_for, jamf.populate(15)), strict=True)
    results = at_once([lambda way=way, it=it: way.send([it], 20) for way, it in sends])
    assert {sent.outcome for [sent] in results} == {"queued"}
    assert 1 < jamf.concurrency.peak <= 5
