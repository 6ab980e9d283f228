"""Filters on the patient, the acquisition and the quality of stored analyses."""

from sqlalchemy import Select, or_
from sqlalchemy.orm import Session

from retinome.backend.analyses.patient_identity import resolve_patient
from retinome.constants import Eye
from retinome.db.models.analyses import AnalysisRow
from retinome.request_metadata import NO_ISSUER
from retinome.timestamps import to_utc

_SEARCH_COLUMNS = (AnalysisRow.patient_id, AnalysisRow.reference, AnalysisRow.file_name)


def filter_by_patient(
    session: Session, query: Select[AnalysisRow], patient_id: str | None, issuer: str | None
) -> Select[AnalysisRow]:
    """Return `query` restricted to one patient, or without `patient_id` to those of `issuer`."""
    if patient_id:
        return query.where(resolve_patient(session, patient_id, issuer).build_filter())
    if issuer:
        stored_issuer = None if issuer == NO_ISSUER else issuer
        return query.where(AnalysisRow.patient_id_issuer == stored_issuer)
    return query


def filter_by_image(
    query: Select[AnalysisRow], eye: Eye | None, gradable: bool | None
) -> Select[AnalysisRow]:
    """Return `query` restricted to `eye` and `gradable`, where given."""
    filters = ((AnalysisRow.eye, eye), (AnalysisRow.gradable, gradable))
    return query.where(*(column == value for column, value in filters if value is not None))


def filter_by_acquisition_time(
    query: Select[AnalysisRow], start: str | None, end: str | None
) -> Select[AnalysisRow]:
    """Return `query` restricted to images acquired from `start` and before `end`, where given."""
    if start:
        query = query.where(AnalysisRow.acquired_at_utc >= to_utc(start))
    if end:
        query = query.where(AnalysisRow.acquired_at_utc < to_utc(end))
    return query


def filter_by_text(query: Select[AnalysisRow], text: str) -> Select[AnalysisRow]:
    """Return `query` restricted to patient ids, references and file names that contain `text`."""
    return query.where(
        or_(*(column.icontains(text, autoescape=True) for column in _SEARCH_COLUMNS))
    )
