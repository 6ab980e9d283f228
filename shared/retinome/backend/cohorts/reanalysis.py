"""Re-analysis of the members of a cohort with the current weights."""

from collections.abc import Iterator
from contextlib import suppress

from sqlalchemy import select

from retinome.backend import audit
from retinome.backend.analyses.revision_request import RevisionRequest
from retinome.backend.analyses.revisions import submit_revision
from retinome.backend.cohorts.current_results import find_current_reanalyses
from retinome.backend.cohorts.repository import select_members, touch_cohort
from retinome.backend.jobs.queue import check_queue_capacity
from retinome.backend.store import Store
from retinome.db.models.analyses import AnalysisRow
from retinome.db.models.cohorts import MemberRow
from retinome.db.models.jobs import PRIORITY_BULK, UNFINISHED_STATUSES, Job
from retinome.errors import ConflictError, NotFoundError


def reanalyze_members(
    store: Store, cohort_id: str, actor: audit.Actor
) -> Iterator[tuple[AnalysisRow, bool]]:
    """Yield the unfinished revision of each member of `cohort_id`, and True if it is new.

    A member is skipped if it is unfinished, rejected, or already a re-analysis with the current
    versions. An excluded one is analyzed too, so that it is comparable when it is included again.
    """
    with store.transaction() as session:
        touch_cohort(session, cohort_id)
        audit.record_event(session, actor, "reanalyze_cohort", cohort_id)
    member_query = select_members(cohort_id, include_excluded=True)
    revision_ids = member_query.join(MemberRow.analysis).with_only_columns(AnalysisRow.revision_id)
    revision_query = select(AnalysisRow).join(AnalysisRow.job)
    revision_query = revision_query.where(
        Job.status.in_(UNFINISHED_STATUSES), Job.id.in_(revision_ids.correlate(None))
    )
    with store.transaction() as session:
        analyses = [
            row.analysis for row in session.scalars(member_query.order_by(MemberRow.input_id))
        ]
        revisions = {row.id: row for row in session.scalars(revision_query)}
        current_ids = find_current_reanalyses(session, analyses)
        analysis_ids = [
            row.id
            for row in analyses
            if row.parts and row.job.status not in UNFINISHED_STATUSES
            if row.revision_id not in revisions and row.id not in current_ids
        ]
        if analysis_ids:
            max_queued = store.settings.max_queued
            check_queue_capacity(session, "images", PRIORITY_BULK, max_queued, len(analysis_ids))
    yield from ((revision, False) for revision in revisions.values())
    for analysis_id in analysis_ids:
        with suppress(ConflictError, NotFoundError):  # A concurrent request revised or deleted it.
            yield submit_revision(store, analysis_id, RevisionRequest(), actor, PRIORITY_BULK), True
