"""Format names, values and results as display text for clinicians."""

import math
import re
from collections.abc import Iterable
from datetime import UTC, datetime

from retinome.biomarkers.catalog import BIOMARKER_SPECS, CATALOG
from retinome.biomarkers.regions import QUADRANTS
from retinome.biomarkers.versions import REMOVED_BIOMARKER_UNITS
from retinome.constants import Eye, Modality
from retinome.schemas import Abstention, Provenance, Quality

RESEARCH_USE_NOTICE = "For research use only. Not for diagnosis or for decisions on treatment."

MODALITY_NAMES: dict[Modality, str] = {
    "fundus": "Fundus photograph",
    "slo": "Infrared SLO",
    "octa": "OCT angiography",
}
EYE_NAMES: dict[Eye | None, str] = {
    "L": "Left eye (OS)",
    "R": "Right eye (OD)",
    None: "Eye unknown",
}

_STRUCTURE_LABELS = {
    "artery": "Arteries",
    "vein": "Veins",
    "disc": "Optic disc",
    "cup": "Optic cup",
    "faz": "Foveal avascular zone",
    "deep_vessels": "Deep plexus",
    "deep_faz": "Deep foveal avascular zone",
    "field": "Field of view",
    "octa": "Angiogram",
    "oct": "Structural OCT",
}
_REGION_LABELS = {
    "zone_b": "zone B",
    "zone_c": "zone C",
    **{quadrant: f"{quadrant} zone C" for quadrant in QUADRANTS},
    "fovea": "central 1 mm",
    "full": "full retina",
    "ilm_opl": "inner retina",
    "opl_bm": "outer retina",
}
_MEASURE_LABELS = {
    "tortuosity_distance": "tortuosity (arc over chord)",
    "tortuosity_curvature": "tortuosity (curvature)",
    "tortuosity_regression": "tortuosity (regression)",
    "tortuosity_subdivision": "tortuosity (subdivision)",
    "fractal_dimension_mask": "fractal dimension (area)",
    "sliding_tortuosity_distance": "sliding-segment tortuosity (arc over chord)",
    "sliding_tortuosity_regression": "sliding-segment tortuosity (regression)",
    "sliding_tortuosity_subdivision": "sliding-segment tortuosity (subdivision)",
    "coarse_fractal_dimension_mask": "coarse fractal dimension (area)",
    "resolved_width": "width without the thinnest vessels",
    "cdr_horizontal": "horizontal cup-to-disc ratio",
    "cdr_vertical": "vertical cup-to-disc ratio",
    "cdr_area": "cup-to-disc ratio by area",
    **{f"rim_width_{quadrant}": f"{quadrant} rim width" for quadrant in QUADRANTS},
    "fd_300": "vessel density within 300 µm (FD-300)",
    "nonperfusion_area": "non-perfused area",
    "nonperfusion_fraction": "non-perfused fraction",
    "fovea_distance": "distance to the fovea",
    "odr": "optical density ratio",
    "crae": "calibre (CRAE)",
    "crve": "calibre (CRVE)",
    "crae_hubbard": "calibre (Hubbard's CRAE)",
    "crve_hubbard": "calibre (Hubbard's CRVE)",
    "count_distinct": "count of distinct ones",
    "count_faint": "count of faint ones",
    "avr": "artery-to-vein ratio",
}
_TOKEN_LABELS = {
    "lbp": "texture pattern",
    "vad": "local area density",
    "vsd": "local length density",
    "vpi": "local perimeter index",
    "vdi": "local diameter",
    "vci": "local complexity",
    "vcp": "local compactness",
    "sp": "local curvature",
    "std": "spread",
    **{token: token.upper() for token in ("amd", "dr", "faz", "ms", "npdr")},
}
_ABBREVIATIONS = {"dr": "diabetic retinopathy", "npdr": "non-proliferative diabetic retinopathy"}
_CLASSIFIER_LABELS = {
    "fundus-dr": "diabetic retinopathy classifier",
    "fundus-referable-dr": "referable retinopathy classifier",
    "fundus-mild-npdr": "mild retinopathy classifier",
    "octa-diabetes": "diabetes classifier",
}
_NETWORK_LABELS = {
    "fundus_vessels": "vessel network",
    "slo_vessels": "vessel network",
    "octa": "OCTA network",
    "locator": "landmark network",
    "disc": "optic disc network",
    "modality": "image type network",
}
# The identifiers that occur in reasons and notes, besides biomarker names.
_IDENTIFIER_LABELS = {
    "octa_full": "full retina angiogram",
    "octa_ilm_opl": "inner retina angiogram",
    "octa_opl_bm": "outer retina angiogram",
    "octa_deep": "deep plexus angiogram",
    "oct_full": "full retina OCT",
    "oct_ilm_opl": "inner retina OCT",
    "oct_opl_bm": "outer retina OCT",
    "fundus_vessels": "the vessel network",
    "slo_vessels": "the vessel network",
    "locator": "the landmark network",
}
_IDENTIFIER_PATTERN = re.compile(r"\w+(?:\.\w+)*")
_HIDDEN_UNITS = ("ratio", "dimensionless", "count")
_SPECS_BY_NAME = {spec.name: spec for spec in BIOMARKER_SPECS}
_MAX_DECIMALS = 6


def format_identifier(name: str) -> str:
    """Return the snake_case `name` as words: `mild_npdr` gives "mild NPDR"."""
    return " ".join(_TOKEN_LABELS.get(token, token) for token in name.split("_"))


def describe_abbreviations(class_names: Iterable[str]) -> list[str]:
    """Return a sentence that expands each known abbreviation in `class_names`."""
    tokens = {token for name in class_names for token in name.split("_")}
    return [
        f"{abbreviation.upper()} is {expansion}."
        for abbreviation, expansion in _ABBREVIATIONS.items()
        if abbreviation in tokens
    ]


def format_analysis_time(timestamp: datetime) -> dict[str, str]:
    """Return `timestamp` as a report header entry, which distinguishes reports of one image."""
    return {"Analysed": f"{timestamp.astimezone(UTC):%Y-%m-%d %H:%M} UTC"}


def format_structure_name(structure: str) -> str:
    """Return the capitalized label of `structure`: `disc` gives "Optic disc"."""
    label = _STRUCTURE_LABELS.get(structure) or format_identifier(structure)
    return label[:1].upper() + label[1:]


def format_biomarker_name(name: str) -> str:
    """Return the label of `name`: `artery.zone_b.width_um` gives "Arteries: width, zone B".

    A name that no release had in its catalog is returned unchanged.
    """
    if spec := _SPECS_BY_NAME.get(name):
        structure, region, measure = spec.structure, spec.region, spec.measure.name
    elif name in REMOVED_BIOMARKER_UNITS:
        structure, region, measure = re.sub(r"_(px|um|dd)$", "", name).split(".")
    else:
        return name
    measure_label = _MEASURE_LABELS.get(measure) or format_identifier(measure)
    region_label = _REGION_LABELS.get(region) or format_identifier(region)
    region_suffix = "" if region == "whole" else f", {region_label}"
    return f"{format_structure_name(structure)}: {measure_label}{region_suffix}"


def format_classifier_name(name: str) -> str:
    """Return the description of the bundled classifier `name`, or a user's own `name`."""
    return f"the {_CLASSIFIER_LABELS[name]}" if name in _CLASSIFIER_LABELS else name


def replace_internal_names(text: str) -> str:
    """Return `text` with labels in place of the names of biomarkers, projections and networks."""

    def get_label(match: re.Match[str]) -> str:
        label = format_biomarker_name(match[0])
        return _IDENTIFIER_LABELS.get(label, label) if label == match[0] else f"“{label}”"

    return _IDENTIFIER_PATTERN.sub(get_label, text)


def get_unit(name: str) -> str:
    """Return the unit of the biomarker `name`, or "dimensionless" if it is unknown.

    A stored result may hold a biomarker that a later release has removed.
    """
    return (
        CATALOG[name].unit
        if name in CATALOG
        else REMOVED_BIOMARKER_UNITS.get(name, "dimensionless")
    )


def format_quantity(name: str, value: float | None) -> str:
    """Return `value` of the biomarker `name`, rounded and with its unit, or "not measured"."""
    if value is None:
        return "not measured"
    unit = get_unit(name)
    # Values just above 1, such as tortuosity, differ only in their later digits.
    significant_digits = 4 if 1 <= abs(value) < 2 else 3
    decimals = 0
    if value and unit != "count":
        decimals = significant_digits - 1 - math.floor(math.log10(abs(value)))
    number = f"{value:,.{min(max(decimals, 0), _MAX_DECIMALS)}f}"
    if unit in _HIDDEN_UNITS:
        return number
    return f"{number}°" if unit == "degree" else f"{number} {unit.removeprefix('1')}"


def format_probability(probability: float) -> str:
    """Return `probability` as a percentage, never 0% or 100%, which would imply certainty."""
    if probability < 0.005:
        return "under 1%"
    return "over 99%" if probability >= 0.995 else f"{probability:.0%}"


def format_quality(quality: Quality) -> str:
    """Return a sentence on whether the image is gradable, with the reasons in `quality`."""
    if quality.gradable:
        return "Gradable."
    reasons = replace_internal_names("; ".join(reason.rstrip(".") for reason in quality.reasons))
    return f"Ungradable: {reasons}. Its measurements are unreliable, and no prediction is made."


def format_abstention(abstention: Abstention) -> str:
    """Return a sentence with the classifier and the reason of `abstention`."""
    reason = replace_internal_names(abstention.reason.rstrip("."))
    return f"No prediction by {format_classifier_name(abstention.classifier)}: {reason}."


def format_versions(provenance: Provenance) -> str:
    """Return the code, definitions, weights and classifier versions of `provenance` on one line."""
    versions = [
        ("Retinome", provenance.code),
        ("definitions", provenance.definitions),
        *((_NETWORK_LABELS.get(name, name), digest) for name, digest in provenance.weights.items()),
        *(
            (_CLASSIFIER_LABELS.get(name, name), digest)
            for name, digest in provenance.classifiers.items()
        ),
    ]
    return ", ".join(f"{label} {version}" for label, version in versions)
