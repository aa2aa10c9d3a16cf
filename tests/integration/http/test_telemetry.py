import json
import logging

import pytest
from prometheus_client.parser import text_string_to_metric_families

from bulkjobs import Mishap, Mood, Refusal
from bulkjobs.entrypoints.logs import configure_logging
from bulkjobs.entrypoints.metrics import Metrics
from tests.integration.http.support import NORTH, client_of

TOKEN = "bj.lincoln.0123456789ab." + "Secret" * 7 + "_"


def gauges(response):
    families = text_string_to_metric_families(response.text)
    return {each.name: each.samples[0].value for each in families if each.type == "gauge"}


def test_metrics_show_the_backlog_and_no_tenant(district, site, stranger):
    district.enrol(site.fleet, M1=Mood.WELL)
    site.fleet.mishaps.append(Mishap.REQUEST_LOST)
    district.finished(district.boss, ["M1"], {"operation": "device.restart"})
    job = district.submit(district.tech, NORTH)
    district.tech.get(job)
    district.tech.get("/devices/N001")
    site.clock.advance(seconds=90)

    response = stranger.get("/metrics")
    shown = gauges(response)
    assert (shown["bulkjobs_backlog_targets"], shown["bulkjobs_uncertain_commands"]) == (6, 1)
    assert round(shown["bulkjobs_oldest_due_age_seconds"]) == 90
    assert not any(each in response.text for each in ("lincoln", "tech", "N001", job[6:]))


def test_a_worker_serves_its_own_metrics(district):
    metrics = Metrics(district.app)
    district.submit(district.tech, NORTH)
    district.session.move_devices(NORTH[:2], "South")
    district.app.worker(metrics.observe).run_until_idle()
    with metrics.served(0) as url, client_of(url) as client:
        text = client.get(url).text
        with (
            pytest.raises(Refusal, match="another --metrics-port"),
            metrics.served(client.base_url.port),
        ):
            pass
    assert 'bulkjobs_target_outcomes_total{kind="local",outcome="succeeded"} 4.0' in text
    assert 'bulkjobs_target_outcomes_total{kind="local",outcome="failed"} 2.0' in text
    assert 'bulkjobs_sweep_slice_seconds_count{kind="local"} 1.0' in text


@pytest.fixture
def log(monkeypatch):
    """A logger of ours. The configuration is put back afterwards."""
    ours = logging.getLogger("bulkjobs")
    levels = ours.level, logging.root.level
    monkeypatch.setattr(logging.root, "handlers", [])
    yield logging.getLogger("bulkjobs.test")
    logging.captureWarnings(False)
    ours.setLevel(levels[0])
    logging.root.setLevel(levels[1])


@pytest.mark.parametrize("log_format", ["json", "text"])
def test_no_secret_gets_into_a_line_or_a_traceback(log, capsys, monkeypatch, log_format):
    monkeypatch.setenv("BULKJOBS_LOG_FORMAT", log_format)
    configure_logging()
    pin, database = str(271_828), "postgresql://me:Secret@db/jobs?sslpassword=Secret"
    try:
        try:
            raise KeyError(pin)
        except KeyError as error:
            raise ValueError(f"row contains {pin}") from error
    except ValueError:
        facts = {"pin": pin, "reason": database, "given": [TOKEN], "serial": "\x1b[2J"}
        log.exception("saw %s", TOKEN, extra=facts)
    logging.getLogger("httpx2").info("GET /hosts/Secret")

    written = capsys.readouterr().err
    assert not any(each in written for each in ("Secret", pin, "\x1b"))
    assert all(each in written for each in ("KeyError", "ValueError", "test_telemetry.py", "@db/"))


def test_a_line_is_json_with_its_facts(log, capsys):
    configure_logging()
    log.debug("too quiet")
    log.info("job finished", extra={"tenant": "lincoln", "failed": 2})
    line = json.loads(capsys.readouterr().err)
    assert line.pop("timestamp").endswith("Z")
    assert line == {
        "event": "job finished",
        "level": "info",
        "logger": "bulkjobs.test",
        "tenant": "lincoln",
        "failed": 2,
    }


def test_a_wrong_log_level_is_explained(log, monkeypatch):
    monkeypatch.setenv("BULKJOBS_LOG_LEVEL", "loud")
    with pytest.raises(Refusal, match="BULKJOBS_LOG_LEVEL must be one of"):
        configure_logging()
