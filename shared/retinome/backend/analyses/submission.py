"""Submission of an image for analysis, shared by the HTTP, cohort and DICOM interfaces."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from retinome.backend import audit
from retinome.backend.analyses.dicom_instances import build_instance_rows, read_accession_number
from retinome.backend.analyses.superseding import supersede_analysis
from retinome.backend.chains import move_memberships
from retinome.backend.jobs.cleanup import begin_job_transaction
from retinome.backend.jobs.queue import check_queue_capacity, enqueue_job
from retinome.backend.store import Store
from retinome.db.models.analyses import AnalysisRow
from retinome.db.models.base import Base, generate_id
from retinome.db.models.jobs import PRIORITY_INTERACTIVE, Job
from retinome.errors import InvalidInputError
from retinome.inputs.parts import DECODE_SEMAPHORE, Parts, validate_parts
from retinome.request_metadata import ImageMetadataOverrides
from retinome.settings import Settings


class IdempotencyError(InvalidInputError):
    """An idempotency key was reused with different contents."""

    code = "idempotency_key_reused"
    title = "The idempotency key belongs to another request"


@dataclass(frozen=True)
class Submission:
    """The files and options of one requested analysis."""

    parts: Parts
    overrides: ImageMetadataOverrides
    reference: str | None = None
    """By default the accession number of a DICOM file."""
    file_name: str | None = None
    idempotency_key: str | None = None
    priority: int = PRIORITY_INTERACTIVE
    not_before: datetime | None = None
    arrival: int | None = None
    """The sequence number within the DICOM study, if it was received by STOW-RS or C-STORE."""
    superseded_ids: Sequence[str] = ()
    """The analyses that this one replaces. Its `supersedes` is the first."""
    id: str = field(default_factory=generate_id)


def submit_analysis(
    store: Store, submission: Submission, actor: audit.Actor, extra_rows: Sequence[Base] = ()
) -> AnalysisRow:
    """Validate and commit `submission`, and return its analysis. The caller dispatches the job.

    `extra_rows`, such as a cohort membership, are committed in the same transaction. A repeated
    submission with the same idempotency key stores nothing and returns the existing analysis.
    """
    key = submission.idempotency_key
    fingerprint = compute_fingerprint(submission) if key else None
    if existing_analysis := find_existing_analysis(store, key, actor, fingerprint):
        return existing_analysis
    settings = store.settings
    preview = validate_parts(submission.parts, submission.overrides)
    # Reading the header of a deflated DICOM file decompresses the whole file.
    with DECODE_SEMAPHORE:
        instance_rows = build_instance_rows(submission.parts, submission.arrival)
        reference = submission.reference or read_accession_number(submission.parts)
    analysis = AnalysisRow(
        id=submission.id,
        sender=actor.name,
        reference=reference,
        file_name=submission.file_name,
        parts=list(submission.parts),
        facts=submission.overrides.model_dump(exclude_none=True),
        idempotency_key=submission.idempotency_key,
        fingerprint=fingerprint,
        modality=submission.overrides.modality or preview.modality,
        instances=instance_rows,
    )
    analysis.set_visit(submission.overrides.resolve_visit(preview.visit))
    job = build_analysis_job(settings, submission.id, submission.priority, actor)
    job.not_before = submission.not_before

    def check_capacity(session: Session) -> None:
        check_queue_capacity(session, job.lane, job.priority, settings.max_queued)

    try:
        with begin_job_transaction(store, job.id, submission.parts, check_capacity) as session:
            for old_id in submission.superseded_ids:
                supersede_analysis(session, old_id, analysis, actor)
            analysis.job = job
            session.add(analysis)
            enqueue_job(session, job)
            audit.record_event(session, actor, "submit_analysis", job.id)
            session.add_all(extra_rows)
            for old_id in submission.superseded_ids:
                session.flush()
                move_memberships(session, old_id, analysis.id)
    except IntegrityError:  # A concurrent request may have committed the same idempotency key.
        if existing_analysis := find_existing_analysis(store, key, actor, fingerprint):
            return existing_analysis
        raise
    return analysis


def build_analysis_job(settings: Settings, job_id: str, priority: int, actor: audit.Actor) -> Job:
    """Return the job of the analysis `job_id`, which `actor` submitted."""
    return Job(
        id=job_id,
        kind="analysis",
        lane="images",
        priority=priority,
        max_attempts=settings.max_attempts,
        time_limit_s=settings.time_limit_s,
        request_id=actor.request_id,
    )


def compute_fingerprint(submission: Submission) -> str:
    """Return a SHA-256 hex digest of the files, overrides and reference of `submission`."""
    digests = {name: hashlib.sha256(data).hexdigest() for name, data in submission.parts.items()}
    content = [digests, submission.overrides.model_dump(exclude_none=True), submission.reference]
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def find_existing_analysis(
    store: Store, idempotency_key: str | None, actor: audit.Actor, fingerprint: str | None
) -> AnalysisRow | None:
    """Return the analysis that `actor` submitted with `idempotency_key`, or None.

    Raises IdempotencyError if that request had another `fingerprint`.
    """
    if fingerprint is None:
        return None
    query = select(AnalysisRow).filter_by(sender=actor.name, idempotency_key=idempotency_key)
    with store.transaction() as session:
        analysis = session.scalar(query)
        if analysis is None:
            return None
        if analysis.fingerprint != fingerprint:
            raise IdempotencyError(
                "This idempotency key was sent before with other files or fields. Use a new key."
            )
        audit.record_event(session, actor, "resubmit_analysis", analysis.id)
    return analysis
