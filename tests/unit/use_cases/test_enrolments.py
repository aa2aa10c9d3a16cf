import pytest

from bulkjobs import Erase, Lock, Query, Restart, SimulatedDevice
from bulkjobs.domain.remote.messages import CheckedOut, Enrolled
from tests.unit.use_cases.school import refused, udid

ENDINGS = {
    "enrols again": lambda school: school.hear(Enrolled(udid("N1"), "N1")),
    "enrols under a new udid": lambda school: school.hear(Enrolled("new", "N1")),
    "checks out": lambda school: school.hear(CheckedOut(udid("N1"))),
    "is imported with a new udid": lambda school: school.sync("N1", udid="new"),
}


def new_enrolment(school):
    school.fleet.add(device := SimulatedDevice("N1", "new"))
    return device


@pytest.mark.parametrize("end", ENDINGS.values(), ids=ENDINGS)
def test_the_end_of_an_enrolment_cancels_the_unsent_and_puts_the_sent_in_doubt(school, end):
    new = new_enrolment(school)
    sent, asking = school.send(Lock(), ["N1"]), school.send(Erase(), ["N1"], expect=1)
    unsent = school.tech.submit(Restart(), ["N1", "N2"])
    end(school)
    school.settle()
    assert school.outcomes(sent) == ["uncertain: enrolment_changed"]
    assert school.outcomes(asking) == ["cancelled: enrolment_changed"]
    assert school.outcomes(unsent) == ["cancelled: enrolment_changed", "succeeded"]
    assert (school.sent_to("N1"), new.received) == (["device.lock", "device.query"], [])


def test_a_query_follows_the_device_to_its_new_enrolment(school):
    new, job = new_enrolment(school), school.send(Query(), ["N1"])
    school.hear(Enrolled("new", "N1"))
    school.settle()
    assert (school.outcomes(job), len(new.received)) == (["succeeded"], 1)


def test_a_repeated_check_in_voids_nothing(school):
    enrolled = Enrolled(udid("N1"), "N1", school.clock.now())
    school.hear(enrolled)
    job = school.send(Lock(), ["N1"])
    school.hear(enrolled)
    assert school.outcomes(job) == ["running"]


def test_a_late_check_in_does_not_bring_an_older_enrolment_back(school):
    new = new_enrolment(school)
    school.hear(Enrolled("new", "N1", school.later(minutes=-1)))
    school.hear(Enrolled(udid("N1"), "N1", school.later(minutes=-5)))
    school.run(Lock(), ["N1"])
    assert (len(new.received), school.sent_to("N1")) == (1, [])


def test_an_old_file_does_not_enrol_a_device_that_has_checked_out(school):
    school.hear(CheckedOut(udid("N1")))
    school.sync("N1", udid=udid("N1"))
    with refused("unresolved_serials"):
        school.tech.submit(Lock(), ["N1"])


def test_an_enrolment_is_learnt_from_a_check_in_before_the_device_is_imported(school):
    school.fleet.add(SimulatedDevice("NEW1", udid("NEW1")))
    school.hear(Enrolled(udid("NEW1"), "new1"))
    school.sync("NEW1", campus="North")
    school.run(Lock(), ["NEW1"])
    assert school.sent_to("NEW1") == ["device.lock"]


def test_an_import_cannot_give_one_devices_udid_to_another(school):
    assert len(school.sync("N1", udid=udid("S1")).skipped) == 1
    school.run(Lock(), ["N1"])
    assert (school.sent_to("N1"), school.sent_to("S1")) == (["device.lock"], [])
