from tests.machine.machine import run


def test_the_invariants_hold_in_memory():
    run("memory://", quick_runs=60)
