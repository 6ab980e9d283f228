"""Deletion of everything that is stored of one patient."""

from collections.abc import Collection

from sqlalchemy import select
from sqlalchemy.orm import Session

from retinome.backend import audit
from retinome.backend.analyses.patient_identity import (
    PATIENT_NOT_FOUND_MESSAGE,
    Patient,
    resolve_patient,
)
from retinome.backend.chains import list_chain_ids
from retinome.backend.jobs.cleanup import delete_jobs
from retinome.backend.patients.label_rows import list_candidate_cohorts, remove_label_rows
from retinome.backend.patients.retained_data import RetainedItem, list_derived_data
from retinome.backend.store import Store
from retinome.backend.visit_backfill import backfill_visits
from retinome.base_schema import Schema
from retinome.db.engine import truncate_write_ahead_log
from retinome.db.models.analyses import AnalysisRow
from retinome.errors import NotFoundError, RequestError

_REASSIGNED_REASON = (
    "It is a later revision, which was assigned to another patient. Its upload is unchanged, and "
    "its header or file name may identify this one."
)
_UNREAD_REASON = "Its DICOM file is missing from the storage, so its patient is unknown."
_UNREADABLE_SHEET_REASON = "The sheet cannot be read. Upload it again without this patient."


class DeletedCounts(Schema):
    """The numbers of deleted items."""

    analyses: int = 0
    """With every revision, and each one's upload, result, comparisons and deliveries."""
    label_rows: int = 0


class PatientDeletion(Schema):
    """What was deleted of a patient, and what could not be."""

    deleted: DeletedCounts
    retained: list[RetainedItem]


def delete_patient(
    store: Store, patient_id: str, issuer: str | None, actor: audit.Actor
) -> tuple[PatientDeletion, list[str]]:
    """Delete the patient's analyses and label rows. Return a report and the deleted ids.

    After an interruption, repeating the call completes it. Raises NotFoundError if nothing is
    stored, and AmbiguousPatientError as `resolve_patient` does.
    """
    unread_ids = backfill_visits(store.engine, store.storage)
    with store.transaction() as session:
        patient = resolve_patient(session, patient_id, issuer)
        analysis_ids, reassigned_ids = _find_analyses(session, patient)
    report = PatientDeletion(
        deleted=DeletedCounts(),
        retained=[
            *list_derived_data(store, patient, analysis_ids),
            *(RetainedItem(kind="analysis", id=id, reason=_UNREAD_REASON) for id in unread_ids),
            *(
                RetainedItem(kind="analysis", id=id, reason=_REASSIGNED_REASON)
                for id in reassigned_ids
            ),
        ],
    )
    # The rows come first: only their analyses say whose they are.
    _delete_label_rows(store, patient, set(analysis_ids), actor, report)
    if not analysis_ids and not report.deleted.label_rows:
        raise NotFoundError(PATIENT_NOT_FOUND_MESSAGE)
    deleted_ids: list[str] = []
    while analysis_ids:  # A concurrent request may add a revision or an image.
        delete_jobs(store, analysis_ids, actor)
        deleted_ids += analysis_ids
        with store.transaction() as session:
            analysis_ids, _ = _find_analyses(session, patient)
    report.deleted.analyses = len(deleted_ids)
    truncate_write_ahead_log(store.engine)
    return report, deleted_ids


def _find_analyses(session: Session, patient: Patient) -> tuple[list[str], list[str]]:
    """Return the ids of all revisions of the patient's images, and of those to keep.

    A revision is kept if it comes after the patient's last one, and has another patient. The
    analyses that have the patient's id are listed last, so that a deletion can resume.
    """
    patient_ids = set(session.scalars(select(AnalysisRow.id).where(patient.build_filter())))
    related_ids: list[str] = []
    reassigned_ids: list[str] = []
    remaining_ids = set(patient_ids)
    while remaining_ids:
        last_id = max(remaining_ids)
        chain_ids = list_chain_ids(session, [last_id])
        remaining_ids -= {last_id, *chain_ids}
        query = select(AnalysisRow.id, AnalysisRow.patient_id).where(AnalysisRow.id.in_(chain_ids))
        for analysis_id, other_patient_id in session.execute(query):
            if analysis_id not in patient_ids:
                is_reassigned = analysis_id > last_id and other_patient_id is not None
                (reassigned_ids if is_reassigned else related_ids).append(analysis_id)
    return [*sorted(related_ids), *sorted(patient_ids)], reassigned_ids


def _delete_label_rows(
    store: Store,
    patient: Patient,
    analysis_ids: Collection[str],
    actor: audit.Actor,
    report: PatientDeletion,
) -> None:
    with store.transaction() as session:
        cohort_ids = list_candidate_cohorts(session, analysis_ids)
    for cohort_id in cohort_ids:
        try:
            with store.transaction() as session:
                if row_count := remove_label_rows(session, cohort_id, patient, analysis_ids):
                    audit.record_event(session, actor, "delete_label_rows", cohort_id)
        except RequestError:
            item = RetainedItem(kind="cohort_labels", id=cohort_id, reason=_UNREADABLE_SHEET_REASON)
            report.retained.append(item)
        else:
            report.deleted.label_rows += row_count
