"""The templates' environment. Everything that a template prints is escaped."""

import hashlib
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader
from markupsafe import Markup
from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from bulkjobs.domain.text import counted, listing
from bulkjobs.domain.times import in_words
from bulkjobs.entrypoints import phrases
from bulkjobs.entrypoints.assignments import as_assignments
from bulkjobs.entrypoints.console import hints, wording

_STATIC = Path(__file__).with_name("static")
_SERVER_TIME = re.compile(r"(\d{4}-\d\d-\d\d \d\d:\d\d (?:[A-Za-z]+|[+-]\d+))")
_RAW_COMMAND = re.compile(r"(?<=command \()device\.\w+|device\.\w+(?= \(job )")


class Assets(StaticFiles):
    """Cached for good, since a page asks for each file by version."""

    def __init__(self) -> None:
        super().__init__(directory=_STATIC)

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "public, max-age=31536000, immutable"
        return response


def device_path(serial: str) -> str:
    return f"/devices/{quote(serial, safe='')}"


def menu(names: Iterable[str], blank: str) -> dict[str, str]:
    """The label of each value, where choosing none is allowed."""
    return {"": blank} | {name: name for name in names}


def labelled(names: Iterable[str]) -> dict[str, str]:
    return {name: _words(name) for name in names}


def _time(at: datetime | str, style: str = "short") -> Markup:
    """In UTC, until the script rewrites it in the browser's zone or as an age."""
    at = (datetime.fromisoformat(at) if isinstance(at, str) else at).astimezone(UTC)
    element = Markup('<time datetime="{}" data-style="{}">{}</time>')
    return element.format(f"{at:%Y-%m-%dT%H:%M:%SZ}", style, f"{at:%Y-%m-%d %H:%M} UTC")


def _prose(sentence: str) -> Markup:
    """One of the core's sentences, with its times in the reader's zone and commands by name."""
    sentence = _RAW_COMMAND.sub(lambda found: f"“{wording.name_of(found[0])}”", sentence)
    parts = _SERVER_TIME.split(sentence)
    return Markup().join(_in_readers_zone(part) if n % 2 else part for n, part in enumerate(parts))


def _in_readers_zone(text: str) -> str:
    """Only what the core itself would write for some time, and so no date that a user typed."""
    with suppress(ValueError, OverflowError, OSError):
        wall = datetime.fromisoformat(text.rpartition(" ")[0])
        for at in (wall, wall.replace(fold=1)):
            if in_words(at) == text:
                return _time(at, "zoned")
    return text


def _words(code: object) -> str:
    return str(code).replace("_", " ").capitalize()


def _version() -> str:
    content = b"".join(path.read_bytes() for path in sorted(_STATIC.iterdir()))
    return hashlib.sha256(content).hexdigest()[:10]


TEMPLATES = Environment(
    loader=FileSystemLoader(_STATIC.with_name("templates")),
    autoescape=True,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals |= {
    "version": _version(),
    "title_of": wording.title_of,
    "phrases": phrases,
    "import_tiles": wording.import_tiles,
    "counts_of": wording.counts_of,
    "link_for": hints.link_for,
}
TEMPLATES.filters |= {
    "assignments": as_assignments,
    "counted": counted,
    "device_path": device_path,
    "job_title": wording.job_title,
    "json": json.dumps,
    "labelled": labelled,
    "listing": listing,
    "menu": menu,
    "name": wording.name_of,
    "number": "{:,}".format,
    "platform": wording.platform_name,
    "prose": _prose,
    "sentence": wording.as_sentence,
    "time": _time,
    "headline": wording.headline_of,
    "words": _words,
}
TEMPLATES.tests["held_by"] = lambda name, devices: any(getattr(each, name) for each in devices)
