"""The table of comparisons between two analyses."""

from datetime import datetime
from typing import Annotated, Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from retinome.db.models.base import Base, Id, generate_id, get_utc_now

_ComparedId = Annotated[
    Id, mapped_column(ForeignKey("analyses.id", ondelete="CASCADE"), index=True)
]


class ComparisonRow(Base):
    """A finished comparison. It is deleted with either of its analyses."""

    __tablename__ = "comparisons"

    id: Mapped[Id] = mapped_column(primary_key=True, default=generate_id)
    baseline_id: Mapped[_ComparedId]
    follow_up_id: Mapped[_ComparedId]
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)
    registration: Mapped[dict[str, Any]]
    """A copy of that part of `document`, which lists read."""
    document: Mapped[str] = mapped_column(deferred=True)
    """The whole `Comparison` as JSON."""
