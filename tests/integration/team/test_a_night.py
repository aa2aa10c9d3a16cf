"""From one sign-in link to a job that fails overnight, and the supervisor who finishes it."""

import json
import re

from tests.integration.console.district import post
from tests.integration.http.support import client_of, ok
from tests.support.apple_devices import Behaviour, make_devices
from tests.support.fake_fleet import FakeFleet


def first_token(link):
    """The link signs its user in to the console, where they make a token of their own."""
    with client_of(link.partition("/sign-in")[0]) as browser:
        assert 'href="/account"' in browser.get(link, follow_redirects=True).text
        assert 'action="/account/tokens"' in browser.get("/account").text
        page = post(browser, "/account/tokens", days="7")
    return re.search(r'id="secret"[^>]*>([^<]+)', page.text)[1]


def test_a_team_runs_it_with_nobody_on_the_server(
    cli, inboxes, serve, laptop, eventually, monkeypatch
):
    monkeypatch.setenv("BULKJOBS_ALLOWED_HOSTS", "127.0.0.1")
    devices, url = make_devices(7), serve()
    link = cli.json("users link sam --public-url", url)["url"]
    with FakeFleet(devices) as fleet, client_of(f"{url}/api/v1/admin", first_token(link)) as sam:
        setup = {"kind": "fleet", "url": fleet.url, "key": fleet.key, "campus": "North"}
        ok(sam.post("/connectors", json={"name": "mdm", **setup}))
        ok(sam.post("/connectors/mdm/sync"))
        tokens, links = {}, {}
        for name, more in (("tech", []), ("lead", ["job.supervise"])):
            rights = {"grant": ["device.command", *more], "campuses": ["North"]}
            ok(sam.post("/users", json={"name": name, "email": f"{name}@example.org", **rights}))
            tokens[name] = ok(sam.post("/tokens", json={"user": name}))["token"]
            links[name] = ok(sam.post("/links", json={"user": name}))["token"]

        def run(user, line):
            return json.loads(laptop(url, tokens[user], f"{line} --json").out)

        for device in devices[:3]:
            device.behaviour = Behaviour.ERROR
        serials = " ".join(device.serial for device in devices)
        job = run("tech", f"send restart {serials} --not-before 1s")["id"]
        eventually(lambda: inboxes.mail.to("tech@example.org") and inboxes.chat.received)
        [mail], [chat] = inboxes.mail.to("tech@example.org"), inboxes.chat.received
        for text in (mail.text, chat["text"]):
            assert "by tech, on 7 devices: 4 succeeded, 3 failed." in text
        with client_of(url) as browser:
            browser.get("/sign-in/link", params={"token": links["lead"]})
            page = browser.get(chat["text"].split()[-1])
            assert (page.status_code, devices[0].serial in page.text) == (200, True)

        for device in devices:
            device.behaviour = Behaviour.ACKNOWLEDGE
        ok(sam.post("/users/tech", json={"active": False}))
        assert [each["id"] for each in run("lead", "jobs list --all --status failed")["items"]] == [
            job
        ]
        run("lead", f"jobs retry {job}")
        assert run("lead", f"jobs wait {job} --timeout 60")["all_succeeded"]

    assert {device.ran.total() for device in devices} == {1}
    hers = cli.items(f"audit list --job {job} --actor lead")
    assert "job.retry" in {each["action"] for each in hers}
    finished = {each["serial"] for each in hers if each["after"] == "succeeded"}
    assert finished == {device.serial for device in devices[:3]}
    assert [each["actor"] for each in cli.items("audit list --action connector.add")] == ["sam"]
    assert (len(inboxes.chat.received), inboxes.mail.to("lead@example.org")) == (1, [])
