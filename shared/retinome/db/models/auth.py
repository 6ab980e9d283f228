"""The tables of API keys and audit events."""

from datetime import datetime

from sqlalchemy import Text
from sqlalchemy.orm import Mapped, mapped_column

from retinome.constants import Scope
from retinome.db.models.base import Base, Id, generate_id, get_utc_now


class ApiKey(Base):
    """A named API key. `digest` is the SHA-256 of its secret."""

    __tablename__ = "api_keys"

    name: Mapped[str] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(unique=True)
    scope: Mapped[Scope] = mapped_column(Text)
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)
    revoked_at: Mapped[datetime | None]


class AuditEvent(Base):
    """An audit event. `subject` is only an id, so the row can outlive the patient data."""

    __tablename__ = "audit_events"

    id: Mapped[Id] = mapped_column(primary_key=True, default=generate_id)
    at: Mapped[datetime] = mapped_column(default=get_utc_now)
    actor: Mapped[str]
    action: Mapped[str]
    subject: Mapped[str | None] = mapped_column(index=True)
    address: Mapped[str | None]
    request_id: Mapped[str | None]
