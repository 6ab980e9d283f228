"""Detect a classifier that relies on features which the camera determines as much as the eye."""

from collections.abc import Sequence

from retinome.biomarkers.catalog import CATALOG
from retinome.classifiers.applicability import TrainingProvenance
from retinome.studies.feature_families import split_words
from retinome.studies.schemas import RankedFeature
from retinome.text import format_list

_MIN_IMPORTANCE_FRACTION = 0.1
_MAX_UNIFORM_WIDTH_RATIO = 1.02
# A scale that is corrected for the eye's axial length varies within one scan protocol.
_MAX_UNIFORM_FIELD_RATIO = 1.25
_PIXEL_GRID_FAMILIES = ("windows", "texture")
_PIXEL_GRID_MEASURES = ("fractal_dimension", "fractal_dimension_mask")
_TRAITS_BY_KEYWORD = {
    **dict.fromkeys(("intensity", "brightness", "luminance", "contrast", "exposure"), "intensity"),
    **dict.fromkeys(("odr", "color", "colour", "hue", "saturation"), "colour"),
    **dict.fromkeys(("lbp", "glcm", "texture", "sharpness", "blur", "noise", "snr"), "sharpness"),
}


def describe_camera_dependence(
    ranking: Sequence[RankedFeature], provenance: TrainingProvenance | None
) -> str | None:
    """Return a warning if camera-dependent features hold much of the importance in `ranking`.

    A feature that depends on the resolution counts only if the images of `provenance` differ in it.
    """
    entries = []
    traits: set[str] = set()
    for entry in ranking:
        keywords = _TRAITS_BY_KEYWORD.keys() & split_words(entry.feature)
        feature_traits = {_TRAITS_BY_KEYWORD[keyword] for keyword in keywords}
        if provenance and _varies_with_resolution(entry.feature, provenance):
            feature_traits.add("resolution")
        if feature_traits:
            entries.append(entry)
            traits |= feature_traits
    importance_fraction = sum(entry.share for entry in entries)
    if importance_fraction < _MIN_IMPORTANCE_FRACTION:
        return None
    return (
        f"Camera traits ({', '.join(sorted(traits))}) affect the features that hold "
        f"{importance_fraction:.0%} of the model's importance: "
        f"{format_list([entry.feature for entry in entries])}. Check that every class was imaged "
        "with the same cameras and settings, and validate it before using another camera."
    )


def _varies_with_resolution(name: str, provenance: TrainingProvenance) -> bool:
    """Return True if the feature `name` depends on a resolution that varies in `provenance`."""
    is_in_pixels = "px" in split_words(name)
    has_mixed_widths = _exceeds_ratio(provenance.width_px, _MAX_UNIFORM_WIDTH_RATIO)
    if provenance.modality != "octa":
        return is_in_pixels and has_mixed_widths
    uses_pixel_grid = name in CATALOG and (
        CATALOG[name].family in _PIXEL_GRID_FAMILIES
        or name.rpartition(".")[2] in _PIXEL_GRID_MEASURES
    )
    has_mixed_fields = _exceeds_ratio(provenance.width_mm, _MAX_UNIFORM_FIELD_RATIO)
    return (is_in_pixels or uses_pixel_grid) and (has_mixed_widths or has_mixed_fields)


def _exceeds_ratio(bounds: tuple[float, float] | None, max_ratio: float) -> bool:
    return bounds is not None and bounds[1] > max_ratio * bounds[0]
