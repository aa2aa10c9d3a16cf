"""What every request passes before its page sees it: the sign-in and CSRF checks."""

import hmac
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from bulkjobs.domain.refusals import Code, Refusal, invalid
from bulkjobs.domain.text import quoted
from bulkjobs.entrypoints.console.visit import SIGN_IN, Site, Visit
from bulkjobs.entrypoints.http.limits import MAX_BODY_BYTES, declared_length
from bulkjobs.entrypoints.http.service import (
    CALLS,
    FILES,
    Result,
    ThreadsOf,
    claimed_tenant,
    service_of,
)
from bulkjobs.entrypoints.temporary_files import scratch_folder
from bulkjobs.ports.faults import writing_to

_FORM_FIELDS = 2_000

Handler = Callable[..., Response]
Decorator = Callable[[Handler], Handler]


class Page(NamedTuple):
    method: str
    path: str
    handler: Handler
    public: bool = False
    threads: ThreadsOf = CALLS


class Pages(list[Page]):
    """A module's pages. Each needs a sign-in unless it is declared public."""

    def get(self, path: str, *, public: bool = False, threads: ThreadsOf = CALLS) -> Decorator:
        return partial(self._add, "GET", path, public, threads)

    def post(self, path: str, *, public: bool = False, threads: ThreadsOf = CALLS) -> Decorator:
        return partial(self._add, "POST", path, public, threads)

    def _add(
        self, method: str, path: str, public: bool, threads: ThreadsOf, handler: Handler
    ) -> Handler:
        self.append(Page(method, path, handler, public, threads))
        return handler


def endpoint(site: Site, page: Page) -> Callable[[Request], Awaitable[Response]]:
    async def answer(request: Request) -> Response:
        visit = Visit(site, request, request.query_params)
        try:
            if page.method == "POST":
                response = await _post(visit, page)
            else:
                response = await _in_thread(visit, page.threads, partial(_get, visit, page))
        except Refusal as refusal:
            response = visit.show("refused", refusal)
        finally:
            await request.close()
        # Not even to ourselves: a proxy would log a one-time link as the referrer of our styles.
        response.headers["Referrer-Policy"] = "no-referrer"
        return response

    return answer


async def _in_thread(visit: Visit, threads: ThreadsOf, call: Callable[[], Result]) -> Result:
    """On the API's threads, which leave database connections to the worker and the webhooks."""
    return await threads(service_of(visit.request)).run(call, claimed_tenant(visit.cookie(SIGN_IN)))


def _get(visit: Visit, page: Page) -> Response:
    if not page.public:
        visit.identify()
        if not visit.rights:
            return visit.go_to("/sign-in", next=visit.address if visit.address != "/" else None)
    return page.handler(visit, **visit.request.path_params)


async def _post(visit: Visit, page: Page) -> Response:
    check = partial(_sign_in_obstacle, visit)
    obstacle = None if page.public else await _in_thread(visit, CALLS, check)
    if obstacle and not 0 < (declared_length(visit.request.headers) or 0) <= MAX_BODY_BYTES:
        raise obstacle  # a stranger's large upload is not worth reading
    visit.given = await _read_form(visit)
    stale = _forgery_obstacle(visit)
    if (obstacle := obstacle or _other_user_obstacle(visit) or stale) is not None:
        return visit.hold(obstacle)
    handle = partial(page.handler, visit, **visit.request.path_params)
    has_file = any(getattr(part, "filename", None) for part in visit.given.values())
    return await _in_thread(visit, FILES if has_file else page.threads, handle)


def _sign_in_obstacle(visit: Visit) -> Refusal | None:
    try:
        visit.identify()
    except Refusal as outage:
        return outage
    return None if visit.rights else Refusal(Code.UNAUTHENTICATED, "Your sign-in has ended.")


def _other_user_obstacle(visit: Visit) -> Refusal | None:
    if not visit.rights or visit.opened_by == visit.who:
        return None
    return Refusal(
        Code.UNAUTHENTICATED,
        f"This page was opened by {quoted(visit.opened_by)}, and {quoted(visit.who)} has signed "
        "in since. Sign in as before, or open the page anew.",
    )


def _forgery_obstacle(visit: Visit) -> Refusal | None:
    """A form from elsewhere is refused outright. Our own, with a stale token, may be resent."""
    sender = visit.request.headers.get("Sec-Fetch-Site")
    sent = visit.text("csrf").encode(errors="replace")
    has_token = any(hmac.compare_digest(sent, token.encode()) for token in visit.csrf_tokens)
    if sender == "same-origin":
        return None if has_token else Refusal(Code.FORBIDDEN, "This page was open for too long.")
    if has_token and sender in (None, "none"):
        return None
    raise Refusal(Code.FORBIDDEN, "This form is not the console's own. Open the page again.")


async def _read_form(visit: Visit) -> FormData:
    try:
        with writing_to(scratch_folder()):
            return await visit.request.form(
                max_files=1, max_fields=_FORM_FIELDS, max_part_size=MAX_BODY_BYTES
            )
    except HTTPException:
        raise invalid("The form was damaged or too long. Go back and send less.") from None
