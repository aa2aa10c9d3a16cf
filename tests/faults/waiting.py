import time
from collections.abc import Callable


def wait_for(condition: Callable[[], object], seconds: float, every: float = 0.05) -> bool:
    """Whether the condition came true in time."""
    give_up = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > give_up:
            return False
        time.sleep(every)
    return True
