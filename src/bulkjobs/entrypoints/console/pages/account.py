"""The user's own rights, mail and tokens."""

from datetime import timedelta

from starlette.responses import Response

from bulkjobs.domain.refusals import invalid
from bulkjobs.entrypoints.console.asking import ask, is_sure
from bulkjobs.entrypoints.console.form_values import whole_number
from bulkjobs.entrypoints.console.gate import Pages
from bulkjobs.entrypoints.console.visit import Visit

pages = Pages()


@pages.get("/account")
def account(visit: Visit) -> Response:
    return visit.show("account", user=visit.me.account(), tokens=visit.me.tokens())


@pages.post("/account/mail")
def set_mail(visit: Visit) -> Response:
    if (mail := visit.text("mail")) not in ("on", "off"):
        raise invalid("Choose whether your mail is on or off.")
    visit.me.set_mail(wanted=mail == "on")
    return visit.report(f"Your mail is {mail}.", "/account")


@pages.post("/account/tokens")
def create_token(visit: Visit) -> Response:
    return visit.show("token", issued=visit.me.create_token(expires_in=token_life(visit)))


@pages.post("/account/tokens/revoke")
def revoke_token(visit: Visit) -> Response:
    if not is_sure(visit):
        return ask_to_revoke(visit)
    return visit.report(f"Revoked {visit.me.revoke_token(visit.text('id')).id}.", "/account")


def token_life(visit: Visit) -> timedelta | None:
    if (days := visit.text("days")) == "never":
        return None
    return timedelta(days=min(whole_number(days, "number of days"), timedelta.max.days))


def ask_to_revoke(visit: Visit) -> Response:
    consequence = "Whatever uses it is refused from now on. The jobs that it made go on."
    return ask(visit, f"Revoke the token {visit.text('id')}?", consequence, "Revoke it")
