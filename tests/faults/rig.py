"""One installation on loopback: PostgreSQL, three workers, two servers and four tenants."""

import os
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import psycopg

import bulkjobs
from tests.faults import full_disk
from tests.faults.api import Api, is_ready
from tests.faults.checker.claims import log_claims
from tests.faults.district import SECRET_KEY, District
from tests.faults.outside import Outside
from tests.faults.processes import Process, reserve
from tests.faults.proxy import CuttingProxy
from tests.faults.servers import Server
from tests.faults.vendors import Google, Intune, Jamf, SnipeIt, Vendor
from tests.faults.waiting import wait_for
from tests.support.apple_devices import make_devices
from tests.support.fake_fleet import FakeFleet
from tests.support.fake_nanomdm import FakeNanoMdm, Storage
from tests.support.postgres import OWNER, PostgresServer

LEASE = 3  # seconds
_SETTINGS = {
    "fsync": "on",
    "track_commit_timestamp": "on",
    "max_connections": "150",
    # Below the workers' lock timeout, which would otherwise end a deadlock before it is logged.
    "deadlock_timeout": "100ms",
    "log_line_prefix": "%m %a ",
}


class Rig:
    def __init__(self, folder: Path, seed: int, devices: int, given: Outside | None = None) -> None:
        self._given = given
        self._folder, self._seed, self._devices = folder, seed, devices
        self._earlier_logs: list[str] = []
        self.spool = folder / "spool"  # which the servers share

    def __enter__(self) -> Self:
        with ExitStack() as self._stack:
            self._start_database()
            self._start_tenants()
            self._start_processes()
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._stack:
            (self._folder / "postgres.log").write_text(self.database_log())

    @property
    def processes(self) -> list[Process]:
        return self.workers + self.servers

    @property
    def vendors(self) -> list[Vendor]:
        return [vendor for district in self.districts for vendor in district.vendors]

    def look(self) -> None:
        """Let the witnesses see the tables, unless the database is down."""
        for district in self.districts:
            with suppress(psycopg.OperationalError):
                district.witness.look(self.superuser_url, district.slug)

    def superuser(self) -> psycopg.Connection:
        return psycopg.connect(self.superuser_url, autocommit=True)

    def finds(self, query: str, *parameters: object) -> bool:
        with suppress(psycopg.OperationalError), self.superuser() as connection:
            return bool(connection.execute(query, parameters).fetchone())
        return False

    def connections(self, process: Process) -> int:
        query = "SELECT count(*) FROM pg_stat_activity WHERE application_name = %s"
        with self.superuser() as connection:
            return connection.execute(query, [process.name]).fetchone()[0]

    def crash_database(self) -> None:
        self.postgres.stop(immediate=True)
        self._earlier_logs.append(self.postgres.log())

    def database_log(self) -> str:
        return "".join([*self._earlier_logs, self.postgres.log()])

    def _start_database(self) -> None:
        enter = self._stack.enter_context
        self.postgres = self._given or PostgresServer(tcp=True, settings=_SETTINGS)
        if not self._given:
            enter(reserve(self.postgres.port))
        name = enter(self.postgres).create_database(OWNER)
        self.superuser_url = self.postgres.url(name)
        self.product_url = self.postgres.url(name, OWNER)
        self.worker_proxy = enter(CuttingProxy(self.postgres.port))
        self.server_proxy = enter(CuttingProxy(self.postgres.port))

    def _start_tenants(self) -> None:
        enter, seed = self._stack.enter_context, self._seed
        url = self.server_proxy.through(self.product_url)
        app = enter(bulkjobs.connect(url, secret_key=SECRET_KEY))
        self.postgres.set_up(app)
        fleets = [make_devices(self._devices) for _ in range(4)]
        tenants = (
            ("alder", FakeNanoMdm(fleets[0], seed=seed), (Google, Intune), 50),
            # This storage queues a repeated id again, so nothing but the product prevents a repeat.
            (
                "birch",
                FakeNanoMdm(fleets[1], seed=seed + 1, storage=Storage.FILE),
                (Jamf, SnipeIt),
                20,
            ),
            ("cedar", FakeFleet(fleets[2], seed=seed + 2), (Google, SnipeIt), 50),
            ("dogwood", FakeFleet(fleets[3], seed=seed + 3), (Jamf, Intune), 10),
        )
        self.districts = [
            District(app, slug, enter(mdm), [enter(vendor()) for vendor in vendors], size)
            for slug, mdm, vendors, size in tenants
        ]
        on_citus = bool(self._given and self._given.is_citus)
        log_claims(self.superuser_url, on_citus=on_citus)
        full_disk.prepare(self.superuser_url, on_citus=on_citus)

    def _start_processes(self) -> None:
        worker = ["worker", "--lease", str(LEASE), "--interval", "1"]
        # One worker goes past the proxy, and so meets a refused connection as well as a cut one.
        urls = [f"{self.product_url}?sslmode=disable"]
        urls += [self.worker_proxy.through(self.product_url)] * 2
        self.workers = [
            self._spawn(Process, f"worker-{n}", worker, url) for n, url in enumerate(urls, 1)
        ]
        url = self.server_proxy.through(self.product_url)
        serve = ["serve", "--no-worker"]
        self.servers = [self._spawn(Server, f"server-{n}", serve, url) for n in (1, 2)]
        self.api = Api(self.servers)
        if not wait_for(self._is_ready, 90):
            raise TimeoutError(f"The servers did not start. See their logs in {self._folder}.")

    def _is_ready(self) -> bool:
        for process in self.processes:
            assert not process.has_exited, process.log.read_text()
        return all(map(is_ready, self.servers))

    def _spawn(self, kind: type[Process], name: str, arguments: list[str], url: str) -> Process:
        environ = {key: value for key, value in os.environ.items() if "BULKJOBS_" not in key}
        for district in self.districts:
            environ |= district.mdm.environ
        environ |= {
            "BULKJOBS_DATABASE_URL": f"{url}&application_name={name}",
            "BULKJOBS_SECRET_KEY": SECRET_KEY,
            "BULKJOBS_SPOOL": str(self.spool),
            "BULKJOBS_HOME": str(self._folder),
        }
        return self._stack.enter_context(kind(name, arguments, environ, self._folder))
