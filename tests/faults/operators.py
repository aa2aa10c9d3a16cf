"""What operators and devices do while a job runs, through the Python API."""

import random
import time
from collections.abc import Callable
from contextlib import suppress

from bulkjobs import Code, Refusal
from tests.faults.district import CAMPUSES, PERMISSIONS, USERS, District
from tests.faults.waiting import wait_for
from tests.support.apple_devices import Behaviour, Device

_MOODS = (Behaviour.ERROR, Behaviour.FORMAT_ERROR, Behaviour.NOT_NOW, Behaviour.OFFLINE)


class Operator:
    """Rights are given back, and devices brought back, so that the load never dries up."""

    def __init__(self, district: District, chance: random.Random) -> None:
        self._district, self._admin, self._owner = district, district.admin, district.owner
        self._chance = chance
        self._strays: list[str] = []  # moved or deleted
        self._moody, self._deferring = [], []

    def interfere(self, user: str, serials: list[str]) -> None:
        acts = (
            self._revoke,
            self._move,
            self._delete,
            self._import,
            self._stir_devices,
            self._sync,
        )
        with suppress(Refusal):
            self._chance.choices(acts, (6, 3, 2, 4, 3, 2))[0](user, serials)

    def lock_screen(self, device: Device, request_type: str) -> None:
        """It defers this one type of command, and runs others, until a few more are locked."""
        device.defers = {request_type}
        self._deferring.append(device)
        if len(self._deferring) > 2:
            unlocked = self._deferring.pop(0)
            unlocked.defers = ()
            self._district.mdm.check_in(unlocked)

    def resolve(self, serial: str) -> None:
        with suppress(Refusal):
            self._owner.resolve([serial], ran=self._chance.random() < 0.3, note="I looked.")

    def tags_of(self, serials: list[str]) -> list[str | None] | None:
        with suppress(Refusal):
            return [self._owner.device(serial).asset_tag for serial in serials]

    def retry_and_mean_it(self, user: str, job_id: str) -> None:
        with suppress(Refusal):
            self._district.users[user].retry(job_id, again=True)

    def _revoke(self, user: str, _: list[str]) -> None:
        admin, chance = self._admin, self._chance
        revocations = (
            lambda: admin.set_user(user, revoke=chance.sample(PERMISSIONS, 2)),
            lambda: admin.set_user(user, campuses=chance.sample(CAMPUSES, 2)),
            lambda: admin.set_user(user, active=False),
            lambda: admin.configure(assets=False),
        )
        with suppress(Refusal):
            chance.choice(revocations)()
        time.sleep(chance.uniform(0, 0.3))
        _insist(lambda: self._restore(user))

    def _restore(self, user: str) -> None:
        campuses = USERS[user]
        self._admin.configure(assets=True)
        self._admin.set_user(
            user, active=True, grant=PERMISSIONS, campuses=campuses, all_campuses=not campuses
        )
        if not any(token.user == user for token in self._admin.tokens()):
            _insist(lambda: self._district.renew_token(user))

    def _move(self, _: str, serials: list[str]) -> None:
        moving = serials[-5:]  # the last that a worker comes to
        self._strays += moving
        self._owner.move_devices(moving, self._chance.choice(CAMPUSES))

    def _delete(self, _: str, serials: list[str]) -> None:
        if leaving := [serial for serial in serials if serial in self._district.loaners][-2:]:
            self._strays += leaving
            self._owner.delete_devices(leaving, force=self._chance.random() < 0.7)

    def _import(self, _: str, serials: list[str]) -> None:
        listed = list(dict.fromkeys(self._strays + serials[:100]))
        self._district.import_devices(listed, f"Shelf {self._chance.randrange(100)}")
        self._owner.release_campus(listed, drop_unresolved=True)
        self._strays = []

    def _sync(self, _: str, __: list[str]) -> None:
        self._admin.sync_connector(self._chance.choice(self._district.vendors).kind)

    def _stir_devices(self, _: str, serials: list[str]) -> None:
        """Those that were misbehaving recover, others begin to, and one enrols again."""
        mdm, devices = self._district.mdm, self._district.devices
        for device in self._moody:
            device.behaviour = Behaviour.ACKNOWLEDGE
            mdm.check_in(device)
        self._moody = self._chance.sample(devices, len(devices) // 20)
        for device in self._moody:
            device.behaviour = self._chance.choice(_MOODS)
        for device in (each for each in devices if each.serial == serials[0]):
            mdm.enrol(device)


def _insist(act: Callable[[], None]) -> None:
    def is_done() -> bool:
        try:
            act()
        except Refusal as refusal:
            if refusal.code is not Code.UNAVAILABLE:
                raise
            return False
        return True

    assert wait_for(is_done, 180, every=0.2), "The database never came back."
