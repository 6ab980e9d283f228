"""The audit trail: who submitted, read and deleted which resource."""

from dataclasses import dataclass

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from retinome.db.models.auth import AuditEvent
from retinome.db.pagination import paginate_query

_INSERT_EVENT = insert(AuditEvent)


@dataclass(frozen=True)
class Actor:
    """An API key or a service component, with the client address and id of its request."""

    name: str
    address: str | None = None
    request_id: str | None = None


def record_event(session: Session, actor: Actor, action: str, subject: str | None) -> None:
    """Record that `actor` performed `action` on the resource with the id or name `subject`.

    Call it in the transaction that makes the change, so that both commit atomically.
    """
    event = {"actor": actor.name, "address": actor.address, "request_id": actor.request_id}
    session.connection().execute(_INSERT_EVENT, {**event, "action": action, "subject": subject})


def list_events(
    session: Session,
    *,
    subject: str | None = None,
    actor_name: str | None = None,
    cursor: str | None,
    limit: int,
) -> tuple[list[AuditEvent], str | None]:
    """Return a page of the events that match `subject` and `actor_name`, and the next cursor."""
    filters = {"subject": subject, "actor": actor_name}
    query = select(AuditEvent).filter_by(**{key: value for key, value in filters.items() if value})
    return paginate_query(session, query, AuditEvent.id, cursor, limit)
