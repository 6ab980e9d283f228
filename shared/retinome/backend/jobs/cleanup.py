"""Deletion of jobs, and consistency between the job table and the storage.

Invariant: every storage prefix has either a `Job` row or a `PendingRemoval` row, so that a crash
cannot orphan files.
"""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta

from sqlalchemy import bindparam, delete, insert, select
from sqlalchemy.orm import Session

from retinome.backend import audit
from retinome.backend.chains import unlink_revision
from retinome.backend.store import Store
from retinome.backend.transient_errors import TRANSIENT_ERROR_TYPES
from retinome.db.engine import truncate_write_ahead_log
from retinome.db.models.base import get_utc_now
from retinome.db.models.cohorts import MemberRow
from retinome.db.models.jobs import Job, PendingRemoval
from retinome.errors import UnavailableError

log = logging.getLogger(__name__)

RETENTION_ACTOR = audit.Actor("(retention)")
_DELETION_BATCH_SIZE = 200
_SCHEDULE_REMOVAL = insert(PendingRemoval)
_CANCEL_REMOVAL = delete(PendingRemoval).where(
    PendingRemoval.folder == bindparam("id"), PendingRemoval.due_at > bindparam("now")
)


@contextmanager
def begin_job_transaction(
    store: Store,
    job_id: str,
    files: Mapping[str, bytes],
    check_precondition: Callable[[Session], None] | None = None,
    copied_files: tuple[str, Sequence[str]] | None = None,
) -> Iterator[Session]:
    """Store `files` under `job_id`, then yield the session in which the job must be inserted.

    The files are removed unless that session commits. `check_precondition` runs before anything
    is written, and may raise to reject the job. `copied_files` is a prefix and the names of further
    files, which are copied from it.
    """
    deadline_s = store.settings.upload_deadline_s
    removal = {"folder": job_id, "due_at": get_utc_now() + timedelta(seconds=deadline_s)}
    with store.transaction() as session:
        if check_precondition:
            check_precondition(session)
        session.connection().execute(_SCHEDULE_REMOVAL, removal)
    try:
        store.storage.write(job_id, files)
        if copied_files:
            store.storage.copy(copied_files[0], job_id, copied_files[1])
        with store.transaction() as session:
            parameters = {"id": job_id, "now": get_utc_now()}
            if not session.connection().execute(_CANCEL_REMOVAL, parameters).rowcount:
                raise UnavailableError(
                    f"Storing the upload took longer than the limit of {deadline_s:g} s."
                )
            yield session
    except Exception:
        # A commit that raised may still have succeeded. If this fails, maintenance cleans up.
        with suppress(Exception):
            with store.transaction() as session:
                # A commit that timed out may be in progress, in which case it locks this row.
                session.get(PendingRemoval, job_id, with_for_update=True)
                is_committed = session.get(Job, job_id) is not None
            if not is_committed:
                _remove_prefix(store, job_id)
        raise


def delete_jobs(store: Store, job_ids: Sequence[str], actor: audit.Actor) -> None:
    """Delete the jobs `job_ids` with their files and all dependent rows.

    Each job has its own transaction, so that SQLite's write lock is held only briefly.
    Deleting the current revision of an analysis makes its predecessor current again.
    """
    deleted_ids = []
    for job_id in job_ids:
        with store.transaction() as session:
            unlink_revision(session, job_id)
            statement = delete(Job).where(Job.id == job_id).returning(Job.kind)
            if kind := session.connection().scalar(statement):
                session.add(PendingRemoval(folder=job_id, due_at=get_utc_now()))
                audit.record_event(session, actor, f"delete_{kind}", job_id)
                deleted_ids.append(job_id)
    try:
        for job_id in deleted_ids:
            _remove_prefix(store, job_id)
    except (UnavailableError, *TRANSIENT_ERROR_TYPES):
        log.warning(
            "file removal deferred to maintenance",
            extra={"event": "file_removal_deferred"},
            exc_info=True,
        )
    if deleted_ids:
        truncate_write_ahead_log(store.engine)


def remove_due_prefixes(store: Store) -> None:
    """Delete the files of one batch of the pending removals that are due."""
    query = select(PendingRemoval.folder).where(PendingRemoval.due_at <= get_utc_now())
    query = query.with_for_update(skip_locked=True)  # A locked row's job is being committed.
    with store.transaction() as session:
        prefixes = session.scalars(query.limit(_DELETION_BATCH_SIZE)).all()
    for prefix in prefixes:
        _remove_prefix(store, prefix)


def apply_retention(store: Store) -> None:
    """Delete one batch of the jobs that finished over `retention_days` ago, except in cohorts."""
    if store.settings.retention_days is None:
        return
    cutoff = get_utc_now() - timedelta(days=store.settings.retention_days)
    is_in_cohort = select(MemberRow).where(MemberRow.analysis_id == Job.id).exists()
    query = select(Job.id).where(Job.finished_at < cutoff, ~is_in_cohort)
    with store.transaction() as session:
        expired_ids = session.scalars(query.limit(_DELETION_BATCH_SIZE)).all()
    delete_jobs(store, expired_ids, RETENTION_ACTOR)


def _remove_prefix(store: Store, prefix: str) -> None:
    store.storage.remove(prefix)
    with store.transaction() as session:
        session.execute(delete(PendingRemoval).where(PendingRemoval.folder == prefix))
