"""The task that analyzes one image."""

from contextlib import suppress
from pathlib import PurePosixPath

from sqlalchemy.orm import Session

from retinome import pipeline
from retinome.analysis import Analysis
from retinome.backend.active_ranges import load_active_ranges
from retinome.backend.analyses import repository, results, revisions
from retinome.backend.analyses.dicom_instances import check_scan_complete
from retinome.backend.classifiers import load_active_classifiers
from retinome.backend.jobs import queue
from retinome.db.models.analyses import AnalysisRow
from retinome.errors import NotFoundError, UnavailableError
from retinome.images.io.reader import read_image, read_stored_image
from retinome.images.layer_names import apply_file_name
from retinome.inputs.correction_archive import CORRECTIONS_FILE_NAME, CorrectionArchive
from retinome.inputs.parts import IMAGE_PART, decode_image, decode_masks
from retinome.reference_ranges.percentiles import add_percentiles
from retinome.request_metadata import ImageMetadataOverrides
from retinome.runtime.threads import configure_threads
from retinome_worker.attempt import Attempt
from retinome_worker.tasks.registry import SaveCallback


def run_analysis_task(attempt: Attempt) -> SaveCallback:
    """Run the pipeline on the job's uploaded files; return the callback that saves the result."""
    with attempt.store.transaction() as session:
        row = repository.get_analysis(session, attempt.job.id)
        classifiers = load_active_classifiers(session)
        ranges = load_active_ranges(session)
        configure_threads(use_all_cores=queue.is_only_active_job(session))
    check_scan_complete(row)
    try:
        parts = repository.read_parts(attempt.store, row)
    except NotFoundError as error:
        # Retryable: the volume may be temporarily unmounted, or mounted on another worker.
        raise UnavailableError(
            "The worker cannot find the uploaded file. RETINOME_STORAGE_URL must name the same "
            "storage for the API and for every worker."
        ) from error
    previous = _load_predecessor(attempt, row)
    image = decode_image(parts, read_stored_image if previous else read_image)
    if IMAGE_PART in parts and row.file_name:
        image = apply_file_name(image, PurePosixPath(row.file_name))
    archive = CorrectionArchive(parts.get(CORRECTIONS_FILE_NAME, b""))
    # The predecessor's segmentation already has the uploaded masks and the earlier corrections.
    masks = {} if previous else decode_masks(parts, image)
    corrections = [archive.read_step(len(archive) - 1)] if previous else archive
    overrides = ImageMetadataOverrides(**row.facts)
    analysis = pipeline.run_pipeline(
        image, overrides, masks, classifiers, corrections=corrections, previous=previous
    )
    save_result = results.prepare_save(row.id, add_percentiles(analysis, ranges))

    def save_revision(session: Session) -> None:
        save_result(session)
        revisions.promote_revision(session, row.id, analysis.result)

    return save_revision if row.original_id else save_result


def _load_predecessor(attempt: Attempt, row: AnalysisRow) -> Analysis | None:
    """Return the analysis whose masks `row` corrects; None if there is none or it was deleted."""
    if row.supersedes and attempt.job.payload.get(revisions.REUSE_MASKS_KEY):
        with suppress(NotFoundError):
            return results.load_analysis_without_pixels(attempt.store, row.supersedes)
    return None
