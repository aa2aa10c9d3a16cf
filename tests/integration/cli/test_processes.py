"""What only a real process shows: signals, pipes, terminals and the embedded default."""

import json
import os
import pty
import signal
from contextlib import suppress
from urllib.request import ProxyHandler, build_opener


def finished(process, stdin=None, status=0):
    out, err = process.communicate(stdin, timeout=120)
    assert process.returncode == status, (out, err)
    assert "Traceback" not in err
    return out, err


def test_the_embedded_database_keeps_its_data_and_lists_come_from_stdin(start):
    finished(start("init lincoln --user sam"))
    finished(start("devices import -"), "serial,location\nZZ1,Store\nZZ2,Store\n")
    assert "has stopped" in finished(start("db stop"))[0]
    out, _ = finished(start("set-location Lab --file - --json"), "ZZ1 ZZ2")
    assert json.loads(out)["counts"]["succeeded"] == 2


def test_a_worker_runs_jobs_and_stops_cleanly_on_sigterm(cli, district, start, eventually):
    worker = start("worker --metrics-port 0")
    metrics_url = json.loads(worker.stderr.readline())["metrics_url"]
    cli("set-location Lab ZZ001 --detach")
    eventually(lambda: cli.locations()["ZZ001"] == "Lab")
    with build_opener(ProxyHandler({})).open(metrics_url) as reply:
        assert b"bulkjobs_backlog_targets 0" in reply.read()
    worker.terminate()
    assert "worker stopped" in finished(worker)[1]


def test_serve_says_where_it_listens_and_stops_cleanly(cli, tenant, start):
    server = start("serve --port 0 --json")
    url = json.loads(server.stdout.readline())["url"]
    with build_opener(ProxyHandler({})).open(f"{url}/readyz") as reply:
        assert reply.status == 200
    server.terminate()
    assert finished(server)[0] == ""


def test_ctrl_c_leaves_the_job_queued_and_no_send_in_doubt(cli, mdm, start, eventually):
    devices = mdm.enrol(400)
    mdm.server.latency = 0.2
    sender = start("send restart --json " + " ".join(device.serial for device in devices))
    eventually(lambda: mdm.server.commands)
    sender.send_signal(signal.SIGINT)
    out, err = finished(sender, status=130)
    job = json.loads(out)
    assert f"jobs wait {job['id'][:8]}" in err
    assert f"jobs cancel {job['id'][:8]}" in err
    assert job["counts"]["running"] == len(mdm.server.commands)
    assert job["counts"]["running"] + job["counts"]["pending"] == 400

    mdm.server.latency = 0
    cli("worker --until-idle")
    assert {device.queued.total() for device in devices} == {1}


def test_a_closed_pipe_is_no_traceback(cli, district, start):
    for line in ("devices list", "devices export --format xlsx", "devices show NOPE1 --json"):
        reader, writer = os.pipe()
        os.close(reader)
        process = start(line, stdout=writer)
        os.close(writer)
        assert finished(process, status=1)[1] == ""


def test_a_terminal_gets_a_progress_bar(cli, district, start, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    ours, theirs = pty.openpty()
    process = start("set-location Lab ZZ001 ZZ002 --json", stderr=theirs)
    os.close(theirs)
    shown = b""
    with os.fdopen(ours, "rb", buffering=0) as terminal, suppress(OSError):
        while more := terminal.read(4096):
            shown += more
    assert b"2/2" in shown
    assert json.loads(process.communicate()[0])["completion"] == 1
