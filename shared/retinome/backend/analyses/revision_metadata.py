"""The metadata of a revision: its predecessor's, with what the request sets and unsets."""

from collections.abc import Sequence

from retinome.backend.analyses.revision_request import RevisionRequest
from retinome.backend.store import Store
from retinome.backend.visit_backfill import read_stored_visit
from retinome.db.models.analyses import AnalysisRow
from retinome.errors import InvalidInputError
from retinome.inputs.parts import DECODE_SEMAPHORE
from retinome.request_metadata import SCALE_FIELDS, ImageMetadataOverrides, Visit

_MAX_QUOTED_LENGTH = 30
_LINKED_FIELDS: dict[str, Sequence[str]] = {
    **dict.fromkeys(SCALE_FIELDS, SCALE_FIELDS),
    "patient_id": ("patient_id", "patient_id_issuer"),
}


def resolve_metadata(
    store: Store, analysis: AnalysisRow, request: RevisionRequest
) -> tuple[ImageMetadataOverrides, Visit]:
    """Return the overrides and the visit of the revision of `analysis` that `request` asks for.

    Raises InvalidInputError if a field to unset is unknown, or has no value from a caller.
    """
    # The visit may be only in the row, from a DICOM header or a cohort's sheet.
    fields = analysis.facts | analysis.visit.to_overrides().model_dump(exclude_none=True)
    header_visit = Visit()
    if request.unset_names:
        with DECODE_SEMAPHORE:
            header_visit = read_stored_visit(store.storage, analysis.id, analysis.parts)
    removed_names: set[str] = set()
    for name in request.unset_names:
        removed_names.update(_list_removed_names(name, fields, header_visit))
    overrides = ImageMetadataOverrides(
        **{name: value for name, value in fields.items() if name not in removed_names}
    ).apply_updates(request.overrides)
    return overrides, overrides.resolve_visit(header_visit)


def _list_removed_names(name: str, fields: dict[str, object], header_visit: Visit) -> Sequence[str]:
    """Return the names in `fields` that unsetting `name` removes."""
    valid_names = ImageMetadataOverrides.model_fields
    if name not in valid_names:
        raise InvalidInputError(
            f"unset has {name[:_MAX_QUOTED_LENGTH]!r}. Valid names are: {', '.join(valid_names)}."
        )
    names = _LINKED_FIELDS.get(name, (name,))
    header_fields = dict(header_visit.to_overrides())
    if all(fields.get(item) in (None, header_fields[item]) for item in names):
        raise InvalidInputError(
            f"unset has {name}, which no request or sheet has set. A value from the file can only "
            "be replaced."
        )
    return names
