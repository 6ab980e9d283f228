"""The tables of jobs and of pending file removals."""

from datetime import datetime
from typing import Any, Literal, get_args

from sqlalchemy import ColumnElement, ForeignKey, Index, Text
from sqlalchemy.orm import Mapped, mapped_column

from retinome.constants import Lane
from retinome.db.models.base import Base, Id, generate_id, get_utc_now

JobStatus = Literal["queued", "running", "succeeded", "failed", "canceled"]
UNFINISHED_STATUSES: tuple[JobStatus, ...] = ("queued", "running")

# Within a lane, the lower number runs first.
PRIORITY_INTERACTIVE = 0
PRIORITY_PACS = 1
PRIORITY_BULK = 2
PRIORITIES = (PRIORITY_INTERACTIVE, PRIORITY_PACS, PRIORITY_BULK)


class Job(Base):
    """A unit of background work: an analysis, a study or a delivery."""

    __tablename__ = "jobs"
    __table_args__ = (Index(None, "status", "lane", "priority", "id"),)

    id: Mapped[Id] = mapped_column(primary_key=True, default=generate_id)
    kind: Mapped[str]
    payload: Mapped[dict[str, Any]] = mapped_column(default=dict)
    lane: Mapped[Lane] = mapped_column(Text)
    priority: Mapped[int] = mapped_column(default=PRIORITY_INTERACTIVE)
    status: Mapped[JobStatus] = mapped_column(Text, default="queued")
    after_id: Mapped[Id | None] = mapped_column(
        ForeignKey("jobs.id", ondelete="CASCADE"), index=True
    )
    """For a delivery, the job that it reports on. Deleting that job cascades to this one."""
    not_before: Mapped[datetime | None]
    """The earliest start time; null if the input was rejected and never queued."""
    sent_at: Mapped[datetime | None]
    """When the job was last sent to the broker; null if it still has to be sent."""
    attempts: Mapped[int] = mapped_column(default=0)
    max_attempts: Mapped[int]
    worker_fault_count: Mapped[int] = mapped_column(default=0, server_default="0")
    """The number of attempts that left their worker process unusable."""
    time_limit_s: Mapped[float]
    lease_until: Mapped[datetime | None]
    progress: Mapped[float | None]
    progress_note: Mapped[str | None]
    error_code: Mapped[str | None]
    error_detail: Mapped[str | None]
    request_id: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None] = mapped_column(index=True)


def has_status(status: JobStatus) -> ColumnElement[bool]:
    """Return the SQL condition that a job has `status`, for paginated queries.

    Most jobs have succeeded, and with the status index SQLite would sort all of them for each
    page. That status is therefore expressed with NOT IN, which does not use the index.
    """
    other_statuses = [other for other in get_args(JobStatus) if other != status]
    return Job.status.not_in(other_statuses) if status == "succeeded" else Job.status == status


class PendingRemoval(Base):
    """A storage prefix without a job, recorded so that a crash cannot orphan its files."""

    __tablename__ = "removals"

    folder: Mapped[Id] = mapped_column(primary_key=True)
    """The storage prefix."""
    due_at: Mapped[datetime]
