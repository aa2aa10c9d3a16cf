import os

from tests.faults.usage import Usage, early_and_late, growth


def leaks(samples):
    return [violation.detail for violation in growth("worker", *early_and_late(samples))]


def test_warming_up_and_a_spike_are_no_leak():
    samples = [Usage(60 + min(n, 5) * 4, min(n, 8), 10, 20) for n in range(40)]
    samples[-2] = Usage(200, 16, 70, 90)

    assert leaks(samples) == []


def test_steady_growth_is_a_leak():
    samples = [Usage(60 + n, 4 + n // 4, 10, 20) for n in range(40)]

    assert [leak.split()[-1] for leak in leaks(samples)] == ["megabytes", "connections"]


def test_a_sample_counts_the_files_that_a_process_holds(tmp_path):
    with (tmp_path / "held").open("w"):
        usage = Usage.of(os.getpid(), connections=0)

    assert usage.files > 3
    assert usage.megabytes > 1
