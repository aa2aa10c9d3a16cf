"""A feature, and the ways to use it.

A feature prepares its world, yields its `Ways`, and then checks what one of them did.
"""

import io
import os
import subprocess
from collections.abc import Callable
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from benchmarks.support.daemon import BULKJOBS
from benchmarks.wide.world import TECH
from bulkjobs.entrypoints.files.reports import Format

INTERFACES = ("python", "cli", "laptop", "api", "console")  # a laptop's commands go over HTTP
_OPERATORS = ("worker", "prune", "connectors", "users", "campuses", "notices")
EVERY_WAY = " ".join(INTERFACES)
SAME, TENFOLD = 1, 10  # how a feature's work grows in a world ten times the size


class Request(NamedTuple):
    path: str
    post: dict | None = None  # httpx2's arguments; without them, it is a GET


class Ways(NamedTuple):
    python: Callable | None = None
    cli: list | None = None
    api: Request | Callable | None = None
    console: Request | None = None
    shows: str = ""  # a text that every way's answer holds
    user: str = TECH


class Feature(NamedTuple):
    name: str
    work: int
    interfaces: list[str]
    scene: Callable

    @contextmanager
    def contestant(self, world, interface):
        with self.scene(world) as ways:
            answers, use = [], _way(world, ways, interface)
            yield lambda: answers.append(use())
            assert ways.shows in str(answers[0]), f"{self.name} by {interface}"


class Features(list):
    def add(self, name, work, interfaces):
        def register(scene):
            self.append(Feature(name, work, interfaces.split(), contextmanager(scene)))

        return register

    def add_read(self, name, work, interfaces, ways_in):
        def scene(world):
            yield ways_in(world)

        self.add(name, work, interfaces)(scene)


def form(world, path, user=TECH, files=None, **fields):
    return Request(path, {"data": {"csrf": world.visitors[user].csrf, **fields}, "files": files})


def written(export, file_format=Format.CSV):
    out = io.BytesIO()
    export.write(out, file_format, for_excel=False)
    return out.getvalue()


def _way(world, ways, interface):
    given = getattr(ways, "cli" if interface == "laptop" else interface)
    visitor = world.visitors[ways.user]
    if callable(given):
        return given
    if interface == "cli":
        acting = [] if given[0] in _OPERATORS else ["--as", ways.user]
        command = [BULKJOBS, *given, *acting, "--database", world.url]
        return partial(subprocess.check_output, command, stderr=subprocess.STDOUT)
    if interface == "laptop":
        token = visitor.headers["Authorization"].removeprefix("Bearer ")
        environ = os.environ | {"BULKJOBS_URL": world.address, "BULKJOBS_TOKEN": token}
        command = [BULKJOBS, *given]
        return partial(subprocess.check_output, command, stderr=subprocess.STDOUT, env=environ)
    path = f"/api/v1{given.path}" if interface == "api" else given.path
    if given.post is None:
        return lambda: visitor.get(path).content
    return lambda: visitor.post(path, **given.post, follow_redirects=True).content
