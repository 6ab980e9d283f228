"""Caliber measures: mean widths and the central retinal artery and vein equivalents."""

from collections.abc import Callable, Iterable
from functools import partial
from math import hypot, sqrt
from statistics import fmean

import numpy as np

from retinome.biomarkers import units
from retinome.biomarkers.centerline_points import (
    get_length_weights,
    require_centerline_length,
)
from retinome.biomarkers.context import MeasurementContext, MeasurementTarget, cache_per_image
from retinome.biomarkers.measures.density import get_vessel_area
from retinome.biomarkers.registry import (
    FUNDUS_PAPER,
    PLEXUSES,
    RETINOME_SOURCE,
    SLO_PAPER,
    TREES_IN_QUADRANTS,
    TREES_IN_REGIONS,
    VESSELS,
    make_applicability,
    register_biomarker,
)
from retinome.biomarkers.trunks import (
    MIN_ZONE_B_COVERAGE_FRACTION,
    MIN_ZONE_C_COVERAGE_FRACTION,
    count_trunks,
    get_trunk_widths,
)
from retinome.types import FloatArray

_ParentWidthFormula = Callable[[float, float], float]
"""Maps the widths of a narrower and a wider daughter vessel to the width of their parent."""

# As a fraction of the field of view: about 50 µm of a fundus image, or 4 px at 1024 px.
_MIN_RESOLVED_WIDTH_FRACTION = 1 / 256
_THIN_VESSEL_WEIGHT_EXPONENT = 6
_ZONES = ("zone_b", "zone_c")
_KNUDTSON_SOURCE = "Knudtson et al. 2003"
_KNUDTSON_COEFFICIENTS = {"artery": 0.88, "vein": 0.95}
_HUBBARD_FORMULAS_UM: dict[str, _ParentWidthFormula] = {
    "artery": lambda a, b: sqrt(max(0.0, 0.87 * a * a + 1.01 * b * b - 0.22 * a * b - 10.76)),
    "vein": lambda a, b: sqrt(0.72 * a * a + 0.91 * b * b + 450.05),
}


_register_width = partial(
    register_biomarker,
    "width",
    "Length-weighted mean of sub-pixel widths along the centrelines' normals, away from junctions.",
    family="calibre",
    source=FUNDUS_PAPER,
    units=units.LENGTH,
)


@_register_width(applies_to=PLEXUSES, version=2)
@_register_width(applies_to=VESSELS + TREES_IN_QUADRANTS, version=3)
def compute_mean_width(target: MeasurementTarget) -> float:
    return float(get_length_weights(*target) @ target.graph.width)


@register_biomarker(
    "resolved_width",
    "A variant of `width` for repeatability: vessels narrower than 1/256 of the field size are "
    "down-weighted, because their segmentation depends on image quality.",
    applies_to=TREES_IN_REGIONS,
    family="calibre",
    source=RETINOME_SOURCE,
    units=units.LENGTH,
)
def compute_resolved_mean_width(target: MeasurementTarget) -> float:
    resolution_weights = _get_resolution_weights(target.context, target.structure)
    weights = get_length_weights(*target) * resolution_weights
    return float(weights @ target.graph.width / weights.sum())


@register_biomarker(
    "area_per_length",
    "Average width as vessel area over centreline length.",
    applies_to=VESSELS,
    family="calibre",
    source=SLO_PAPER,
    units=units.LENGTH,
)
def compute_area_per_length(target: MeasurementTarget) -> float:
    return get_vessel_area(*target) / require_centerline_length(target)


def compute_knudtson_equivalent(target: MeasurementTarget) -> float:
    """Return the CRAE or CRVE of `target` by Knudtson's formula, in grid pixels."""
    return _get_knudtson_equivalent(*target)


def compute_hubbard_equivalent(target: MeasurementTarget) -> float:
    """Return the CRAE or CRVE of `target` by Hubbard's formula, in grid pixels."""
    formula_um = _HUBBARD_FORMULAS_UM[target.structure]
    px_per_um = target.context.get_px_per_mm() / 1000
    return _compute_central_equivalent(
        target, lambda a, b: formula_um(a / px_per_um, b / px_per_um) * px_per_um
    )


for _structure, _name in (("artery", "crae"), ("vein", "crve")):
    _register_equivalent = partial(
        register_biomarker,
        applies_to=make_applicability([_structure], _ZONES),
        family="calibre",
        version=3,
    )
    _register_equivalent(
        _name,
        "Central retinal equivalent: of the six widest distinct vessels, the widest and the "
        f"narrowest are merged by {_KNUDTSON_COEFFICIENTS[_structure]} sqrt(a² + b²) until one "
        "remains; averaged over up to 19 circles across the zone. Null with fewer than six "
        f"vessels, or with under {MIN_ZONE_B_COVERAGE_FRACTION:.0%} of zone B in view; in zone C "
        f"also with under {MIN_ZONE_C_COVERAGE_FRACTION:.0%} of that zone.",
        source=_KNUDTSON_SOURCE,
        units=units.LENGTH,
    )(compute_knudtson_equivalent)
    _register_equivalent(
        f"{_name}_hubbard",
        "Central retinal equivalent of the six widest distinct vessels by Hubbard's formula, "
        "which holds in micrometres only.",
        source="Hubbard et al. 1999",
        units=units.MICROMETERS,
    )(compute_hubbard_equivalent)


@register_biomarker(
    "avr",
    "Arteriolar-to-venular ratio: Knudtson's CRAE over CRVE.",
    applies_to=make_applicability(["vessels"], _ZONES),
    family="calibre",
    source=_KNUDTSON_SOURCE,
    version=3,
)
def compute_arteriovenous_ratio(target: MeasurementTarget) -> float:
    crae = _get_knudtson_equivalent(target.context, "artery", target.region)
    return crae / _get_knudtson_equivalent(target.context, "vein", target.region)


@register_biomarker(
    "trunk_count",
    "Number of distinct vessels that cross the zone: the median of 19 circles. The central "
    "retinal equivalent requires six.",
    applies_to=make_applicability(["artery", "vein"], _ZONES),
    family="calibre",
    source=RETINOME_SOURCE,
    units=units.COUNT,
)
def compute_trunk_count(target: MeasurementTarget) -> float:
    return count_trunks(*target)


@cache_per_image
def _get_resolution_weights(context: MeasurementContext, structure: str) -> FloatArray:
    """Return a weight per point: 1 from the resolved width up, falling steeply to 0 below it."""
    min_width_px = _MIN_RESOLVED_WIDTH_FRACTION * context.grid.fov_size_px
    ratios = context.get_graph(structure).width / min_width_px
    return np.asarray(np.minimum(ratios, 1, dtype=np.float32) ** _THIN_VESSEL_WEIGHT_EXPONENT)


@cache_per_image
def _get_knudtson_equivalent(context: MeasurementContext, structure: str, zone: str) -> float:
    coefficient = _KNUDTSON_COEFFICIENTS[structure]
    target = MeasurementTarget(context, structure, zone)
    return _compute_central_equivalent(target, lambda a, b: coefficient * hypot(a, b))


def _compute_central_equivalent(target: MeasurementTarget, formula: _ParentWidthFormula) -> float:
    return fmean(_merge_widths(widths, formula) for widths in get_trunk_widths(*target))


def _merge_widths(widths: Iterable[float], formula: _ParentWidthFormula) -> float:
    """Merge the narrowest and the widest of `widths` pairwise by `formula`, until one remains."""
    remaining = sorted(widths)
    while len(remaining) > 1:
        pair_count = len(remaining) // 2
        merged = [formula(remaining[i], remaining[-1 - i]) for i in range(pair_count)]
        unpaired = remaining[pair_count : len(remaining) - pair_count]
        remaining = sorted(merged + unpaired)
    return remaining[0]
