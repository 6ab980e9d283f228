"""Chains of revisions: an analysis that was submitted, and every revision that descends from it."""

from collections.abc import Iterable
from itertools import batched

from sqlalchemy import ColumnElement, func, or_, select, update
from sqlalchemy.orm import Session, aliased

from retinome.db.models.analyses import AnalysisRow, InstanceRow
from retinome.db.models.cohorts import MemberRow
from retinome.db.models.jobs import Job

_ID_BATCH_SIZE = 500


def is_in_chain(*original_ids: str) -> ColumnElement[bool]:
    """Return the condition that an analysis is one of `original_ids`, or a revision of one."""
    return or_(AnalysisRow.id.in_(original_ids), AnalysisRow.original_id.in_(original_ids))


def get_chain_ids(session: Session, analysis_ids: Iterable[str]) -> dict[str, str]:
    """Return the `AnalysisRow.chain_id` of each of `analysis_ids` that exists."""
    query = select(AnalysisRow.id, func.coalesce(AnalysisRow.original_id, AnalysisRow.id))
    return {
        analysis_id: chain_id
        for batch in batched(analysis_ids, _ID_BATCH_SIZE, strict=False)
        for analysis_id, chain_id in session.execute(query.where(AnalysisRow.id.in_(batch)))
    }


def list_chain_ids(session: Session, analysis_ids: Iterable[str]) -> list[str]:
    """Return the ids of all analyses in the chains of `analysis_ids`, oldest first."""
    chain_ids = set(get_chain_ids(session, analysis_ids).values())
    return sorted(
        analysis_id
        for batch in batched(chain_ids, _ID_BATCH_SIZE, strict=False)
        for analysis_id in session.scalars(select(AnalysisRow.id).where(is_in_chain(*batch)))
    )


def list_history_ids(session: Session, analysis_id: str) -> list[str]:
    """Return the chain of `analysis_id` and those of the uploads that it replaced, oldest first."""
    history_ids: list[str] = []
    next_id: str | None = analysis_id
    while next_id and (chain_ids := list_chain_ids(session, [next_id])):
        history_ids = [*chain_ids, *history_ids]
        next_id = session.scalar(select(AnalysisRow.supersedes).filter_by(id=chain_ids[0]))
    return history_ids


def move_memberships(session: Session, source_id: str, target_id: str) -> None:
    """Put `target_id` in the place of `source_id`, in each cohort that it is not yet in."""
    target_member = aliased(MemberRow)
    target_cohort_ids = select(target_member.cohort_id).filter_by(analysis_id=target_id)
    session.connection().execute(
        update(MemberRow)
        .where(MemberRow.analysis_id == source_id, MemberRow.cohort_id.not_in(target_cohort_ids))
        .values(analysis_id=target_id)
    )


def move_arrivals(session: Session, source_id: str, target_id: str) -> bool:
    """Make `target_id` the analysis of the instances that a PACS sent for `source_id`.

    Returns False if there are none.
    """
    query = select(InstanceRow.part, InstanceRow.arrival).filter_by(analysis_id=source_id)
    rows = session.execute(query.where(InstanceRow.arrival.is_not(None))).all()
    for part, arrival in rows:
        for analysis_id, value in ((source_id, None), (target_id, arrival)):
            statement = update(InstanceRow).filter_by(analysis_id=analysis_id, part=part)
            session.connection().execute(statement.values(arrival=value))
    return bool(rows)


def unlink_revision(session: Session, job_id: str) -> None:
    """Take `job_id` out of its chain, if it is a revision that is about to be deleted.

    If it is current, its predecessor becomes current again, with its cohort memberships.
    """
    connection = session.connection()
    original_id = connection.scalar(select(AnalysisRow.original_id).filter_by(id=job_id))
    if original_id is None:
        return
    # These updates only lock the rows, in the order in which a worker does.
    connection.execute(update(Job).filter_by(id=job_id).values(kind=Job.kind))
    links = connection.execute(
        update(AnalysisRow)
        .filter_by(id=job_id)
        .values(original_id=original_id)
        .returning(AnalysisRow.superseded_by, AnalysisRow.revision_id)
    ).first()
    if links is None:
        return
    predecessor_id = connection.scalar(
        update(AnalysisRow)
        .where(is_in_chain(original_id), AnalysisRow.superseded_by == job_id)
        .values(superseded_by=links.superseded_by, revision_id=links.revision_id)
        .returning(AnalysisRow.id)
    )
    if predecessor_id and links.superseded_by is None:
        move_memberships(session, job_id, predecessor_id)
        move_arrivals(session, job_id, predecessor_id)
