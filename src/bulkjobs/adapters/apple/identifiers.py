"""The ids that go into URLs and database keys."""

import re
from typing import TypeGuard

# No comma, which NanoMDM reads as a list of devices, and no colon, which names a user channel.
_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,199}")


def is_id(value: object) -> TypeGuard[str]:
    """Whether this can be one device's enrolment id, one of our command ids or a push topic."""
    return isinstance(value, str) and _ID.fullmatch(value) is not None
