"""The fault harness in brief. `make faults` is the long run."""

from tests.faults.faults import FAMILIES
from tests.faults.run import Plan, run


def test_every_promise_holds_through_every_kind_of_fault(tmp_path):
    # No swaps, since one whose reply is lost waits for two minutes.
    plan = Plan(faults=15, targets=600, devices=200, pause=0.4, swaps=0, gap=0.4, limit=240)

    report = run(plan, tmp_path)

    assert report.violations == []
    kinds = {fault.__name__ for family in FAMILIES.values() for fault in family}
    assert report.figures["faults by kind"].keys() == kinds
    assert report.figures["targets by status"]["succeeded"] > 0
    assert report.figures["commands queued"] > 0
    assert report.figures.keys() >= {"commands at intune", "commands at jamf", "writes at snipe-it"}
    assert report.figures["webhooks"]["taken"] > 0


def test_without_faults_nothing_deadlocks_and_every_request_is_answered(tmp_path):
    plan = Plan(seed=2, faults=0, targets=4_000, devices=200, pause=0.1, limit=240)

    report = run(plan, tmp_path)

    assert report.violations == []
    assert report.figures["deadlocks"] == 0
    assert report.figures["targets"] >= plan.targets
