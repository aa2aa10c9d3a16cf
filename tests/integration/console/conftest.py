"""The console in the system's Chromium. No worker runs: a test says when the work is done."""

import os
import shutil
from functools import cache

import pytest
from playwright.sync_api import expect, sync_playwright

import bulkjobs
from bulkjobs.entrypoints.http import create_app
from tests.integration.console import tabs
from tests.integration.console.district import District
from tests.integration.http.support import serving

BROWSERS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)


@pytest.fixture(scope="module")
def keeps_pages():
    """Whether the back/forward cache is on."""
    return False


# Not for the session: Playwright holds this thread's event loop, which other tests need.
@pytest.fixture(scope="package")
def chromium():
    if not (path := next(filter(None, map(shutil.which, BROWSERS)), None)):
        pytest.fail("There is no Chromium. Get one with `apt install chromium`, or install Chrome.")
    expect.set_options(timeout=20_000)

    @cache
    def launch(keeps_pages):
        dropped = ["--disable-back-forward-cache"] if keeps_pages else []
        return playwright.chromium.launch(executable_path=path, ignore_default_args=dropped)

    with sync_playwright() as playwright:
        yield launch


@pytest.fixture
def browser(chromium, keeps_pages):
    return chromium(keeps_pages)


@pytest.fixture(scope="module")
def firefox(keeps_pages):
    with tabs.firefox(keeps_pages=keeps_pages) as driver:
        yield driver


@pytest.fixture
def clock():
    return bulkjobs.SettableClock()


@pytest.fixture
def district(database_url, clock, monkeypatch):
    for name in [name for name in os.environ if name.startswith("BULKJOBS_OIDC_")]:
        monkeypatch.delenv(name)
    fleet = bulkjobs.SimulatedFleet()
    with (
        bulkjobs.connect(database_url, fleet=fleet, clock=clock, secret_key="k" * 43 + "=") as app,
        serving(create_app(app)) as url,
    ):
        yield District(app, fleet, url)


@pytest.fixture
def settle(district, clock):
    """Send what is due, and collect the devices' answers."""

    def settle():
        for _ in range(4):
            district.app.run_until_idle()
            clock.advance(seconds=10)

    return settle


@pytest.fixture
def page(district, browser):
    """Fails its test on a script error, a CSP violation, a missing file or a server fault."""
    faults = []

    def watch_log(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    def watch_response(response):
        if response.status == 500 or (response.status == 404 and "/static/" in response.url):
            faults.append(f"{response.status} {response.url}")

    with browser.new_context(locale="en-US", timezone_id="America/Chicago") as context:
        context.on("console", watch_log)
        context.on("response", watch_response)
        context.on("weberror", lambda failure: faults.append(failure.error))
        yield context.new_page()
    assert faults == []


@pytest.fixture
def open_as(page, district):
    def open_as(user, path="/"):
        page.request.get(district.link(user), max_redirects=0)
        page.goto(district.url + path)
        return page

    return open_as


@pytest.fixture
def tab_as(request, district, keeps_pages):
    """In the browser that BULKJOBS_TEST_BROWSER names: `chromium`, or `firefox`."""
    kind, fixture = {
        "chromium": (tabs.ChromiumTab, "page"),
        "firefox": (tabs.FirefoxTab, "firefox"),
    }[tabs.BROWSER]
    tab = kind(request.getfixturevalue(fixture))

    def tab_as(user, path):
        tab.open(district.link(user))
        tab.open(district.url + path)
        return tab

    return tab_as
