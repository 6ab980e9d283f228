"""Existing analyses that join or leave a cohort, and members that are excluded from it."""

from collections.abc import Sequence

from sqlalchemy import update
from sqlalchemy.orm import Session

from retinome.backend import audit
from retinome.backend.analyses.repository import get_analysis
from retinome.backend.analyses.superseding import check_not_superseded
from retinome.backend.cohorts.repository import select_cohorts, touch_cohort
from retinome.db.models.analyses import AnalysisRow
from retinome.db.models.cohorts import CohortRow, MemberRow
from retinome.errors import ConflictError, NotFoundError, prefix_errors

MEMBER_NOT_FOUND_MESSAGE = "The analysis is not a member of this cohort."


def add_members(
    session: Session, cohort_id: str, analysis_ids: Sequence[str], actor: audit.Actor
) -> None:
    """Add those of `analysis_ids` that are not yet members to `cohort_id`.

    Raises NotFoundError or ConflictError unless all of them are current analyses.
    """
    touch_cohort(session, cohort_id)
    # The rows are locked in id order, to prevent deadlocks.
    for analysis_id in sorted(set(analysis_ids)):
        with prefix_errors(f"{analysis_id}: "):
            analysis = _lock_current_analysis(session, analysis_id)
        if session.get(MemberRow, (analysis_id, cohort_id)) is None:
            name = analysis.file_name or analysis_id
            session.add(
                MemberRow(
                    analysis_id=analysis_id, cohort_id=cohort_id, name=name, is_uploaded=False
                )
            )
            audit.record_event(session, actor, "join_cohort", analysis_id)


def set_member_excluded(
    session: Session, cohort_id: str, analysis_id: str, actor: audit.Actor, *, is_excluded: bool
) -> None:
    """Exclude the member `analysis_id` from `cohort_id`, or include it again."""
    _lock_member(session, cohort_id, analysis_id).is_excluded = is_excluded
    action = "exclude_from_cohort" if is_excluded else "include_in_cohort"
    audit.record_event(session, actor, action, analysis_id)


def remove_member(session: Session, cohort_id: str, analysis_id: str, actor: audit.Actor) -> None:
    """Remove `analysis_id` from `cohort_id`, without deleting the analysis."""
    session.delete(_lock_member(session, cohort_id, analysis_id))
    audit.record_event(session, actor, "leave_cohort", analysis_id)


def list_memberships(session: Session, analysis_id: str) -> list[tuple[CohortRow, bool]]:
    """Return each cohort of `analysis_id`, newest first, and True if it is excluded from it."""
    get_analysis(session, analysis_id)
    query = select_cohorts().add_columns(MemberRow.is_excluded)
    query = query.join(MemberRow, MemberRow.cohort_id == CohortRow.id)
    query = query.where(MemberRow.analysis_id == analysis_id).order_by(CohortRow.id.desc())
    return [(cohort, is_excluded) for cohort, is_excluded in session.execute(query)]


def _lock_member(session: Session, cohort_id: str, analysis_id: str) -> MemberRow:
    touch_cohort(session, cohort_id)
    _lock_current_analysis(session, analysis_id)
    if member := session.get(MemberRow, (analysis_id, cohort_id)):
        return member
    raise NotFoundError(MEMBER_NOT_FOUND_MESSAGE)


def _lock_current_analysis(session: Session, analysis_id: str) -> AnalysisRow:
    """Return `analysis_id`, which no revision can then supersede before the commit."""
    statement = update(AnalysisRow).filter_by(id=analysis_id).values(sender=AnalysisRow.sender)
    session.connection().execute(statement)
    analysis = get_analysis(session, analysis_id)
    check_not_superseded(analysis)
    if analysis.original_id and analysis.job.status != "succeeded":
        raise ConflictError(
            f"This revision is {analysis.job.status}. Use {analysis.supersedes} instead."
        )
    return analysis
