"""What an administrator sets up, and that nobody else can."""

import html
import re

import pytest
from fastapi import FastAPI, Request
from playwright.sync_api import expect

import bulkjobs
from bulkjobs.entrypoints.console.pages import admin
from bulkjobs.ports.gateway import ServerStatus
from tests.integration.console.district import NORTH, post, press, rows
from tests.integration.http.support import serving
from tests.support.orders import profile

MARKUP = "../<script>x</script>&\"'"
KEY = "s3cret-of-the-vendor"


@pytest.fixture
def vendor(district):
    vendor = district.fleet.vendors["acme"] = bulkjobs.SimulatedVendor(
        title="Acme", default_url=district.url, domains=("127.0.0.1",)
    )
    vendor.add(*(bulkjobs.InventoryRow(f"AC{n}", campus="East", udid=f"{n}") for n in range(7)))
    return vendor


def refuse(connector):
    raise bulkjobs.Refusal(bulkjobs.Code.MISCONFIGURED, "The key was refused.")


def fill(page, **labelled):
    for label, text in labelled.items():
        page.get_by_label(label.replace("_", " "), exact=True).fill(text)


def test_an_empty_installation_leads_from_a_connector_to_a_first_job(page, district, vendor):
    district.app.init("fresh", "head")
    head = district.app.acting_as("fresh", "head")
    vendor.probe = lambda _: ServerStatus("1", missing=["Read devices"])
    page.goto(district.link("head", "fresh"))
    press(page, "Connect a system")
    press(page, "Connect Acme")
    fill(page, Key=KEY, URL=district.url.replace("127.0.0.1", "localhost"))
    page.get_by_label("Location").check()
    press(page, "Add the connector")
    expect(page.get_by_role("alert")).to_contain_text("Only the operator may use the host")
    assert KEY not in page.content()
    fill(page, Key=KEY, URL=district.url)
    press(page, "Add the connector")
    press(page, "Test")
    expect(page.locator("#test")).to_contain_text("Read devices")
    press(page, "Dry run a sync")
    expect(page.locator("#report")).to_contain_text("7 Added")
    assert not head.devices().items
    press(page, "Sync now")
    expect(page.locator("#report")).to_contain_text("Synced")
    press(page, "Home")
    press(page, "Choose devices")
    expect(rows(page, "Devices")).to_have_count(7)
    [connector] = head.admin().connectors()
    assert (connector.key_stored, connector.writes) == (True, ["location"])
    assert [each.actor for each in head.audit(action="connector.add")] == ["head"]


def test_a_secret_never_returns_and_is_lost_only_on_purpose(district, vendor):
    district.lead.admin().add_connector("acme", kind="acme", key=KEY)
    path = "/admin/connectors/acme"
    with district.client("lead") as client:
        assert KEY not in client.get(f"{path}/settings").text
        post(client, f"{path}/settings", sync_every="never", key_env="HOME")
        moved = {"url": f"{district.url}/new", "webhook_secret": KEY}
        assert "are discarded" in post(client, f"{path}/settings", **moved).text
        [kept] = district.admin.connectors()
        assert (kept.key_stored, kept.key_env, kept.sync_seconds) == (True, None, None)
        post(client, f"{path}/settings", **moved, sure="yes")
        assert "Has no key" in client.get(path).text
        vendor.probe = refuse
        assert "Failed just now" in post(client, f"{path}/test").text

        district.admin.sync_connector("acme")
        district.lead.submit(bulkjobs.Restart(), ["AC1"])
        assert "Force the removal" in post(client, f"{path}/remove", sure="yes").text
        assert "become uncertain" in post(client, f"{path}/remove", force="on").text
        assert district.admin.connectors()
        post(client, f"{path}/remove", force="on", sure="yes")
        assert not district.admin.connectors()

        for kind in district.admin.connector_kinds():
            form = client.get("/admin/connect", params={"kind": kind.name}).text
            assert all(f'name="setting-{name}"' in form for name in kind.settings)
            assert form.count('name="writes"') == len(kind.stores)
        post(client, "/sign-out")
        held = post(client, "/admin/connect", key=KEY, webhook_secret=KEY, name="typed")
        assert 'value="typed"' in held.text
        assert KEY not in held.text


def test_a_sync_can_take_the_lead_as_its_dry_run_did(open_as, district):
    district.connect("google", NORTH[:1], model="C7")
    district.connect("jamf", NORTH[:1], model="C8")
    page = open_as("lead", "/admin/connectors/jamf")
    press(page, "Dry run a sync")
    press(page, "Try it with jamf leading")
    expect(rows(page, "Changes")).to_contain_text(["C7 → C8"])
    assert district.lead.device(NORTH[0]).model == "C7"
    press(page, "Sync now")
    expect(page.locator("#report")).to_contain_text("Synced")
    assert district.lead.device(NORTH[0]).model == "C8"


def test_a_campus_is_cleared_and_any_campus_map_is_saved_as_it_is_shown(district, vendor):
    campus_map = {"OU=North,DC=x": "North", '/The "Lab"': "E=mc²", "/South": "South"}
    district.admin.add_connector("acme", kind="acme", key=KEY, campus="X", campus_map=campus_map)
    path = "/admin/connectors/acme/settings"
    with district.client("lead") as client:
        shown = re.search('name="campus_map"[^>]*>([^<]*)', client.get(path).text)[1]
        assert post(client, path, campus="", campus_map=html.unescape(shown)).status_code == 303
        assert "has = in it" in post(client, path, campus_map="OU=North=North").text
    [connector] = district.admin.connectors()
    assert (connector.campus, connector.campus_map) == (None, campus_map)


def test_a_user_is_added_let_in_and_deactivated(open_as, district):
    page = open_as("lead", "/admin/users/new")
    page.set_viewport_size({"width": 360, "height": 700})
    fill(page, Name=MARKUP)
    page.get_by_label("South").check()
    press(page, "Add the user")
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    press(page, "Make a sign-in link")
    token = page.locator("#secret").inner_text().removeprefix(f"{district.url}/sign-in/link?token=")
    assert district.app.redeem_link(token).user == MARKUP
    district.admin.set_user(MARKUP, campuses=[])
    press(page, "Done")
    expect(page.locator(".notice.warn")).to_contain_text("sees no device")
    page.get_by_label("South").check()
    district.admin.set_user(MARKUP, revoke=["device.manage"])  # while the page shows it ticked
    page.get_by_label("Read the audit trail").check()
    press(page, "Save")
    row = rows(page, "Users").filter(has_text=MARKUP)
    expect(row.locator("td")).to_have_text(["audit.read", "South"])
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    press(page, MARKUP)
    press(page, "Deactivate")
    expect(page.get_by_role("heading", level=1)).to_contain_text("<script>")
    assert all(each.active for each in district.admin.users())
    press(page, "Deactivate")
    expect(row).to_contain_text("inactive")


def test_the_last_administrator_stays_one(district):
    rights = {"name": "lead", "had": "tenant.admin"}
    with district.client("lead") as client:
        for path, form, why in (
            ("one", {"all_campuses": "on"}, "last administrator"),
            ("one", {"permission": "tenant.admin", "campus": "North"}, "so it needs every campus"),
            ("deactivate", {"sure": "yes"}, "last administrator"),
        ):
            assert why in post(client, f"/admin/users/{path}", **rights, **form).text
        assert client.get("/admin/users").status_code == 200


def test_campuses_are_added_renamed_merged_and_removed(open_as, district):
    page = open_as("lead", "/admin/campuses")
    fill(page, Name=MARKUP)
    press(page, "Add")
    page.get_by_label("Campus", exact=True).select_option("North")
    fill(page, New_name="Upper")
    press(page, "Rename")
    expect(page.locator("#news")).to_contain_text("Upper")
    page.get_by_label("Campus that goes").select_option("South")
    page.get_by_label("Campus that stays").select_option("Upper")
    press(page, "Merge")
    assert len(district.admin.campuses()) == 3
    press(page, "Merge them")
    press(page, f"Remove: {MARKUP}")
    press(page, "Remove it")
    expect(rows(page, "Campuses")).to_have_text(["Upper North, South See its devices"])


def test_sources_limits_profiles_and_apps(open_as, district):
    page = open_as("lead", "/admin/sources/one?name=helpdesk")
    page.get_by_label("Assigned to").check()
    fill(page, Campus_map=f"/N={MARKUP}")
    press(page, "Save")
    expect(rows(page, "Sources")).to_contain_text([MARKUP])
    assert "assigned_to" in district.admin.sources()[0].supplies

    press(page, "Limits")
    page.locator("#max_targets").fill("1,234")
    district.admin.configure(limits={"receipt_days": 9})  # while the page shows 7
    page.locator("#creations_per_minute").fill("")
    page.locator("#retention_days").fill("45")
    press(page, "Save")
    expect(page.get_by_role("heading", level=1)).to_have_text("Keep jobs for only 45 days?")
    press(page, "Save")
    press(page, "Profiles and apps")
    limits = district.admin.settings().limits
    assert (limits.max_targets, limits.creations_per_minute) == (1_234, 3)
    assert (limits.receipt_days, limits.retention_days) == (9, 45)

    page.locator("#profile").fill(MARKUP)
    wifi = {"name": "wifi", "mimeType": "x/y", "buffer": profile("com.apple.wifi.managed")}
    page.locator("#file").set_input_files(wifi)
    press(page, "Add the profile")
    expect(rows(page, "Profiles")).to_contain_text([MARKUP])
    page.locator("#app").fill("Pages")
    fill(page, Bundle_ID="com.apple.Pages", App_Store_ID="361309726")
    press(page, "Add the app")
    expect(rows(page, "Apps")).to_contain_text(["App Store 361309726"])


def test_a_destination_is_listed_and_tested(district, monkeypatch):
    chat, heard = FastAPI(), []

    @chat.post("/")
    async def hear(request: Request):
        heard.append((await request.json())["message"])

    district.admin.add_destination("chat", url_env="CHAT_URL")
    with serving(chat) as url, district.client("lead") as client:
        assert "Send a test: chat" in client.get("/admin/notices").text
        assert "CHAT_URL" in post(client, "/admin/notices/test", name="chat").text
        monkeypatch.setenv("CHAT_URL", url.replace("http", "json"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert post(client, "/admin/notices/test", name="chat").status_code == 303
    [message] = heard
    assert "Notices of lincoln reach chat." in message


def test_everybody_has_their_own_tokens_and_mail(open_as, district):
    leads = district.lead.create_token()
    page = open_as("tech", "/account")
    press(page, "Turn mail off")
    expect(page.get_by_role("heading", name="Mail is off")).to_be_visible()
    assert not district.tech.account().wants_mail
    press(page, "Make a token")
    token = page.locator("#secret").inner_text()
    assert district.app.authenticate(token).user == "tech"
    page.reload()
    assert token not in page.content()
    rows(page, "Tokens").get_by_role("button").click()
    press(page, "Revoke it")
    expect(page.locator("#news")).to_contain_text("Revoked")
    with district.client("tech") as tech, district.client("lead") as lead:
        assert post(tech, "/account/tokens/revoke", id=leads.id, sure="yes").status_code == 404
        post(lead, "/admin/tokens", name="tech", days="never")
        post(lead, "/admin/tokens/revoke", id=leads.id, sure="yes")
    assert [(each.user, each.expires_at) for each in district.admin.tokens()] == [("tech", None)]


def test_every_other_permission_together_opens_none_of_it(district):
    grant = [each for each in bulkjobs.Permission if each != "tenant.admin"]
    district.admin.add_user("almost", grant=grant, all_campuses=True)
    with district.client("almost") as client:
        assert "/admin" not in client.get("/").text
        for each in admin.pages:
            path = each.path.format(name="acme")
            answer = client.get(path) if each.method == "GET" else post(client, path, name="lead")
            assert answer.status_code == 403, path
