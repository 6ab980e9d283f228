"""Removal of a patient's rows from the label sheets of cohorts."""

from collections.abc import Collection

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from retinome.backend.analyses.patient_identity import Patient
from retinome.backend.cohorts.labels import read_stored_table, retain_label_rows
from retinome.db.models.cohorts import CohortRow, LabelsRow, MemberRow
from retinome.request_metadata import NO_ISSUER
from retinome.tabular.table import Table, normalize_key


def list_candidate_cohorts(session: Session, analysis_ids: Collection[str]) -> list[str]:
    """Return the cohorts whose sheet may describe `analysis_ids`, or has a column `patient_id`."""
    member_query = select(MemberRow.cohort_id).where(MemberRow.analysis_id.in_(analysis_ids))
    member_cohort_ids = set(session.scalars(member_query))
    return [
        cohort_id
        for cohort_id, names in session.execute(select(LabelsRow.cohort_id, LabelsRow.columns))
        if cohort_id in member_cohort_ids
        or any(normalize_key(name).replace(" ", "_") == "patient_id" for name in names)
    ]


def remove_label_rows(
    session: Session, cohort_id: str, patient: Patient, analysis_ids: Collection[str]
) -> int:
    """Remove the rows of `patient` from the sheet of `cohort_id`, and return their number.

    Those are the rows of `analysis_ids`, and the rows with the patient's id whose image was
    deleted earlier. Raises an input error if the stored sheet cannot be read.
    """
    # The lock is the one that an upload of labels takes.
    cohort = update(CohortRow).filter_by(id=cohort_id).values(name=CohortRow.name)
    session.connection().execute(cohort)
    if not (labels := session.get(LabelsRow, cohort_id)):
        return 0
    table = read_stored_table(labels)
    query = select(MemberRow.analysis_id, MemberRow.label_index).filter_by(cohort_id=cohort_id)
    members = session.execute(query.where(MemberRow.label_index.is_not(None))).all()
    patient_indices = {index for analysis_id, index in members if analysis_id in analysis_ids}
    other_indices = {index for analysis_id, index in members if analysis_id not in analysis_ids}
    removed_indices = (patient_indices | _find_rows(table, patient)) - other_indices
    if removed_indices:
        indices = [index for index in range(len(table)) if index not in removed_indices]
        retain_label_rows(session, labels, table, indices)
    return len(removed_indices)


def _find_rows(table: Table, patient: Patient) -> set[int]:
    """Return the rows with the id of `patient`, unless they name another issuer."""
    id_column, issuer_column = map(table.find_column, ("patient_id", "patient_id_issuer"))
    issuers = ("", patient.issuer or NO_ISSUER)
    return {
        index
        for index, cell in enumerate(id_column.cells if id_column else ())
        if cell == patient.id and (not issuer_column or issuer_column.cells[index] in issuers)
    }
