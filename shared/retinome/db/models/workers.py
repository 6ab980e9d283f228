"""The table of running workers."""

from datetime import datetime
from typing import Any

from sqlalchemy.orm import Mapped, mapped_column

from retinome.db.models.base import Base, Id


class WorkerRow(Base):
    """The last report of a `retinome worker`, or of an embedded service."""

    __tablename__ = "workers"

    id: Mapped[Id] = mapped_column(primary_key=True)
    report: Mapped[dict[str, Any]]
    expires_at: Mapped[datetime]
    """The worker counts as stopped unless it reports again before this time."""
