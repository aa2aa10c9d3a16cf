"""A user of the HTTP API, who submits overlapping jobs and then has second thoughts."""

import itertools
import json
import random
import threading
import time
import traceback
from collections import deque
from datetime import UTC, datetime, timedelta
from typing import Any

from tests.faults.api import IN_DOUBT, Answer, Api
from tests.faults.checker.evidence import FINAL, Submission, Violation
from tests.faults.district import USERS, District
from tests.faults.operators import Operator
from tests.faults.servers import Server

_COMMANDS = (
    ("device.query", {}),
    ("device.applySettings", {"profile": "wifi"}),
    ("device.installProfile", {"profile": "wifi"}),
    ("device.removeProfile", {"profile": "staff wifi"}),
    ("device.setName", {}),
    ("device.lock", {}),
    ("device.restart", {}),
    ("device.shutDown", {}),
    ("device.erase", {}),
)
_LOST_MODE = (("device.disableLostMode", {}), ("device.enableLostMode", {"message": "Call us"}))
_INPUTS = dict((*_COMMANDS, *_LOST_MODE))
_AT_ALL = ("device.restart", "device.erase")  # so one job spans the connectors
# The type of request that a device defers, the command that makes it, and the opposite command.
_CHANGES_OF_MIND = (
    ("InstallProfile", _COMMANDS[1], _COMMANDS[3]),
    ("DisableLostMode", *_LOST_MODE),
)
_REMOTE_SHARE = 0.45
_MOST_REMOTE = 30
_MOST_TAGS = 3
_TRIES = 20


class Client:
    def __init__(
        self, api: Api, districts: list[District], district: District, user: str, seed: int
    ) -> None:
        self.violations: list[Violation] = []
        self.targets = 0  # in the jobs that it knows were accepted
        self._api, self._districts, self._district, self._user = api, districts, district, user
        self._chance = random.Random(f"{seed}:{district.slug}:{user}")
        self._operator = Operator(district, self._chance)
        self._keys = (f"{district.slug}-{user}-{n}" for n in itertools.count())
        self._jobs: deque[str] = deque(maxlen=25)
        self._sizes: dict[str, int] = {}
        self._paused: set[str] = set()
        campuses = USERS[user]
        homes = district.homes.items()
        self._serials = [serial for serial, home in homes if not campuses or home in campuses]
        self._macs = self._its([device.serial for device in district.devices])
        self._written = self._its(district.written)
        self._at_vendors = [
            (vendor.takes, serials)
            for vendor in district.vendors
            if (serials := self._its(district.managed[vendor.kind]))
        ]

    def _its(self, serials: list[str]) -> list[str]:
        return sorted(set(serials).intersection(self._serials))

    def reach_each_vendor(self) -> None:
        """So that even a short run does not have to wait for the dice."""
        for operations, serials in self._at_vendors:
            self._submit({"operation": operations[0], "input": {}, "serials": serials[:2]})
        for vendor in (each for each in self._district.vendors if each.writes):
            if serials := self._its([record.serial for record in vendor.records.values()])[:4]:
                move = {"operation": "device.setLocation", "input": {"location": "First room"}}
                self._submit(move | {"serials": serials})

    def run(self, stop: threading.Event, pause: float, swaps: float) -> None:
        while not stop.wait(self._chance.uniform(0, 2 * pause)):
            try:
                self._step()
                if self._rolls(swaps):
                    self._swap_tags()
            except Exception:  # a long run's other evidence is worth keeping
                self.violations.append(Violation("no unexpected error", traceback.format_exc()))

    def _step(self) -> None:
        request = self._new_request()
        if job_id := self._submit(request):
            self._interfere(job_id, request["serials"])
        if self._rolls(0.3):
            self._change_mind()
        if self._jobs:
            self._look_back(self._chance.choice(self._jobs))
        self.resume_all()

    def _change_mind(self) -> None:
        device = self._chance.choice([d for d in self._district.ipads if d.serial in self._serials])
        request_type, *commands = self._chance.choice(_CHANGES_OF_MIND)
        self._operator.lock_screen(device, request_type)
        for operation, given in commands:
            request = {"operation": operation, "input": given, "again": True}
            self._submit(request | {"serials": [device.serial]})
        if self._rolls(0.5):
            self._operator.resolve(device.serial)

    def _swap_tags(self) -> None:
        serials = self._chance.sample(self._written, 2)
        tags = self._operator.tags_of(serials)
        if tags and all(tags):
            values = dict(zip(serials, reversed(tags), strict=True))
            self._submit(
                {"operation": "device.setAssetTag", "input": {}, "serials": serials}, values=values
            )

    def probe(self, server: Server) -> bool:
        """Whether this server accepts a job."""
        serials = self._chance.sample(self._serials, 3)
        request = {"operation": "device.releaseLocation", "input": {}, "serials": serials}
        return self._submit(request, server) is not None

    def resume_all(self) -> bool:
        """Whether none of its jobs is left paused."""
        self._paused = {each for each in self._paused if not self._act(each, "resume").ok}
        return not self._paused

    def _submit(
        self,
        request: dict[str, Any],
        server: Server | None = None,
        values: dict[str, str] | None = None,
    ) -> str | None:
        """Leaves out the serials that a refusal names, and tries again, as a person would."""
        for _ in range(3):
            if request["operation"] == "device.erase":
                request["expect"] = len(request["serials"])
            answer = self._submit_until_answered(request, server, values)
            if answer.ok:
                self._jobs.append(answer.body["id"])
                self._sizes[answer.body["id"]] = len(request["serials"])
                self.targets += len(request["serials"])
                return answer.body["id"]
            named = set((answer.body or {}).get("serials", ()))
            request["serials"] = [each for each in request["serials"] if each not in named]
            if not (named and request["serials"]):
                break
        return None

    def _submit_until_answered(
        self, request: dict[str, Any], server: Server | None, values: dict[str, str] | None
    ) -> Answer:
        key, tries = next(self._keys), 0
        submission = Submission(request["input"], request["serials"])
        self._district.witness.submissions[key] = submission
        if values := values or self._values_for(request, key):
            serials = [{"serial": each, "value": values[each]} for each in request["serials"]]
            request = request | {"serials": serials}
        while (answer := self._ask("POST", "", request, key, server)).status in IN_DOUBT:
            if (tries := tries + 1) == _TRIES:
                return answer
            time.sleep(0.2)
        if answer.status == 422 and not answer.body.get("problems"):
            raise AssertionError(f"The harness sent a bad request: {answer.body}")
        # A try that was in doubt may have made the job, which a refusal now would not take back.
        submission.refused = not answer.ok and not tries
        replays = [self._ask("POST", "", request, key)] if answer.ok and self._rolls(0.1) else []
        submission.job_ids |= {each.body["id"] for each in (answer, *replays) if each.ok}
        return answer

    def _values_for(self, request: dict[str, Any], key: str) -> dict[str, str] | None:
        if request["operation"] == "device.setAssetTag":
            # The jobs of one second want the same few tags.
            tags = (f"T{time.time():.0f}-{n}" for n in self._chance.sample(range(8), _MOST_TAGS))
            return dict(zip(request["serials"], tags, strict=False))
        is_rename = request["operation"] == "device.setName"
        return dict.fromkeys(request["serials"], key) if is_rename else None

    def _new_request(self) -> dict[str, Any]:
        chance, most = self._chance, min(len(self._serials), 500)
        if self._rolls(_REMOTE_SHARE):
            operation, given = chance.choice(_COMMANDS)
            able = self._serials if operation in _AT_ALL else self._macs
            if self._rolls(0.35):
                operations, able = chance.choice(self._at_vendors)
                given = _INPUTS[operation := chance.choice(operations)]
            serials = chance.sample(able, chance.randint(1, min(len(able), _MOST_REMOTE)))
            again = self._rolls(0.5)
            return {"operation": operation, "input": given, "serials": serials, "again": again}
        serials = chance.sample(self._serials, chance.randint(1, most))
        if self._rolls(0.2):
            return {"operation": "device.setAssetTag", "input": {}, "serials": serials[:_MOST_TAGS]}
        if self._rolls(0.25):
            return {"operation": "device.releaseLocation", "input": {}, "serials": serials}
        given = {"location": f"Room {next(self._keys)}"}
        request = {"operation": "device.setLocation", "input": given, "serials": serials}
        if self._rolls(0.1):
            request["not_before"] = (datetime.now(UTC) + timedelta(seconds=2)).isoformat()
        elif self._rolls(0.1):
            request["waves"] = [5, 50]
        return request

    def _interfere(self, job_id: str, serials: list[str]) -> None:
        """At once, so that it races the workers."""
        match self._chance.choices(("cancel", "pause", "operator", None), (12, 5, 55, 28))[0]:
            case "cancel":
                self._act(job_id, "cancel")
            case "pause":
                self._act(job_id, "pause")
                self._paused.add(job_id)
            case "operator":
                self._operator.interfere(self._user, serials)

    def _look_back(self, job_id: str) -> None:
        match self._chance.choices(("retry", "undo", "read", "pry"), (50, 5, 35, 10))[0]:
            case "retry" if self._rolls(0.3):
                self._operator.retry_and_mean_it(self._user, job_id)
            case "retry":
                self._act(job_id, "retry")
            case "undo" if (answer := self._act(job_id, "undo")).ok:
                self._district.witness.undos.add(answer.body["id"])
            case "read":
                self._read(job_id)
            case "pry":
                self._pry(job_id)

    def _act(self, job_id: str, act: str) -> Answer:
        answer = self._ask("POST", f"/{job_id}/{act}")
        if answer.ok:
            counts = dict(answer.body["counts"])
            total, hidden = counts.pop("total"), counts.pop("hidden")
            size = self._sizes.get(answer.body["id"], total + hidden)
            if total != sum(counts.values()) or total + hidden != size:
                self.violations.append(Violation("counts add up", f"{act} answered {answer.body}"))
            if answer.body["status"] == "cancelled":
                self._district.witness.cancelled.add(answer.body["id"])
        return answer

    def _read(self, job_id: str) -> None:
        answer = self._ask("GET", f"/{job_id}/targets?limit=100")
        targets = answer.body["items"] if answer.ok else []
        for target in targets:
            if target["status"] in FINAL:
                place = job_id, target["serial"]
                self._district.witness.note_final(place, target["status"], target["attempts"])
        # Only some, so that others meet a retry with nobody's confirmation.
        for serial in [each["serial"] for each in targets if each["status"] == "uncertain"][:3]:
            self._operator.resolve(serial)

    def _pry(self, job_id: str) -> None:
        """Ask for the job as somebody else: a colleague, or a namesake in another tenant."""
        district, user = self._chance.choice(list(itertools.product(self._districts, USERS)))
        if (district, user) != (self._district, self._user):
            headers = {"Authorization": f"Bearer {district.tokens[user]}"}
            if self._api.ask(self._server(), "GET", f"/api/v1/jobs/{job_id}", None, headers).ok:
                detail = f"{user} of {district.slug} saw {job_id}"
                self.violations.append(Violation("tenants are apart", detail))

    def _ask(
        self, method: str, path: str, body: Any = None, key: str = "", server: Server | None = None
    ) -> Answer:
        headers = {"Authorization": f"Bearer {self._district.tokens[self._user]}"}
        if body:
            headers |= {"Content-Type": "application/json", "Idempotency-Key": key}
        content = body and json.dumps(body).encode()
        return self._api.ask(
            server or self._server(), method, f"/api/v1/jobs{path}", content, headers
        )

    def _server(self) -> Server:
        return self._chance.choice(self._api.servers)

    def _rolls(self, share: float) -> bool:
        return self._chance.random() < share
