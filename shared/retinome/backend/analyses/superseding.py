"""Replacement of an analysis by a newer one. The stored result of the old one never changes."""

from sqlalchemy import update
from sqlalchemy.orm import Session

from retinome.backend import audit
from retinome.backend.analyses.dicom_instances import find_source_instance
from retinome.backend.analyses.repository import get_analysis
from retinome.backend.jobs.outbox import list_job_deliveries
from retinome.backend.jobs.queue import cancel_job
from retinome.db.models.analyses import AnalysisRow
from retinome.errors import ConflictError
from retinome.exports.dicom.source_context import Predecessor


def supersede_analysis(
    session: Session, old_id: str, successor: AnalysisRow, actor: audit.Actor
) -> None:
    """Link `old_id` and `successor`, and cancel the old one's unfinished job and PACS deliveries.

    Raises ConflictError if `old_id` is already superseded, and NotFoundError if it was deleted.
    """
    # This waits for a worker that is saving the result, so the status read below is final.
    cancel_job(session, old_id)
    statement = update(AnalysisRow).filter_by(id=old_id, superseded_by=None)
    is_updated = session.connection().execute(statement.values(superseded_by=successor.id)).rowcount
    old_analysis = get_analysis(session, old_id)
    if not is_updated:
        check_not_superseded(old_analysis)
    for job in list_job_deliveries(session, old_id):
        if job.kind == "pacs":
            cancel_job(session, job.id)
    successor.supersedes = successor.supersedes or old_id
    successor.predecessors = [
        *(successor.predecessors or []),
        *(old_analysis.predecessors or []),
        *_describe_dicom_results(old_analysis),
    ]
    audit.record_event(session, actor, "supersede_analysis", old_id)


def check_not_superseded(analysis: AnalysisRow) -> None:
    """Raise ConflictError if another analysis supersedes `analysis`."""
    if analysis.superseded_by:
        raise ConflictError(f"The analysis is superseded by {analysis.superseded_by}.")


def _describe_dicom_results(analysis: AnalysisRow) -> list[dict[str, str]]:
    """Return the `Predecessor` of `analysis` as JSON, or nothing if it has no DICOM results."""
    source, job = find_source_instance(analysis), analysis.job
    if source is None or job.status != "succeeded" or job.finished_at is None:
        return []
    predecessor = Predecessor(
        analysis_id=analysis.id, created_at=job.finished_at, study_uid=source.study_uid
    )
    return [predecessor.model_dump(mode="json")]
