"""The lists that serve filters grow only with the values that change."""

from bulkjobs import InventoryRow


def test_an_import_lists_a_device_again_only_under_what_it_changed(school):
    for night in range(3):
        row = InventoryRow("A1", f"Night {night}", "North", f"Room {night}", model="iPad")
        school.me.import_devices([row])
    lists = "SELECT field, count(*) FROM bulkjobs.value_index GROUP BY 1 ORDER BY 1"
    assert school.sql(lists) == [("location", 3), ("model", 1)]
