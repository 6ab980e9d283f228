"""/v1/audit: the audit trail."""

from datetime import datetime
from typing import Annotated

from fastapi import Query

from retinome.backend.audit import list_events
from retinome.base_schema import Schema
from retinome_api.dependencies import AppContextDep
from retinome_api.openapi_examples import get_example
from retinome_api.router_factory import create_protected_router
from retinome_api.schemas.common import DEFAULT_PAGE_SIZE, Page, PageCursor, PageLimit

router = create_protected_router("Operations", required_scope="admin")


class Event(Schema):
    """One entry of the audit trail."""

    at: datetime
    actor: str
    """The name of the API key."""
    action: str
    subject: str | None
    """The id of the resource that the action applied to."""
    address: str | None
    request_id: str | None


@router.get("/v1/audit", responses={200: get_example("audit")})
def read_audit_trail(
    context: AppContextDep,
    subject: Annotated[str | None, Query(description="The id of an analysis.")] = None,
    actor: Annotated[str | None, Query(description="The name of an API key.")] = None,
    limit: PageLimit = DEFAULT_PAGE_SIZE,
    cursor: PageCursor = None,
) -> Page[Event]:
    """Return a page of audit events. Requires admin scope."""
    with context.store.transaction() as session:
        rows, next_cursor = list_events(
            session, subject=subject, actor_name=actor, cursor=cursor, limit=limit
        )
    items = [Event.model_validate(row, from_attributes=True) for row in rows]
    return Page[Event](items=items, next_cursor=next_cursor)
