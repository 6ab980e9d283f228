"""Resolution of a patient id, which is unique only within its issuer."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, and_, select
from sqlalchemy.orm import Session

from retinome.db.models.analyses import AnalysisRow
from retinome.errors import ConflictError
from retinome.request_metadata import NO_ISSUER
from retinome.text import format_list

PATIENT_NOT_FOUND_MESSAGE = "No analysis has this patient_id. Letter case and the issuer matter."


class AmbiguousPatientError(ConflictError):
    """A patient id without an issuer matches the patients of several issuers."""

    code = "ambiguous_patient"
    title = "Several issuers use this patient id"


class Patient(NamedTuple):
    """A patient id with the authority that assigned it."""

    id: str
    issuer: str | None

    def build_filter(self) -> ColumnElement[bool]:
        """Return the SQL condition that an analysis is of this patient."""
        return and_(AnalysisRow.patient_id == self.id, AnalysisRow.patient_id_issuer == self.issuer)


def resolve_patient(session: Session, patient_id: str, issuer: str | None) -> Patient:
    """Return the patient `patient_id` of `issuer`, or of the only issuer that uses this id.

    Raises AmbiguousPatientError if `issuer` is None and several do. An issuer that only superseded
    analyses have was corrected, and counts only if there is no other.
    """
    if issuer:
        return Patient(patient_id, None if issuer == NO_ISSUER else issuer)
    query = select(AnalysisRow.patient_id_issuer, AnalysisRow.superseded_by.is_(None))
    rows = session.execute(query.filter_by(patient_id=patient_id).distinct()).all()
    issuers = {name for name, is_current in rows if is_current} or {name for name, _ in rows}
    if len(issuers) > 1:
        names = format_list(sorted(name or NO_ISSUER for name in issuers))
        raise AmbiguousPatientError(
            f"{len(issuers)} issuers use this patient_id, so it may denote several patients. "
            f"Give one of them as patient_id_issuer: {names}."
        )
    return Patient(patient_id, next(iter(issuers), None))
