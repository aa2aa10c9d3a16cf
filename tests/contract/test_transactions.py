"""Commit, rollback, and the wall between tenants, for every store at once."""

import pytest

from bulkjobs.domain.access.tenants import Limits, Tenant
from bulkjobs.domain.audit import Act, AuditEntry, AuditFilter
from bulkjobs.domain.inventory.devices import DeviceFilter
from bulkjobs.domain.inventory.fields import Edit, FieldName, Stamp
from bulkjobs.domain.jobs.tally import Tally
from bulkjobs.domain.jobs.targets import RUNNING, Target, TargetChange, TargetState
from bulkjobs.domain.refusals import Code, Refusal
from bulkjobs.domain.remote.links import Link
from bulkjobs.domain.remote.ordering import LateRun
from bulkjobs.domain.remote.pins import Pin
from bulkjobs.ports.storage import Gate
from tests.contract.records import NOW, OURS, THEIRS, command, device, job, job_id
from tests.contract.test_records import RECORDS

JOB, TARGET = job_id(1), Target(1, "D1", "North")
ENTRY = AuditEntry(Act(NOW, "ada", "device.move"), "D1")


def fill(uow):
    uow.devices.add([device("D1", "North")])
    uow.jobs.add(job(1))
    uow.targets.add(JOB, [TARGET])
    uow.attempts.save([command("a")])
    uow.links.save([Link("", "udid", "D1")])
    uow.pins.save([Pin("D1", JOB, "North", "device.lock", NOW, b"sealed")])
    uow.late_runs.save([LateRun("D1", "name", JOB, job_id(2), "device.setName", NOW)])
    uow.audit.append([ENTRY])
    for kind, record in RECORDS.items():
        getattr(uow, kind).save(record("a"))


def change(uow):
    uow.devices.save([device("D1", "South")])
    uow.devices.save_field(FieldName.LOCATION, Stamp(NOW, JOB), {"D1": Edit("Lab")})
    uow.devices.mark_seen({"D1": NOW})
    uow.jobs.save(job(1, tally=Tally(running=1)))
    uow.targets.save(job(1), [TargetChange([TARGET], TargetState(RUNNING))])
    uow.targets.move({"D1": "South"})
    uow.attempts.save([command("a", wants_wake=True)])
    uow.links.adopt("mdm")
    uow.audit.append([ENTRY])


def remove(uow):
    uow.attempts.remove(["a"])
    uow.devices.remove(["D1"])
    uow.jobs.remove([JOB])
    for kind in RECORDS:
        getattr(uow, kind).remove("a")


def remove_tenant(uow):
    uow.remove_tenant()


def contents(store, tenant=OURS):
    with store.read(tenant) as uow:
        return [
            uow.devices.page(DeviceFilter(None), "", 9),
            uow.jobs.get([JOB]),
            uow.targets.page(JOB),
            uow.attempts.get(["a"]),
            uow.links.get("", ["udid"]),
            uow.pins.of_devices(["D1"]),
            uow.late_runs.of_devices(["D1"]),
            uow.audit.page(AuditFilter(), limit=9),
            *(getattr(uow, kind).all() for kind in RECORDS),
        ]


def test_what_is_committed_is_seen_by_its_own_tenant_alone(store):
    with store.write() as uow:
        fill(uow)
    assert all(contents(store))
    assert not any(contents(store, THEIRS))


def test_leaving_without_a_commit_stores_nothing(store):
    with store.storage.begin(OURS, Gate.EXCLUSIVE) as uow:
        fill(uow)
        uow.save_tenant(Tenant(OURS, assets=False))
        assert uow.jobs.get([JOB]) == [job(1)]
    assert not any(contents(store))
    assert store.storage.tenants()[0].assets


@pytest.mark.parametrize("write", [change, remove, remove_tenant])
def test_an_exception_rolls_everything_back(store, write):
    def fail_after_the_write():
        with store.write() as uow:
            write(uow)
            raise InterruptedError

    with store.write() as uow:
        fill(uow)
    before = contents(store)
    with pytest.raises(InterruptedError):
        fail_after_the_write()
    assert contents(store) == before


@pytest.mark.parametrize("write", [change, remove, remove_tenant])
def test_a_write_spares_another_tenant_with_the_same_keys(store, write):
    for tenant in (OURS, THEIRS):
        with store.write(tenant) as uow:
            fill(uow)
    ours, theirs = contents(store), contents(store, THEIRS)
    with store.write() as uow:
        write(uow)
    assert contents(store) != ours
    assert contents(store, THEIRS) == theirs


def test_a_removed_tenant_leaves_nothing_for_one_of_the_same_name(store):
    with store.write() as uow:
        fill(uow)
    with store.write() as uow:
        uow.remove_tenant()
    with store.write() as uow:
        assert not uow.tenant_exists()
        uow.save_tenant(Tenant(OURS))
    assert not any(contents(store))


def test_tenants_are_replaced_and_listed_by_slug(store):
    limits = Limits(max_targets=7, erase_approval_above=0)
    changed = Tenant(OURS, "O'Brien", assets=False, limits=limits)
    with store.write() as uow:
        uow.save_tenant(changed)
        assert uow.tenant == changed
    assert store.storage.tenants() == [changed, Tenant(THEIRS)]


def test_an_unknown_tenant_is_refused_and_not_created(store):
    with store.read("o'brien") as uow, pytest.raises(Refusal) as refusal:
        _ = uow.tenant
    assert refusal.value.code is Code.NOT_FOUND
    assert len(store.storage.tenants()) == 2


def test_every_gate_opens_on_an_idle_tenant_with_the_same_clock_and_database(store):
    seen = set()
    for gate in Gate:
        with store.storage.begin(OURS, gate) as uow:
            seen.add((uow.tenant.slug, uow.now, uow.database_identity()))
    [(slug, now, identity)] = seen
    assert (slug, now) == (OURS, NOW)
    assert identity
