from dataclasses import replace

import pytest

from bulkjobs import Restart
from bulkjobs.adapters.memory.mishaps import Mishap
from bulkjobs.ports.storage import Gate


def test_everyone_sees_that_a_sync_fails_and_only_those_with_every_campus_see_why(school):
    school.vendor("google", ["N1", "N2"], ["location"])
    google, mdm = school.tech.connector_states()
    assert (google.writes, google.last_sync.year, google.troubles) == (["location"], 2030, [])
    assert (mdm.title, mdm.writes) == ("mdm", [])
    users = (school.tech, school.boss)
    jobs = {me: me.submit(Restart(), [f"N{n}"], via="google") for n, me in enumerate(users, 1)}

    with school.admin.context.storage.begin("lincoln", Gate.ADMIT) as uow:
        connector = uow.connectors.get("google")
        health = connector.health.synced(uow.now, "Choose North or South.")
        uow.connectors.save(replace(connector, health=health.paused(school.later(minutes=5))))
        uow.commit()
    [told], [whole] = (me.connector_states()[0].troubles for me in users)
    assert "The sync has failed" in told
    assert ("South" in told, "South" in whole) == (False, True)
    told, whole = (str(me.diagnose(job.id).findings) for me, job in jobs.items())
    assert ("sync_failed" in told, "South" in told, "South" in whole) == (True, False, True)
    assert school.tech.connector_states()[0].paused_until > school.later(minutes=4)


@pytest.mark.parametrize("proof", ["send", "sync", "test"])
def test_a_send_that_met_no_server_shows_until_the_server_answers_again(school, proof):
    school.fleet.mishaps.append(Mishap.UNREACHED)
    school.tech.submit(Restart(), ["N1"])
    school.app.run_until_idle()
    [trouble] = school.tech.connector_states()[0].troubles
    assert "Sending has failed" in trouble
    assert "could not be reached" in trouble

    if proof == "send":
        school.tech.submit(Restart(), ["N2"])
        school.app.run_until_idle()
    elif proof == "sync":
        school.admin.sync_connector("mdm")
    else:
        assert school.admin.test_connector("mdm").ok
    assert school.tech.connector_states()[0].troubles == []
