"""One run: load and faults until the plan is met, then calm, then judgement."""

import random
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tests.faults.checker.evidence import Violation
from tests.faults.clients import Client
from tests.faults.district import USERS
from tests.faults.faults import FAMILIES
from tests.faults.outside import Outside
from tests.faults.report import Report, judge
from tests.faults.rig import Rig
from tests.faults.usage import Usage
from tests.support.fake_nanomdm import FakeNanoMdm

_POSTERS = 3  # threads that post one NanoMDM's webhooks
_SAMPLE_EVERY = 5.0


def _setting(default: float, meaning: str) -> Any:
    return field(default=default, metadata={"help": meaning})


@dataclass(frozen=True)
class Plan:
    seed: int = _setting(1, "fixes the order of the faults and the clients' dice")
    faults: int = _setting(1_000, "at least this many, and unless 0, one of every kind")
    targets: int = _setting(200_000, "at least this many in accepted jobs")
    seconds: float = _setting(0, "at least this long under load")
    devices: int = _setting(800, "in each of the four tenants")
    pause: float = _setting(1, "a client's mean wait between jobs, in seconds")
    swaps: float = _setting(0.1, "the share of its turns in which a client also swaps two tags")
    gap: float = _setting(1, "a family's mean wait between faults, in seconds")
    limit: float = _setting(3_600, "seconds after which an unmet plan is a failure")


def run(
    plan: Plan,
    folder: Path,
    progress: Callable[[str], None] = lambda line: None,
    given: Outside | None = None,
) -> Report:
    """The processes' logs, and the database's, are left in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    with Rig(folder, plan.seed, plan.devices, given) as rig:
        storm = _Storm(rig, plan, progress)
        seconds = storm.blow()
        has_met_plan = storm.has_met_plan()
        report = judge(rig, storm.clients, storm.faults, storm.usage)
        report.figures["seconds under load"] = round(seconds)
        if not has_met_plan:
            report.violations.append(Violation("the plan is met", f"not in {plan.limit} seconds"))
        return report


class _Storm:
    def __init__(self, rig: Rig, plan: Plan, progress: Callable[[str], None]) -> None:
        self._rig, self._plan, self._progress = rig, plan, progress
        self._stop, self._started = threading.Event(), time.monotonic()
        self.faults: Counter[str] = Counter()
        self.usage: dict[str, list[Usage]] = defaultdict(list)
        self.clients = [
            Client(rig.api, rig.districts, district, user, plan.seed)
            for district in rig.districts
            for user in USERS
        ]

    def blow(self) -> float:
        plan = self._plan
        for client in self.clients:
            client.reach_each_vendor()
        tasks = [(client.run, self._stop, plan.pause, plan.swaps) for client in self.clients]
        tasks += [(self._watch,)]
        # A process that is killed now and then cannot show a leak.
        tasks += [(self._inject, n) for n in FAMILIES] if plan.faults else [(self._sample_usage,)]
        for district in self._rig.districts:
            if isinstance(district.mdm, FakeNanoMdm):
                tasks += [(district.post_webhooks, self._rig.api, self._stop)] * _POSTERS
        with ThreadPoolExecutor(len(tasks)) as pool:
            running = [pool.submit(*task) for task in tasks]
            try:
                while not self.has_met_plan() and self._elapsed < plan.limit:
                    if wait(running, 0.2, FIRST_EXCEPTION).done:
                        break
            finally:
                self._stop.set()
        for task in running:
            task.result()
        return self._elapsed

    @property
    def _elapsed(self) -> float:
        return time.monotonic() - self._started

    @property
    def _targets(self) -> int:
        return sum(client.targets for client in self.clients)

    def has_met_plan(self) -> bool:
        plan, faults = self._plan, self.faults.copy()
        has_every_kind = len(faults) == sum(map(len, FAMILIES.values()))
        has_faults = not plan.faults or (has_every_kind and faults.total() >= plan.faults)
        has_load = self._targets >= plan.targets and self._elapsed >= plan.seconds
        return has_faults and has_load and self._has_reached_each_vendor()

    def _has_reached_each_vendor(self) -> bool:
        """The first jobs may all meet a fault, and a short run could end before the next."""
        reached = {vendor.kind for vendor in self._rig.vendors if vendor.is_reached()}
        return reached == {vendor.kind for vendor in self._rig.vendors}

    def _inject(self, family: str) -> None:
        """The seed fixes each family's order. What a fault meets is up to the scheduler."""
        chance, deck = random.Random(f"{self._plan.seed}:{family}"), []
        while not self._stop.wait(chance.uniform(0, 2 * self._plan.gap)):
            deck = deck or chance.sample(FAMILIES[family], len(FAMILIES[family]))
            fault = deck.pop()
            if fault(self._rig, random.Random(chance.random())):
                self.faults[fault.__name__] += 1

    def _watch(self) -> None:
        # Less often as the tables grow, so that watching stays a small part of the load.
        while not self._stop.wait(min(2 + self._elapsed / 10, 60)):
            self._rig.look()
            faults = self.faults.copy().total()
            self._progress(f"{self._elapsed:.0f} s: {faults:,} faults, {self._targets:,} targets")

    def _sample_usage(self) -> None:
        while not self._stop.wait(_SAMPLE_EVERY):
            for process in self._rig.processes:
                usage = Usage.of(process.pid, self._rig.connections(process))
                self.usage[process.name].append(usage)
