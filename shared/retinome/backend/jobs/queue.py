"""The job queue. Each transition is one conditional UPDATE, so any process may attempt it.

    queued -> running -> succeeded, failed or canceled
       ^--------'  after a retryable error or an expired lease

`Job.attempts` is the lease's fencing token: a worker whose lease was lost cannot update the job.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Update, and_, bindparam, func, or_, select, update
from sqlalchemy.orm import Session

from retinome.backend.jobs import outbox
from retinome.constants import LANES, Lane
from retinome.db.models.base import get_utc_now
from retinome.db.models.jobs import UNFINISHED_STATUSES, Job, JobStatus
from retinome.errors import QueueFullError, RetinomeError

_RESEND_BATCH_SIZE = 1000
_STATISTICS_WINDOW = timedelta(minutes=5)

# The statements that every job executes are built once: building takes longer than executing.
_IS_READY = (Job.status == "queued", Job.not_before <= bindparam("now", callable_=get_utc_now))
_COUNT_QUEUED = select(func.count()).where(
    Job.status == "queued", Job.lane == bindparam("lane"), Job.priority == bindparam("priority")
)
_SELECT_NEXT_READY = (
    select(Job.id)
    .where(*_IS_READY, Job.lane == bindparam("lane"))
    .where(Job.id.not_in(bindparam("reserved_ids", expanding=True)))
    .order_by(Job.priority, Job.id)
    .limit(1)
)
_SELECT_TWO_ACTIVE = (
    select(Job.id)
    .where(Job.status.in_(UNFINISHED_STATUSES))
    .where(or_(Job.status == "running", and_(*_IS_READY, Job.lane == "images")))
    .order_by(Job.status, Job.lane)  # Otherwise LIMIT makes PostgreSQL choose a sequential scan.
    .limit(2)
)
_CLAIM_JOB = select(Job).from_statement(
    update(Job)
    .where(Job.id == bindparam("job_id"), *_IS_READY)
    .values(
        status="running",
        attempts=Job.attempts + 1,
        started_at=bindparam("start_time"),
        lease_until=bindparam("expiry_time"),
        progress=None,
        progress_note=None,
    )
    .returning(Job)
)
_UPDATE_LEASED_JOB = update(Job).where(
    Job.id == bindparam("job_id"), Job.status == "running", Job.attempts == bindparam("attempt")
)


class WorkerLostError(RetinomeError):
    """The worker died or stopped renewing its lease during the job's last attempt."""

    code = "worker_lost"
    title = "The job's worker was lost"


@dataclass(frozen=True)
class JobStatistics:
    """Aggregates of the job table, and therefore of all workers."""

    counts: dict[tuple[Lane, JobStatus], int]
    """The number of jobs, for each lane and status that has any."""
    oldest_ready_age_s: dict[Lane, float]
    """How long the oldest ready job has waited; 0 if no job is ready."""
    mean_recent_duration_s: dict[Lane, float]
    """The mean run time of the jobs that succeeded in the last five minutes, if there are any."""


def enqueue_job(session: Session, job: Job) -> Job:
    """Insert and return `job`.

    After the commit, pass it to `JobDispatcher.send`; otherwise it waits for maintenance.
    """
    if job.not_before is None:
        job.not_before = job.sent_at = get_utc_now()
    session.add(job)
    session.flush()
    return job


def check_queue_capacity(
    session: Session, lane: Lane, priority: int, max_queued: int, new_job_count: int = 1
) -> None:
    """Raise QueueFullError if the (`lane`, `priority`) queue would exceed `max_queued`.

    The limit applies to each priority, so that a cohort cannot block interactive requests.
    """
    parameters = {"lane": lane, "priority": priority}
    queued_count = session.connection().execute(_COUNT_QUEUED, parameters).scalar_one()
    if queued_count + new_job_count > max_queued:
        raise QueueFullError(
            f"Cannot add {new_job_count:,} to the {queued_count:,} queued jobs of lane {lane!r}: "
            f"the limit is {max_queued:,} jobs. Retry later."
        )


def find_next_ready_job_id(
    session: Session,
    lane: Lane,
    reserved_ids: Collection[str],
    condition: ColumnElement[bool] | None = None,
) -> str | None:
    """Return the id of the next ready job of `lane` that is not in `reserved_ids`, or None.

    If there is a `condition`, the job also meets it.
    """
    parameters = {"lane": lane, "reserved_ids": list(reserved_ids)}
    query = _SELECT_NEXT_READY if condition is None else _SELECT_NEXT_READY.where(condition)
    return session.connection().scalar(query, parameters)


def has_backlog(session: Session, lane: Lane, job_count: int) -> bool:
    """Return True if at least `job_count` jobs of `lane` are ready."""
    query = select(Job.id).where(*_IS_READY, Job.lane == lane).offset(job_count - 1).limit(1)
    return session.scalar(query) is not None


def is_only_active_job(session: Session) -> bool:
    """Return True if only the caller's job is running and no image job is ready."""
    return len(session.connection().execute(_SELECT_TWO_ACTIVE).all()) < 2


def claim_job(session: Session, job_id: str, lease_s: float) -> Job | None:
    """Start an attempt with a lease of `lease_s`. Return the job, or None if it is not ready."""
    now = get_utc_now()
    lease = {"start_time": now, "expiry_time": now + timedelta(seconds=lease_s)}
    job: Job | None = session.scalar(_CLAIM_JOB, {"job_id": job_id, **lease})
    return job


def renew_lease(session: Session, job: Job, lease_s: float) -> bool:
    """Renew the lease for `lease_s` and save the progress. Return False if the lease is lost."""
    return _execute_update(
        session,
        _UPDATE_LEASED_JOB,
        **_get_lease_parameters(job),
        lease_until=get_utc_now() + timedelta(seconds=lease_s),
        progress=job.progress,
        progress_note=job.progress_note,
    )


def mark_succeeded(session: Session, job: Job) -> bool:
    """Finish `job` as succeeded. Return False if the lease is lost.

    Save the job's output in the same transaction, and only if this returns True.
    """
    values = {**_get_lease_parameters(job), "progress": 1.0, "progress_note": None}
    return _finish_job(session, job.id, _UPDATE_LEASED_JOB, "succeeded", **values)


def mark_failed(session: Session, job: Job, error: RetinomeError) -> bool:
    """Finish `job` as failed with `error`. Return False if the lease is lost."""
    values = {**_get_lease_parameters(job), "error_code": error.code, "error_detail": str(error)}
    return _finish_job(session, job.id, _UPDATE_LEASED_JOB, "failed", **values)


def schedule_retry(session: Session, job: Job, delay_s: float) -> bool:
    """Requeue `job` to run after `delay_s`. Return False if the lease is lost."""
    return _requeue_job(session, _UPDATE_LEASED_JOB, delay_s, **_get_lease_parameters(job))


def requeue_after_worker_fault(
    session: Session, job: Job, delay_s: float, fault_count: int
) -> bool:
    """Requeue `job` without charging it for the attempt, and set its `worker_fault_count`.

    Returns False if the lease is lost.
    """
    values = {"max_attempts": job.max_attempts + 1, "worker_fault_count": fault_count}
    return _requeue_job(
        session, _UPDATE_LEASED_JOB, delay_s, **_get_lease_parameters(job), **values
    )


def cancel_job(session: Session, job_id: str) -> bool:
    """Finish the job `job_id` as canceled. Return False if it is not queued or running."""
    statement = _build_job_update(job_id).where(Job.status.in_(UNFINISHED_STATUSES))
    return _finish_job(session, job_id, statement, "canceled")


def requeue_interrupted_job(session: Session, job_id: str) -> None:
    """Requeue the job `job_id` after a shutdown or a freeze, without charging the attempt."""
    statement = _build_job_update(job_id).where(Job.status == "running")
    _requeue_job(session, statement.values(max_attempts=Job.max_attempts + 1), delay_s=0)


def clear_retry_delay(session: Session, job_id: str) -> None:
    """Make the job `job_id` ready now, if it is queued."""
    _requeue_job(session, _build_job_update(job_id).where(Job.status == "queued"), delay_s=0)


def restart_job(session: Session, job_id: str, delay_s: float, attempt_count: int) -> bool:
    """Requeue `job_id` with `attempt_count` further attempts. Return False if it has succeeded."""
    statement = _build_job_update(job_id).where(Job.status != "succeeded")
    statement = statement.values(max_attempts=Job.attempts + attempt_count)
    cleared_columns = ("started_at", "finished_at", "progress", "error_code", "error_detail")
    return _requeue_job(session, statement, delay_s, **dict.fromkeys(cleared_columns))


def recover_lost_jobs(session: Session, crashed_job_id: str | None = None) -> list[Job]:
    """Requeue each job whose lease has expired, or fail it after its last attempt. Return them.

    `crashed_job_id` is a job whose worker is known to be dead, so its lease need not expire first.
    """
    is_lost = or_(Job.lease_until < get_utc_now(), Job.id == crashed_job_id)
    query = select(Job).where(Job.status == "running", is_lost).order_by(Job.id)
    lost_jobs = list(session.scalars(query.with_for_update(skip_locked=True)))
    for job in lost_jobs:
        if job.attempts < job.max_attempts:
            schedule_retry(session, job, delay_s=0)
        else:
            message = (
                f"The worker died or hung in the last of {job.attempts} attempts. "
                "The input may need more memory than the worker has; see the worker's log."
            )
            mark_failed(session, job, WorkerLostError(message))
    return lost_jobs


def list_ready_queues(session: Session) -> list[tuple[Lane, int]]:
    """Return the (lane, priority) of each queue that has a ready job."""
    rows = session.execute(select(Job.lane, Job.priority).where(*_IS_READY).distinct())
    return [(lane, priority) for lane, priority in rows]


def claim_undispatched_job_ids(
    session: Session, lane: Lane, priority: int, broker_message_count: int, grace_s: float
) -> list[str]:
    """Return the ids of a queue's ready jobs that have no broker message, and mark them as sent.

    A broker queue is FIFO, so its `broker_message_count` messages are the most recently sent. Any
    other job that was sent more than `grace_s` ago and is still unclaimed has lost its message.
    """
    ready_ids = select(Job.id).where(*_IS_READY, Job.lane == lane, Job.priority == priority)
    ids_in_broker = (
        ready_ids.where(Job.sent_at.is_not(None))
        .order_by(Job.sent_at.desc(), Job.id.desc())
        .limit(broker_message_count)
    )
    cutoff = get_utc_now() - timedelta(seconds=grace_s)
    is_message_lost = (Job.sent_at < cutoff) & Job.id.not_in(ids_in_broker)
    query = (
        ready_ids.where(or_(Job.sent_at.is_(None), is_message_lost))
        .order_by(Job.id)
        .limit(_RESEND_BATCH_SIZE)
        .with_for_update(skip_locked=True)
    )
    job_ids = list(session.scalars(query))
    if job_ids:
        statement = update(Job).where(Job.id.in_(job_ids), Job.status == "queued")
        _execute_update(session, statement, sent_at=get_utc_now())
    return job_ids


def collect_job_statistics(session: Session) -> JobStatistics:
    """Return the job counts, wait times and run times of each lane."""
    count_query = select(Job.status, Job.lane, func.count()).group_by(Job.status, Job.lane)
    counts = {(lane, status): count for status, lane, count in session.execute(count_query)}
    now = get_utc_now()
    ages_s, mean_durations_s = {}, {}
    for lane in LANES:
        oldest_query = select(func.min(Job.not_before)).filter_by(status="queued", lane=lane)
        ready_since = min(session.scalar(oldest_query) or now, now)
        ages_s[lane] = round((now - ready_since).total_seconds(), 3)
        recent_query = (
            select(Job.started_at, Job.finished_at)
            .filter_by(status="succeeded", lane=lane)
            .where(Job.finished_at > now - _STATISTICS_WINDOW)
        )
        rows = session.execute(recent_query)
        if durations_s := [(end - start).total_seconds() for start, end in rows if start and end]:
            mean_durations_s[lane] = sum(durations_s) / len(durations_s)
    return JobStatistics(counts, ages_s, mean_durations_s)


def _get_lease_parameters(job: Job) -> dict[str, Any]:
    """Return the bind parameters of `_UPDATE_LEASED_JOB` for the current attempt of `job`."""
    return {"job_id": job.id, "attempt": job.attempts}


def _build_job_update(job_id: str) -> Update:
    return update(Job).where(Job.id == job_id)


def _requeue_job(session: Session, statement: Update, delay_s: float, **values: Any) -> bool:
    not_before = get_utc_now() + timedelta(seconds=delay_s)
    values |= {"status": "queued", "not_before": not_before, "sent_at": None, "lease_until": None}
    return _execute_update(session, statement, **values)


def _finish_job(
    session: Session, job_id: str, statement: Update, status: JobStatus, /, **values: Any
) -> bool:
    values |= {"status": status, "finished_at": get_utc_now(), "lease_until": None}
    if not _execute_update(session, statement, **values):
        return False
    outbox.enqueue_deliveries(session, job_id)
    return True


def _execute_update(session: Session, statement: Update, **values: Any) -> bool:
    """Execute `statement` with `values`, and return True if it matched a row."""
    return session.connection().execute(statement, values).rowcount > 0
