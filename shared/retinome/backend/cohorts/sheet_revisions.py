"""Re-analysis of the cohort members whose sheet changes what they are measured with."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from sqlalchemy import update
from sqlalchemy.orm import Session

from retinome.backend import audit
from retinome.backend.analyses.repository import get_analysis
from retinome.backend.analyses.revision_request import RevisionRequest
from retinome.backend.analyses.revisions import submit_revision
from retinome.backend.jobs.queue import restart_job
from retinome.backend.store import Store
from retinome.db.models.analyses import AnalysisRow
from retinome.db.models.jobs import PRIORITY_BULK, UNFINISHED_STATUSES, Job
from retinome.errors import NotFoundError, prefix_errors
from retinome.request_metadata import SCALE_FIELDS, ImageMetadataOverrides

_SCALE_INPUTS = {*SCALE_FIELDS, "axial_length_mm", "reference_axial_length_mm"}
_OTHER_INPUTS = ("modality", "eye", "age_years", "sex")
_MEASUREMENT_INPUTS = {*_SCALE_INPUTS, *_OTHER_INPUTS}


def revise_from_sheet(
    store: Store, overrides_by_id: Mapping[str, ImageMetadataOverrides], actor: audit.Actor
) -> Iterator[Job]:
    """Apply what in `overrides_by_id` affects a result, and yield each job to dispatch.

    An unfinished analysis starts again. A finished one gets a revision, as its result never
    changes. One that already has these values is left as it is, so a sheet can be sent again.
    """
    for analysis_id, overrides in overrides_by_id.items():
        if overrides.model_dump(include=_MEASUREMENT_INPUTS, exclude_none=True):
            with suppress(NotFoundError):  # A concurrent request deleted it.
                if job := _apply_overrides(store, analysis_id, overrides, actor):
                    yield job


def _apply_overrides(
    store: Store, analysis_id: str, overrides: ImageMetadataOverrides, actor: audit.Actor
) -> Job | None:
    with store.transaction() as session:
        row = _find_latest_revision(session, analysis_id)
        changes = _select_changes(row, overrides)
        if not row.parts or changes == ImageMetadataOverrides():
            return None
        is_unfinished = row.job.status in UNFINISHED_STATUSES
        if is_unfinished and restart_job(session, row.id, 0, store.settings.max_attempts):
            facts = ImageMetadataOverrides(**row.facts).apply_updates(changes)
            statement = update(AnalysisRow).filter_by(id=row.id)
            session.execute(statement.values(facts=facts.model_dump(exclude_none=True)))
            session.refresh(row.job)
            return row.job
    with prefix_errors(f"The labels are stored, but {row.file_name or row.id} is not revised: "):
        request = RevisionRequest(overrides=changes)
        return submit_revision(store, row.id, request, actor, PRIORITY_BULK).job


def _find_latest_revision(session: Session, analysis_id: str) -> AnalysisRow:
    """Return the newest revision of `analysis_id` that has not failed or been canceled."""
    row = get_analysis(session, analysis_id)
    while revision := row.revision_id and session.get(AnalysisRow, row.revision_id):
        if revision.job.status in ("failed", "canceled"):
            break
        row = revision
    return row


def _select_changes(row: AnalysisRow, overrides: ImageMetadataOverrides) -> ImageMetadataOverrides:
    """Return the inputs in `overrides` that differ from those of `row`; a scale as a whole."""
    facts = ImageMetadataOverrides(**row.facts)
    scale = ImageMetadataOverrides(**overrides.model_dump(include=_SCALE_INPUTS))
    changes = scale if facts.apply_updates(scale) != facts else ImageMetadataOverrides()
    for name in _OTHER_INPUTS:
        value = getattr(overrides, name)
        if value != (getattr(facts, name) or getattr(row, name, None)):
            setattr(changes, name, value)
    return changes
