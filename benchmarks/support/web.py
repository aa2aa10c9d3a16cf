"""A real `bulkjobs serve`, and a signed-in client of it."""

import os
import re
import subprocess
from contextlib import contextmanager

import httpx2

from benchmarks.support.daemon import BULKJOBS
from tests.faults.waiting import wait_for
from tests.support.postgres import free_port


@contextmanager
def serving(url):
    """Yields its address. It has no worker, so that only the request at hand runs."""
    port = free_port()
    command = [BULKJOBS, "serve", "--no-worker", "--database", url, "--port", str(port)]
    environ = os.environ | {"BULKJOBS_REQUESTS_PER_SECOND": "100000"}
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, env=environ, stdout=quiet, stderr=quiet) as process:
        try:
            address = f"http://127.0.0.1:{port}"
            assert wait_for(lambda: _is_ready(address), seconds=120)
            yield address
        finally:
            process.terminate()


def _is_ready(address):
    try:
        return httpx2.get(f"{address}/readyz", trust_env=False).is_success
    except httpx2.TransportError:
        return False


class Visitor(httpx2.Client):
    """Holds a token for the API and a sign-in for the console. An error's status raises."""

    def __init__(self, address, admin, user):
        super().__init__(
            base_url=address,
            headers={"Authorization": f"Bearer {admin.create_token(user).token}"},
            timeout=300,
            trust_env=False,
        )
        self.get("/sign-in/link", params={"token": admin.create_link(user).token})
        self.event_hooks = {"response": [lambda r: r.has_redirect_location or r.raise_for_status()]}

    @property
    def csrf(self):
        """What each of the console's forms must repeat."""
        return re.search(r'name="csrf" value="(\w+)"', self.get("/jobs").text)[1]
