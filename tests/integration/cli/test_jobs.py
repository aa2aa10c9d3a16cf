import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import ClassVar

import pytest

import bulkjobs

pytestmark = pytest.mark.usefixtures("district")


@pytest.fixture
def tech(cli):
    cli("users add tech --grant device.manage --campus North")


def test_a_job_runs_with_no_daemon(cli):
    job = cli.json("set-location 'Room 12' ZZ001 zz002")
    assert (job["status"], job["counts"]["succeeded"], job["completion"]) == ("completed", 2, 1)
    assert cli.json("jobs show", job["id"][:6]) == job
    assert cli.items("jobs list") == [job]
    assert "set-location 'Room 12'" in cli("jobs list").out
    assert "Store → Room 12" in cli("jobs targets", job["id"]).out


@dataclass(frozen=True)
class Shelve(bulkjobs.LocalOperation):
    name: ClassVar[str] = "host.shelve"

    shelf: int = 1
    is_high: bool = True

    def edit(self, current, argument):
        return bulkjobs.Edit(f"Shelf {self.shelf}")


def test_a_hosts_job_is_listed_with_inputs_that_are_zero_or_false(cli):
    with bulkjobs.connect(operations=[Shelve]) as host:
        host.acting_as().submit(Shelve(shelf=0, is_high=False), ["ZZ001"])
    assert "shelve '0' --no-is-high" in cli("jobs list").out


def test_rows_tags_clearing_and_releasing(cli, file):
    cli("set-location --by asset-tag --rows", file("asset tag,room", "T1,Lab", "T2,Gym"))
    cli("set-location --clear ZZ003 ZZ004")
    cli("release-location ZZ002 ZZ004")
    assert list(cli.locations().values())[:4] == ["Lab", "Store", None, "Store"]


def test_an_undo_and_a_release_are_titled_as_they_were_typed(cli):
    job = cli.json("set-location Lab ZZ001")["id"][:8]
    assert f" undo {job} · completed" in cli("jobs undo", job).out
    assert " release asset tag · completed" in cli("release asset-tag ZZ001").out


def test_a_timeout_is_a_span_or_a_number_of_seconds(cli):
    done, later = (cli.json(f"set-location Lab ZZ001 {o}")["id"] for o in ("", "--not-before 1h"))
    cli("jobs wait --timeout 20m", done)
    for timeout in ("0s", "0.1"):
        assert "has not finished" in cli("jobs wait --timeout", timeout, later, status=1).err
    for timeout in ("-1s", "nan", "inf", "soon"):
        assert "is not a span" in cli("jobs wait --timeout", timeout, later, status=2).err


def test_a_key_makes_one_job(cli):
    first = cli.json("set-location Lab ZZ001 --key k")
    assert cli.json("set-location Lab ZZ001 --key k") == first
    assert cli.json("set-location Gym ZZ001 --key k", status=1)["code"] == "key_reused"


def test_a_failure_exits_3_and_a_retry_touches_only_it(cli, tech):
    job = cli.json("set-location Lab ZZ001 ZZ002 --detach --as tech")["id"]
    cli("devices move ZZ002 --campus South")
    cli("worker --until-idle")
    cli("devices move ZZ002 --campus North")
    said = cli("jobs wait --as tech", job, status=3).out
    assert "campus that this job may not touch" in said
    assert f"bulkjobs jobs retry {job[:8]} --as tech" in said
    assert "ZZ002   retry" in cli("jobs retry --dry-run --as tech", job).out

    retried = cli.json("jobs retry --as tech", job)
    assert (retried["released"], retried["skipped"], retried["completion"]) == (1, [], 1)
    assert [each["attempts"] for each in cli.items("jobs targets --as tech", job)] == [1, 2]


def test_pause_resume_and_cancel(cli):
    job = cli.json("set-location Lab ZZ001 --detach")["id"]
    assert "It was paused" in cli("jobs pause", job).out
    cli("worker --once")
    assert cli.json("jobs wait", job, status=1)["hold"] == "paused"
    assert cli.json("jobs resume", job)["hold"] is None
    assert "Stopped 1 device" in cli("jobs cancel", job).out
    assert cli.json("jobs wait", job, status=3)["status"] == "cancelled"


@pytest.fixture
def tokyo():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        yield
    time.tzset()


def test_a_time_without_a_zone_is_local_and_is_echoed_with_it(cli, tokyo):
    assert (
        "2099-01-31 17:00:00 JST" in cli("set-location Lab ZZ001 --not-before 2099-01-31T17:00").out
    )
    [job] = cli.items("jobs list")
    assert (job["hold"], job["not_before"]) == ("scheduled", "2099-01-31T08:00:00Z")
    assert "not finished" in cli("jobs wait --timeout 0", job["id"], status=1).err


def test_a_scheduled_job_outlives_its_process_and_honours_a_revocation(cli, tech):
    job = cli.json("set-location Lab ZZ001 --not-before 1h --as tech")
    cli("users set tech --revoke device.manage")
    later = bulkjobs.SettableClock(datetime.now(UTC) + timedelta(hours=2))
    with bulkjobs.connect(clock=later) as app:
        app.run_until_idle()
    [target] = cli.items("jobs targets --as tech", job["id"])
    assert target["error"]["code"] == "permission_revoked"
    assert cli.locations()["ZZ001"] == "Store"


def test_history_is_whole_after_pruning(cli):
    with bulkjobs.connect(clock=bulkjobs.SettableClock(datetime.now(UTC) - timedelta(9))) as app:
        app.acting_as().submit(bulkjobs.SetLocation("Lab"), ["ZZ001"])
        app.run_until_idle()
    history = cli.items("devices history ZZ001")
    assert cli.items("prune")[0]["removed"] == 0
    cli("tenants set lincoln --limit retention_days=7")
    assert "Jobs to remove" in cli("prune --dry-run").out
    assert cli.items("prune")[0]["removed"] == 1
    assert cli.items("jobs list") == []
    assert cli.items("devices history ZZ001") == history
    assert history[0]["after"] == "Lab"


def test_resume_says_when_it_releases_nothing(cli):
    scheduled = cli.json("set-location Lab ZZ001 --not-before 1h")["id"]
    assert "did not release the job" in cli("jobs resume", scheduled).err
    paused = cli.json("set-location Lab ZZ002 --detach")["id"]
    assert "It was not paused" in cli("jobs resume", paused).err
    cli("jobs pause", paused)
    assert cli("jobs resume", paused).err == ""


def test_a_jobs_export_loads_as_a_list_and_as_rows_once_a_column_is_named(cli):
    job = cli.json("set-location Lab ZZ001 ZZ002")
    cli("jobs export --output done.xlsx", job["id"])
    assert cli.json("set-location Gym --file done.xlsx")["counts"]["succeeded"] == 2
    refused = cli("set-location --rows done.xlsx", status=1).err
    assert "before, after" in refused
    assert "--column location=HEADER" in refused
    cli("set-location --rows done.xlsx --column location=before")
    assert cli.locations()["ZZ002"] == "Store"
