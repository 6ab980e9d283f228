"""The tables of associations and reference fits, and the registry of reference ranges."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from retinome.db.models.base import Base, Id, get_utc_now
from retinome.db.models.jobs import Job

TABLE_PART = "table"
"""The name of a table job's input in the storage."""


class TableJobRow(Base):
    """A job on one table. It shares its id with its `Job`, which has the kind and the status."""

    __tablename__ = "table_jobs"

    id: Mapped[Id] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    request: Mapped[dict[str, Any]]
    table_name: Mapped[str]
    """The original file name of the stored table."""
    cohort_id: Mapped[Id | None] = mapped_column(ForeignKey("cohorts.id"), index=True)

    job: Mapped[Job] = relationship(lazy="joined", innerjoin=True)


class TableJobFileRow(Base):
    """An output file of a table job that succeeded."""

    __tablename__ = "table_job_files"

    job_id: Mapped[Id] = mapped_column(
        ForeignKey("table_jobs.id", ondelete="CASCADE"), primary_key=True
    )
    name: Mapped[Id] = mapped_column(primary_key=True)
    content: Mapped[bytes]


class ReferenceRangeRow(Base):
    """A reference range that was activated from a fit. It is kept when the fit is deleted."""

    __tablename__ = "reference_ranges"

    name: Mapped[Id] = mapped_column(primary_key=True)
    version: Mapped[str]
    description: Mapped[dict[str, Any]]
    file: Mapped[bytes] = mapped_column(deferred=True)
    is_active: Mapped[bool]
    fit_id: Mapped[Id | None] = mapped_column(ForeignKey("table_jobs.id", ondelete="SET NULL"))
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)
