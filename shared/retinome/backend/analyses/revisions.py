"""The life cycle of a revision: an analysis of another one's upload, with corrections.

A revision supersedes its predecessor only when it succeeds. Until then, the predecessor's
`revision_id` reserves it, so that a chain never forks.
"""

from dataclasses import replace

from sqlalchemy import update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from retinome.backend import audit, chains
from retinome.backend.analyses.repository import get_analysis
from retinome.backend.analyses.revision_metadata import resolve_metadata
from retinome.backend.analyses.revision_request import RevisionRequest, build_correction
from retinome.backend.analyses.submission import (
    Submission,
    build_analysis_job,
    find_existing_analysis,
)
from retinome.backend.analyses.superseding import check_not_superseded, supersede_analysis
from retinome.backend.jobs.cleanup import begin_job_transaction
from retinome.backend.jobs.outbox import enqueue_pacs_delivery, list_job_deliveries
from retinome.backend.jobs.queue import check_queue_capacity, enqueue_job
from retinome.backend.store import Store
from retinome.db.models.analyses import AnalysisRow, InstanceRow
from retinome.db.models.base import generate_id
from retinome.db.models.jobs import PRIORITY_INTERACTIVE, UNFINISHED_STATUSES, Job
from retinome.errors import ConflictError
from retinome.inputs.correction_archive import CORRECTIONS_FILE_NAME, CorrectionArchive
from retinome.request_metadata import ImageMetadataOverrides
from retinome.schemas import Result

REUSE_MASKS_KEY = "reuse_masks"
"""The key of a job's payload that is True if the revision starts from its predecessor's masks."""


def submit_revision(
    store: Store,
    analysis_id: str,
    request: RevisionRequest,
    actor: audit.Actor,
    priority: int = PRIORITY_INTERACTIVE,
) -> AnalysisRow:
    """Commit and return a revision of `analysis_id`. The caller dispatches its job.

    A repeated request with the same idempotency key returns the existing revision. Raises
    ConflictError unless the analysis is finished, current and without an unfinished revision.
    """
    key = request.idempotency_key
    fingerprint = request.compute_fingerprint(analysis_id) if key else None
    if existing_revision := find_existing_analysis(store, key, actor, fingerprint):
        return existing_revision
    try:
        return _create_revision(store, analysis_id, request, fingerprint, actor, priority)
    except IntegrityError, ConflictError:  # A concurrent request may have used the same key.
        if existing_revision := find_existing_analysis(store, key, actor, fingerprint):
            return existing_revision
        raise


def promote_revision(session: Session, revision_id: str, result: Result) -> None:
    """Make `revision_id`, which has just succeeded with `result`, the current analysis.

    Raises ConflictError if another upload has replaced its predecessor in the meantime.
    """
    revision = get_analysis(session, revision_id)
    lock_predecessor = (
        update(AnalysisRow)
        .where(chains.is_in_chain(revision.chain_id))
        .filter_by(revision_id=revision_id)
        .values(revision_id=revision_id)
        .returning(AnalysisRow.id)
    )
    # A concurrent deletion of the predecessor passes the reservation to the analysis before it.
    connection = session.connection()
    predecessor_id = connection.scalar(lock_predecessor) or connection.scalar(lock_predecessor)
    if predecessor_id is None:
        return
    if not set(get_analysis(session, predecessor_id).parts) <= set(revision.parts):
        raise ConflictError(f"The analysis {predecessor_id} has received another projection.")
    was_delivered = any(job.kind == "pacs" for job in list_job_deliveries(session, predecessor_id))
    actor = audit.Actor(revision.sender, request_id=revision.job.request_id)
    supersede_analysis(session, predecessor_id, revision, actor)
    chains.move_memberships(session, predecessor_id, revision_id)
    is_from_pacs = chains.move_arrivals(session, predecessor_id, revision_id)
    pacs_url = session.info["settings"].pacs_url
    # DICOM results belong to the source's study, which is then filed under the wrong patient.
    if pacs_url and (is_from_pacs or was_delivered) and "patient_id" not in result.corrections:
        enqueue_pacs_delivery(session, revision.job, pacs_url)


def read_corrections(store: Store, analysis: AnalysisRow) -> CorrectionArchive:
    """Return the corrections of `analysis`, which include those of its predecessors."""
    if CORRECTIONS_FILE_NAME not in analysis.parts:
        return CorrectionArchive()
    return CorrectionArchive(store.storage.read(analysis.id, CORRECTIONS_FILE_NAME))


def inherit_corrections(store: Store, analysis: AnalysisRow, submission: Submission) -> Submission:
    """Return `submission`, another upload of the image of `analysis`, with its corrections."""
    if not (corrections := read_corrections(store, analysis)):
        return submission
    names = corrections.field_names
    if "patient_id" in names:
        names.add("patient_id_issuer")
    fields = {name: value for name, value in analysis.facts.items() if name in names}
    mask_names = (name for name in analysis.parts if name.startswith("mask_"))
    mask_parts = {name: store.storage.read(analysis.id, name) for name in mask_names}
    return replace(
        submission,
        parts={**mask_parts, **submission.parts, CORRECTIONS_FILE_NAME: corrections.data},
        overrides=submission.overrides.apply_updates(ImageMetadataOverrides(**fields)),
        reference=analysis.reference if "reference" in names else submission.reference,
    )


def _create_revision(
    store: Store,
    analysis_id: str,
    request: RevisionRequest,
    fingerprint: str | None,
    actor: audit.Actor,
    priority: int,
) -> AnalysisRow:
    with store.transaction() as session:
        analysis = get_analysis(session, analysis_id)
        _check_revisable(session, analysis)
    revision = _build_revision_row(store, analysis, request)
    revision.sender, revision.fingerprint = actor.name, fingerprint
    job = build_analysis_job(store.settings, revision.id, priority, actor)
    files = {}
    if not request.is_reanalysis:
        correction = build_correction(store, analysis, request)
        corrections = read_corrections(store, analysis).append_step(correction)
        files[CORRECTIONS_FILE_NAME] = corrections.data
        if analysis.job.status != "succeeded":
            files |= request.mask_parts
        elif revision.modality == analysis.modality and "modality" not in request.unset_names:
            job.payload = {REUSE_MASKS_KEY: True}
    copied_names = [name for name in analysis.parts if name not in files]
    revision.parts = [*copied_names, *files]

    def check_capacity(session: Session) -> None:
        check_queue_capacity(session, job.lane, priority, store.settings.max_queued)

    with begin_job_transaction(
        store, job.id, files, check_capacity, copied_files=(analysis.id, copied_names)
    ) as session:
        _reserve_analysis(session, analysis, revision.id)
        revision.job = job
        session.add(revision)
        enqueue_job(session, job)
        audit.record_event(session, actor, "revise_analysis", analysis.id)
        audit.record_event(session, actor, "submit_analysis", job.id)
    return revision


def _check_revisable(session: Session, analysis: AnalysisRow) -> None:
    check_not_superseded(analysis)
    status = analysis.job.status
    if status in UNFINISHED_STATUSES:
        raise ConflictError(f"The analysis is {status}. Revise it when it has finished.")
    if analysis.original_id and status != "succeeded":
        raise ConflictError(f"This revision is {status}. Revise {analysis.supersedes} instead.")
    if not analysis.parts:
        raise ConflictError("The input was rejected, so it is not stored. Upload it again.")
    revision_job = session.get(Job, analysis.revision_id) if analysis.revision_id else None
    if revision_job and revision_job.status in UNFINISHED_STATUSES:
        raise ConflictError(
            f"The analysis has the unfinished revision {revision_job.id}. "
            "Revise that one when it has succeeded, or cancel it."
        )


def _reserve_analysis(session: Session, analysis: AnalysisRow, revision_id: str) -> None:
    """Set `revision_id` on `analysis`, or raise if that has changed since it was read."""
    statement = (
        update(AnalysisRow)
        .filter_by(id=analysis.id, superseded_by=None, revision_id=analysis.revision_id)
        .values(revision_id=revision_id)
    )
    if not session.connection().execute(statement).rowcount:
        _check_revisable(session, get_analysis(session, analysis.id))
        raise ConflictError("A concurrent request revised the analysis. Retry.")


def _build_revision_row(
    store: Store, analysis: AnalysisRow, request: RevisionRequest
) -> AnalysisRow:
    """Return the row of a revision of `analysis`, without its sender, parts and job."""
    overrides, visit = resolve_metadata(store, analysis, request)
    revision = AnalysisRow(
        id=generate_id(),
        reference=request.reference or analysis.reference,
        file_name=analysis.file_name,
        facts=overrides.model_dump(exclude_none=True),
        idempotency_key=request.idempotency_key,
        modality=request.overrides.modality or analysis.modality,
        supersedes=analysis.id,
        original_id=analysis.chain_id,
        instances=[
            InstanceRow(part=row.part, study_uid=row.study_uid, instance_uid=row.instance_uid)
            for row in analysis.instances
        ],
    )
    revision.set_visit(visit)
    return revision
