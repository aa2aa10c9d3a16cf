"""OAuth access tokens. One is fetched before a send, so failing to get it leaves no doubt."""

import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bulkjobs.adapters.connectors.kit.documents import as_identifier, as_text
from bulkjobs.adapters.connectors.kit.replies import KEY_REFUSED, Reply, RequestFailed, no_turn

_USUAL_LIFE = 60.0  # seconds, where the server does not say
_LONGEST_LEEWAY = 60.0


class Tokens:
    """`fetch` asks for one by a deadline, and `advice` says what to check if it is refused."""

    def __init__(self, fetch: Callable[[float], Reply], advice: str) -> None:
        self._fetch, self._advice = fetch, advice
        self._lock = threading.Lock()
        self._header, self._good_until = "", 0.0

    def __call__(self, deadline: float) -> str:
        with self._locked(deadline):
            # Not the steady clock, which stands still while a machine sleeps.
            if (asked_at := time.time()) >= self._good_until:
                token, life = self._new(deadline)
                self._header = f"Bearer {token}"
                self._good_until = asked_at + life - min(life / 4, _LONGEST_LEEWAY)
            return self._header

    def forget(self, header: str, deadline: float) -> None:
        with self._locked(deadline):
            if header == self._header:
                self._good_until = 0.0

    @contextmanager
    def _locked(self, deadline: float) -> Iterator[None]:
        """The thread that is fetching one may have more time than this one has."""
        if not self._lock.acquire(timeout=max(deadline - time.monotonic(), 0)):
            raise RequestFailed(no_turn(), "is still waiting for a token. Try again soon.")
        try:
            yield
        finally:
            self._lock.release()

    def _new(self, deadline: float) -> tuple[str, float]:
        try:
            reply = self._fetch(deadline)
            if reply.status in (400, 401, 403) and reply.document is not None:
                code = as_identifier(reply.body.get("error"))
                why = f" ({code})" if code else ""
                raise RequestFailed(KEY_REFUSED, f"was refused a token{why}. {self._advice}")
            token, life = as_text(reply.body.get("access_token")), reply.body.get("expires_in")
            if reply.status != 200 or not re.fullmatch("[!-~]+", token):
                raise reply.fault()
        except RequestFailed as fault:
            raise fault.before_the_send() from None
        return token, life if isinstance(life, int | float) and life > 0 else _USUAL_LIFE
