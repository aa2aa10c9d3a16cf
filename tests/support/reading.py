"""A file's devices, as an import would read them."""

from bulkjobs.domain.inventory.sources import USUAL_FIELDS
from bulkjobs.entrypoints.files.inventory import inventory_in
from bulkjobs.entrypoints.files.layout import Layout


def read_inventory(data, *, columns=(), encoding=None, sheet=None):
    return inventory_in(Layout(data, encoding, sheet), dict(columns), USUAL_FIELDS)
