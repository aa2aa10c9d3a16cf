"""What the forms with no draft share: a question first, and a refusal beside the form."""

from collections.abc import Callable
from functools import wraps

from starlette.responses import Response

from bulkjobs.domain.jobs.device_list import check_count
from bulkjobs.domain.refusals import Refusal
from bulkjobs.entrypoints.console.form_values import whole_number
from bulkjobs.entrypoints.console.gate import Decorator, Handler
from bulkjobs.entrypoints.console.visit import Visit


def is_sure(visit: Visit) -> bool:
    return bool(visit.text("sure"))


def check_typed_count(visit: Visit) -> None:
    """Against the number that the page showed. Its confirmation says whether that still holds."""
    shown, typed = (whole_number(visit.text(n), "number of devices") for n in ("shown", "expect"))
    check_count(shown, typed, required=True)


def ask(visit: Visit, question: str, consequence: str, button: str) -> Response:
    """The same form again, to be sent once more by someone who has read what it does."""
    return visit.show("ask", question=question, consequence=consequence, button=button)


def refused_on(page: Callable[..., Response]) -> Decorator:
    """`page` takes the handler's own arguments, and the refusal."""

    def decorate(handler: Handler) -> Handler:
        @wraps(handler)
        def handle(*arguments: object, **path_params: str) -> Response:
            try:
                return handler(*arguments, **path_params)
            except Refusal as refusal:
                return page(*arguments, **path_params, refusal=refusal)

        return handle

    return decorate
