"""Reading of the patient and the acquisition time from DICOM files that an earlier release stored.

A migration cannot reach the storage, so it only lists the analyses in `pending_visits`.
"""

import logging
from itertools import batched

from sqlalchemy import Engine, delete, select
from sqlalchemy.orm import Session

from retinome.constants import PROJECTIONS
from retinome.db.models.analyses import AnalysisRow, PendingVisitRow
from retinome.errors import NotFoundError, RequestError
from retinome.request_metadata import Visit
from retinome.storage.base import Storage

log = logging.getLogger(__name__)

_BATCH_SIZE = 200


def backfill_visits(engine: Engine, storage: Storage) -> list[str]:
    """Set the visit of each pending analysis, and return the ids of those whose file is missing.

    They stay pending, as their volume may be unmounted. Each batch commits, so a run can resume.
    """
    query = select(AnalysisRow.id, AnalysisRow.parts).join(PendingVisitRow)
    with Session(engine) as session:
        rows = session.execute(query).all()
    missing_ids = []
    for batch in batched(rows, _BATCH_SIZE, strict=False):
        visits = {}
        for analysis_id, part_names in batch:
            try:
                visits[analysis_id] = read_stored_visit(storage, analysis_id, part_names)
            except NotFoundError:
                missing_ids.append(analysis_id)
        _save_visits(engine, visits)
    if rows:
        fields = {"event": "visits_backfilled", "count": len(rows), "missing": len(missing_ids)}
        log.info("stored DICOM headers read", extra=fields)
    return missing_ids


def read_stored_visit(storage: Storage, analysis_id: str, part_names: list[str]) -> Visit:
    """Return the visit in the header of the upload of `analysis_id`; empty unless it is DICOM."""
    # Imported lazily: every command opens the store, and pydicom is slow to load.
    from retinome.images.io.dicom.dataset import read_header
    from retinome.images.io.dicom.visit import parse_visit

    for name in ("image", *PROJECTIONS):
        if name in part_names:
            data = storage.read(analysis_id, name)
            try:
                return parse_visit(read_header(data))
            except RequestError:  # It is not DICOM, or its header is damaged.
                continue
    return Visit()


def _save_visits(engine: Engine, visits: dict[str, Visit]) -> None:
    claim = delete(PendingVisitRow).where(PendingVisitRow.analysis_id.in_(visits))
    with Session(engine) as session, session.begin():
        claimed_ids = session.scalars(claim.returning(PendingVisitRow.analysis_id)).all()
        for row in session.scalars(select(AnalysisRow).where(AnalysisRow.id.in_(claimed_ids))):
            row.set_visit(row.visit.to_overrides().resolve_visit(visits[row.id]))
