"""Signing in through a real provider process, which is told what claims to make."""

import base64
import hashlib
import json
import os
import re
import subprocess
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import httpx2
import pytest
from playwright.sync_api import expect

import bulkjobs
from bulkjobs.entrypoints.http import create_app
from tests.integration.console.district import press
from tests.integration.http.support import client_of, serving

EMAIL = "Tech@lincoln.example"
PROGRAM = Path(__file__).parents[3] / ".venv-oidc/bin/oidc-provider-mock"


@pytest.fixture(scope="module")
def issuer():
    program = Path(os.environ.get("BULKJOBS_TEST_OIDC_PROVIDER", PROGRAM))
    if not program.exists():
        pytest.fail("There is no OpenID provider to test against. `make test` installs one.")
    command = [program, "--port", "0", "--require-nonce", "true"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            lines = (re.search(r"running on (http://[\d.:]+)", line) for line in process.stderr)
            yield next(filter(None, lines))[1]
        finally:
            process.kill()


@pytest.fixture
def console(district, issuer, monkeypatch):
    """Starts a server with these BULKJOBS_OIDC_ settings, and returns its URL."""

    def console(public_url=None, **settings):
        usual = {"ISSUER": issuer, "CLIENT_ID": "bulkjobs", "CLIENT_SECRET": "hush"}
        for name, value in (usual | settings).items():
            monkeypatch.setenv(f"BULKJOBS_OIDC_{name}", value)
        return servers.enter_context(serving(create_app(district.app, public_url=public_url)))

    with ExitStack() as servers:
        yield console


@pytest.fixture
def client():
    with client_of("") as client:
        yield client


def authorise(client, url, issuer, claims=None, wanted="", **altered):
    """Go as far as the provider's redirect. Returns the callback's query, and what was asked."""
    client.put(f"{issuer}/users/sub-1", json=claims or {"email": EMAIL, "email_verified": True})
    leaving = client.get(f"{url}/sign-in/provider", params={"next": wanted})
    asked = httpx2.URL(leaving.headers["Location"]).copy_merge_params(altered)
    back = client.post(asked, data={"sub": "sub-1"}).headers["Location"]
    return dict(parse_qsl(urlsplit(back).query)), asked.params


def come_back(client, url, query):
    return client.get(f"{url}/sign-in/callback", params=query)


def test_a_browser_signs_in_and_lands_where_it_was_going(page, client, console, issuer, district):
    claims = {"email": EMAIL, "email_verified": True, "hd": "lincoln.example", "name": "Ada Quill"}
    client.put(f"{issuer}/users/sub-1", json=claims)
    url = console(PROVIDER="google")
    # The provider's own page asks a CDN for its styles.
    page.route(re.compile("^https:"), lambda route: route.abort())
    page.goto(f"{url}/devices?search=N007")
    press(page, "Continue with Google")
    page.get_by_placeholder("sub").fill("sub-1")
    press(page, "Authorize")
    expect(page).to_have_url(re.compile(r"/devices\?search=N007"))
    expect(page.get_by_role("link", name="C02N007")).to_be_visible()
    kept = str([district.lead.audit().items, district.admin.users(), page.context.cookies(url)])
    assert not re.search("Quill|sub-1|bulkjobs_attempt", kept)


def test_only_a_vouched_for_email_of_a_known_user_signs_in(client, console, issuer, district):
    district.admin.add_user("gmail", email="ada@gmail.com")
    verified = {"email_verified": True}
    for provider, cases in {
        "google": [
            (verified | {"hd": "lincoln.example"}, 303),
            (verified | {"email": "ada@gmail.com"}, 303),
            (verified, 403),
            ({"email_verified": False, "hd": "lincoln.example"}, 403),
        ],
        "entra": [
            ({"xms_edov": True}, 303),
            ({"xms_edov": "1"}, 303),
            ({"xms_edov": "0"}, 403),
            (verified, 403),
            ({"xms_edov": True, "email": None, "preferred_username": EMAIL}, 403),
        ],
        "other": [
            (verified, 303),
            ({"email_verified": "false"}, 403),
            (verified | {"email": "stranger@lincoln.example"}, 403),
        ],
    }.items():
        url = console(PROVIDER=provider)
        for claims, status in cases:
            query, _ = authorise(client, url, issuer, {"email": EMAIL} | claims)
            answer = come_back(client, url, query)
            assert answer.status_code == status, (provider, claims)
            assert ("bulkjobs_sign_in" in answer.cookies) == (status == 303)


def test_state_nonce_audience_and_code_are_each_checked(client, console, issuer):
    url = console()
    for altered in ({"state": "another"}, {"nonce": "another"}, {"client_id": "another"}):
        query, _ = authorise(client, url, issuer, **altered)
        assert come_back(client, url, query).status_code == 401, altered
    query, _ = authorise(client, url, issuer)
    assert come_back(client, url, query | {"code": "another"}).status_code == 401
    assert come_back(client, url, query).status_code == 401, "the attempt is spent"
    assert "bulkjobs_sign_in" not in client.cookies


def test_the_challenge_is_the_hash_of_the_verifier_that_is_sent(
    client, console, issuer, monkeypatch
):
    # This provider ignores PKCE, so the test checks the pair itself.
    url, bodies, send = console(), [], httpx2.Client.send

    def overhear(self, request, **options):
        answer = send(self, request, **options)
        bodies.append(request.read().decode())
        return answer

    query, asked = authorise(client, url, issuer)
    monkeypatch.setattr(httpx2.Client, "send", overhear)
    assert come_back(client, url, query).status_code == 303
    digest = hashlib.sha256(dict(parse_qsl("&".join(bodies)))["code_verifier"].encode()).digest()
    assert asked["code_challenge"] == base64.urlsafe_b64encode(digest).decode().rstrip("=")
    assert asked["code_challenge_method"] == "S256"


def test_one_server_finishes_what_another_began(client, console, issuer):
    first, second = (console(public_url="http://127.0.0.1") for _ in range(2))
    query, _ = authorise(client, first, issuer)
    assert come_back(client, second, query).status_code == 303
    assert client.get(f"{first}/jobs").status_code == 200


def test_the_way_back_never_leaves_the_console(client, console, issuer):
    url = console()
    for wanted in ("//a.example", "https://a.example", "/\\a.example", "/..//a.example", "/\r\nx"):
        query, _ = authorise(client, url, issuer, wanted=wanted)
        assert come_back(client, url, query).headers["Location"] == "/"


@pytest.mark.parametrize(
    ("quirks", "status"),
    [
        ({"listed": ["client_secret_post"], "takes": "post"}, 303),
        ({"listed": ["client_secret_basic", "client_secret_post"], "takes": "post"}, 303),
        ({"takes": "post"}, 303),
        ({"takes": "neither"}, 401),
        ({"userinfo": {"sub": "sub-1", "email": EMAIL, "email_verified": True}}, 303),
        ({"userinfo": {"sub": "sub-2", "email": EMAIL, "email_verified": True}}, 401),
        ({"userinfo": {"sub": "sub-1", "email": EMAIL}}, 403),
    ],
)
def test_a_provider_may_take_the_secret_in_the_body_or_keep_the_address_for_userinfo(
    client, console, issuer, monkeypatch, quirks, status
):
    # This provider has none of these ways, so its answers are altered on their way to us.
    url, send = console(), httpx2.HTTPTransport.handle_request

    def alter(self, request):
        path, way = request.url.path, quirks.get("takes")
        if path.endswith("/userinfo"):
            return httpx2.Response(200, json=quirks["userinfo"], request=request)
        if path.endswith("/token") and way:
            is_in_body = b"client_secret=hush" in request.read()
            if way == "neither" or not is_in_body:
                return httpx2.Response(401, json={"error": "invalid_client"}, request=request)
        answer = send(self, request)
        if path.endswith("/openid-configuration"):
            listed = {"token_endpoint_auth_methods_supported": quirks.get("listed")}
            return httpx2.Response(200, json=json.loads(answer.read()) | listed, request=request)
        return answer

    monkeypatch.setattr(httpx2.HTTPTransport, "handle_request", alter)
    claims = {"email": None, "email_verified": True} if "userinfo" in quirks else None
    query, _ = authorise(client, url, issuer, claims)
    assert come_back(client, url, query).status_code == status


def test_a_provider_that_names_another_issuer_is_refused(client, console, issuer):
    answer = client.get(console(ISSUER=f"{issuer}/") + "/sign-in/provider")
    assert answer.status_code == 503
    assert "is not the issuer that the provider names" in answer.text


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"CLIENT_SECRET": ""}, "CLIENT_SECRET is not set"),
        ({"ISSUER": "http://id.example"}, "must be an https address"),
        ({"ISSUER": "https://login.microsoftonline.com/common/v2.0"}, "must name one directory"),
        ({"PROVIDER": "okta"}, "must be one of"),
    ],
)
def test_unsound_settings_stop_the_start(console, settings, advice):
    with pytest.raises(bulkjobs.Refusal, match=advice):
        console(**settings)
