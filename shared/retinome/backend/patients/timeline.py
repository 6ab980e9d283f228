"""The timeline of a patient's stored analyses."""

from sqlalchemy import func
from sqlalchemy.orm import Session

from retinome.backend.analyses.patient_identity import PATIENT_NOT_FOUND_MESSAGE, resolve_patient
from retinome.backend.analyses.repository import filter_current, select_analyses
from retinome.backend.analyses.results import load_results
from retinome.db.models.analyses import AnalysisRow
from retinome.errors import NotFoundError
from retinome.exports.timeline.builder import build_timeline, check_result_count
from retinome.exports.timeline.schemas import Timeline


def load_timeline(session: Session, patient_id: str, issuer: str | None) -> Timeline:
    """Return the timeline of the patient's latest revisions.

    Raises NotFoundError if there are none, and AmbiguousPatientError as `resolve_patient` does.
    """
    patient = resolve_patient(session, patient_id, issuer)
    query = filter_current(select_analyses(), status=None).where(patient.build_filter())
    check_result_count(session.scalar(query.with_only_columns(func.count(AnalysisRow.id))) or 0)
    rows = session.scalars(query.order_by(AnalysisRow.id)).all()
    if not rows:
        raise NotFoundError(PATIENT_NOT_FOUND_MESSAGE)
    stored_results = load_results(session, [row.id for row in rows])
    results = {}
    for row in rows:
        if result := stored_results.get(row.id):
            image = result.image.model_copy(update=dict(row.visit))
            results[row.id] = result.model_copy(update={"image": image})
    timeline = build_timeline(results)
    timeline.patient_id, timeline.patient_id_issuer = patient
    if missing_count := len(rows) - len(results):
        timeline.notes.append(f"Unfinished and failed analyses are left out: {missing_count}.")
    return timeline
