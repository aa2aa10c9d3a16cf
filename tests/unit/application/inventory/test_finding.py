"""Filters and searches give what reading every device would, however they are served."""

import random
from functools import partial
from itertools import chain

import pytest

from bulkjobs import InventoryRow, ReleaseField, SetFields
from bulkjobs.adapters.postgres import value_index
from bulkjobs.application.inventory import read_devices
from bulkjobs.domain.text import folded
from tests.unit.application.school import serials_of

WORDS = ["Lab", "lab 2", "Science Lab", "İzmir", "École", "STRAẞE", "Ω-7", "AB", "100%", 'a"b']
FIELDS = ("name", "model", "location", "asset_tag", "assigned_to", "status", "notes")
SEARCHED = ("serial", "name", "location", "asset_tag", "assigned_to")


def pages_of(read, limit):
    pages = [read(limit=limit)]
    while cursor := pages[-1].next_cursor:
        pages.append(read(limit=limit, cursor=cursor))
    return [serials_of(page) for page in pages]


@pytest.mark.parametrize("most_candidates", [3, 5_000])
def test_they_follow_imports_jobs_and_undos(school, monkeypatch, most_candidates):
    monkeypatch.setattr(value_index, "MOST_CANDIDATES", most_candidates)
    monkeypatch.setattr(read_devices, "SEARCHED_AT_ONCE", 5)
    dice, boss = random.Random(most_candidates), school.boss
    serials = [f"{dice.choice(['AB', 'LAB', 'XAB'])}{number}" for number in range(23)]
    for _ in range(2):
        boss.import_devices(
            InventoryRow(serial, campus="North", **{name: dice.choice(WORDS) for name in FIELDS})
            for serial in serials
        )
    for word in WORDS[:4]:
        values = dict.fromkeys(("location", "status", "assigned_to"), word)
        job = school.run(SetFields(values), dice.sample(serials, 5))
    school.tech.undo(job.id)
    school.run(SetFields(), {serials[0]: {"asset_tag": "Ça-1"}})
    boss.delete_devices(serials[-2:])
    devices = school.tech.devices().items

    def having(names, matches):
        texts = {d.serial: [folded(getattr(d, name) or "") for name in names] for d in devices}
        return [serial for serial, its in texts.items() if any(map(matches, its))]

    for word in map(folded, [*WORDS, "ça-1", "nowhere"]):
        for name in FIELDS:
            found = pages_of(partial(school.tech.devices, **{name: word}), 2)
            assert list(chain(*found)) == having([name], word.__eq__), (name, word)
        text = word[:2]
        starting = having(SEARCHED, lambda each, text=text: each.startswith(text))
        inside = [s for s in having(SEARCHED, lambda each, t=text: t in each) if s not in starting]
        found = pages_of(partial(school.tech.devices, search=text), 4)
        assert list(chain(*found)) == starting + inside, text


def test_a_search_comes_in_two_parts_only_among_many_devices(school, monkeypatch):
    school.sync("N1", name="Science Lab")
    school.sync("N3", name="Lab cart")
    search = partial(school.boss.devices, search="lab")
    assert pages_of(search, 9) == [["N1", "N3"]]
    monkeypatch.setattr(read_devices, "SEARCHED_AT_ONCE", 5)
    assert pages_of(search, 9) == [["N3"], ["N1"]]
    assert serials_of(search()) == ["N3", "N1"]
    counts = [school.boss.count_devices(search="lab", quick=quick) for quick in (False, True)]
    assert [(each.count, each.has_more) for each in counts] == [(2, False), (1, True)]


def test_skipping_keeps_the_order_of_a_searchs_two_parts(school, monkeypatch):
    for serial, name in {"N1": "My lab", "N2": "Lab", "N3": "Old lab", "S1": "Lab 2"}.items():
        school.sync(serial, name=name)
    monkeypatch.setattr(read_devices, "SEARCHED_AT_ONCE", 3)
    search = partial(school.boss.devices, search="lab", limit=1)
    assert [serials_of(search(skip=n)) for n in range(5)] == [["N2"], ["S1"], ["N1"], ["N3"], []]
    assert serials_of(search(cursor=search().next_cursor, skip=2)) == ["N3"]


@pytest.mark.parametrize("most_candidates", [3, 5_000])
def test_disagreements_and_rooms_are_right_whenever_the_indexes_catch_up(
    school, monkeypatch, most_candidates
):
    monkeypatch.setattr(value_index, "MOST_CANDIDATES", most_candidates)
    dice, boss = random.Random(most_candidates), school.boss
    serials = serials_of(boss.devices())

    def say(some, name, word):
        rows = [InventoryRow(serial, **{name: word}) for serial in some]
        boss.import_devices(rows, source=dice.choice(["jamf", "google", None]))

    steps = (
        say,
        lambda some, name, word: boss.submit(SetFields({name: word}), some),
        lambda some, name, _: boss.submit(ReleaseField(name), some),
        lambda some, name, _: boss.keep_values(some, name),
        lambda *_: school.admin.prune(),
    )
    for _ in range(60):
        name = dice.choice(["location", "status"])
        dice.choice(steps)(dice.sample(serials, 3), name, dice.choice(["Lab", "lab", "École"]))
        school.app.run_until_idle()
        for me in (boss, school.tech):
            devices = me.devices().items
            found = pages_of(partial(me.devices, disagree=True), 2)
            assert list(chain(*found)) == [each.serial for each in devices if each.disagreements]
            rooms = sorted({each.location for each in devices} - {None})
            assert me.locations(limit=3) == sorted(rooms, key=folded)[:3]


def test_the_list_of_disagreements_follows_a_renamed_campus(school):
    school.boss.import_devices([InventoryRow("N1", campus="North")], source="jamf")
    school.boss.move_devices(["N1"], "South")
    school.boss.keep_values(["N1"], "campus")
    school.admin.prune()
    school.admin.rename_campus("North", "West")
    disputed = [each.serial for each in school.boss.devices() if each.disagreements]
    assert serials_of(school.boss.devices(disagree=True)) == disputed
