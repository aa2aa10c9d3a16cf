"""How long others wait while a tenant imports 500,000 rows."""

import subprocess
import time
from collections import defaultdict
from contextlib import contextmanager

import bulkjobs
from benchmarks.support import daemon
from benchmarks.support.district import USER, District
from benchmarks.support.far_mdm import CONNECTOR, enrol, far_mdm
from benchmarks.support.web import serving
from benchmarks.test_import import csv_of

MACS = 300  # each is locked once


def test_during_a_large_import(race, url, tmp_path):
    waits = defaultdict(list)

    @contextmanager
    def timing(what):
        started = time.perf_counter()
        yield
        waits[what].append(time.perf_counter() - started)

    (path := tmp_path / "devices.csv").write_bytes(csv_of(500_000))
    command = [daemon.BULKJOBS, "devices", "import", path, "--tenant", "school", "--database", url]
    with far_mdm(MACS) as mdm, District(url) as district:
        district.add("school", 0)
        district.add("other", 5_000)
        macs = iter(enrol(district.app.admin("school"), mdm, MACS))
        me, other = (district.app.acting_as(tenant, USER) for tenant in ("school", "other"))
        with serving(url) as address, subprocess.Popen(command, stdout=subprocess.DEVNULL) as load:
            while load.poll() is None:
                with timing("a page of its devices"):
                    assert me.devices(limit=50).items
                with timing("a lock, from its submission until the server has it"):
                    lock = me.run(me.submit(bulkjobs.Lock(), [next(macs)]).id)
                assert len(mdm.take_commands()[0]) == 1
                mdm.write_answers()
                with timing("that lock's receipt"):
                    assert mdm.post_answers(f"{address}/webhooks/school/{CONNECTOR}") == {200: 1}
                assert me.job(lock.id).all_succeeded
                with timing("another tenant's job of 500"):
                    assert other.run(district.submit("other")[1].id).all_succeeded
                time.sleep(0.5)
        assert load.returncode == 0
    for what, times in waits.items():
        title = f"Longest wait in seconds during an import of 500,000: {what}"
        race.report_ratio(title, max(times), f"of {len(times)}", at_most=2)
