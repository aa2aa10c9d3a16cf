import pytest

from bulkjobs import Mishap, Mood, ReleaseLocation, SetAssetTag, SetFields, SetLocation, WriteBack
from bulkjobs.application.remote.receipts import record_events
from bulkjobs.domain.remote.messages import Enrolled, SendOutcome, SendResult
from tests.unit.application.school import LAB, NORTH, refused

IGNORED = SendResult(SendOutcome.QUEUED)


@pytest.fixture
def google(school):
    return school.vendor("google", NORTH[:3], ["location", "asset_tag"], cells={"location": "Hall"})


def followers(school, job):
    jobs = map(school.tech.job, school.job(job).write_backs)
    return {each.via: each for each in jobs}


def room(vendor, record_id):
    return vendor.records[record_id].row.location


def test_a_job_is_followed_by_a_write_back_to_each_connector_that_writes_its_field(school, google):
    jamf = school.vendor("jamf", NORTH[2:], ["location"])
    silent, tags = school.vendor("off", NORTH), school.vendor("tags", NORTH, ["asset_tag"])
    job = school.run(LAB, NORTH)
    written = followers(school, job)
    assert {name: each.counts.succeeded for name, each in written.items()} == {
        "google": 3,
        "jamf": 2,
    }
    assert {each.follows for each in written.values()} == {job.id}
    assert (room(google, "google-N3"), room(jamf, "jamf-N3")) == ("Lab", "Lab")
    assert room(silent, "off-N1") is room(tags, "tags-N1") is None
    assert school.target(written["jamf"], "N3").result["values"] == {"location": "Lab"}


def test_a_retry_touches_only_the_writes_that_failed(school, google):
    google.records["google-N2"].mood = Mood.ERROR
    write_back = followers(school, school.run(LAB, NORTH))["google"]
    assert school.outcomes(write_back) == ["succeeded", "failed: server_refused", "succeeded"]
    google.records["google-N2"].mood = Mood.WELL
    school.tech.retry(write_back.id)
    school.work()
    assert school.job(write_back).all_succeeded
    assert [len(record.received) for record in google.records.values()] == [1, 2, 1]


def test_each_device_gets_only_the_fields_that_its_row_set(school, google):
    school.run(
        SetFields(), {"N1": {"location": "Lab"}, "N2": {"asset_tag": "T2", "status": "Lost"}}
    )
    sent = [dict(each.values) for r in google.records.values() for each in r.received]
    assert sent == [{"location": "Lab"}, {"asset_tag": "T2"}]


def test_a_write_back_outlives_its_creators_rights_and_takes_none_of_their_limits(school, google):
    school.limit(creations_per_minute=2, max_open_jobs=1)
    school.tech.submit(LAB, ["N1"])
    school.app.worker().sweep()
    school.tech.submit(LAB, ["N4"])
    school.admin.set_user("tech", active=False)
    school.work()
    assert room(google, "google-N1") == "Lab"


def test_a_connector_that_may_no_longer_write_sends_nothing(school, google):
    job = school.tech.submit(LAB, ["N1"])
    school.app.worker().sweep()
    school.admin.set_connector("google", writes=[])
    school.work()
    assert school.outcomes(followers(school, job)["google"]) == ["failed: writing_off"]
    assert room(google, "google-N1") == "Hall"


def test_what_was_written_is_no_disagreement_and_never_returns_as_news(school, google):
    job = school.run(LAB, ["N1"])
    assert school.tech.device("N1").disagreements == []
    school.wait(hours=1)
    assert school.admin.sync_connector("google").changed == 0
    school.tech.run(school.tech.undo(job.id).id)
    device = school.tech.device("N1")
    assert (device.location, device.location_owner) == ("Hall", "sync")
    assert room(google, "google-N1") == "Hall"


def test_undo_clears_a_room_that_only_we_had_put_there(school):
    jamf = school.vendor("jamf", ["NEW"], ["location"])
    job = school.run(LAB, ["NEW"])
    school.wait(hours=1)
    school.admin.sync_connector("jamf")
    school.tech.run(school.tech.undo(job.id).id)
    assert school.location("NEW") is room(jamf, "jamf-NEW") is None


def test_a_list_that_trails_our_write_is_passed_over_for_ten_minutes(school, google):
    school.tech.run(school.tech.undo(school.run(LAB, ["N1"]).id).id)
    google.edit("google-N1", location="Lab", name="Renamed")
    school.wait(minutes=9)
    school.admin.sync_connector("google")
    assert (school.location("N1"), school.tech.device("N1").name) == ("Hall", "Renamed")
    school.wait(minutes=2)
    school.admin.sync_connector("google")
    assert school.location("N1") == "Lab"


def test_a_release_is_not_written_back_and_takes_what_the_leader_now_holds(school, google):
    school.run(LAB, ["N1"])
    assert not school.run(ReleaseLocation(), ["N1"]).write_backs
    assert school.location("N1") == "Lab"


def test_a_write_that_the_record_never_shows_fails(school, google):
    google.mishaps.append(IGNORED)
    write_back = followers(school, school.run(LAB, ["N1"]))["google"]
    assert school.outcomes(write_back) == ["running"]
    school.wait(minutes=11)
    assert school.outcomes(write_back) == ["failed: not_stored"]


def test_a_newer_write_waits_until_the_older_has_shown(school, google):
    google.mishaps.append(IGNORED)
    older = followers(school, school.run(LAB, ["N1"]))["google"]
    school.clock.advance(seconds=1)
    newer = followers(school, school.run(SetLocation("Gym"), ["N1"]))["google"]
    assert school.outcomes(newer) == ["pending: earlier_command"]
    google.edit("google-N1", location="Lab")
    school.settle()
    assert (school.outcomes(older), school.outcomes(newer)) == (["succeeded"], ["succeeded"])
    assert room(google, "google-N1") == "Gym"


def test_a_newer_write_stops_waiting_when_the_olders_record_is_replaced(school, google):
    google.mishaps.append(IGNORED)
    older = followers(school, school.run(LAB, ["N1"]))["google"]
    school.clock.advance(seconds=1)
    newer = followers(school, school.run(SetLocation("Gym"), ["N1"]))["google"]
    school.settle()
    school.tech.cancel(older.id)
    record_events(school.admin.context, "lincoln", "google", [Enrolled("google-N1", "N1")])
    school.settle()
    assert school.outcomes(newer) == ["succeeded"]


@pytest.mark.parametrize(
    ("later", "outcome"),
    [(SetLocation("Gym"), "cancelled: superseded"), (SetFields({"asset_tag": "T"}), "succeeded")],
)
def test_an_older_write_is_superseded_only_by_one_of_the_same_field(school, google, later, outcome):
    google.mishaps.append(Mishap.UNREACHED)
    older = followers(school, school.run(LAB, ["N1"]))["google"]
    school.clock.advance(seconds=1)
    school.run(later, ["N1"])
    school.settle()
    assert school.outcomes(older) == [outcome]
    assert room(google, "google-N1") == school.location("N1")


def test_an_older_write_back_that_sends_a_fresher_value_is_no_late_run(school, google):
    google.mishaps.append(Mishap.UNREACHED)
    for name in ("Lab", "Gym"):
        school.run(SetLocation(name), ["N1"])
        school.clock.advance(seconds=0.1)
    latest = school.tech.submit(SetLocation("Attic"), ["N1"])
    school.app.worker().sweep()
    school.tech.cancel(followers(school, latest)["google"].id)
    school.settle()
    assert (room(google, "google-N1"), school.tech.device("N1").warnings) == ("Attic", [])


@pytest.mark.parametrize(
    ("mishap", "cause"),
    [(Mishap.REPLY_LOST, "outcome_unknown"), (Mishap.UNREACHED, "server_unreachable")],
)
def test_a_send_that_is_to_be_tried_again_is_audited(school, google, mishap, cause):
    google.mishaps.append(mishap)
    school.run(LAB, ["N1"])
    sends = [each for each in school.history("N1") if each.action == WriteBack.name]
    assert [(each.after, each.detail["cause"]) for each in reversed(sends)] == [
        ("running", None),
        ("pending", cause),
    ]


def test_a_lost_reply_is_sent_again_with_the_value_as_it_then_stands(school, google):
    google.mishaps.append(Mishap.REPLY_LOST)
    write_back = followers(school, school.run(LAB, NORTH[:3]))["google"]
    school.settle()
    assert school.job(write_back).all_succeeded


def test_a_retried_job_is_followed_again_for_its_new_successes_alone(school, google):
    job = school.tech.submit(LAB, NORTH[:2])
    school.boss.move_devices(["N2"], "South")
    school.work()
    school.boss.move_devices(["N2"], "North")
    school.tech.retry(job.id)
    school.work()
    assert [school.tech.job(each).counts.total for each in school.job(job).write_backs] == [1, 1]
    assert [len(record.received) for record in google.records.values()] == [1, 1, 0]


def test_a_swap_of_tags_names_the_record_that_must_give_way(school):
    assets = school.vendor("assets", ["N1", "N2"], ["asset_tag"], unique_tags=True)
    school.run(SetAssetTag(), {"N1": "A", "N2": "B"})
    school.clock.advance(seconds=1)
    school.run(SetAssetTag(), {"N1": "B", "N2": "A"})
    assert [each.displaces for each in assets.records["assets-N1"].received] == [None, "assets-N2"]


def test_by_hand_it_sends_what_we_hold_and_clears_nothing_that_we_never_knew(school):
    google = school.vendor("google", NORTH[:3], cells={"location": "Hall"})
    school.run(LAB, NORTH)
    with refused("conflict", "which fields it may write"):
        school.tech.write_back(["N1"])
    school.admin.set_connector("google", writes=["location", "asset-tag"])
    google.edit("google-N1", asset_tag="Theirs")
    [item] = school.tech.preview_write_back(["N1"])["google"].items
    assert (item.before, item.after) == ("Hall", "Lab")
    with refused("unresolved_serials", "N4"):
        school.tech.write_back(NORTH)
    [job] = school.tech.write_back(NORTH, drop_unresolved=True)
    assert school.tech.run(job.id).counts.succeeded == 3
    assert google.records["google-N1"].row.asset_tag == "Theirs"
    with refused("forbidden"):
        school.user("reader").write_back(["N1"])


def test_by_hand_it_can_follow_a_job_or_be_submitted_as_one(school, google):
    jamf = school.vendor("jamf", NORTH)
    job = school.run(LAB, ["N1", "N4"])
    school.admin.set_connector("jamf", writes=["location"])
    assert [each.counts.total for each in school.tech.write_back(job_id=job.id)] == [1, 2]
    with refused("invalid_input", "google, jamf", option="via"):
        school.tech.submit(WriteBack(), ["N2"])
    school.run(WriteBack(), ["N2"], via="jamf")
    assert [room(jamf, f"jamf-{each}") for each in NORTH] == ["Lab", "Hall", None, "Lab"]


def undo_that_google_refuses(school, google, job):
    google.records["google-N1"].mood = Mood.ERROR
    undo = school.tech.run(school.tech.undo(job.id).id)
    school.settle()
    assert school.outcomes(followers(school, undo)["google"]) == ["failed: server_refused"]
    google.records["google-N1"].mood = Mood.WELL
    return followers(school, undo)["google"]


def sync_later(school):
    school.wait(hours=1)
    school.admin.sync_connector("google")


def job_whose_write_does_not_show(school, google):
    google.mishaps.append(IGNORED)
    job = school.run(LAB, ["N1"])
    school.wait(minutes=11)
    assert school.outcomes(followers(school, job)["google"]) == ["failed: not_stored"]
    return job


@pytest.mark.parametrize("syncs_between", [False, True])
@pytest.mark.parametrize("shows_late", [False, True])
def test_no_sync_reverts_an_undo_whose_write_back_failed(school, google, shows_late, syncs_between):
    job = job_whose_write_does_not_show(school, google) if shows_late else school.run(LAB, ["N1"])
    google.edit("google-N1", location="Lab")
    if syncs_between:
        sync_later(school)
    write_back = undo_that_google_refuses(school, google, job)
    for _ in range(2):
        sync_later(school)
        device = school.tech.device("N1")
        assert (device.location, [each.theirs for each in device.disagreements]) == (
            "Hall",
            ["Lab"],
        )
    school.tech.retry(write_back.id)
    school.settle()
    assert room(google, "google-N1") == "Hall"


def test_a_value_that_we_failed_to_write_is_news_once_a_sync_has_shown_that(school, google):
    undo_that_google_refuses(school, google, job_whose_write_does_not_show(school, google))
    sync_later(school)
    google.edit("google-N1", location="Lab")
    sync_later(school)
    assert school.location("N1") == "Lab"
