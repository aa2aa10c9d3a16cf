"""For supervisors and monitoring. These need no token, so they tell nothing of any tenant."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse

from bulkjobs.entrypoints.http.service import service_of

router = APIRouter(tags=["probes"])

_PROMETHEUS_TEXT = "text/plain; version=0.0.4; charset=utf-8"


@router.get("/healthz")
async def health() -> dict[str, str]:
    """The process is alive. A database outage does not change that: a restart would not help."""
    return {"status": "ok"}


@router.get("/readyz")
async def readiness(request: Request) -> dict[str, str]:
    """The database answers, and its schema is the right one."""
    service = service_of(request)
    await service.probes.run(service.app.pulse)
    return {"status": "ready"}


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> Response:
    service = service_of(request)
    return Response(await service.probes.run(service.metrics.render), media_type=_PROMETHEUS_TEXT)
