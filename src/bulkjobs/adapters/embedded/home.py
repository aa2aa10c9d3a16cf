"""The folder that holds the embedded database, its log and its secret key."""

import base64
import os
from pathlib import Path

from bulkjobs.adapters.disk import replacing


def default_home() -> Path:
    """`BULKJOBS_HOME`, or else the user's data folder."""
    if chosen := os.environ.get("BULKJOBS_HOME"):
        return Path(chosen).expanduser().absolute()
    if os.geteuid() == 0:
        # Root's own data folder is closed to the account that the server runs as.
        return Path("/var/lib/bulkjobs")

    import platformdirs

    return platformdirs.user_data_path("bulkjobs", appauthor=False)


def make_home(home: Path) -> None:
    """Create the folder if it is missing. One that exists keeps its permissions."""
    home.mkdir(mode=0o711 if os.geteuid() == 0 else 0o700, parents=True, exist_ok=True)


def open_private(path: str, flags: int) -> int:
    """An opener for `open`, for files that only their owner may read."""
    return os.open(path, flags | os.O_NOFOLLOW, 0o600)


def write_new_key(path: Path) -> None:
    """Write a random key, whole or not at all: secrets encrypted under a lost key are lost."""
    with replacing(path) as file:
        file.write(base64.urlsafe_b64encode(os.urandom(32)) + b"\n")
