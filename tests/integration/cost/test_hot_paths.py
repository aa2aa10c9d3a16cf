"""Hot work reads what its batch needs, whatever the tables hold and the statistics say."""

import threading
import time

import pytest

from tests.faults.waiting import wait_for
from tests.integration.cost.estate import Estate
from tests.integration.cost.hot_paths import HOT_PATHS
from tests.integration.cost.meter import cost_of, statements_in

# Each life is one database, which is measured after every step.
LIVES = (
    {"tiny": None, "grown": Estate.grow, "grown, then analysed": Estate.analyse},
    {"tiny and analysed": Estate.analyse, "analysed, then grown": Estate.grow},
)
A_TINY_TABLE = 300  # rows: reading one of those through is no fault, but doing so per target is
PAGES_PER_ROW = 5
PLANS_ARE_RENEWED = 3  # seconds after growing, within which a connection may keep a tiny plan


@pytest.fixture(scope="module")
def costs(server, endpoint):
    found = {}
    for life in LIVES:
        with Estate() as estate:
            estate.found(server, endpoint)
            for stage, step in life.items():
                if step:
                    step(estate)
                renewed = time.monotonic() + (PLANS_ARE_RENEWED if step is Estate.grow else 0)
                for name, path in HOT_PATHS.items():
                    found[stage, name] = _settled_cost(path, estate, server, renewed)
    return found


def _settled_cost(path, estate, server, renewed):
    while True:
        is_last_try = time.monotonic() >= renewed
        estate.catch_up()  # or a sweep might find that due
        with path.scene(estate) as work:
            cost = cost_of(work, server)
        if is_last_try or (cost.rows <= path.rows and cost.pages <= PAGES_PER_ROW * path.rows):
            return cost
        time.sleep(0.5)


@pytest.mark.parametrize("name", HOT_PATHS)
@pytest.mark.parametrize("stage", [stage for life in LIVES for stage in life])
def test_cost_follows_the_batch(costs, stage, name):
    cost, path = costs[stage, name], HOT_PATHS[name]
    assert cost.rows <= path.rows + (0 if "grown" in stage else A_TINY_TABLE), cost.dearest
    assert cost.pages <= PAGES_PER_ROW * path.rows, cost.dearest
    assert 0 < cost.statements <= path.statements


def test_an_idle_worker_sends_a_handful_of_statements_per_interval(server, endpoint):
    interval, handful = 0.2, 3
    with Estate() as estate:
        estate.found(server, endpoint)
        estate.add_neighbours(500)
        worker = estate.app.worker(interval=interval)
        thread = threading.Thread(target=worker.run)
        start, began = len(server.log()), time.monotonic()
        thread.start()
        try:
            assert wait_for(lambda: statements_in(server.log()[start:]) >= 25, seconds=60)
        finally:
            worker.stop()
            thread.join()
        intervals = (time.monotonic() - began) / interval
        # Starting up, it also connects, listens and says that it is alive.
        assert statements_in(server.log()[start:]) <= 12 + handful * intervals
