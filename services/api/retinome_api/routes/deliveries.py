"""/v1/deliveries: outgoing webhooks and PACS transfers, completed or pending."""

from datetime import datetime
from typing import Annotated

from fastapi import Query

from retinome.backend.analyses.pacs_delivery import NO_PACS_MESSAGE, request_pacs_delivery
from retinome.backend.jobs import outbox
from retinome.db.models.jobs import Job, JobStatus
from retinome.errors import ConflictError
from retinome_api.dependencies import AppContextDep
from retinome_api.error_examples import ANALYSIS_NOT_FOUND
from retinome_api.openapi_examples import get_example
from retinome_api.problems import describe_error_responses
from retinome_api.router_factory import create_protected_router
from retinome_api.schemas.common import (
    DEFAULT_PAGE_SIZE,
    AnalysisId,
    JobView,
    Page,
    PageCursor,
    PageLimit,
    get_job_fields,
)

router = create_protected_router("PACS and webhooks")


class Delivery(JobView):
    """One webhook or PACS transfer."""

    kind: outbox.DeliveryKind
    subject: str
    """The id of the analysis or study."""
    destination: str
    setback: str | None
    """The error of the last attempt, while a retry is pending."""
    next_attempt_at: datetime | None


@router.get("/v1/deliveries", responses={200: get_example("deliveries")})
def list_deliveries(
    context: AppContextDep,
    subject: Annotated[str | None, Query(description="The id of an analysis or study.")] = None,
    kind: outbox.DeliveryKind | None = None,
    status: JobStatus | None = None,
    limit: PageLimit = DEFAULT_PAGE_SIZE,
    cursor: PageCursor = None,
) -> Page[Delivery]:
    """Return a page of deliveries, with the last error of each one that awaits a retry."""
    with context.store.transaction() as session:
        jobs, next_cursor = outbox.list_deliveries(
            session, subject_id=subject, kind=kind, status=status, cursor=cursor, limit=limit
        )
    items = [_to_delivery_response(job) for job in jobs]
    return Page[Delivery](items=items, next_cursor=next_cursor)


@router.post(
    "/v1/analyses/{id}/deliveries",
    summary="Send To PACS",
    status_code=202,
    responses={
        202: get_example("delivery"),
        **describe_error_responses(ANALYSIS_NOT_FOUND, ConflictError(NO_PACS_MESSAGE)),
    },
)
def send_to_pacs(id: AnalysisId, context: AppContextDep) -> Delivery:
    """Send the DICOM results to the configured PACS, or retry a pending delivery now."""
    job = request_pacs_delivery(context.store, id)
    context.dispatcher.send(job)
    return _to_delivery_response(job)


def _to_delivery_response(job: Job) -> Delivery:
    is_queued = job.status == "queued"
    return Delivery.model_validate(
        {
            **get_job_fields(job),
            "kind": job.kind,
            "subject": job.after_id,
            "destination": job.payload["destination"],
            "setback": job.progress_note if is_queued else None,
            "next_attempt_at": job.not_before if is_queued else None,
        }
    )
