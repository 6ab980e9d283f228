"""Which results, and which of their biomarkers, can be compared without registration."""

from typing import NamedTuple

from retinome.constants import Modality
from retinome.exports.display_text import get_unit
from retinome.schemas import Centering, Result


class Protocol(NamedTuple):
    """What a result shows and how it was measured. Results that differ in it are never compared."""

    modality: Modality
    definitions: str
    centering: Centering | None
    scan_width_mm: int | None


def get_protocol(result: Result) -> Protocol:
    """Return the protocol of `result`."""
    image = result.image
    um_per_px = image.scale.nominal_um_per_px if image.scale else image.um_per_px
    has_scan_width = image.modality == "octa" and um_per_px
    scan_width_mm = round(image.width * (um_per_px or 0) / 1000) if has_scan_width else None
    return Protocol(image.modality, result.provenance.definitions, image.centering, scan_width_mm)


def find_incomparability(name: str, first: Result, second: Result) -> str | None:
    """Return why the biomarker `name` differs in meaning between two results of one protocol."""
    if first.provenance.weights != second.provenance.weights:
        return "the images were segmented by different weights; re-analyse the older one"
    if _has_eye_conflict(first) or _has_eye_conflict(second):
        return "an image shows the other eye than it declares"
    unit = get_unit(name)
    if "px" in unit and _get_size(first) != _get_size(second):
        return "it is in pixels, and the images differ in size"
    if ("µm" in unit or "mm" in unit) and _is_corrected(first) != _is_corrected(second):
        return "only one of the scales is corrected for axial length"
    return None


def _has_eye_conflict(result: Result) -> bool:
    return result.image.observed_eye not in (None, result.image.eye)


def _get_size(result: Result) -> tuple[int, int]:
    return result.image.width, result.image.height


def _is_corrected(result: Result) -> bool:
    return bool(result.image.scale and result.image.scale.axial_length_mm)
