"""One request to the console, and the ways to answer it."""

import re
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urlencode, urlsplit

from starlette.datastructures import ImmutableMultiDict, UploadFile
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from bulkjobs.application.app import App, Session
from bulkjobs.application.paging import Page
from bulkjobs.domain.access.credentials import Kind
from bulkjobs.domain.access.grants import Grant
from bulkjobs.domain.refusals import Code, Refusal
from bulkjobs.entrypoints.console.hints import control_for
from bulkjobs.entrypoints.console.navigation import navigation
from bulkjobs.entrypoints.console.oidc import Provider
from bulkjobs.entrypoints.console.rendering import TEMPLATES
from bulkjobs.entrypoints.console.tasks import Task, tasks_for
from bulkjobs.entrypoints.files.notes import Note
from bulkjobs.entrypoints.files.reports import Export, Format
from bulkjobs.entrypoints.files.source import check_size
from bulkjobs.entrypoints.http.download import download
from bulkjobs.entrypoints.http.limits import own_path
from bulkjobs.entrypoints.http.problems import disclose, note
from bulkjobs.entrypoints.http.service import base_path
from bulkjobs.entrypoints.serialiser import HTTP_STATUS

PAGE_ROWS = 100
SIGN_IN, _CSRF, _NEWS = "bulkjobs_sign_in", "bulkjobs_csrf", "bulkjobs_news"
OWN_PAGE = re.compile(r"(/|(/[\w%~-][\w%~.-]*)+)(\?[!-~]*)?", re.ASCII)
_NEWS_SECONDS = 60
_PAGES_BACK = 20  # each is a cursor in the address


def own_id(text: str) -> str:
    """Names what the browser's tab keeps for a page: this id if it is one, or else a new one."""
    return text if re.fullmatch("[0-9a-f]{12}", text) else secrets.token_hex(6)


class File(NamedTuple):
    name: str
    content: bytes


@dataclass(frozen=True)
class Site:
    app: App
    public_url: str | None
    provider: Provider | None


@dataclass
class Visit:
    site: Site
    request: Request
    given: ImmutableMultiDict[str, Any]  # the query of a GET, the form of a POST
    rights: Grant | None = field(default=None, init=False)  # None until the user is known
    me: Session = field(init=False)

    def identify(self) -> None:
        """Learn who is signed in, if anyone is."""
        try:
            self.me = self.site.app.authenticate(self.cookie(SIGN_IN), Kind.SIGN_IN)
        except Refusal as refusal:
            if refusal.code is not Code.UNAUTHENTICATED:
                raise
        else:
            note(self.request.scope, tenant=self.me.tenant, user=self.me.user)
            self.rights = self.me.rights()

    @property
    def who(self) -> str:
        return f"{self.me.tenant}/{self.me.user}" if self.rights else ""

    @property
    def opened_by(self) -> str:
        """A browser's tabs share one sign-in, so each form names the user that it was shown to."""
        return (self.request.method == "POST" and self.text("opened_by")) or self.who

    def may(self, *permissions: str) -> bool:
        """What to offer. Whether it is allowed is for the use case to say."""
        return self.rights is not None and self.rights.lacks(set(permissions)) is None

    @cached_property
    def tasks(self) -> dict[str, Task]:
        return tasks_for(self.site.app, self.rights.permissions) if self.rights else {}

    def offered(self, actions: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
        """Of these labelled tasks, or tasks with a choice, those that are open to the user."""
        choices = {f"{key}/{each.key}" for key, task in self.tasks.items() for each in task.choices}
        return [each for each in actions if each[0] in self.tasks or each[0] in choices]

    def text(self, name: str) -> str:
        return value if isinstance(value := self.given.get(name), str) else ""

    def count(self, name: str) -> int:
        return int(text) if re.fullmatch("[0-9]{1,6}", text := self.text(name)) else 0

    def texts(self, name: str) -> list[str]:
        return [value for value in self.given.getlist(name) if isinstance(value, str)]

    @property
    def typed(self) -> list[tuple[str, str]]:
        """What a page may send again. A connector's secrets never return to the browser."""
        left_out = ("csrf", "opened_by", "address", "key", "webhook_secret")
        given = self.given.multi_items()
        return [each for each in given if isinstance(each[1], str) and each[0] not in left_out]

    def upload(self, name: str) -> File | None:
        file = self.given.get(name)
        if not (isinstance(file, UploadFile) and file.filename):
            return None
        check_size(file.size or 0)
        return File(file.filename[-200:], file.file.read())

    @property
    def paging(self) -> dict[str, Any]:
        return {"cursor": self.text("cursor") or None, "limit": PAGE_ROWS}

    @property
    def rows_before(self) -> int:
        return self.count("rows")

    def next_page(self, page: Page[Any]) -> dict[str, Any]:
        """A cursor only leads forward, so the address carries those of the pages before."""
        here = [f"{self.rows_before}.{cursor}"] if (cursor := self.text("cursor")) else []
        before = [*self.texts("before"), *here][-_PAGES_BACK:]
        rows = self.rows_before + len(page.items)
        return {"cursor": page.next_cursor, "before": before, "rows": rows}

    @property
    def previous_page(self) -> dict[str, Any]:
        """The first, where the address does not reach back any further."""
        *before, last = self.texts("before") or [""]
        rows, _, cursor = last.partition(".")
        return {"cursor": cursor, "before": before, "rows": rows}

    @cached_property
    def origin(self) -> str:
        parts = urlsplit(self.site.public_url or str(self.request.base_url))
        return f"{parts.scheme}://{parts.netloc}"

    @cached_property
    def prefix(self) -> str:
        """Where the console is: under a proxy's path, or where a host application mounted it."""
        return base_path(self.request)

    @property
    def path(self) -> str:
        return own_path(self.request.scope)

    @cached_property
    def address(self) -> str:
        """Where Back and reload lead. The answer to a form stands in for the page that had it."""
        if self.request.method == "GET":
            return self.address_with()
        return page if OWN_PAGE.fullmatch(page := self.text("address")) else "/"

    @property
    def path_in_menu(self) -> str:
        return self.address.partition("?")[0]

    def address_with(self, **more: str) -> str:
        dropped = {"made", *more}
        kept = [each for each in self.request.query_params.multi_items() if each[0] not in dropped]
        query = urlencode([*kept, *more.items()])
        return quote(self.path) + (f"?{query}" if query else "")

    def url(self, path: str, **query: Any) -> str:
        encoded = urlencode({name: value for name, value in query.items() if value}, doseq=True)
        return f"{self.prefix}{path}?{encoded}" if encoded else self.prefix + path

    @cached_property
    def csrf_tokens(self) -> list[str]:
        """The browser's own random values, one of which each of its forms must repeat."""
        cookies, start = self.request.cookies.items(), self._cookie_name(_CSRF)
        held = [value for name, value in cookies if name.startswith(start)]
        return [token for token in held if re.fullmatch("[0-9a-f]{64}", token)]

    @cached_property
    def csrf(self) -> str:
        return self.csrf_tokens[0] if self.csrf_tokens else secrets.token_hex(32)

    def cookie(self, name: str) -> str:
        return self.request.cookies.get(self._cookie_name(name), "")

    def set_cookie(
        self, response: Response, name: str, value: str, seconds: int | None = None
    ) -> None:
        # Lax, since a browser withholds a Strict cookie on the way back from the provider.
        response.set_cookie(
            self._cookie_name(name),
            value,
            max_age=seconds,
            path=self.prefix or "/",
            secure=self._is_https,
            httponly=True,
            samesite="lax",
        )

    def _cookie_name(self, name: str) -> str:
        # A sibling host cannot plant a __Host- cookie, but one must be Secure and at the root.
        return f"__Host-{name}" if self._is_https and not self.prefix else name

    @property
    def _is_https(self) -> bool:
        return self.origin.startswith("https:")

    def show(self, template: str, refusal: Refusal | None = None, **values: Any) -> Response:
        """The page, with the refusal at its head if there is one."""
        refusal = refusal and disclose(self.request.scope, refusal)
        problem = refusal and Note(refusal.message, refusal.hint)
        page = TEMPLATES.get_template(f"{template}.html").render(
            visit=self,
            url=self.url,
            may=self.may,
            navigation=navigation(self.path_in_menu, self.tasks, self.may),
            refusal=refusal,
            news=(news := self._news()),
            problem_text=problem and problem.worded(partial(control_for, template)),
            **values,
        )
        response = HTMLResponse(page, HTTP_STATUS[refusal.code] if refusal else 200)
        if not self.csrf_tokens and self.csrf in page:
            # Pages that are asked for at once each make a token, and none may replace another.
            self.set_cookie(response, f"{_CSRF}_{secrets.token_hex(4)}", self.csrf)
        if news:
            self.set_cookie(response, _NEWS, "", seconds=0)
        return response

    def hold(self, refusal: Refusal) -> Response:
        """Hand what was typed back to the browser, in a form that sends it again."""
        return self.show("held", refusal, fields=self.typed)

    def go_to(self, path: str, **query: Any) -> Response:
        return RedirectResponse(self.url(path, **query), 303)

    def report(self, news: str, path: str, **query: Any) -> Response:
        """Go to a page that says what was done, once. A link cannot make it say so."""
        response = self.go_to(path, **query)
        self.set_cookie(response, _NEWS, quote(f"{unquote(path)}\n{news}", safe=""), _NEWS_SECONDS)
        return response

    def _news(self) -> str | None:
        path, _, news = unquote(self.cookie(_NEWS)).partition("\n")
        return news if path == self.path and self.request.method == "GET" else None

    def download(self, export: Export) -> Response:
        kind = Format.XLSX if self.text("format") == Format.XLSX else Format.CSV
        return download(export, kind, for_excel=True)
