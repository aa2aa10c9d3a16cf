import http.client
import itertools
import json
from contextlib import closing, suppress

import pytest

from bulkjobs import Refusal
from bulkjobs.application.app import Session
from bulkjobs.entrypoints.http import create_app, limits
from tests.integration.http.support import NORTH, ROOM_12, client_of, ok, refusal, serving

JOB = {**ROOM_12, "serials": ["N001"]}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"dry_run": True}, "dry_run: There is no such field"),
        ({"input": {"location": "Lab", "url": "x"}}, "has no input url"),
        ({"operation": "device.runScript"}, "There is no operation"),
        ({"serials": ["N001", 1234]}, "serials.1: Input should be a valid string"),
        ({"serials": [{"serial": "N001", "value": "a", "b": 1}]}, "serials.0.b: There is no such"),
        ({"serials": "N001"}, "serials: Input should be a valid list"),
        ({"expect": "1"}, "expect: Input should be a valid integer"),
        ({"again": "no"}, "again: Input should be a valid boolean"),
        ({"deadline": 1900000000}, "deadline: Write a time as"),
        ({"stop_at": float("nan")}, "not JSON"),
        ({"serials": ["\ud800"]}, "not JSON"),
    ],
)
def test_wrong_input_is_named(district, change, cause):
    response = district.tech.post("/jobs", content=json.dumps(JOB | change))
    assert cause in refusal(response, 422, "invalid_input")["detail"]


@pytest.mark.parametrize("body", [b"", b"null", b"[]", b"{", b"\xff\xfe{\x00}\x00", b"9" * 9000])
def test_a_body_that_is_no_object_is_refused(district, body):
    refusal(district.tech.post("/jobs", content=body), 422, "invalid_input")


def test_json_is_taken_under_any_content_type_and_after_a_byte_order_mark(district):
    form = {"content-type": "application/x-www-form-urlencoded"}
    ok(district.tech.post("/jobs", content=json.dumps(JOB).encode("utf-8-sig"), headers=form), 202)


def test_an_option_in_the_wrong_place_is_never_passed_over(district):
    job = district.finished(district.tech, NORTH)
    refusal(district.tech.post("/jobs?dry_run=true", json=JOB), 422, "invalid_input")
    refusal(district.tech.post(f"{job}/undo", json={"dry_run": True}), 422, "invalid_input")
    assert len(ok(district.tech.get("/jobs"))["items"]) == 1


def test_wrong_paths_and_methods_get_problem_details(stranger):
    for path in ("/api/v1/nothing", "/api/v2/jobs", "/docs", "/redoc"):
        assert stranger.get(path).status_code == 404
    refusal(stranger.get("/api/v1/nothing"), 404, "not_found")
    response = stranger.delete("/api/v1/jobs")
    refusal(response, 405, "method_not_allowed")
    assert {"GET", "POST"} <= set(response.headers["allow"].split(", "))


def test_a_crash_gets_problem_details_that_tell_nothing(district, monkeypatch):
    monkeypatch.setattr(Session, "jobs", lambda *_, **__: {}["a secret"])
    response = district.tech.get("/jobs")
    problem = refusal(response, 500, "internal_server_error")
    assert response.headers["x-request-id"] in problem["detail"]
    assert "secret" not in response.text


@pytest.mark.parametrize("path", ["/healthz", "/api/v1/jobs", "/nothing", "/"])
def test_every_answer_has_the_security_headers(stranger, path):
    headers = stranger.get(path).headers
    assert "default-src 'none'" in headers["content-security-policy"]
    assert (headers["x-content-type-options"], headers["cache-control"]) == ("nosniff", "no-store")


def status_before_the_body(site, path, length, token):
    """The answer to a request that announces a body and never sends it."""
    address = site.url.removeprefix("http://")
    with closing(http.client.HTTPConnection(address, timeout=30)) as connection:
        headers = {"Content-Length": str(length), "Authorization": f"Bearer {token}"}
        connection.request("POST", path, headers=headers)
        return connection.getresponse().status


@pytest.mark.parametrize(
    ("path", "most"),
    [("/api/v1/jobs", limits.MAX_BODY_BYTES), ("/api/v1/devices/import", limits.MAX_UPLOAD_BYTES)],
)
def test_a_large_body_is_refused_unread(district, site, path, most):
    token = district.admin.create_token("boss").token
    assert status_before_the_body(site, path, most + 1, token) == 413
    assert status_before_the_body(site, path, most, token[:-43] + "x" * 43) == 401


def test_an_endless_header_is_cut_off(site):
    address = site.url.removeprefix("http://")
    connection = http.client.HTTPConnection(address, timeout=30)
    with closing(connection), pytest.raises(ConnectionError):
        connection.request("GET", "/healthz", headers={"X-Filler": "x" * 30_000_000})


def test_a_body_of_undeclared_length_is_cut_off(district):
    chunks = itertools.repeat(b" " * 1_000_000, limits.MAX_BODY_BYTES // 1_000_000 + 1)
    refusal(district.tech.post("/jobs", content=chunks), 413, "too_large")


@pytest.mark.parametrize(
    "body",
    [
        b"[" * 17 + b"]" * 17,
        b'{"input":' * 100_000,
        b"[" + b"{}," * 1_000_000 + b"{}]",
        b'""' * 1_000_000,
    ],
    ids=["deep", "very deep", "many objects", "many strings"],
)
def test_json_of_a_costly_shape_is_refused(district, body):
    refusal(district.tech.post("/jobs", content=body), 413, "too_large")


def test_brackets_in_text_are_not_nesting():
    text = '\\"' + "[{" * 100
    assert limits.read_json(json.dumps([text, text]).encode()) == [text, text]


@pytest.mark.parametrize(
    "row", ["{:0100}".format, lambda n: {"serial": f"S{n}", "value": "x" * 99}]
)
def test_the_largest_job_gets_past_the_limits(district, row):
    serials = list(map(row, range(100_000)))
    given = {} if isinstance(serials[0], dict) else ROOM_12["input"]
    response = district.tech.post("/jobs", json={**ROOM_12, "input": given, "serials": serials})
    assert refusal(response, 422, "too_many_serials")["detail"].startswith("100,000 serials")


def test_a_hasty_token_is_told_to_wait_and_others_are_not(district):
    hasty, calm = (district.admin.create_token("tech").token for _ in range(2))
    with serving(create_app(district.app, requests_per_second=1)) as url:
        with client_of(url, hasty) as client:
            answers = [client.get("/api/v1/me") for _ in range(30)]
            assert {client.post("/webhooks/a/b").status_code for _ in range(10)} == {401}
        with client_of(url, calm) as client:
            ok(client.get("/api/v1/me"))
    ok(answers[0])
    refused = next(answer for answer in answers if answer.status_code != 200)
    refusal(refused, 429, "rate_limited")
    assert refused.headers["retry-after"] == "1"


def test_the_default_rate_allows_200_a_second_after_a_burst(monkeypatch):
    def allowed_at(second):
        monkeypatch.setattr(limits, "monotonic", lambda: second)
        count = 0
        with suppress(Refusal):
            while count < 1000:
                rate_limit.spend("token")
                count += 1
        return count

    rate_limit = limits.RateLimit()
    assert [allowed_at(second) for second in (0, 1, 2, 60)] == [400, 200, 200, 400]
