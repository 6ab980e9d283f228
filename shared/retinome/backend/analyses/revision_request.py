"""What a caller asks a revision to change, and its validation against the revised analysis."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from retinome.backend.analyses.repository import read_parts
from retinome.backend.analyses.results import load_analysis_without_pixels
from retinome.backend.store import Store
from retinome.constants import STRUCTURES_BY_MODALITY, Structure
from retinome.corrections import Correction, parse_fovea
from retinome.db.models.analyses import AnalysisRow
from retinome.errors import ConflictError, InvalidInputError
from retinome.images.metadata import validate_overrides
from retinome.inputs.parts import DECODE_SEMAPHORE, Parts, decode_masks, validate_parts
from retinome.request_metadata import ImageMetadataOverrides


@dataclass(frozen=True)
class RevisionRequest:
    """The parts of a revision. Without any, the upload is analyzed again."""

    mask_parts: Parts = field(default_factory=dict)
    overrides: ImageMetadataOverrides = field(default_factory=ImageMetadataOverrides)
    reference: str | None = None
    fovea: tuple[float, float] | None = None
    segment_ids: Mapping[Structure, Sequence[int]] = field(default_factory=dict)
    """The segments that become `artery` or `vein`."""
    unset_names: Sequence[str] = ()
    """The fields of `overrides` that return to the file's value, or to none."""
    idempotency_key: str | None = None

    @property
    def field_names(self) -> list[str]:
        """The metadata fields that are given or unset."""
        names = [*self.unset_names, *self.overrides.model_dump(exclude_none=True)]
        return [*names, "reference"] if self.reference else names

    @property
    def is_reanalysis(self) -> bool:
        """True if nothing is corrected."""
        return not (self.mask_parts or self.fovea or self.segment_ids or self.field_names)

    def compute_fingerprint(self, analysis_id: str) -> str:
        """Return a SHA-256 hex digest of this request as a revision of `analysis_id`."""
        digests = {name: hashlib.sha256(data).hexdigest() for name, data in self.mask_parts.items()}
        fields = dict.fromkeys(self.unset_names) | self.overrides.model_dump(exclude_none=True)
        content = [analysis_id, digests, fields, self.reference, self.fovea, self.segment_ids]
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def build_correction(store: Store, analysis: AnalysisRow, request: RevisionRequest) -> Correction:
    """Return the correction that `request` makes to `analysis`, or raise a RetinomeError.

    If `analysis` has no result, the masks are validated but left out: they replace those of its
    upload, which may be why it failed.
    """
    if analysis.job.status != "succeeded":
        if request.segment_ids:
            raise ConflictError(f"The analysis has no segments: it is {analysis.job.status}.")
        parts = {**read_parts(store, analysis), **request.mask_parts}
        shape = validate_parts(parts, request.overrides).shape
        fovea = parse_fovea(request.fovea, shape) if request.fovea else None
        return Correction(fovea=fovea, field_names=request.field_names)
    with DECODE_SEMAPHORE:
        stored = load_analysis_without_pixels(store, analysis.id)
        image, segmentation = stored.image, stored.segmentation
        validate_overrides(image, request.overrides)
        masks = decode_masks(request.mask_parts, image)
        modality = request.overrides.modality or stored.result.image.modality
        valid_names = dict.fromkeys(STRUCTURES_BY_MODALITY[modality])
        if modality == image.modality:
            valid_names |= dict.fromkeys(segmentation.masks)
        if invalid_name := next((name for name in masks if name not in valid_names), None):
            raise InvalidInputError(
                f"mask_{invalid_name}: this {modality} analysis has no such mask. "
                f"Its masks are {', '.join(valid_names)}."
            )
        correction = Correction()
        if request.segment_ids:
            # Imported here because it loads Numba, which the API process otherwise starts without.
            from retinome.annotations.relabeling import build_relabeling

            correction = build_relabeling(image, segmentation, request.segment_ids)
    fovea = parse_fovea(request.fovea, image.shape) if request.fovea else None
    return replace(correction, masks=masks, fovea=fovea, field_names=request.field_names)
