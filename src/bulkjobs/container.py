"""The one place that picks adapters and builds `App`.

An adapter is imported only when it is chosen, since start-up time is mostly import time.
"""

import base64
import hashlib
import os
import re
import secrets
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

# Providers alone: `containers` would import FastAPI into every command.
from dependency_injector import providers

from bulkjobs.adapters.connectors.kinds import HttpGateways
from bulkjobs.adapters.embedded import Cluster, default_home
from bulkjobs.adapters.embedded.binaries import find_clients
from bulkjobs.adapters.notifier import AppriseNotifier
from bulkjobs.adapters.spool import FolderSpool
from bulkjobs.adapters.vault import FernetVault, GivenKeys, KeyStore
from bulkjobs.application.app import App
from bulkjobs.application.context import Context
from bulkjobs.domain.operations.base import LocalOperation
from bulkjobs.domain.operations.registry import Registry
from bulkjobs.domain.refusals import invalid
from bulkjobs.ports.authorisation import AuthorisationFactory
from bulkjobs.ports.clock import Clock
from bulkjobs.ports.gateway import Gateways
from bulkjobs.ports.storage import Storage
from bulkjobs.ports.vault import Vault

if TYPE_CHECKING:
    from bulkjobs.adapters.memory.fleet import SimulatedFleet
    from bulkjobs.adapters.postgres.backups import Backups

EMBEDDED, MEMORY = "embedded://", "memory://"


class Container:
    def __init__(
        self,
        url: str | None = None,
        *,
        authorisation: AuthorisationFactory | None = None,
        clock: Clock | None = None,
        operations: Iterable[type[LocalOperation]] = (),
        secret_key: str | None = None,
        fleet: "SimulatedFleet | None" = None,
    ) -> None:
        url = url or os.environ.get("BULKJOBS_DATABASE_URL") or EMBEDDED
        secret_key = secret_key or os.environ.get("BULKJOBS_SECRET_KEY")
        self.kind = next((kind for kind in (EMBEDDED, MEMORY) if url.startswith(kind)), "server")
        self.is_embedded, kind = self.kind == EMBEDDED, providers.Object(self.kind)

        self.cluster = providers.Singleton(_cluster, url.removeprefix(EMBEDDED))
        self.database_url = providers.Selector(
            kind,
            **{
                "server": providers.Object(url),
                MEMORY: providers.Object(url),
                EMBEDDED: providers.Singleton(Cluster.start, self.cluster),
            },
        )
        by_kind: dict[str, providers.Provider[Any]] = {
            "server": providers.Object(GivenKeys()),
            MEMORY: providers.Singleton(GivenKeys, providers.Callable(_random_key)),
            EMBEDDED: self.cluster,
        }
        own_keys: providers.Provider[KeyStore] = providers.Selector(kind, **by_kind)
        given = GivenKeys(secret_key, os.environ.get("BULKJOBS_NEW_SECRET_KEY"))
        self.keys = providers.Object(given) if secret_key else own_keys
        folder = self.cluster().home if self.is_embedded else None
        self.storage = providers.Singleton(
            _storage, self.database_url, clock, authorisation, folder
        )
        self.vault = providers.Singleton(FernetVault, self.keys)
        self.gateways = providers.Singleton(_gateways, self.vault, self.storage, fleet, clock)
        self.operations = providers.Singleton(Registry, operations)
        self.notifier = providers.Singleton(AppriseNotifier)
        self.spool = providers.Singleton(FolderSpool, _spool_folder(url, folder), self.vault)
        adapters = (self.storage, self.gateways, self.vault, self.operations, self.notifier)
        self.context = providers.Singleton(Context, *adapters, self.spool)
        self.app = providers.Singleton(App, self.context)
        self._folder = folder

    def backups(self) -> "Backups":
        from bulkjobs.adapters.postgres.backups import Backups
        from bulkjobs.adapters.postgres.database import Database

        if self.kind == MEMORY:
            raise invalid("A database in memory has no backups. Name a PostgreSQL database.")
        return Backups(Database(self.database_url(), self._folder), find_clients)


def _cluster(folder: str) -> Cluster:
    return Cluster(Path(folder) if folder else default_home())


def _spool_folder(url: str, embedded_home: Path | None) -> Path:
    if chosen := os.environ.get("BULKJOBS_SPOOL"):
        return Path(chosen).expanduser().absolute()
    if embedded_home:
        return embedded_home / "spool"
    # One for each database, which stays the same when its password changes.
    place = re.sub(r"//[^/]*@|password=[^&]*", "", url)
    digest = hashlib.sha256(os.fsencode(place)).hexdigest()[:12]
    return default_home() / f"spool-{digest}"


def _storage(
    url: str, clock: Clock | None, authorisation: AuthorisationFactory | None, folder: Path | None
) -> Storage:
    if url.startswith(MEMORY):
        from bulkjobs.adapters.memory.storage import MemoryStorage

        return MemoryStorage(clock, authorisation)
    from bulkjobs.adapters.postgres.storage import PostgresStorage

    return PostgresStorage(url, clock, authorisation, folder)


def _gateways(
    vault: Vault, storage: Storage, fleet: "SimulatedFleet | None", clock: Clock | None
) -> Gateways:
    real = HttpGateways(vault, storage.quotas)
    if not fleet:
        return real
    from bulkjobs.adapters.memory.fleet import WithSimulatedFleet

    return WithSimulatedFleet(real, fleet, clock)


def _random_key() -> str:
    return base64.urlsafe_b64encode(secrets.token_bytes(32)).decode()
