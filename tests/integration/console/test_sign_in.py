import logging

import pytest
from fastapi import FastAPI
from playwright.sync_api import expect

import bulkjobs
from bulkjobs.entrypoints.http import create_app
from tests.integration.console.district import csrf_token, press
from tests.integration.http.support import client_of, serving


def test_a_link_works_once_and_reaches_no_log_or_referrer(page, district, caplog):
    caplog.set_level(logging.DEBUG, "bulkjobs")
    link, requests = district.link("tech"), []
    page.on("request", lambda request: requests.append(request))
    policy = page.goto(link).headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    expect(page).to_have_url(district.url + "/")
    cookies = page.context.cookies()
    assert {(each["httpOnly"], each["sameSite"]) for each in cookies} == {(True, "Lax")}

    press(page, "Sign out")
    expect(page.get_by_text("You have signed out")).to_be_visible()
    page.context.add_cookies(cookies)
    page.goto(district.url + "/jobs")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    page.goto(link)
    expect(page.get_by_role("alert")).to_contain_text("has been used or has expired")

    assert not any(request.headers.get("referer") for request in requests)
    logged = str([vars(record) for record in caplog.records])
    assert "/sign-in/link" in logged
    assert "bj.lincoln." not in logged


def test_a_preview_or_another_site_does_not_use_a_link_up(page, district):
    link = district.link("tech")
    for headers in ({"User-Agent": "Slackbot-LinkExpanding 1.0"}, {"Sec-Purpose": "prefetch"}):
        with client_of(district.url) as client:
            assert "bulkjobs_sign_in" not in client.get(link, headers=headers).cookies
    page.goto(f"data:text/html,<a href='{link}'>Open</a>")
    press(page, "Open")
    press(page, "Sign in")
    expect(page.get_by_role("heading", name="Home")).to_be_visible()


def test_an_api_token_is_no_sign_in(district):
    token = district.admin.create_token("lead").token
    with district.client() as client:
        assert client.get("/sign-in/link", params={"token": token}).status_code == 401
        client.cookies.set("bulkjobs_sign_in", token)
        assert client.get("/devices").status_code == 303


@pytest.mark.parametrize(
    ("public_url", "name", "path"),
    [
        ("https://jobs.example", "__Host-bulkjobs_sign_in", "/"),
        ("https://it.example/jobs/", "bulkjobs_sign_in", "/jobs"),
    ],
)
def test_behind_a_tls_proxy_the_cookie_is_secure(district, public_url, name, path):
    with serving(create_app(district.app, public_url=public_url)) as url, client_of(url) as client:
        answer = client.get(district.link("tech", url=url))
    cookie, *attributes = answer.headers["Set-Cookie"].split("; ")
    assert cookie.startswith(f"{name}=")
    assert {"Secure", "HttpOnly", f"Path={path}"} <= set(attributes)
    assert answer.headers["Location"] == path.rstrip("/") + "/"


def test_it_works_mounted_under_a_prefix(page, district):
    host, addresses = FastAPI(), []
    host.mount("/tools/bulk", create_app(district.app))
    page.on("request", lambda request: addresses.append(request.url))
    with serving(host) as url:
        page.goto(district.link("tech", url=f"{url}/tools/bulk"))
        press(page, "All devices")
        page.get_by_label("Select C02N001").check()
        press(page, "Set location")
        page.get_by_label("Location", exact=True).fill("Gym")
        press(page, "Preview")
        press(page, "Update 1 device")
        expect(page.get_by_role("heading", name="Queued")).to_be_visible()
        district.app.run_until_idle()
        expect(page.get_by_role("heading", name="Completed")).to_be_visible()
    assert all(address.startswith(f"{url}/tools/bulk/") for address in addresses)


def test_an_outage_keeps_the_list_signs_nobody_out_and_does_not_name_the_database(
    district, tmp_path
):
    with (
        bulkjobs.connect(f"postgresql://someone@/records?host={tmp_path}") as cut_off,
        serving(create_app(cut_off)) as url,
        district.client("tech") as client,
    ):
        form = {"csrf": csrf_token(client), "list": "C02N001"}
        answer = client.post(f"{url}/new/location", data=form)
        leaving = client.post(f"{url}/sign-out", data=form)
    assert (leaving.status_code, "You are still signed in" in leaving.text) == (503, True)
    assert answer.status_code == 503
    assert 'name="list" value="C02N001"' in answer.text
    assert tmp_path.name not in answer.text
