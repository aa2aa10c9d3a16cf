"""Every feature through every interface, at the usual size and at ten times that."""

import gc
from functools import partial
from pathlib import Path

import pytest

from benchmarks.support.bytecode import keep_bytecode
from benchmarks.support.far_mdm import far_mdm
from benchmarks.support.race import timed
from benchmarks.wide import changing, district, reading
from benchmarks.wide.ways import INTERFACES, SAME, TENFOLD
from benchmarks.wide.world import JOB, World
from tests.support.inboxes import MailServer

FEATURES = reading.FEATURES + changing.FEATURES + district.FEATURES
SCALES = (1, 10)
_MOST_GROWTH = {SAME: 2, TENFOLD: 15}
_HEADER = """\
Milliseconds at the usual size → at ten times that. Bold grows faster than its work.

| feature | its work | Python | CLI | CLI over HTTP | API | console |
| --- | --- | --- | --- | --- | --- | --- |
"""


@pytest.fixture
def worlds(server, tmp_path, monkeypatch):
    keep_bytecode(monkeypatch, tmp_path)
    with (
        far_mdm(2 * JOB * SCALES[1]) as mdm,
        MailServer() as mail,
        World(server, mdm, mail, tmp_path, SCALES[0]) as usual,
        World(server, mdm, mail, tmp_path, SCALES[1]) as large,
    ):
        monkeypatch.setenv("MAIL_URL", mail.url)
        usual.build()
        large.build()
        gc.freeze()  # or one unlucky feature pays for a walk through all of pytest's objects
        yield usual, large
        gc.unfreeze()


def milliseconds(feature, interface, worlds):
    """The best of three interleaved rounds. A command, or what changes its world, has one."""
    is_repeated = feature in reading.FEATURES and interface not in ("cli", "laptop")
    contestants = [partial(feature.contestant, world, interface) for world in worlds]
    rounds = [list(map(timed, contestants)) for _ in range(3 if is_repeated else 1)]
    return [1000 * min(times) for times in zip(*rounds, strict=True)]


def cell(feature, interface, worlds):
    if interface not in feature.interfaces:
        return ""
    usual, large = milliseconds(feature, interface, worlds)
    text = f"{usual:,.1f} → {large:,.1f} ({large / usual:.1f}x)"
    return f"**{text}**" if large / usual > _MOST_GROWTH[feature.work] else text


def test_every_feature(worlds, request, capsys):
    milliseconds(FEATURES[0], "cli", worlds)  # to warm up
    table = _HEADER
    for feature in FEATURES:
        cells = [cell(feature, interface, worlds) for interface in INTERFACES]
        table += f"| {feature.name} | {feature.work}x | {' | '.join(cells)} |\n"
    folder = Path(request.config.rootpath, ".benchmarks")
    folder.mkdir(exist_ok=True)
    (folder / "wide.md").write_text(table)
    with capsys.disabled():
        print(f"\n{table}")
