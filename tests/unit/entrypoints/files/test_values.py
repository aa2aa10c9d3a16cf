from datetime import UTC, datetime

import pytest

from bulkjobs.domain.inventory.platforms import read_platform
from bulkjobs.domain.inventory.rows import Platform
from bulkjobs.entrypoints.files.dates import read_dates
from tests.support.reading import read_inventory

SEEN = datetime(2025, 5, 16, 15, 0, tzinfo=UTC)


@pytest.mark.parametrize(
    "cell",
    [
        "2025-05-16 15:00:00",
        "2025-05-16 15:00:00.0000000",
        "2025-05-16T17:00:00+02:00",
        "2025-05-16 15:00:00 +0000 UTC",
        "2025/05/16 at 3:00 PM",
        "5/16/25 15:00",
        "16/05/2025 15:00:00",
        "16.05.2025 15:00",
        "May 16, 2025, 3:00\u202fPM",
        "16-May-2025 15:00",
        "2025/05/16 17:00 GMT+0200",
        "2025-05-16 17:00:00 +0200 CEST",
        "1747407600",
        "1747407600000",
        "45793.625",
    ],
)
def test_date_spellings(cell):
    assert read_dates([cell, ""]) == [SEEN, None]
    assert read_dates(["2025-05-16T15:00:00Z", cell]) == [SEEN, SEEN]


@pytest.mark.parametrize(
    "cell",
    [
        *("1970-01-01 00:00:00", "0001-01-01T00:00:00+09:00", "5251-01-05", "2025-13-45"),
        *("Never", "0", "May 2025", "May 16", "15:00", "5/16/25 15:00 CST", "3 days ago"),
    ],
)
def test_never_far_future_and_nonsense_are_not_known(cell):
    assert read_dates([cell]) == [None]


def test_milliseconds_that_could_spell_a_date_in_1710_are_still_milliseconds():
    seen = datetime(2024, 3, 9, 19, 6, 40, tzinfo=UTC)
    assert read_dates(["1710011200000"]) == [seen]
    assert read_dates(["2025-05-16 15:00:00", "1710011200000"]) == [SEEN, seen]


def test_the_rest_of_the_column_says_which_number_is_the_month():
    assert read_dates(["3/9/25"]) == [None]
    assert read_dates(["3/9/25", "3/30/25"])[0].month == 3
    assert read_dates(["3/9/25", "30/3/25"])[0].month == 9
    assert read_dates(["3/9/25", "30/3/25", "3/30/25"])[0] is None


@pytest.mark.parametrize(
    ("cells", "notes"),
    [
        (
            ["3/9/25", "3/9/25", "4/4/25"],
            ["2 last-seen dates were left out: '3/9/25' does not"],
        ),
        (["2025-05-16", "2025-13-45"], ["1 last-seen date was left out: '2025-13-45' cannot be"]),
        (["3/9/25", "3/30/25", "", "Never", "1970-01-01 00:00:00"], []),
    ],
)
def test_dates_that_were_left_out_are_noted(cells, notes):
    rows = (f"Q{number},{cell}\n" for number, cell in enumerate(cells))
    found = read_inventory("".join(["Serial,Last Seen\n", *rows]).encode()).notes
    assert len(found) == len(notes)
    assert all(map(str.startswith, (note.text for note in found), notes))


@pytest.mark.parametrize(
    ("cell", "platform"),
    [
        *((platform.value, platform) for platform in Platform),
        ("iOS/iPadOS", Platform.IOS),
        ("Mac OS X 10.15", Platform.MACOS),
        ("Microsoft Windows 11 Pro", Platform.WINDOWS),
        ("Android (fully managed)", Platform.ANDROID),
        ("Apple TV", Platform.TVOS),
        ("ubuntu", Platform.LINUX),
        ("machine", None),
        ("17.4", None),
    ],
)
def test_platform_spellings(cell, platform):
    assert read_platform(cell) is platform
