"""The transactional outbox of deliveries: webhooks, and DICOM results for the PACS.

A delivery is a job whose `after_id` refers to its subject, the job that it reports on. It is
inserted in the transaction that finishes the subject, so a crash cannot lose it, and it is deleted
with the subject.
"""

import hashlib
from datetime import timedelta
from typing import Any, Literal, NamedTuple, get_args

from sqlalchemy import ColumnElement, case, func, select
from sqlalchemy.orm import Session

from retinome.addresses import redact_url
from retinome.db.models.analyses import InstanceRow
from retinome.db.models.base import get_utc_now
from retinome.db.models.jobs import UNFINISHED_STATUSES, Job, JobStatus
from retinome.db.pagination import paginate_query
from retinome.settings import Settings

DeliveryKind = Literal["webhook", "pacs"]

DELIVERY_BACKOFF_S = 1.0
"""The base of a delivery's retry delay: attempt n is followed by this times 2**n seconds."""
_MAX_DELIVERY_ATTEMPTS = 84
"""The delays double from two seconds up to an hour, so the attempts span three days."""
_SUBJECT_KINDS = ("analysis", "study", "association", "reference_fit")
_OVERDUE_AGE = timedelta(minutes=5)


class DeliveryBacklog(NamedTuple):
    """The unfinished deliveries of one kind."""

    overdue_count: int
    """The number that have failed an attempt, or are over five minutes old."""
    oldest_age_s: float


def enqueue_deliveries(session: Session, job_id: str) -> None:
    """Enqueue the configured deliveries for the job `job_id`, which has just finished."""
    settings: Settings = session.info["settings"]
    if not (settings.webhook_urls or settings.pacs_url):
        return
    job = session.get_one(Job, job_id, populate_existing=True)
    if job.kind not in _SUBJECT_KINDS:
        return
    event = {
        "type": f"{job.kind}.{job.status}",
        "timestamp": (job.finished_at or get_utc_now()).isoformat(),
        "data": {"id": job.id},
    }
    for url in settings.webhook_urls:
        _enqueue_delivery(session, job, "webhook", url, listed_as=hash_url(url), event=event)
    # An HTTP upload may be a research copy, so its results go to the PACS only on request.
    if settings.pacs_url and job.status == "succeeded" and _is_from_pacs(session, job_id):
        enqueue_pacs_delivery(session, job, settings.pacs_url)


def enqueue_pacs_delivery(session: Session, analysis_job: Job, url: str) -> Job:
    """Enqueue and return a job that sends the results of `analysis_job` to the PACS at `url`."""
    return _enqueue_delivery(session, analysis_job, "pacs", url)


def list_job_deliveries(session: Session, job_id: str) -> list[Job]:
    """Return all deliveries whose subject is `job_id`, newest first."""
    query = select(Job).filter_by(after_id=job_id, lane="deliveries")
    return list(session.scalars(query.order_by(Job.id.desc())))


def list_deliveries(
    session: Session,
    *,
    subject_id: str | None = None,
    kind: DeliveryKind | None = None,
    status: JobStatus | None = None,
    cursor: str | None,
    limit: int,
) -> tuple[list[Job], str | None]:
    """Return a page of the deliveries that match the given filters, and the next cursor."""
    filters = {"lane": "deliveries", "after_id": subject_id, "kind": kind, "status": status}
    query = select(Job).filter_by(**{key: value for key, value in filters.items() if value})
    return paginate_query(session, query, Job.id, cursor, limit)


def collect_delivery_backlogs(session: Session) -> dict[DeliveryKind, DeliveryBacklog]:
    """Return the backlog of each kind of delivery, including those that wait for a retry."""
    now = get_utc_now()
    has_failed_attempt = Job.attempts > case((Job.status == "running", 1), else_=0)
    is_overdue = has_failed_attempt | (Job.created_at < now - _OVERDUE_AGE)
    query = (
        select(Job.kind, func.count().filter(is_overdue), func.min(Job.created_at))
        .where(Job.status.in_(UNFINISHED_STATUSES), Job.lane == "deliveries")
        .group_by(Job.kind)
    )
    backlogs = {
        kind: DeliveryBacklog(overdue_count, max(0, (now - oldest_time).total_seconds()))
        for kind, overdue_count, oldest_time in session.execute(query)
    }
    return {kind: backlogs.get(kind, DeliveryBacklog(0, 0)) for kind in get_args(DeliveryKind)}


def list_destination_conditions(settings: Settings) -> list[ColumnElement[bool]]:
    """Return an SQL condition for each destination. Each delivery meets exactly one.

    The last is the PACS's. It also selects the webhooks whose URL is no longer configured.
    """
    hashes = sorted(set(map(hash_url, settings.webhook_urls)))
    url_hash = func.coalesce(Job.payload["listed_as"].as_string(), "")
    return [*(url_hash == value for value in hashes), url_hash.not_in(hashes)]


def hash_url(url: str) -> str:
    """Return the SHA-256 digest that the database stores for `url`, which may contain a token."""
    return hashlib.sha256(url.encode()).hexdigest()


def _is_from_pacs(session: Session, analysis_id: str) -> bool:
    """Return True if the analysis's input was received by STOW-RS or C-STORE."""
    query = select(InstanceRow.arrival).filter_by(analysis_id=analysis_id)
    return session.scalar(query.limit(1)) is not None


def _enqueue_delivery(
    session: Session, subject: Job, kind: DeliveryKind, url: str, **payload: Any
) -> Job:
    settings: Settings = session.info["settings"]
    job = Job(
        kind=kind,
        payload={"destination": redact_url(url), **payload},
        lane="deliveries",
        priority=subject.priority,  # A cohort's webhooks must not delay a single image's.
        after_id=subject.id,
        not_before=get_utc_now(),
        max_attempts=_MAX_DELIVERY_ATTEMPTS,
        # Unlike the request's timeout, the time limit is not retried, so it must come later.
        time_limit_s=settings.time_limit_s
        + max(settings.pacs_timeout_s, settings.webhook_timeout_s),
        request_id=subject.request_id,
    )
    session.add(job)
    session.flush()
    return job
