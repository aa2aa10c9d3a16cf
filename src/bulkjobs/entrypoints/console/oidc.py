"""OpenID Connect: the authorisation code flow with PKCE, against one pinned issuer.

All that is taken from the provider is an email address that it vouches for. None of it is stored.
"""

import hmac
import logging
import re
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple, Self
from urllib.parse import urlsplit

from bulkjobs.domain.refusals import Code, Refusal
from bulkjobs.domain.urls import is_loopback

log = logging.getLogger(__name__)

_GOOGLE = "https://accounts.google.com"
_ENTRA = re.compile(r"https://login\.microsoftonline\.(?:com|us)/([^/]+)/v2\.0")
_NAMES = {"google": "Google", "entra": "Microsoft", "other": "single sign-on"}
_REQUIRED = ("ISSUER", "CLIENT_ID", "CLIENT_SECRET")
_TIMEOUT = 10
_ADDRESS_CLAIMS = ("email", "email_verified")
_SECRET_METHODS = ("client_secret_basic", "client_secret_post")
# Entra sends its flag as a boolean or as text.
_YES = (True, "true", "1")


class SignInState(NamedTuple):
    """The secrets of one sign-in. The browser holds them, so any server can finish it."""

    state: str
    nonce: str
    verifier: str

    @classmethod
    def new(cls) -> Self:
        return cls(*(secrets.token_hex(32) for _ in cls._fields))


class Provider:
    def __init__(
        self, issuer: str, client_id: str, client_secret: str, kind: str, tenant: str | None
    ) -> None:
        # Authlib is slow to import, and most servers have no provider.
        from authlib.integrations.base_client import BaseApp, OAuth2Mixin, OpenIDMixin
        from authlib.integrations.httpx_client import OAuth2Client

        self.name, self.tenant = _NAMES[kind], tenant
        self._issuer, self._client_id, self._kind = issuer, client_id, kind
        client = type("Client", (OAuth2Mixin, OpenIDMixin, BaseApp), {"client_cls": OAuth2Client})
        settings = {"scope": "openid email", "code_challenge_method": "S256", "timeout": _TIMEOUT}
        self._clients = {
            method: client(
                None,
                client_id=client_id,
                client_secret=client_secret,
                server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
                client_kwargs=settings | {"token_endpoint_auth_method": method},
            )
            for method in _SECRET_METHODS
        }
        self._client = self._clients[_SECRET_METHODS[0]]

    @classmethod
    def from_settings(cls, environment: Mapping[str, str]) -> Self | None:
        """None where no provider is set up."""
        names = (*_REQUIRED, "PROVIDER", "TENANT")
        given = {name: environment.get(f"BULKJOBS_OIDC_{name}", "").strip() for name in names}
        if not any(given.values()):
            return None
        for name in _REQUIRED:
            if not given[name]:
                raise _unsound(name, "is not set. Set it, or unset every BULKJOBS_OIDC_ variable.")
        issuer, client_id, client_secret, kind, tenant = given.values()
        kind = _kind_of(issuer) or kind or "other"
        if kind not in _NAMES:
            raise _unsound("PROVIDER", f"must be one of: {', '.join(_NAMES)}.")
        return cls(issuer, client_id, client_secret, kind, tenant or None)

    def address(self, started: SignInState, callback: str) -> str:
        """Where to send the browser."""
        with self._talking():
            made = self._client.create_authorization_url(
                callback, state=started.state, nonce=started.nonce, code_verifier=started.verifier
            )
        return str(made["url"])

    def email(self, started: SignInState, callback: str, *, state: str, code: str) -> str:
        """The address of the person who has come back, if the provider vouches for it."""
        if not (started.state and hmac.compare_digest(state.encode(), started.state.encode())):
            raise _failed("This sign-in was begun in another browser, or too long ago. Try again.")
        if not code:
            raise _failed("The sign-in was declined or cancelled. Try again.")
        issuers = [self._issuer, *(["accounts.google.com"] if self._issuer == _GOOGLE else [])]
        pinned = {"iss": issuers, "aud": [self._client_id], "nonce": [started.nonce]}
        options = {name: {"essential": True, "values": values} for name, values in pinned.items()}
        with self._talking():
            token = self._redeem(callback, code=code, code_verifier=started.verifier)
            claims = self._client.parse_id_token(token, started.nonce, options) or {}
            if claims and self._kind == "other" and None in map(claims.get, _ADDRESS_CLAIMS):
                claims = self._from_userinfo(token, claims["sub"]) or claims
        if not (isinstance(email := claims.get("email"), str) and self._vouches(claims)):
            raise Refusal(
                Code.FORBIDDEN,
                "Your identity provider does not vouch for this account's email address. "
                "Use your work account, or ask your administrator.",
            )
        return email

    def _redeem(self, callback: str, **proof: str) -> Any:
        """A provider may list both methods and allow this client only one, so each is tried."""
        from authlib.common.errors import AuthlibBaseError

        listed = self._client.server_metadata.get("token_endpoint_auth_methods_supported") or ()
        *earlier, last = [each for each in _SECRET_METHODS if each in listed] or _SECRET_METHODS
        for method in earlier:
            try:
                return self._clients[method].fetch_access_token(callback, **proof)
            except AuthlibBaseError as refusal:
                if refusal.error not in ("invalid_client", "unauthorized_client"):
                    raise
        return self._clients[last].fetch_access_token(callback, **proof)

    def _from_userinfo(self, token: Any, subject: str) -> Mapping[str, Any]:
        """The address and its verification both come from there, and only for the same person."""
        if not self._client.server_metadata.get("userinfo_endpoint"):
            return {}
        claims: Mapping[str, Any] = self._client.userinfo(token=token)
        if claims.get("sub") != subject:
            raise ValueError("UserInfo is about another subject")
        return claims

    def _vouches(self, claims: Mapping[str, Any]) -> bool:
        if self._kind == "entra":
            # Its `email` can be any text, unless the domain's owner is verified.
            return claims.get("xms_edov") in _YES
        verified = claims.get("email_verified") in _YES
        if self._kind == "google":
            # An address that Google does not host was verified once, and may have changed hands.
            return verified and (bool(claims.get("hd")) or claims["email"].endswith("@gmail.com"))
        return verified

    @contextmanager
    def _talking(self) -> Iterator[None]:
        from authlib.common.errors import AuthlibBaseError
        from httpx2 import HTTPError
        from joserfc.errors import JoseError

        try:
            if self._client.load_server_metadata().get("issuer") != self._issuer:
                raise _unsound("ISSUER", "is not the issuer that the provider names. Correct it.")
            yield
        except (AuthlibBaseError, JoseError, HTTPError, ValueError) as error:
            # Only the kind of fault: its text may quote what the provider said.
            log.warning("sign-in failed", extra={"fault": type(error).__name__})
            if isinstance(error, HTTPError):
                message = "The identity provider cannot be reached. Try again in a minute."
                raise Refusal(Code.UNAVAILABLE, message) from None
            raise _failed(
                "The identity provider's answer could not be verified. Try again, then ask your "
                "operator to check the client ID and secret."
            ) from None


def _kind_of(issuer: str) -> str | None:
    """The provider that a sound issuer gives away."""
    try:
        scheme = urlsplit(issuer).scheme
        is_safe = scheme == "https" or (scheme == "http" and is_loopback(issuer))
    except ValueError:
        is_safe = False
    if not is_safe:
        raise _unsound("ISSUER", f"must be an https address, such as {_GOOGLE}.")
    if entra := _ENTRA.fullmatch(issuer):
        if not re.fullmatch("[0-9a-f-]{36}", entra[1]):
            raise _unsound("ISSUER", "must name one directory. Put your directory's ID in it.")
        return "entra"
    return "google" if issuer == _GOOGLE else None


def _unsound(setting: str, problem: str) -> Refusal:
    return Refusal(Code.MISCONFIGURED, f"BULKJOBS_OIDC_{setting} {problem}")


def _failed(message: str) -> Refusal:
    return Refusal(Code.UNAUTHENTICATED, message)
