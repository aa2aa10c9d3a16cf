"""Tokens for programs; one-time links and sign-ins for the console."""

import hmac
import secrets
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from bulkjobs.application.context import Caller, Context, Scope, no_such, record
from bulkjobs.domain.access import credentials
from bulkjobs.domain.access.credentials import LIFETIMES, Credential, Kind
from bulkjobs.domain.refusals import Code, Refusal, invalid
from bulkjobs.domain.text import has_control
from bulkjobs.ports.storage import Gate, UnitOfWork

_LONGEST_TOKEN = timedelta(days=3_650)
_NOT_VALID = {
    Kind.TOKEN: "The token is missing, wrong, expired or revoked. Ask your administrator for one.",
    Kind.LINK: "This link has been used or has expired. Ask your administrator for a new one.",
    Kind.SIGN_IN: "Your sign-in has ended. Sign in again.",
}


@dataclass(frozen=True)
class TokenView:
    id: str
    user: str
    created_at: datetime
    expires_at: datetime | None


@dataclass(frozen=True)
class Issued(TokenView):
    token: str = field(repr=False)  # shown this once


def create_token(scope: Scope, user: str, *, expires_in: timedelta | None = None) -> Issued:
    if expires_in is not None and not timedelta() < expires_in <= _LONGEST_TOKEN:
        raise invalid("A token's life must be above zero and at most ten years.")
    with scope.transaction(Gate.WORK) as uow:
        issued = _issue(uow, Kind.TOKEN, user, expires_in)
        record(uow, "token.create", scope.actor, id=issued.id, user=user)
        uow.commit()
    return issued


def tokens(scope: Scope) -> list[TokenView]:
    with scope.transaction() as uow:
        found = [each for each in uow.credentials.all() if each.kind == Kind.TOKEN]
    return [_view(each) for each in sorted(found, key=lambda each: each.created_at)]


def revoke_token(scope: Scope, token_id: str) -> TokenView:
    with scope.transaction(Gate.WORK) as uow:
        token = uow.credentials.get(token_id) if token_id.isalnum() else None
        if token is None or token.kind != Kind.TOKEN:
            # Only its start, in case the whole token was pasted.
            raise no_such("token", token_id[:12], "tokens")
        uow.credentials.remove(token.id)
        record(uow, "token.revoke", scope.actor, id=token.id, user=token.user)
        uow.commit()
    return _view(token)


def create_own_token(me: Caller, *, expires_in: timedelta | None = None) -> Issued:
    return create_token(me, me.user, expires_in=expires_in)


def own_tokens(me: Caller) -> list[TokenView]:
    return [each for each in tokens(me) if each.user == me.user]


def revoke_own_token(me: Caller, token_id: str) -> TokenView:
    if token_id not in (each.id for each in own_tokens(me)):
        raise no_such("token", token_id[:12], "tokens")
    return revoke_token(me, token_id)


def create_link(scope: Scope, user: str) -> Issued:
    """The secret of a sign-in link, good for one use within 15 minutes."""
    with scope.transaction(Gate.WORK) as uow:
        issued = _issue(uow, Kind.LINK, user, LIFETIMES[Kind.LINK])
        record(uow, "user.link", scope.actor, user=user)
        uow.commit()
    return issued


def sign_in_by_email(scope: Scope, email: str) -> Issued:
    """Sign in the user who has this address, which an identity provider has vouched for."""
    scope.require_operator("vouch for an email address")
    with scope.transaction(Gate.WORK) as uow:
        for user in uow.users.all():
            # Only ASCII is folded: other letters can fold into somebody else's address.
            if user.active and user.email == email.encode(errors="replace").lower().decode():
                return _sign_in(uow, user.name)
    raise Refusal(
        Code.FORBIDDEN, "No active user has your email. Ask your administrator to add it."
    )


def redeem_link(context: Context, secret: str) -> Issued:
    with context.storage.begin(_tenant_of(secret, Kind.LINK), Gate.ADMIT) as uow:
        link = _verified(uow, secret, Kind.LINK)
        uow.credentials.remove(link.id)
        return _sign_in(uow, link.user)


def sign_out(context: Context, secret: str) -> None:
    with context.storage.begin(_tenant_of(secret, Kind.SIGN_IN), Gate.READ) as uow:
        uow.credentials.remove(_verified(uow, secret, Kind.SIGN_IN).id)
        uow.commit()


def identify(context: Context, secret: str, kind: Kind) -> tuple[str, str]:
    """The tenant and the user that a secret stands for."""
    tenant = _tenant_of(secret, kind)
    with context.storage.begin(tenant, Gate.READ) as uow:
        return tenant, _verified(uow, secret, kind).user


def _sign_in(uow: UnitOfWork, user: str) -> Issued:
    issued = _issue(uow, Kind.SIGN_IN, user, LIFETIMES[Kind.SIGN_IN])
    uow.credentials.remove(*(c.id for c in uow.credentials.all() if _is_litter(c, uow.now)))
    record(uow, "user.signIn", user)
    uow.commit()
    return issued


def _is_litter(credential: Credential, now: datetime) -> bool:
    return credential.kind != Kind.TOKEN and credential.has_expired(now)


def _issue(uow: UnitOfWork, kind: Kind, user: str, life: timedelta | None) -> Issued:
    if has_control(user) or (grant := uow.grant(user)) is None:
        raise no_such("user", user, "users")
    grant.require(frozenset())
    key = secrets.token_hex(6)
    secret = credentials.spell(uow.tenant.slug, key, secrets.token_urlsafe(32))
    expires_at = uow.now + life if life else None
    uow.credentials.save(
        Credential(key, kind, user, credentials.digest(secret), uow.now, expires_at)
    )
    return Issued(key, user, uow.now, expires_at, secret)


def _tenant_of(secret: str, kind: Kind) -> str:
    if place := credentials.locate(secret):
        return place[0]
    raise Refusal(Code.UNAUTHENTICATED, _NOT_VALID[kind])


def _verified(uow: UnitOfWork, secret: str, kind: Kind) -> Credential:
    place = credentials.locate(secret)
    found = uow.credentials.get(place[1]) if place else None
    if (
        found
        and found.kind == kind
        and hmac.compare_digest(found.digest, credentials.digest(secret))
    ):
        grant = uow.grant(found.user)
        if grant and grant.active and not found.has_expired(uow.now):
            return found
    raise Refusal(Code.UNAUTHENTICATED, _NOT_VALID[kind])


def _view(token: Credential) -> TokenView:
    return TokenView(token.id, token.user, token.created_at, token.expires_at)
