"""The description of outgoing webhooks in the OpenAPI document."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Header, Response
from pydantic import Field

from retinome.base_schema import Schema

router = APIRouter(tags=["Webhooks"])


class WebhookSubject(Schema):
    """The resource that has finished."""

    id: str


class WebhookEvent(Schema):
    """A notification. It holds no result and no patient data."""

    type: str = Field(examples=["analysis.succeeded", "study.failed"])
    """The kind of the resource, a dot, and `succeeded`, `failed` or `canceled`."""
    timestamp: datetime
    data: WebhookSubject


@router.post(
    "job-finished",
    summary="Job Finished",
    response_class=Response,
    response_description="Any 2xx within 15 seconds acknowledges the event.",
    responses={
        410: {"description": "The event is not sent again."},
        "default": {"description": "The event is sent again later, with the same `webhook-id`."},
    },
)
def receive_job_finished(
    event: WebhookEvent,
    webhook_id: Annotated[str, Header(description="The same in every attempt of one event.")],
    webhook_timestamp: Annotated[int, Header(description="Seconds since the Unix epoch.")],
    webhook_signature: Annotated[str, Header(description="`v1,` and an HMAC-SHA256 in base64.")],
) -> None:
    """Retinome sends this to each of `RETINOME_WEBHOOK_URLS` when an analysis or a study finishes.

    It is signed with `RETINOME_WEBHOOK_SECRET`, as Standard Webhooks specifies.
    """
