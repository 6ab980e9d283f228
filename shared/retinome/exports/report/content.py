"""Build the text and the figures of the report, independent of its output format."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from retinome.analysis import Analysis
from retinome.annotations.styles import is_deep_only, list_drawn_structures
from retinome.base_schema import Schema
from retinome.biomarkers.key_biomarkers import DEEP_KEY_BIOMARKERS, KEY_BIOMARKERS, UNIT_SUFFIXES
from retinome.exports import display_text
from retinome.exports.overlay import get_hex_color, get_zones
from retinome.exports.report.figures import Figure, build_figures
from retinome.exports.report.reference_text import describe_percentile, describe_ranges
from retinome.exports.report.sectors import SectorTable, build_sector_tables
from retinome.exports.report.waterfall import Waterfall, build_waterfalls
from retinome.exports.visit_text import PATIENT_ID_LABEL, format_visit
from retinome.schemas import Result

_CENTERING_LABELS = {"disc": "optic disc", "macula": "macula", "other": "neither disc nor macula"}
_SOURCE_LABELS = {"request": "as stated", "file": "from the file", "image": "judged from the image"}


class Measurement(Schema):
    """A biomarker formatted for display."""

    name: str
    label: str
    value: str
    """Rounded, with its unit."""
    reason: str
    """Why there is no value; empty if there is one."""
    reference: str = ""
    """Its percentile and its limits in the reference range; empty if no range applies."""
    is_outside_range: bool = False


@dataclass(frozen=True)
class Report:
    """The content that the HTML and PDF renderers lay out."""

    title: str
    notice: str
    metadata: dict[str, str]
    gradable: bool
    quality: str
    figure_rows: list[list[Figure]]
    legend: dict[str, str]
    """The hex color of each drawn structure, by display name."""
    caption: str
    biomarkers: list[Measurement]
    sector_tables: list[SectorTable]
    notes: list[str]
    waterfalls: list[Waterfall]
    missing_predictions: list[str]
    versions: str


def build_report(analysis: Analysis, identity: Mapping[str, str]) -> Report:
    """Return the report of `analysis`, headed by `identity`, such as `{"Patient ID": "12"}`."""
    result = analysis.result
    if PATIENT_ID_LABEL not in identity:
        identity = {**format_visit(result.image), **identity}
    return Report(
        title=format_title(result),
        notice=display_text.RESEARCH_USE_NOTICE,
        metadata={**identity, **format_image_metadata(result)},
        gradable=result.quality.gradable,
        quality=f"Image quality: {display_text.format_quality(result.quality)}",
        figure_rows=build_figures(analysis),
        legend=_build_legend(analysis),
        caption=_format_caption(result),
        biomarkers=[build_measurement(result, name) for name in select_key_biomarkers(result)],
        sector_tables=build_sector_tables(result),
        notes=list_notes(result),
        waterfalls=build_waterfalls(result),
        missing_predictions=describe_missing_predictions(result),
        versions=display_text.format_versions(result.provenance),
    )


def format_title(result: Result) -> str:
    """Return the modality and the eye of `result` as a heading."""
    image = result.image
    return f"{display_text.MODALITY_NAMES[image.modality]} · {display_text.EYE_NAMES[image.eye]}"


def format_image_metadata(result: Result) -> dict[str, str]:
    """Return the image metadata and the quality score of `result` as text, by label."""
    image, sources = result.image, result.image.sources
    metadata = {"Size": f"{image.width} by {image.height} pixels", "Scale": "unknown"}
    if image.um_per_px and sources.um_per_px:
        spacings_um = filter(None, (image.um_per_px, image.um_per_px_y))
        spacing = " by ".join(dict.fromkeys(f"{spacing_um:.3g}" for spacing_um in spacings_um))
        metadata["Scale"] = f"{spacing} µm a pixel, {_SOURCE_LABELS[sources.um_per_px]}"
    if sources.eye:
        laterality = "left" if image.eye == "L" else "right"
        metadata["Eye"] = f"{laterality}, {_SOURCE_LABELS[sources.eye]}"
        if image.observed_eye and image.observed_eye != image.eye:
            observed_side = "left" if image.observed_eye == "L" else "right"
            metadata["Eye"] += f", but the image shows a {observed_side} eye"
    if image.centering and image.modality != "octa":
        metadata["Centred on"] = _CENTERING_LABELS[image.centering]
    if result.quality.score is not None:
        metadata["Quality score"] = f"{result.quality.score:.2f} of 1"
    if image.age_years is not None:
        metadata["Age"] = f"{int(image.age_years)} years"
    if image.sex:
        metadata["Sex"] = image.sex
    if image.slab:
        metadata["Slab"] = image.slab
    return metadata


def select_key_biomarkers(result: Result) -> list[str]:
    """Return the full names of the key biomarkers in `result`, each in its preferred unit."""
    stems = () if is_deep_only(result) else KEY_BIOMARKERS[result.image.modality]
    if "octa_deep" in result.image.projections:
        stems += DEEP_KEY_BIOMARKERS
    names = (_select_unit_variant(result, stem) for stem in stems)
    return [name for name in names if name]


def build_measurement(result: Result, name: str) -> Measurement:
    """Return the biomarker `name` of `result`, formatted for display."""
    reference, is_outside_range = describe_percentile(result, name)
    return Measurement(
        name=name,
        label=display_text.format_biomarker_name(name),
        value=display_text.format_quantity(name, result.biomarkers[name]),
        reason=display_text.replace_internal_names(result.unavailable.get(name, "")),
        reference=reference,
        is_outside_range=is_outside_range,
    )


def list_notes(result: Result) -> list[str]:
    """Return the notes of `result`, preceded by a definition of DD if a key biomarker uses it."""
    values = (build_measurement(result, name).value for name in select_key_biomarkers(result))
    unit_notes = ["DD: disc diameters."] if any(value.endswith("DD") for value in values) else []
    # `describe_missing_predictions` says this without the commands that make a classifier.
    notes = (note for note in result.notes if not note.startswith("No classifier is active"))
    return [*unit_notes, *describe_ranges(result), *map(display_text.replace_internal_names, notes)]


def describe_missing_predictions(result: Result) -> list[str]:
    """Return a sentence per abstention of `result`, or one saying that no classifier is active."""
    if not (result.predictions or result.estimates or result.abstentions):
        return ["No prediction was made: no classifier is active for this kind of image."]
    return [display_text.format_abstention(abstention) for abstention in result.abstentions]


def _select_unit_variant(result: Result, stem: str) -> str | None:
    names = [stem + suffix for suffix in UNIT_SUFFIXES if stem + suffix in result.biomarkers]
    if not names:
        return None
    # The last unit needs no scale, so its reason for a missing value is the root cause.
    return next((name for name in names if result.biomarkers[name] is not None), names[-1])


def _build_legend(analysis: Analysis) -> dict[str, str]:
    masks = analysis.segmentation.masks
    labels = {
        structure: display_text.format_structure_name(structure)
        for structure in list_drawn_structures(analysis.result)
        if masks[structure].any()
    }
    vessel_type_masks = [
        masks[structure]
        for structure in labels
        if structure in ("artery", "vein", "capillaries", "large_vessels")
    ]
    if vessel_type_masks and "vessels" in labels:
        # "vessels" is drawn first, so it is visible only where no vessel type covers it.
        if np.any(masks["vessels"] & ~np.any(vessel_type_masks, axis=0)):
            labels["vessels"] = "Other vessels"
        else:
            del labels["vessels"]
    return {label: get_hex_color(structure) for structure, label in labels.items()}


def _format_caption(result: Result) -> str:
    zones, fovea = get_zones(result), result.landmarks.fovea
    sentences = (zones.caption if zones else "", "The cross is the fovea." if fovea else "")
    return " ".join(filter(None, sentences))
