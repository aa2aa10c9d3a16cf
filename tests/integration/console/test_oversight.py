"""Supervisors' jobs, the audit trail's filters, and the sheets for other tools."""

from datetime import timedelta
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

import bulkjobs
from tests.integration.console.district import MACS, NORTH, SOUTH, downloaded, press, rows


def test_a_supervisor_is_offered_only_what_she_may_do(open_as, district):
    district.admin.add_user("chief", grant=["job.supervise"], campuses=["North"])
    done = district.tech.run(district.tech.submit(bulkjobs.SetLocation("Gym"), NORTH[:1]).id)
    job = district.lead.submit(bulkjobs.SetLocation("Lab"), [*NORTH[1:4], *SOUTH])
    page = open_as("chief", "/jobs?all=1")
    expect(rows(page, "Everybody")).to_contain_text(["by lead", "by tech"])
    page.get_by_label("State").select_option("unfinished")
    press(page, "Filter")
    expect(rows(page, "Everybody")).to_have_count(1)
    press(page, "Set location to “Lab”")
    press(page, "Pause")
    offered = page.locator("#summary .actions").locator("a, button")
    expect(offered).to_have_text(["Cancel 3 devices"])
    district.admin.set_user("chief", grant=["device.manage"])
    page.reload()
    expect(offered).to_have_text(["Cancel 3 devices"])
    district.admin.set_user("chief", all_campuses=True)
    page.reload()
    press(page, "Resume")
    expect(page.locator("#about")).to_contain_text("Resumed by chief")
    assert district.lead.job(job.id).hold is None
    page.goto(f"{district.url}/jobs/{done.id}")
    expect(offered).to_have_count(0)


def test_a_supervisor_retries_only_with_the_commands_permission(district, settle):
    district.enrol_macs("error")
    district.admin.add_user("chief", grant=["job.supervise"], campuses=["North"])
    path = f"/jobs/{district.lead.submit(bulkjobs.Restart(), MACS[:2]).id}"
    settle()
    with district.client("chief") as chief, district.client("tech") as tech:
        assert f"{path}/retry" not in chief.get(path).text
        district.admin.set_user("chief", grant=["device.command"])
        assert "Retry 1 device" in chief.get(path).text
        assert path in chief.get("/").text
        waiting = district.lead.submit(bulkjobs.ShutDown(), MACS[5:6])
        assert f'href="/jobs/{waiting.id}"' in chief.get(f"/devices/{MACS[5]}").text
        assert waiting.id not in tech.get(f"/devices/{MACS[5]}").text
        assert "Everybody" not in tech.get("/jobs").text
        assert tech.get("/jobs?all=1").status_code == 403


def test_the_audit_trails_filters_hold_for_its_summary_and_export(open_as, district, clock):
    job = district.tech.run(district.tech.submit(bulkjobs.SetLocation("Gym"), NORTH[:3]).id)
    day = clock.now().astimezone(ZoneInfo("America/Chicago")).date()
    clock.advance(seconds=timedelta(days=2).total_seconds())
    district.tech.run(district.tech.submit(bulkjobs.SetLocation("Lab"), NORTH[:1]).id)
    district.lead.import_devices([bulkjobs.InventoryRow("NEW1", campus="South")], source="desk")
    page = open_as("lead", "/audit")
    entries = rows(page, "History")
    expect(entries.filter(has_text="NEW1")).to_have_count(0)
    page.get_by_label("Include imports").check()
    page.get_by_label("Campus").select_option("South")
    press(page, "Filter")
    expect(entries).to_contain_text(["from desk", SOUTH[1], SOUTH[0]])
    press(page, "Clear")
    page.get_by_label("Through").fill(str(day))
    page.get_by_label("Person").fill("tech")
    press(page, "Filter")
    press(page, "Summary")
    counted = rows(page, "by person").filter(has_text="Set location")
    expect(counted.locator("td").nth(1)).to_have_text("3")
    counted.get_by_role("link").click()
    expect(entries).to_contain_text(["Library → Gym"] * 3)
    assert len(downloaded(page, "Export").splitlines()) == 1 + 3
    page.goto(f"{district.url}/audit?job={job.id[:8]}&action=device.setLocation")
    expect(entries).to_have_count(3)
    page.get_by_label("Job", exact=True).fill("<b>")
    press(page, "Filter")
    expect(page.get_by_role("alert")).to_contain_text("<b>")
    expect(page.get_by_label("Action")).to_have_value("device.setLocation")


def test_a_tools_sheet_follows_the_list_and_says_what_it_leaves_out(open_as, district):
    district.connect("google", NORTH[:3])
    district.put_in("Gym, east", NORTH[:1])
    district.put_in("=RUN(1)", NORTH[1:2])
    page = open_as("tech", "/devices?search=C02N00")
    press(page, "For another tool")
    page.get_by_label("Only the devices").check()
    press(page, "Prepare the sheet")
    expect(page.locator("#sheet")).to_contain_text("C02N002")
    sheet = downloaded(page, "Download").decode()
    assert '"Gym, east"' in sheet
    assert not {"\ufeff", "="} & set(sheet)
    assert "C02N010" not in sheet
