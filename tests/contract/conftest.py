"""What every storage adapter promises. Here it runs in memory; tests/integration reruns it."""

import pytest

from bulkjobs.adapters.memory.storage import MemoryStorage
from tests.contract.records import StoppedClock, Store


@pytest.fixture
def store():
    return Store(MemoryStorage(StoppedClock()))
