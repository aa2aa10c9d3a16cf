"""A page that stays open while the sign-in ends, or changes, in another tab."""

import pytest
from playwright.sync_api import expect

import bulkjobs
from tests.integration.console.district import press, upload


@pytest.fixture
def sign_in_elsewhere(page, district):
    return lambda *who: page.request.get(district.link(*who))


@pytest.fixture
def rival(district):
    """Another tenant with a namesake of the lead, and one of the same serials."""
    district.app.init("rival", "lead")
    rival = district.app.acting_as("rival", "lead")
    rival.import_devices([bulkjobs.InventoryRow("C02N001", campus="North", location="Library")])
    return rival


@pytest.mark.parametrize("other", [("tech", "lincoln"), ("lead", "rival")])
def test_a_preview_is_confirmed_only_by_the_user_who_saw_it(
    open_as, district, rival, sign_in_elsewhere, other
):
    page = open_as("lead", "/new/location")
    page.locator("#list").fill("C02N001")
    page.get_by_label("Location", exact=True).fill("Gym")
    press(page, "Preview")
    expect(page.get_by_role("button", name="Update 1 device")).to_be_visible()
    sign_in_elsewhere(*other)
    for button in ("Update 1 device", "Continue"):
        with page.expect_navigation():
            press(page, button)
        expect(page.get_by_role("alert")).to_contain_text("opened by 'lincoln/lead'")
    assert not any(each.jobs().items for each in (district.lead, district.tech, rival))

    sign_in_elsewhere("lead")
    press(page, "Continue")
    expect(page.get_by_role("heading", name="Queued")).to_be_visible()
    assert len(district.lead.jobs().items) == 1


def test_a_dry_run_waits_for_its_own_user(open_as, district, rival, sign_in_elsewhere):
    page = open_as("lead", "/devices/import")
    upload(page, b"serial,campus\nNEW1,North\n", "Dry run")
    expect(page.get_by_role("button", name="Import this file")).to_be_visible()
    page.context.clear_cookies()
    press(page, "Import this file")
    expect(page.get_by_role("alert")).to_contain_text("Your sign-in has ended")
    expect(page.get_by_role("link", name="Sign in again")).to_be_visible()

    sign_in_elsewhere("lead", "rival")
    press(page, "Import this file")
    expect(page.get_by_role("alert")).to_contain_text("'rival/lead' has signed in since")
    assert not rival.devices(search="NEW1").items

    sign_in_elsewhere("lead")
    press(page, "Import this file")
    expect(page.get_by_role("heading", name="Imported")).to_be_visible()
    assert district.lead.device("NEW1").campus == "North"


def test_scans_are_answered_again_after_a_new_sign_in(open_as, sign_in_elsewhere):
    page = open_as("tech", "/new/location")
    page.context.clear_cookies()
    page.locator("#list").fill("C02N001\n")
    expect(page.locator("#unanswered")).to_be_visible()
    sign_in_elsewhere("tech")
    page.locator("#list").fill("C02N001\nC02N002\n")
    expect(page.locator("#count")).to_have_text("2 devices")
    expect(page.locator("#unanswered")).to_be_hidden()


def test_a_live_list_does_not_fill_with_another_users_jobs(
    open_as, district, rival, sign_in_elsewhere
):
    district.lead.submit(bulkjobs.SetLocation("Gym"), ["C02N001"])
    rival.submit(bulkjobs.SetLocation("Vault"), ["C02N001"])
    page = open_as("lead", "/jobs")
    sign_in_elsewhere("lead", "rival")
    expect(page.locator("#stale")).to_be_visible()
    expect(page.locator("#jobs")).to_contain_text("Gym")
