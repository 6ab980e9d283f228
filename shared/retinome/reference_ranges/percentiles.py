"""Place a result's biomarkers in reference ranges, or say why a range does not apply."""

from collections.abc import Sequence
from dataclasses import replace

from retinome.analysis import Analysis
from retinome.biomarkers.networks import find_required_networks
from retinome.biomarkers.versions import find_changed_biomarkers
from retinome.classifiers.applicability import describe_width_mismatch
from retinome.reference_ranges.curve import LIMIT_PERCENTILES, AgeSpans, Curve, build_terms
from retinome.reference_ranges.reference_range import ReferenceRange
from retinome.schemas import ImageFacts, Percentile, RangeComparison, Result
from retinome.text import format_list

MAX_PIXEL_WIDTH_RATIO = 1.02
"""Biomarkers in pixels are comparable only between images that differ less in width."""


def add_percentiles(analysis: Analysis, ranges: Sequence[ReferenceRange]) -> Analysis:
    """Return `analysis` with its comparison to each of `ranges`."""
    if not ranges:
        return analysis
    comparisons = [compare_to_range(analysis.result, item) for item in ranges]
    return replace(
        analysis, result=analysis.result.model_copy(update={"reference_ranges": comparisons})
    )


def compare_to_range(result: Result, reference_range: ReferenceRange) -> RangeComparison:
    """Return the percentile of each biomarker of `reference_range` in `result`, or the reasons."""
    comparison = RangeComparison(
        name=reference_range.name,
        version=reference_range.version,
        reason=_describe_image_mismatch(result, reference_range)
        or _describe_patient_mismatch(result.image, reference_range.age_spans),
    )
    if comparison.reason:
        return comparison
    for name, curve in reference_range.curves.items():
        value = result.biomarkers.get(name)
        reason = _describe_biomarker_mismatch(result, reference_range, name)
        if reason := reason or _describe_patient_mismatch(result.image, curve.age_spans):
            comparison.unavailable[name] = reason
        elif value is None:
            comparison.unavailable[name] = result.unavailable.get(name, "it was not measured")
        else:
            comparison.percentiles[name] = _locate_value(value, curve, result.image)
    if not comparison.percentiles:
        comparison.reason = "; ".join(dict.fromkeys(comparison.unavailable.values()))
    return comparison


def _locate_value(value: float, curve: Curve, image: ImageFacts) -> Percentile:
    terms = build_terms(image.age_years or 0, image.sex or "")
    low, high = (float(curve.compute_values(limit, terms)) for limit in LIMIT_PERCENTILES)
    return Percentile(
        percentile=round(float(curve.compute_percentiles(value, terms)), 1),
        low=low,
        high=high,
        status="below" if value < low else "above" if value > high else "within",
    )


def _describe_image_mismatch(result: Result, reference_range: ReferenceRange) -> str | None:
    image, origin = result.image, reference_range.origin
    cameras, centerings = reference_range.cameras, reference_range.centerings
    if image.modality != origin.modality:
        return f"it is for {origin.modality} images, not {image.modality}"
    if not result.quality.gradable:
        return "the image is ungradable"
    if image.camera and cameras and image.camera.casefold() not in map(str.casefold, cameras):
        return f"the camera is {image.camera}, and the controls' is {format_list(cameras)}"
    if mismatch := describe_width_mismatch(result, origin, "the controls' are", in_pixels=True):
        return f"the camera or the scale differs: {mismatch}"
    if centerings and image.centering not in centerings:
        return f"the centring differs: {image.centering}, not {format_list(centerings)}"
    return None


def _describe_patient_mismatch(image: ImageFacts, age_spans: AgeSpans) -> str | None:
    if image.age_years is None:
        return "the patient's age is unknown"
    if image.sex is None:
        return "the patient's sex is unknown"
    if image.sex not in age_spans:
        return "it has too few controls of the patient's sex"
    youngest, oldest = age_spans[image.sex]
    if not youngest <= image.age_years <= oldest:
        return f"the patient's age is outside the {youngest:g} to {oldest:g} years of its controls"
    return None


def _describe_biomarker_mismatch(
    result: Result, reference_range: ReferenceRange, name: str
) -> str | None:
    origin, provenance = reference_range.origin, result.provenance
    advice = "since it was fitted; analyse its controls and fit it again"
    if find_changed_biomarkers([name], origin.definitions, provenance.definitions):
        return f"the definition has changed {advice}"
    networks = (
        origin.weights.keys() & provenance.weights.keys() & set(find_required_networks([name]))
    )
    if any(origin.weights[network] != provenance.weights[network] for network in networks):
        return f"the weights have changed {advice}"
    if name.endswith("_px"):
        widths_px = [result.image.width, *(origin.width_px or ())]
        if max(widths_px) > MAX_PIXEL_WIDTH_RATIO * min(widths_px):
            return "it is in pixels, and the controls' images have another size"
    return None
