"""A file as the body of a request, or as a form's only part."""

from collections.abc import AsyncIterator
from contextlib import ExitStack
from functools import partial
from tempfile import TemporaryFile
from typing import IO, Any, cast

from fastapi import Depends, Request
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from bulkjobs.domain.refusals import invalid
from bulkjobs.entrypoints.http.request import ApiRequest
from bulkjobs.entrypoints.http.service import claimed_tenant, service_of
from bulkjobs.entrypoints.temporary_files import scratch_folder
from bulkjobs.ports.faults import writing_to


def upload_needing(*any_of: str) -> Any:
    """The uploaded file, unread until its sender's rights are known. It waits its turn on disk."""

    def check_rights(request: ApiRequest) -> None:
        rights = request.authenticate().rights()
        if rights.permissions.isdisjoint(any_of):
            rights.require({any_of[0]})

    async def receive(request: Request) -> AsyncIterator[IO[bytes]]:
        check = partial(check_rights, sender := cast(ApiRequest, request))
        await service_of(request).calls.run(check, claimed_tenant(sender.token))
        is_form = request.headers.get("content-type", "").lower().startswith("multipart/form-data")
        with writing_to(scratch_folder()):
            file = await (_form_file if is_form else _body_file)(request)
            try:
                await file.seek(0)
                yield file.file
            finally:
                await file.close()

    return Depends(receive)


async def _body_file(request: Request) -> UploadFile:
    with ExitStack() as on_error:
        file = UploadFile(on_error.enter_context(TemporaryFile()))
        async for chunk in request.stream():
            await file.write(chunk)
        on_error.pop_all()
    return file


async def _form_file(request: Request) -> UploadFile:
    advice = "Send one part, a file named `file`, and put any options in the query string."
    try:
        form = await request.form(max_files=1, max_fields=0)
    except (HTTPException, ValueError):
        raise invalid(f"The form cannot be read. {advice}") from None
    if isinstance(file := form.get("file"), UploadFile):
        return file
    await form.close()
    raise invalid(f"The form has no file. {advice}")
