"""Back and reload at each step, with the browser's back/forward cache on and off."""

import pytest

import bulkjobs
from tests.integration.console.district import MACS, NORTH

pytestmark = pytest.mark.parametrize("keeps_pages", [True, False], scope="module")

CONFIRM = ":is(.primary, .danger)[value=confirm]"
TYPED = {"#location": "Room 14", "#not_before": "2099-07-01T17:00", "#waves": "1, 5"}


def test_the_whole_draft_survives_each_step_and_is_sent_once(tab_as, district):
    tab = tab_as("tech", "/new/location")

    def is_whole(*listed):
        assert {selector: tab.value(selector) for selector in TYPED} == TYPED
        assert tab.value("#list").split() == list(listed)
        assert tab.run("document.querySelector('#waves').checkVisibility()")

    for selector, value in (TYPED | {"#list": "C02N001\nco2n002\nNOSUCH9"}).items():
        tab.fill(selector, value)
    tab.reload()
    is_whole("C02N001", "co2n002", "NOSUCH9")
    tab.press("button.large")
    tab.press("td .primary[name=fix]")
    tab.reload()
    tab.shows("#preview", "2 devices ready")
    tab.press("td [name=fix]")
    for _ in range(3):
        tab.back()
        is_whole("C02N001", "C02N002")

    tab.press("button.large")
    tab.press(CONFIRM)
    tab.reload()
    tab.shows("#summary", "Scheduled")
    for _ in range(2):
        tab.back()
        tab.shows("#confirmed:not([hidden])")
        assert tab.value("#list") == ""
    [job] = district.tech.jobs()
    assert (job.counts.total, job.not_before.year, list(job.waves)) == (2, 2099, [1, 5])


def test_an_uploaded_sheet_and_its_row_numbers_come_back(tab_as, tmp_path):
    (path := tmp_path / "rooms.csv").write_text("Moves\n\nSerial,Room\nC02N001,Gym\n\nNOSUCH9,Lab")
    tab = tab_as("tech", "/new/location")
    tab.click("[name=choice][value=rows]")
    tab.upload("#file", path)
    tab.press("button.large")
    tab.back()
    tab.press("button.large")
    tab.shows("td[data-label=Line]", "6")
    tab.shows("main", "Library → Gym")


def test_ticks_and_the_form_that_they_led_to_come_back(tab_as):
    tab = tab_as("tech", "/devices")
    tab.click("[value=C02N002]")
    tab.press("[rel=next]")
    tab.click("[value=C02N101]")
    tab.reload()
    tab.press("[value='location/one']")
    tab.reload()
    assert tab.value("#list").split() == ["C02N002", "C02N101"]
    for _ in range(2):
        tab.back()
        tab.shows("#selected", "2 selected (1 not on this page)")


def test_a_reloaded_preview_keeps_a_field_that_its_form_does_not_offer(tab_as, district):
    for name, model in (("google", "C7"), ("jamf", "C8")):
        district.connect(name, NORTH[:1], model=model)
    tab = tab_as("tech", "/disagreements?field=model")
    tab.click("#this-page")
    tab.press("[value='fields/keep']")
    tab.reload()
    tab.shows("#preview", "“C7”, though jamf says “C8”")
    tab.back()
    tab.shows("h1", "Disagreements")


def test_nothing_is_done_again(tab_as, district, settle):
    district.enrol_macs("error")
    job = district.lead.submit(bulkjobs.Lock(), MACS[:2])
    settle()
    tab = tab_as("lead", f"/devices/{NORTH[0]}")
    tab.press("[value='care/retire']")
    tab.press(CONFIRM)
    tab.shows("#news", "Retired 1 device")
    district.lead.reinstate_devices(NORTH[:1])
    for go in (tab.reload, tab.back, tab.reload, tab.back):
        go()
        assert not tab.run("!!document.querySelector('#news')")
    assert district.lead.device(NORTH[0]).retired_at is None

    tab.open(f"{district.url}/devices/MAC02")
    tab.press("[formaction$=pins]")
    tab.press(".crumbs a")
    tab.back()
    tab.shows("h1", "MAC02")
    assert [each.action for each in district.lead.history("MAC02")].count("device.revealPin") == 1

    tab.open(f"{district.url}/jobs/{job.id}/retry")
    tab.press("main form .primary")
    tab.back()
    tab.shows("h1", "Nothing to retry")
