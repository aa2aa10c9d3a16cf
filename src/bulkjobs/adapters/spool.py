"""The spool as a folder, with one encrypted file for each webhook. Processes may share it."""

import json
import re
import secrets
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, get_args

from bulkjobs.adapters.disk import replacing
from bulkjobs.domain.refusals import Code, Refusal
from bulkjobs.domain.remote.messages import Event
from bulkjobs.ports.faults import writing_to
from bulkjobs.ports.spool import Content, Queue, Receivers, Webhook
from bulkjobs.ports.vault import Vault

MAX_BYTES = 512 << 20
_KEY_BYTES = 32
_BLOCK = 4_096  # the least that a file takes of a disk
_RECEIVERS, _PUBLIC_KEY = "connectors", "public-key"
_WEBHOOK = re.compile(rf"\d+-\w+\.([\w-]+)\.([\w-]+)\.({'|'.join(Content)})")
_ITEMS = {kind.__name__: kind for kind in (*get_args(Event), Webhook)}


class FolderSpool:
    def __init__(self, folder: Path, vault: Vault, max_bytes: int = MAX_BYTES) -> None:
        self._folder, self._vault, self._max_bytes = folder, vault, max_bytes
        self._lock = threading.Lock()
        self._bytes = 0  # as last listed, with what this process has kept since

    def keep(self, queue: Queue, items: Sequence[Event | Webhook]) -> None:
        sealed = self._seal([(type(each).__name__, _dump(type(each), each)) for each in items])
        # A stranger can send what is unchecked, and must not crowd out what is signed.
        room = self._max_bytes // (2 if queue.content is Content.UNCHECKED else 1)
        with self._lock:
            if self._bytes + max(len(sealed), _BLOCK) > room:
                raise Refusal(
                    Code.UNAVAILABLE,
                    f"The spool in {self._folder} is full, at {room >> 20} MiB. "
                    "It empties once the database can be used.",
                )
            self._bytes += max(len(sealed), _BLOCK)
        self._write(".".join([f"{time.time_ns()}-{secrets.token_hex(4)}", *queue]), sealed)

    def waiting(self) -> Mapping[Queue, Sequence[str]]:
        names, size = defaultdict(list), 0
        with self._refusing_os_errors(), suppress(FileNotFoundError):
            for name in sorted(each.name for each in self._folder.iterdir()):
                if found := _WEBHOOK.fullmatch(name):
                    with suppress(FileNotFoundError):
                        size += max((self._folder / name).stat().st_size, _BLOCK)
                        names[Queue(found[1], found[2], Content(found[3]))].append(name)
        self._bytes = size
        return names

    def read(self, name: str) -> Sequence[Event | Webhook]:
        return [_load(_ITEMS[kind], fields) for kind, fields in self._open(name) or ()]

    def remove(self, names: Sequence[str]) -> None:
        with self._refusing_os_errors():
            for name in names:
                (self._folder / name).unlink(missing_ok=True)

    def save_receivers(self, receivers: Receivers) -> None:
        self._write(_PUBLIC_KEY, self._own_public_key())
        self._write(_RECEIVERS, self._seal(_dump(Receivers, receivers)))

    def knows_the_key(self) -> bool:
        return self._saved_public_key() is not None

    def receivers(self) -> Receivers:
        saved = self._open(_RECEIVERS)
        return _load(Receivers, saved) if saved else {}

    def _seal(self, document: object) -> bytes:
        """For our key and the database's. In an outage, we cannot tell which is out of date."""
        from bulkjobs.adapters.envelopes import seal

        readers = {self._own_public_key(), self._saved_public_key()}
        return seal(json.dumps(document).encode(), filter(None, readers))

    def _own_public_key(self) -> bytes:
        from bulkjobs.adapters.envelopes import public_half

        return public_half(self._vault.keys()[-1])

    def _saved_public_key(self) -> bytes | None:
        saved = self._read(_PUBLIC_KEY)
        return saved if saved and len(saved) == _KEY_BYTES else None

    def _write(self, name: str, sealed: bytes) -> None:
        with self._refusing_os_errors():
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with replacing(self._folder / name) as file:
                file.write(sealed)

    def _read(self, name: str) -> bytes | None:
        with self._refusing_os_errors(), suppress(FileNotFoundError):
            return (self._folder / name).read_bytes()
        return None

    def _open(self, name: str) -> Any:
        from bulkjobs.adapters.envelopes import opened

        if (sealed := self._read(name)) is None:
            return None
        if (content := opened(sealed, self._vault.keys())) is None:
            raise Refusal(
                Code.MISCONFIGURED,
                f"The secret key does not open {self._folder / name}. Set BULKJOBS_SECRET_KEY to "
                "the key that was in use when it was written, or remove the file.",
            )
        return json.loads(content)

    @contextmanager
    def _refusing_os_errors(self) -> Iterator[None]:
        try:
            with writing_to(self._folder):
                yield
        except OSError as error:
            raise Refusal(
                Code.MISCONFIGURED,
                f"The spool cannot use {self._folder}: {error.strerror}. "
                "Set BULKJOBS_SPOOL to a folder of this user's own.",
            ) from None


def _dump(kind: Any, value: object) -> Any:
    return _codec(kind).dump_python([value], mode="json")[0]


def _load(kind: Any, document: object) -> Any:
    return _codec(kind).validate_json(json.dumps([document]))[0]


@cache
def _codec(kind: Any) -> Any:
    """Of a list, since Pydantic takes no settings for a bare dataclass."""
    from pydantic import ConfigDict, TypeAdapter

    return TypeAdapter(
        list[kind], config=ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")
    )
