import signal
import subprocess
import sys

import bulkjobs
from bulkjobs import Lock
from bulkjobs.adapters.embedded import Cluster
from tests.support.school import TENANT

TENANTS = (TENANT, "rival")
NEW_KEY = "B" * 43 + "="
# The command, killed when it makes a call for the Nth time.
KILLED = """
import itertools, os, pkgutil, signal, sys
from bulkjobs.entrypoints.cli import main

owner, _, name = sys.argv[1].rpartition(".")
owner, calls = pkgutil.resolve_name(owner), itertools.count(1)
real = getattr(owner, name)

def fatal(*arguments):
    if next(calls) == int(sys.argv[2]):
        os.kill(os.getpid(), signal.SIGKILL)
    return real(*arguments)

setattr(owner, name, fatal)
main(["db", "rotate-key"])
"""
COMMIT = "bulkjobs.adapters.postgres.unit_of_work.PostgresUnitOfWork.commit"
PUBLISH_NEXT = "bulkjobs.adapters.disk.publish"
PROMOTE = "bulkjobs.adapters.embedded.cluster.publish"


def lock_macs(app, fleet):
    fleet.add(
        *(
            bulkjobs.SimulatedDevice(f"MAC{n}", f"udid-{n}", "North", None, bulkjobs.Platform.MACOS)
            for n in range(2)
        )
    )
    for tenant in TENANTS:
        app.init(tenant, "boss")
        admin, me = app.admin(tenant), app.acting_as(tenant)
        admin.add_connector("mdm", kind="simulated", url="https://mdm.invalid", key_env="UNUSED")
        admin.sync_connector("mdm")
        me.run(me.submit(Lock(), ["MAC0", "MAC1"], expect=2).id)


def pins(cli):
    asked = [f"devices pin MAC{n} --tenant {tenant}" for tenant in TENANTS for n in range(2)]
    found = [cli.items(line)[0]["pin"] for line in asked]
    assert all(found)
    return found


def kill_at(call, time=1):
    done = subprocess.run([sys.executable, "-c", KILLED, call, str(time)])
    assert done.returncode == -signal.SIGKILL


def test_an_embedded_databases_rotation_survives_a_kill_at_each_step(
    at, tmp_path, monkeypatch, request
):
    request.addfinalizer(lambda: Cluster(tmp_path).stop(immediate=True))
    monkeypatch.delenv("BULKJOBS_SECRET_KEY")
    cli, fleet, key = (
        at(f"embedded://{tmp_path}"),
        bulkjobs.SimulatedFleet(),
        tmp_path / "secret.key",
    )
    with bulkjobs.connect(fleet=fleet) as app:
        lock_macs(app, fleet)
    before, old_key = pins(cli), key.read_text()
    for step in [(PUBLISH_NEXT,), (COMMIT, 1), (COMMIT, 2), (PROMOTE,)]:
        kill_at(*step)
        assert pins(cli) == before
    assert [each["resealed"] for each in cli.items("db rotate-key")] == [2, 2]
    assert pins(cli) == before
    assert key.read_text() != old_key
    assert not key.with_suffix(".key.next").exists()


def test_a_servers_rotation_survives_a_kill_and_retires_the_old_key(school, at, monkeypatch):
    lock_macs(school.app, school.fleet)
    before = pins(cli := at(school.url))
    assert "BULKJOBS_NEW_SECRET_KEY" in cli("db rotate-key", status=1).err
    monkeypatch.setenv("BULKJOBS_NEW_SECRET_KEY", NEW_KEY)
    kill_at(COMMIT, 2)
    assert pins(cli) == before
    assert "Now set BULKJOBS_SECRET_KEY" in cli("db rotate-key").err

    monkeypatch.delenv("BULKJOBS_NEW_SECRET_KEY")
    assert "not the secret key" in cli("devices pin MAC0 --tenant rival", status=1).err
    monkeypatch.setenv("BULKJOBS_SECRET_KEY", NEW_KEY)
    assert pins(cli) == before


def test_an_unreadable_pin_says_so_and_pins_keep_a_tenant_from_deletion(school, at):
    lock_macs(school.app, school.fleet)
    school.sql("UPDATE bulkjobs.pins SET sealed = 'damaged' WHERE serial = 'MAC0'")
    shown = (cli := at(school.url))("devices pin MAC0 --tenant rival")
    assert "unreadable" in shown.out
    assert "another secret key" in shown.err
    assert cli.items("devices pin MAC1 --tenant rival")[0]["pin"].isdigit()

    refused = cli("tenants delete rival --confirm rival", status=1).err
    assert all(words in refused for words in ("2 PINs", "--force"))
    cli("tenants delete rival --confirm rival --force")
    assert [each.slug for each in school.app.tenants()] == [TENANT]
