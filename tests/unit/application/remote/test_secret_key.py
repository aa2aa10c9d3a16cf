from dataclasses import replace
from datetime import timedelta

import pytest

from bulkjobs import App, ClearPasscode, Lock, Mood, Platform
from bulkjobs.adapters.vault import FernetVault, GivenKeys
from bulkjobs.application.remote.secret_key import secrets_of
from bulkjobs.domain.remote.messages import TokenUpdated
from bulkjobs.ports.storage import Gate
from tests.support.orders import profile
from tests.unit.application.school import SECRET_KEY, refused, udid

OTHER_KEY = "B" * 42 + "A="


def process(school, *keys):
    return App(replace(school.admin.context, vault=FernetVault(GivenKeys(*keys))))


def pins(app, serial):
    return [each.pin for each in app.acting_as("lincoln", "boss").pins(serial)]


@pytest.fixture
def locked_mac(school):
    school.enrol(["MAC1", "MAC2"], platform=Platform.MACOS)
    school.send(Lock(), ["MAC1"], Mood.WELL)


def test_a_process_with_another_key_seals_nothing_and_says_why(school, locked_mac):
    wrong = process(school, OTHER_KEY)
    wrong.init("later", "boss")
    for refuses in (
        lambda: wrong.acting_as("lincoln", "tech").submit(Lock(), ["MAC2"]),
        lambda: wrong.admin("later").add_profile("wifi", profile("com.apple.wifi.managed")),
        lambda: pins(wrong, "MAC1"),
    ):
        with refused("misconfigured", "not the secret key"):
            refuses()
    assert "secret key" in [check.name for check in wrong.doctor() if not check.ok]


def test_a_worker_with_another_key_leaves_the_command_to_one_with_the_right_one(school, locked_mac):
    job = school.tech.submit(Lock(), ["MAC2"])
    process(school, OTHER_KEY).run_until_idle()
    assert school.outcomes(job) == ["pending: key_elsewhere"]
    school.settle()
    assert school.outcomes(job) == ["succeeded"]


def test_one_unreadable_secret_costs_only_its_own_device(school, locked_mac):
    school.hear(*(TokenUpdated(udid(each), unlock_token=b"token") for each in ("N1", "N2")))
    with school.admin.transaction(Gate.EXCLUSIVE) as uow:
        uow.links.save([replace(uow.links.active("mdm", ["N1"])["N1"], sealed_unlock_token=b"?")])
        uow.commit()
    job = school.send(ClearPasscode(), ["N1", "N2"], Mood.WELL)
    school.settle()
    assert school.outcomes(job) == ["failed: secret_unreadable", "succeeded"]


def test_after_a_rotation_only_the_new_key_works_and_every_pin_is_the_same(school, locked_mac):
    school.hear(TokenUpdated(udid("N1"), unlock_token=b"token"))
    school.admin.add_profile("wifi", profile("com.apple.wifi.managed"))
    school.admin.add_connector("fleet", kind="fleet", url="https://fleet.test", key="s3cret")
    before, both = pins(school.app, "MAC1"), process(school, SECRET_KEY, OTHER_KEY)
    for _ in range(2):
        assert [(each.resealed, each.unreadable) for each in both.rotate_key()] == [(4, 0)]
    new = process(school, OTHER_KEY)
    assert pins(new, "MAC1") == pins(both, "MAC1") == before
    new.acting_as("lincoln", "tech").submit(ClearPasscode(), ["N1"])
    new.run_until_idle()
    assert school.simulated("N1").received[-1].unlock_token == b"token"
    with refused("misconfigured"):
        school.app.check_secret_key()


def test_the_old_key_gives_away_no_later_pin_and_an_old_backup_finds_the_earlier(
    school, locked_mac
):
    with school.admin.transaction() as uow:
        backed_up = secrets_of(school.admin.context.vault, uow)
    school.enrol(["MAC3"], platform=Platform.MACOS)
    earlier = school.tech.submit(Lock(), ["MAC2"], not_before=timedelta(hours=1))
    process(school, SECRET_KEY, OTHER_KEY).rotate_key()
    school.clock.advance(hours=2)
    new = process(school, OTHER_KEY)
    later = new.acting_as("lincoln", "tech").submit(Lock(), ["MAC3"])
    new.run_until_idle()

    def worked_out(job, serial):
        secret = backed_up.derive(f"pin/{job.id}/{serial}", job.created_at)
        return f"{int.from_bytes(secret) % 1_000_000:06}"

    assert pins(new, "MAC2") == [worked_out(earlier, "MAC2")]
    [pin] = pins(new, "MAC3")
    assert pin != worked_out(later, "MAC3")


def test_a_lost_key_is_replaced_and_no_pin_is_made_up(school, locked_mac):
    school.enrol(["MAC3"], platform=Platform.MACOS)
    school.tech.submit(Lock(), ["MAC2"])
    new = process(school, OTHER_KEY)
    with refused("misconfigured"):
        new.restored()
    assert new.restored(without_key=True) == 2
    school.clock.advance(seconds=1)
    new.acting_as("lincoln", "tech").submit(Lock(), ["MAC3"])
    new.run_until_idle()
    assert (pins(new, "MAC1"), pins(new, "MAC2")) == ([None], [])
    assert pins(new, "MAC3") == [school.simulated("MAC3").received[-1].pin]
