"""The registry of running workers, which each of them updates periodically."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal

from pydantic import Field
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from retinome.base_schema import Schema
from retinome.constants import Lane
from retinome.db.models.base import get_utc_now
from retinome.db.models.workers import WorkerRow
from retinome.errors import UnavailableError

ProcessStatus = Literal["starting", "ready", "failed"]


class ImageProcess(Schema):
    """A child process of a worker, which analyses one image at a time."""

    pid: int | None
    status: ProcessStatus
    """Only a `ready` process takes jobs. A `failed` one is replaced until its warm-up succeeds."""
    device: str
    """`cpu` or `cuda:N`."""
    precision: str | None = None
    """`fp32` or `bf16`; null before the first warm-up."""
    weights: dict[str, str] = Field(default_factory=dict)
    """The version of each network, as in a result's `provenance`."""
    error: str | None = None
    """Why it failed."""


class Worker(Schema):
    """A running `retinome worker`, or an embedded service."""

    id: str
    hostname: str
    pid: int
    version: str
    """The release of Retinome."""
    lanes: list[Lane]
    started_at: datetime
    last_seen_at: datetime
    processes: list[ImageProcess]
    """The processes of the `images` lane."""

    def is_ready_for(self, lane: Lane) -> bool:
        """Return True if this worker can run a job of `lane` now."""
        if lane == "images":
            return any(process.status == "ready" for process in self.processes)
        return lane in self.lanes


def save_worker(session: Session, worker: Worker, lifetime_s: float) -> None:
    """List `worker` for the next `lifetime_s`, and delete the rows that have expired."""
    now = get_utc_now()
    # SKIP LOCKED, so that a frozen worker's transaction blocks no other worker.
    expired_ids = select(WorkerRow.id).where(WorkerRow.expires_at < now)
    locked_ids = expired_ids.with_for_update(skip_locked=True)
    session.connection().execute(delete(WorkerRow).where(WorkerRow.id.in_(locked_ids)))
    expires_at = now + timedelta(seconds=lifetime_s)
    report = worker.model_dump(mode="json")
    session.merge(WorkerRow(id=worker.id, report=report, expires_at=expires_at))


def remove_worker(session: Session, worker_id: str) -> None:
    """Delete the worker `worker_id` from the registry."""
    session.execute(delete(WorkerRow).where(WorkerRow.id == worker_id))


def list_workers(session: Session) -> list[Worker]:
    """Return the workers whose last report has not expired, newest first."""
    query = select(WorkerRow.report).where(WorkerRow.expires_at >= get_utc_now())
    return list(map(Worker.model_validate, session.scalars(query.order_by(WorkerRow.id.desc()))))


def check_image_processes(processes: Sequence[ImageProcess]) -> None:
    """Raise UnavailableError unless one of `processes` is ready.

    The message omits their errors, because /readyz needs no key.
    """
    statuses = {process.status for process in processes}
    if "ready" in statuses:
        return
    if "failed" in statuses:
        cause = "The worker processes have failed; GET /v1/workers has their errors."
    elif statuses:
        cause = "The networks are loading."
    else:
        cause = "No worker serves the images lane. Start `retinome worker`."
    raise UnavailableError(f"{cause} Images are queued meanwhile.")


def check_workers(session: Session) -> None:
    """Raise UnavailableError unless a registered worker is ready for images."""
    workers = list_workers(session)
    check_image_processes([process for worker in workers for process in worker.processes])
