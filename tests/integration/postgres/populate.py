"""A tenant with rows in every table, and all that the API says of it."""

import json
from uuid import uuid4

import bulkjobs
from bulkjobs.application.remote.receipts import record_events
from bulkjobs.domain.remote.messages import TokenUpdated
from bulkjobs.domain.remote.ordering import LateRun
from bulkjobs.entrypoints.serialiser import dumps
from bulkjobs.ports.storage import Gate
from tests.support.orders import profile

PROFILE = profile("com.apple.wifi.managed", Password="the Wi-Fi password")
UNLOCK_TOKEN = b"the unlock token"
# Sentences may be reworded, and a copy of a database is rightly trusted less with a retry.
_NOT_DATA = ("message", "hold_reason", "retryable", "completion")


def populate(school, tenant):
    """Returns an API token of the user `tech`."""
    me, admin = school.found(tenant), school.app.admin(tenant)
    north, south = school.stock(3, "North", tenant), school.stock(2, "Süd", tenant)
    macs = school.simulate(4, tenant)
    school.fleet.add(bulkjobs.SimulatedDevice("IPAD", "udid-ipad", "North"))
    admin.sync_connector("mdm")
    record_events(me.context, tenant, "mdm", [TokenUpdated("udid-ipad", unlock_token=UNLOCK_TOKEN)])
    admin.add_campuses("Closed")
    admin.remove_campus("Closed")
    admin.add_user("tech", email="tech@example.org", grant=["device.manage"], campuses=["North"])
    me.import_devices([bulkjobs.InventoryRow(south[0], "Renamed")], source="jamf")
    admin.add_destination("team", url_env="UNSET_NOTICES_URL")
    admin.add_profile("wifi", PROFILE)
    admin.add_app("notes", bundle_id="org.example.notes", store_id=361285480)

    tech = school.app.acting_as(tenant, "tech")
    tech.submit(bulkjobs.SetLocation("Room 'A' \\ é"), north, key="cart-7")
    me.move_devices(north[-1:], "Süd")
    me.submit(bulkjobs.SetAssetTag(), {serial: f"T-{serial}" for serial in south})
    macs[1].mood, macs[2].mood = bulkjobs.Mood.ERROR, bulkjobs.Mood.OFFLINE
    me.submit(bulkjobs.Lock("Call the office"), [mac.serial for mac in macs[:3]])
    me.submit(bulkjobs.Query(), [macs[0].serial])
    school.app.run_until_idle()
    school.fleet.mishaps.append(bulkjobs.Mishap.REQUEST_LOST)
    me.submit(bulkjobs.Erase(queue_offline=True), [macs[3].serial], expect=1)
    school.app.run_until_idle()
    with me.context.storage.begin(tenant, Gate.WORK) as uow:
        uow.late_runs.save([LateRun("IPAD", "name", str(uuid4()), str(uuid4()), "x", uow.now)])
        uow.commit()
    me.context.storage.quotas.reserve(tenant, "mdm/rate", 1, within=0)
    me.pause(me.submit(bulkjobs.SetLocation("Hall"), south, waves=[1], stop_at=20).id)
    return admin.create_token("tech").token


def answers(app, tenant):
    """As JSON, with only what is stored data."""
    me, admin = app.acting_as(tenant), app.admin(tenant)
    devices, people = me.devices().items, [app.acting_as(tenant, u.name) for u in admin.users()]
    found = {
        "audit": me.audit().items,
        "tenant": admin.settings(),
        "devices": devices,
        "histories": [me.history(device.serial).items for device in devices],
        "jobs": [
            {"job": person.job(job.id), "targets": person.targets(job.id).items}
            for person in people
            for job in person.jobs()
        ],
        **{
            name: getattr(admin, name)()
            for name in ("campuses", "users", "tokens", "connectors", "profiles", "apps")
        },
        # Last, since revealing them adds to the audit trail.
        "pins": [pin for device in devices for pin in me.pins(device.serial)],
    }
    return json.loads(dumps(found), object_hook=only_data)


def only_data(facts):
    return {key: value for key, value in facts.items() if key not in _NOT_DATA}
