"""Queries on stored analyses, and access to their uploaded files."""

from sqlalchemy import Select, bindparam, or_, select
from sqlalchemy.orm import Session, contains_eager, joinedload

from retinome.backend.chains import is_in_chain
from retinome.backend.store import Store
from retinome.constants import Modality
from retinome.db.models.analyses import AnalysisRow, InstanceRow
from retinome.db.models.jobs import JobStatus, has_status
from retinome.db.pagination import paginate_query
from retinome.errors import ConflictError, NotFoundError
from retinome.inputs.parts import Parts

ANALYSIS_NOT_FOUND_MESSAGE = "No analysis has this id. It may have been deleted."

# Built once, because every analysis executes it and building takes longer than executing.
_SELECT_BY_ID = (
    select(AnalysisRow)
    .options(joinedload(AnalysisRow.instances))
    .where(AnalysisRow.id == bindparam("id"))
)


def get_analysis(session: Session, analysis_id: str) -> AnalysisRow:
    """Return the analysis `analysis_id`, or raise NotFoundError."""
    analysis = session.scalars(_SELECT_BY_ID, {"id": analysis_id}).unique().one_or_none()
    if analysis is None:
        raise NotFoundError(ANALYSIS_NOT_FOUND_MESSAGE)
    return analysis


def get_succeeded_analysis(session: Session, analysis_id: str) -> AnalysisRow:
    """Return the analysis `analysis_id`. Raises ConflictError unless it has succeeded."""
    analysis = get_analysis(session, analysis_id)
    if analysis.job.status != "succeeded":
        raise ConflictError(f"The analysis has no result: it is {analysis.job.status}.")
    return analysis


def select_analyses(
    status: JobStatus | None = None, modality: Modality | None = None, reference: str | None = None
) -> Select[AnalysisRow]:
    """Return a query for the analyses that match each argument that is not None."""
    query = select(AnalysisRow).join(AnalysisRow.job).options(contains_eager(AnalysisRow.job))
    query = query.where(has_status(status)) if status else query
    filters = ((AnalysisRow.modality, modality), (AnalysisRow.reference, reference))
    return query.where(*(column == value for column, value in filters if value is not None))


def select_analysis(analysis_id: str) -> Select[AnalysisRow]:
    """Return a query for the single analysis `analysis_id`."""
    return select_analyses().where(AnalysisRow.id == analysis_id)


def select_chain(analysis: AnalysisRow) -> Select[AnalysisRow]:
    """Return a query for `analysis` and all earlier and later revisions of it."""
    return select_analyses().where(is_in_chain(analysis.chain_id))


def filter_current(query: Select[AnalysisRow], status: JobStatus | None) -> Select[AnalysisRow]:
    """Return `query`, from `select_analyses` with `status`, without superseded analyses.

    A revision that has not succeeded is left out too, unless `status` asks for it.
    """
    query = query.where(AnalysisRow.superseded_by.is_(None))
    if status:
        return query
    return query.where(or_(AnalysisRow.original_id.is_(None), has_status("succeeded")))


def filter_by_dicom_uids(
    query: Select[AnalysisRow], study_uid: str | None, instance_uid: str | None
) -> Select[AnalysisRow]:
    """Return `query` restricted to inputs with `study_uid` and `instance_uid`, where given."""
    uids = {"study_uid": study_uid, "instance_uid": instance_uid}
    filters = {name: uid for name, uid in uids.items() if uid is not None}
    if not filters:
        return query
    return query.where(AnalysisRow.id.in_(select(InstanceRow.analysis_id).filter_by(**filters)))


def list_analyses(
    session: Session, query: Select[AnalysisRow], *, cursor: str | None, limit: int
) -> tuple[list[AnalysisRow], str | None]:
    """Return a page of the analyses of `query`, newest first, and the next cursor."""
    return paginate_query(session, query, AnalysisRow.id, cursor, limit)


def read_parts(store: Store, analysis: AnalysisRow) -> Parts:
    """Return the uploaded files of `analysis`, by part name."""
    return {name: store.storage.read(analysis.id, name) for name in analysis.parts}
