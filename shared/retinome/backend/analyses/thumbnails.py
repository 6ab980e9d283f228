"""The thumbnails of analyses. A worker stores each with its result."""

from contextlib import suppress

from sqlalchemy.exc import IntegrityError

from retinome.backend.analyses.results import load_image
from retinome.backend.store import Store
from retinome.backend.transient_errors import TRANSIENT_ERROR_TYPES
from retinome.db.models.analyses import ThumbnailRow
from retinome.exports.preview import encode_preview
from retinome.inputs.parts import DECODE_SEMAPHORE


def load_thumbnail(store: Store, analysis_id: str) -> bytes:
    """Return the JPEG thumbnail of `analysis_id`, which must have succeeded.

    Version 0.1.0 stored none, so the first call makes and stores it.
    """
    with store.transaction() as session:
        if row := session.get(ThumbnailRow, analysis_id):
            return row.jpeg
    with DECODE_SEMAPHORE:
        image, _ = load_image(store, analysis_id)
        jpeg = encode_preview(image)
    # A concurrent request may have stored it or deleted the analysis, or the disk may be full.
    with suppress(IntegrityError, *TRANSIENT_ERROR_TYPES), store.transaction() as session:
        session.add(ThumbnailRow(analysis_id=analysis_id, jpeg=jpeg))
    return jpeg
