"""Where uploads and exports wait."""

import os
import tempfile


def scratch_folder() -> str:
    """`tempfile` finds none if all are full. Given the usual one, it fails with the true cause."""
    try:
        return tempfile.gettempdir()
    except FileNotFoundError:
        tempfile.tempdir = os.environ.get("TMPDIR") or "/tmp"
        return tempfile.tempdir
