"""Where the console is, and the one-time links into it."""

from datetime import datetime
from typing import Annotated, NamedTuple

from click import IntRange

from bulkjobs.application.app import Admin
from bulkjobs.domain.refusals import invalid
from bulkjobs.entrypoints.cli.parameters import Option

DEFAULT_HOST, DEFAULT_PORT = "127.0.0.1", 8000
DEFAULT_URL = f"http://{DEFAULT_HOST}:{DEFAULT_PORT}"

Host = Annotated[str, Option(metavar="ADDRESS", help="The address to listen on.")]
Port = Annotated[int, Option(metavar="N", type=IntRange(0, 65_535), help="0 takes any free port.")]
PublicUrl = Annotated[
    str | None,
    Option(metavar="URL", envvar="BULKJOBS_PUBLIC_URL", help="Where browsers reach the console."),
]


class Link(NamedTuple):
    url: str
    user: str
    expires_at: datetime | None


def sign_in_link(admin: Admin, user: str, base_url: str) -> Link:
    if not base_url.lower().startswith(("http://", "https://")):
        raise invalid("Write the public URL (--public-url) as https://jobs.example.org.")
    issued = admin.create_link(user)
    url = f"{base_url.rstrip('/')}/sign-in/link?token={issued.token}"
    return Link(url, user, issued.expires_at)
