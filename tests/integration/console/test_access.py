"""Every route, as somebody who should see nothing there."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

import bulkjobs
from bulkjobs.application.app import Session
from bulkjobs.entrypoints.http import create_app
from tests.integration.console.district import MACS, NORTH, csrf_token, post, press

SECRETS = ("Laptop N", "Library", "Hidden room", "T-N0", "C02N002", ">C02N003", "MAC02")


def every_request(district, job):
    """One for each of the console's routes, aimed at a job and a device of the North campus."""
    given = {
        "job": job.id, "device": "MAC01", "serial": "MAC01", "serials": "MAC01", "all": "on",
        "then": "location", "list": "C02N001\nSC02N003", "choice": "clear", "decision": "approve",
        "ran": "no", "note": "A guess",
    }  # fmt: skip
    named = {
        "job_id": job.id,
        "serial": "C02N001",
        "import_id": district.first_import,
        "name": "mdm",
    }
    for route in create_app(district.app).routes:
        if getattr(route, "name", None) == "answer" and not route.path.startswith("/sign-"):
            actions = ("retry", "cancel", "undo", "pause", "resume")
            for path in {
                route.path_format.format(**named, task=task, action=action)
                for action in actions
                for task in ("location", "care")
            }:
                yield "POST" if "POST" in route.methods else "GET", path, given


def send(client, method, path, given):
    return post(client, path, **given) if method == "POST" else client.get(path, params=given)


@pytest.fixture
def job(district):
    """An erase that awaits approval, so that a stranger's approval would show."""
    district.enrol_macs()
    district.tech.run(district.tech.submit(bulkjobs.SetLocation("Hidden room"), NORTH[:2]).id)
    district.admin.configure(limits={"erase_approval_above": 0})
    return district.lead.submit(bulkjobs.Erase(), MACS[:2], expect=2)


@pytest.mark.parametrize("stranger", [("south", "lincoln"), ("lead", "rival"), (None, None)])
def test_another_campus_or_tenant_or_nobody_sees_and_changes_nothing(district, job, stranger):
    grant = [each for each in bulkjobs.Permission if each != "tenant.admin"]
    district.admin.add_user("south", grant=grant, campuses=["South"])
    district.app.init("rival", "lead")
    with district.client(*stranger) as client:
        trail = district.lead.audit().items
        requests = list(every_request(district, job))
        for method, path, given in requests:
            answer = send(client, method, path, given)
            assert answer.status_code < 500, path
            assert not [secret for secret in SECRETS if secret in answer.text], path
            if stranger[0] is None:
                assert answer.status_code == (303 if method == "GET" else 401), path
    assert len(requests) > 25
    assert district.lead.audit().items == trail


def test_a_colleagues_job_does_not_exist(district, job):
    district.admin.add_user("peer", grant=["device.manage", "device.command"], all_campuses=True)
    with district.client("peer") as client:
        for method, path, given in every_request(district, job):
            if path.startswith("/jobs/") or path == "/resolve":
                assert send(client, method, path, given).status_code == 404, path
        assert "No jobs yet" in client.get("/jobs").text


def test_no_form_is_taken_without_its_token_or_from_another_site(district, job):
    with district.client("lead") as client:
        token, trail = csrf_token(client), district.lead.audit().items
        paths = [path for method, path, _ in every_request(district, job) if method == "POST"]
        for path in [*paths, "/sign-out", "/sign-in/link"]:
            for csrf, headers in (
                ("", {}),
                ("0" * 64, {"Sec-Fetch-Site": "same-origin"}),
                (token, {"Sec-Fetch-Site": "same-site"}),
            ):
                assert client.post(path, data={"csrf": csrf}, headers=headers).status_code == 403
        assert district.lead.audit().items == trail
        assert client.get("/jobs").status_code == 200


def test_forms_opened_at_once_by_a_browser_with_no_token_all_work(district):
    with district.client() as client:
        client.cookies.clear()
        client.get(district.link("tech"))
        tabs = [client.build_request("GET", "/new/location") for _ in range(3)]
        tokens = [re.search(r'name="csrf" value="(\w+)"', client.send(tab).text)[1] for tab in tabs]
        for token in tokens:
            form = {"csrf": token, "list": "C02N001", "location": "Gym"}
            assert "Update 1 device" in client.post("/new/location", data=form).text


def test_a_form_from_another_site_leaves_no_cookie(district):
    with district.client() as client:
        client.cookies.clear()  # as a browser withholds them
        answer = client.post("/sign-out", headers={"Sec-Fetch-Site": "cross-site"})
    assert (answer.status_code, dict(answer.cookies)) == (403, {})


def test_odd_text_in_any_field_is_never_a_fault(district, job):
    names = (
        "cursor", "status", "column", "search", "campus", "location", "since", "fix", "zone",
        "upload", "by", "field", "source", "before", "page", "address", "others", "use", "draft",
    )  # fmt: skip
    with district.client("lead") as client:
        for odd in ("\x00", '[["C02N001", "\\ud800"]]', "0001-01-01"):
            for method, path, given in every_request(district, job):
                for spoiled in (dict.fromkeys(given, odd), given | dict.fromkeys(names, odd)):
                    assert send(client, method, path, spoiled).status_code < 500, (path, odd)
            assert client.get("/audit", params={"since": odd}).status_code < 500


def test_only_what_the_permissions_allow_is_offered(open_as, district):
    page = open_as("tech", "/devices")
    expect(page.get_by_role("navigation", name="Main").get_by_role("link")).to_have_text(
        [
            "Home",
            "All devices",
            "Bulk location updates",
            "Asset tags",
            "Set any field",
            "Stocktake",
            "Jobs",
            "Your account",
        ]
    )
    press(page, "C02N001")
    expect(page.get_by_role("main").get_by_role("button")).to_have_text(
        ["Set location", "Set a field"]
    )
    for path in (
        "/new/command",
        "/new/care",
        "/devices/import",
        "/imports",
        "/imports/held",
        "/approvals",
        "/audit",
        "/audit/export",
    ):
        assert page.goto(district.url + path).status == 403

    district.admin.set_user("tech", grant=["device.command"])
    page.goto(district.url + "/new/command")
    commands = set(page.locator("#choice option").all_inner_texts())
    assert "Restart" in commands
    assert not commands & {"Erase", "Lock", "Clear passcode"}


def test_a_mistyped_address_gets_a_page_and_a_program_gets_json(open_as, district):
    page = open_as("tech")
    for path in ("/job", "/jobs/3f2a/retri", "/sign-out"):
        assert page.goto(district.url + path).status == 404
        expect(page.get_by_role("alert")).to_contain_text("no page at this address")
    assert page.goto(district.url + "/api/v1/job").json()["code"] == "not_found"
    with district.client("tech") as client:
        assert client.get("/job").json()["code"] == "not_found"


def test_slow_pages_take_only_their_tenants_share_of_the_threads(district, monkeypatch):
    district.app.init("rival", "lead")
    entered, release, jobs = threading.Semaphore(0), threading.Event(), Session.jobs

    def slow(me, **paging):
        entered.release()
        assert release.wait(60)
        return jobs(me, **paging)

    with (
        district.client("tech") as client,
        district.client("lead", "rival") as rival,
        ThreadPoolExecutor(20) as crowd,
    ):
        monkeypatch.setattr(Session, "jobs", slow)
        answers = [crowd.submit(client.get, "/jobs", timeout=60) for _ in range(20)]
        try:
            assert all(entered.acquire(timeout=60) for _ in range(6))
            assert rival.get("/devices", timeout=60).status_code == 200
            assert not entered.acquire(blocking=False)
        finally:
            release.set()
        assert {answer.result().status_code for answer in answers} == {200}


def test_a_page_is_logged_with_its_user(district, caplog):
    with district.client("tech") as client, caplog.at_level("INFO", "bulkjobs.http"):
        client.get("/jobs/3f2a")
        client.get("/sign-in")  # by the time of its answer, the request before has been logged
    [line] = [each for each in caplog.records if getattr(each, "status", None) == 404]
    assert (line.tenant, line.user, line.code) == ("lincoln", "tech", "not_found")
