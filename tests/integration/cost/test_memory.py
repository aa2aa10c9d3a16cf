"""An import holds a batch of devices at a time, whatever it does to them."""

import tracemalloc

from bulkjobs import InventoryRow
from bulkjobs.application.inventory import importing


def peak_of(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_an_import_that_adds_or_changes_every_device_keeps_little_of_each(school, monkeypatch):
    monkeypatch.setattr(importing, "_AT_ONCE", 50)
    size = 3_001

    def bytes_a_row(source, room):
        rows = [InventoryRow(f"A{n}", f"Cart {n}", "North", room) for n in range(size)]
        return peak_of(lambda: school.me.import_devices(rows, source=source)) / size

    school.me.import_devices([InventoryRow("Z1", campus="North")], source="jamf")  # loads the code
    for source, room in (("jamf", "Lab"), ("google", "Lab"), ("jamf", "Gym")):
        assert bytes_a_row(source, room) < 1_500
