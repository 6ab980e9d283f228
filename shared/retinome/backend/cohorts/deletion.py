"""Deletion and retention of cohorts: a soft delete, then removal of the contents in batches."""

from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, CompoundSelect, delete, or_, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session, aliased

from retinome.backend import audit
from retinome.backend.chains import list_chain_ids
from retinome.backend.cohorts.repository import get_cohort
from retinome.backend.jobs.cleanup import RETENTION_ACTOR, delete_jobs
from retinome.backend.store import Store
from retinome.db.engine import truncate_write_ahead_log
from retinome.db.models.base import get_utc_now
from retinome.db.models.cohorts import CohortRow, MemberRow
from retinome.db.models.jobs import UNFINISHED_STATUSES, Job
from retinome.db.models.studies import StudyRow
from retinome.db.models.table_jobs import TableJobRow
from retinome.settings import Settings

_DELETION_BATCH_SIZE = 100
_MAINTENANCE_ACTOR = audit.Actor("(sweep)")  # The name is stored in the audit trail.


def delete_cohort(store: Store, cohort_id: str, actor: audit.Actor) -> None:
    """Delete `cohort_id` with its studies, which contain its file names, and its uploads.

    An analysis is kept if it only joined the cohort, or if another cohort has it too.
    After a crash, `clean_up_cohorts` completes the deletion.
    """
    with store.transaction() as session:
        get_cohort(session, cohort_id)
        _mark_deleted(session, CohortRow.id == cohort_id, actor)
    while not _delete_next_batch(store, cohort_id, actor):
        pass


def get_expiry_time(cohort: CohortRow, settings: Settings) -> datetime | None:
    """Return when retention deletes `cohort`, or None if `retention_days` is unset."""
    retention_days = settings.retention_days
    return cohort.used_at + timedelta(days=retention_days) if retention_days else None


def clean_up_cohorts(store: Store) -> None:
    """Mark expired idle cohorts as deleted, and delete one batch of a marked cohort.

    Retention deletes a cohort as a whole, never its analyses individually.
    """
    settings, now = store.settings, get_utc_now()
    with store.transaction() as session:
        if settings.retention_days:
            is_expired = CohortRow.used_at < now - timedelta(days=settings.retention_days)
            for cohort_id in session.scalars(select(CohortRow.id).where(is_expired)).all():
                if not _has_unfinished_jobs(session, cohort_id):
                    _mark_deleted(
                        session, is_expired & (CohortRow.id == cohort_id), RETENTION_ACTOR
                    )
        # For the first `lease_s`, the deletion is left to the request that started it.
        is_abandoned = CohortRow.deleted_at < now - timedelta(seconds=settings.lease_s)
        abandoned_id = session.scalar(select(CohortRow.id).where(is_abandoned).limit(1))
    if abandoned_id:
        _delete_next_batch(store, abandoned_id, _MAINTENANCE_ACTOR)


def _mark_deleted(session: Session, condition: ColumnElement[bool], actor: audit.Actor) -> None:
    statement = (
        update(CohortRow)
        .where(condition, CohortRow.deleted_at.is_(None))
        .values(deleted_at=get_utc_now())
        .returning(CohortRow.id)
    )
    for cohort_id in session.scalars(statement).all():
        audit.record_event(session, actor, "delete_cohort", cohort_id)


def _has_unfinished_jobs(session: Session, cohort_id: str) -> bool:
    job_query = select(Job.id).where(Job.status.in_(UNFINISHED_STATUSES)).limit(1)
    analysis_query = job_query.join(MemberRow, MemberRow.analysis_id == Job.id)
    study_query = job_query.where(Job.id.in_(_select_study_ids(cohort_id)))
    return bool(
        session.scalar(analysis_query.where(MemberRow.cohort_id == cohort_id))
        or session.scalar(study_query)
    )


def _select_study_ids(cohort_id: str) -> CompoundSelect[str]:
    """Return the query for the studies and the table jobs that read `cohort_id`."""
    uses_cohort = or_(StudyRow.cohort_id == cohort_id, StudyRow.external_cohort_id == cohort_id)
    table_job_ids = select(TableJobRow.id).filter_by(cohort_id=cohort_id)
    return select(StudyRow.id).where(uses_cohort).union_all(table_job_ids)


def _delete_next_batch(store: Store, cohort_id: str, actor: audit.Actor) -> bool:
    """Delete the studies and one batch of analyses. Return True once the cohort is deleted."""
    other_member = aliased(MemberRow)
    is_shared = (
        select(other_member)
        .join(CohortRow, CohortRow.id == other_member.cohort_id)
        .where(other_member.analysis_id == MemberRow.analysis_id, CohortRow.deleted_at.is_(None))
        .exists()
    )
    # The newest analyses are deleted first, before a worker claims them.
    member_query = (
        select(MemberRow.analysis_id, MemberRow.is_uploaded & ~is_shared)
        .where(MemberRow.cohort_id == cohort_id)
        .order_by(MemberRow.input_id.desc())
        .limit(_DELETION_BATCH_SIZE)
    )
    study_query = _select_study_ids(cohort_id)
    with store.transaction() as session:
        members = session.execute(member_query).all()
        deleted_ids = [analysis_id for analysis_id, is_deleted in members if is_deleted]
        # The members are deleted last, so that a crash leaves no revision behind.
        revision_ids = [
            item for item in list_chain_ids(session, deleted_ids) if item not in deleted_ids
        ]
        job_ids = [*session.scalars(study_query), *revision_ids, *deleted_ids]
        if kept_ids := [analysis_id for analysis_id, is_deleted in members if not is_deleted]:
            statement = delete(MemberRow).filter_by(cohort_id=cohort_id)
            session.execute(statement.where(MemberRow.analysis_id.in_(kept_ids)))
    delete_jobs(store, job_ids, actor)
    try:
        with store.transaction() as session:
            session.execute(delete(CohortRow).where(CohortRow.id == cohort_id))
    except IntegrityError:  # Members or studies still refer to the cohort.
        return False
    truncate_write_ahead_log(store.engine)
    return True
