"""Which re-analyses would give the same result if they ran again."""

from collections.abc import Iterable
from itertools import batched

from sqlalchemy.orm import Session

from retinome.backend.active_ranges import load_active_ranges
from retinome.backend.analyses.results import load_results
from retinome.backend.analyses.revisions import REUSE_MASKS_KEY
from retinome.backend.classifiers import load_active_classifiers
from retinome.backend.workers import list_workers
from retinome.biomarkers.catalog import DEFINITIONS_VERSION
from retinome.db.models.analyses import AnalysisRow
from retinome.schemas import Result

_BATCH_SIZE = 200


def find_current_reanalyses(session: Session, analyses: Iterable[AnalysisRow]) -> set[str]:
    """Return the ids of `analyses` that are re-analyses with what the workers would use now.

    Only a worker knows its weights, so the set is empty while none is ready.
    """
    runtimes = [
        (worker.version, process.weights)
        for worker in list_workers(session)
        for process in worker.processes
        if process.status == "ready"
    ]
    rows = [row for row in analyses if row.original_id and not row.job.payload.get(REUSE_MASKS_KEY)]
    if not (rows and runtimes):
        return set()
    classifiers = load_active_classifiers(session)
    range_versions = [item.version for item in load_active_ranges(session)]

    def is_current(row: AnalysisRow, result: Result) -> bool:
        provenance, modality = result.provenance, result.image.modality
        versions = {item.name: item.version for item in classifiers if item.modality == modality}
        return (
            all(
                provenance.code == code and provenance.weights.items() <= weights.items()
                for code, weights in runtimes
            )
            and provenance.definitions == DEFINITIONS_VERSION
            and provenance.classifiers == versions
            and [item.version for item in result.reference_ranges] == range_versions
            # A sheet sets the patient and the date only in the row.
            and dict(row.visit).items() <= dict(result.image).items()
        )

    current_ids: set[str] = set()
    for batch in batched(rows, _BATCH_SIZE, strict=False):
        results = load_results(session, [row.id for row in batch])
        current_ids.update(
            row.id for row in batch if row.id in results and is_current(row, results[row.id])
        )
    return current_ids
