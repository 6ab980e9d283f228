"""The request form of /v1/analyses/{id}/revisions."""

import re
from collections.abc import Mapping

from retinome.backend.analyses.revision_request import RevisionRequest
from retinome.constants import Structure
from retinome.errors import InvalidInputError
from retinome.inputs.parts import STRUCTURES_BY_MASK_PART
from retinome.inputs.uploads import Upload
from retinome.request_metadata import ImageMetadataOverrides
from retinome_api.multipart.form import MultipartForm
from retinome_api.schemas.analyses import AnalysisFormFields

_MAX_FIELD_BYTES = 100_000
_SEGMENT_ID_PATTERN = re.compile(r"[0-9]{1,10}")
_MAX_QUOTED_LENGTH = 30


class RevisionFormFields(AnalysisFormFields):
    """The text parts of a revision. What is not given stays as it is."""

    fovea_x: float | None = None
    """The fovea's position in pixels of the image. It needs `fovea_y`."""
    fovea_y: float | None = None
    artery_segments: str | None = None
    """The `segment_id`s in this analysis's geometry.json that are arteries, separated by commas."""
    vein_segments: str | None = None
    """The `segment_id`s that are veins, separated by commas."""
    unset: str | None = None
    """Metadata parts, separated by commas, that return to the file's value or to none."""


REVISION_FORM = MultipartForm(
    RevisionFormFields,
    dict.fromkeys(STRUCTURES_BY_MASK_PART, "The corrected mask, of the image's size."),
    is_optional=True,
    max_field_bytes=_MAX_FIELD_BYTES,
)


def build_revision_request(
    fields: RevisionFormFields, uploads: Mapping[str, list[Upload]], idempotency_key: str | None
) -> RevisionRequest:
    """Return the request of a parsed form. Reads `uploads`, keyed by part name, into memory."""
    x, y = fields.fovea_x, fields.fovea_y
    if (x is None) != (y is None):
        raise InvalidInputError("Give both fovea_x and fovea_y, or neither.")
    id_lists: dict[Structure, str | None] = {
        "artery": fields.artery_segments,
        "vein": fields.vein_segments,
    }
    metadata_fields = fields.model_dump(include=set(ImageMetadataOverrides.model_fields))
    return RevisionRequest(
        mask_parts={name: files[0].read() for name, files in uploads.items()},
        overrides=ImageMetadataOverrides(**metadata_fields),
        reference=fields.reference,
        fovea=None if x is None or y is None else (x, y),
        segment_ids={
            name: _parse_segment_ids(f"{name}_segments", text)
            for name, text in id_lists.items()
            if text
        },
        unset_names=list(dict.fromkeys((fields.unset or "").replace(",", " ").split())),
        idempotency_key=idempotency_key,
    )


def _parse_segment_ids(part_name: str, text: str) -> list[int]:
    items = [item.strip() for item in text.strip().removesuffix(",").split(",")]
    for item in items:
        if not _SEGMENT_ID_PATTERN.fullmatch(item):
            raise InvalidInputError(
                f"{part_name} has {item[:_MAX_QUOTED_LENGTH]!r}, which is not a segment_id. "
                "Send ids from geometry.json, separated by commas."
            )
    return sorted(set(map(int, items)))
