"""Every action on a list names its devices the same ways, and a stocktake compares one."""

import pytest

from bulkjobs import Lock, SetFields
from tests.unit.application.school import LAB, NORTH, refused, serials_of

ACTIONS = {
    "move": lambda me, serials, **options: me.move_devices(serials, "South", **options),
    "release": lambda me, serials, **options: me.release_campus(serials, **options),
    "delete": lambda me, serials, **options: me.delete_devices(serials, **options),
    "retire": lambda me, each, **options: me.retire_devices(
        each, unchecked=True, note="x", **options
    ),
    "reinstate": lambda me, serials, **options: me.reinstate_devices(serials, **options),
}


def suggestions(school, text, **options):
    with refused("unresolved_serials") as refusal:
        school.tech.preview(LAB, [text], **options)
    return refusal.value.details["suggestions"].get(text, [])


@pytest.mark.parametrize("act", ACTIONS.values(), ids=ACTIONS)
def test_an_action_takes_tags_and_serials_drops_on_request_and_has_a_dry_run(school, act):
    school.sync("N2", asset_tag="T-2")
    given, before = ["N1", "t-2", "N2", "NOPE9"], (school.boss.devices(), school.actions())
    with refused("unresolved_serials", "NOPE9"):
        act(school.boss, given, by="either")
    shown = act(school.boss, given, by="either", drop_unresolved=True, dry_run=True)
    assert (serials_of(shown), serials_of(shown.dropped)) == (["N1", "N2"], ["NOPE9"])
    assert (school.boss.devices(), school.actions()) == before
    assert serials_of(act(school.boss, given, by="either", drop_unresolved=True)) == ["N1", "N2"]


def test_a_job_drops_what_it_cannot_reach_on_request_and_says_what(school):
    school.sync("PROJECTOR", campus="North")
    job = school.tech.submit(Lock(), ["N1", "S1", "PROJECTOR"], drop_unresolved=True, expect=1)
    assert (job.counts.total, serials_of(job.dropped)) == (1, ["S1", "PROJECTOR"])
    with refused("unresolved_serials"):
        school.tech.submit(LAB, ["S1"], drop_unresolved=True)
    with refused("invalid_input", "error"):
        school.tech.submit(SetFields(), {"N1": {"status": "#REF!"}}, drop_unresolved=True)


def test_a_text_that_is_one_devices_serial_and_anothers_tag_is_refused(school):
    school.sync("N2", asset_tag="N1")
    with refused("unresolved_serials") as refusal:
        school.tech.submit(LAB, ["N1"], by="either")
    assert "another's tag" in refusal.value.details["problems"][0]["reason"]


def test_a_neighbour_in_a_sequence_is_no_suggestion(school):
    school.enrol(["5CD05012XK"])
    for neighbour in ("5CD03012XK", "5CD05021XK", "5CD05012XL"):
        assert suggestions(school, neighbour) == []
    assert suggestions(school, "5CDO5012XK") == suggestions(school, "5CD05012KX") == ["5CD05012XK"]


def test_tags_get_suggestions_too(school):
    school.sync("N1", asset_tag="004512")
    assert suggestions(school, "4512", by="asset-tag") == ["004512"]
    assert suggestions(school, "N1", by="asset-tag") == ["004512"]
    assert suggestions(school, "004513", by="asset-tag") == []


def test_a_stocktake_sorts_the_scans_and_only_marks_the_found(school):
    school.sync("N2", asset_tag="T2")
    school.sync("N3", location="Gym")
    scans = ["n1", "T2", "N2", "N3", "S1", "NOPE9"]
    school.tech.stocktake("store", scans, dry_run=True)
    assert not any(each.verified_at for each in school.tech.devices())
    count = school.tech.stocktake("STORE", scans)
    sorted_scans = (count.found, count.missing, count.elsewhere, count.unknown)
    assert list(map(serials_of, sorted_scans)) == [["N1", "N2"], ["N4"], ["N3"], ["S1", "NOPE9"]]
    assert (count.location, count.strays) == ("Store", ["N3"])
    assert [bool(each.verified_at) for each in school.tech.devices()] == [True, True, False, False]
    assert school.location("N3") == "Gym"


def test_a_dry_run_looks_for_the_missing_only_among_the_expected(school):
    school.sync("N3", location="Gym")
    school.retire("N4")
    expected = ["N4", "N3", "N2", "S1", "NOPE9", "\0"]
    count = school.tech.stocktake("store", [], dry_run=True, expected=expected)
    assert (count.location, serials_of(count.missing)) == ("Store", ["N2"])
    count = school.tech.stocktake("store", ["N1"], dry_run=True, expected=[])
    assert (serials_of(count.found), count.missing) == (["N1"], [])
    with refused("invalid_input"):
        school.tech.stocktake("store", ["N1"], expected=[])


def test_a_stocktake_keeps_to_a_campus_and_misses_no_retired_device(school):
    school.retire("N4")
    assert "North, South" in school.boss.stocktake("Store", []).warnings[0]
    count = school.boss.stocktake("Store", ["S1"], campus="north")
    assert (serials_of(count.missing), serials_of(count.elsewhere), count.strays) == (
        NORTH[:3],
        ["S1"],
        [],
    )
