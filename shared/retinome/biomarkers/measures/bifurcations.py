"""Branching measures: junction density, bifurcation angle and the temporal arcades' angle."""

import numpy as np

from retinome.biomarkers import units
from retinome.biomarkers.arcades import find_arcade_points
from retinome.biomarkers.bifurcation_geometry import get_bifurcations
from retinome.biomarkers.centerline_points import get_pixel_indices, require_centerline_length
from retinome.biomarkers.context import (
    MeasurementTarget,
    UnmeasurableError,
)
from retinome.biomarkers.registry import (
    RETINOME_SOURCE,
    TREE_STRUCTURES,
    VESSELS,
    make_applicability,
    register_biomarker,
)
from retinome.types import BoolArray, FloatArray

_MIN_ARCADE_CIRCLE_COUNT = 3


@register_biomarker(
    "junction_density",
    "Branch points over centreline length; crossings are left out.",
    applies_to=VESSELS,
    family="branching",
    source=RETINOME_SOURCE,
    units=units.PER_LENGTH,
)
def compute_junction_density(target: MeasurementTarget) -> float:
    junctions = target.graph.junctions
    is_bifurcation = _is_in_region(target, junctions.x, junctions.y) & ~junctions.is_crossing
    return np.count_nonzero(is_bifurcation) / require_centerline_length(target)


@register_biomarker(
    "bifurcation_angle",
    "Mean angle between the two daughters of a bifurcation, outside the disc. The parent is the "
    "branch that leads to the disc; where that is unknown, the daughters are the closest pair.",
    applies_to=VESSELS,
    family="branching",
    source="after VascX and PVBM",
    units=units.DEGREES,
    version=2,
)
def compute_bifurcation_angle(target: MeasurementTarget) -> float:
    positions, angles = get_bifurcations(target.context, target.structure)
    angles = angles[_is_in_region(target, positions.real, positions.imag)]
    if len(angles) == 0:
        raise UnmeasurableError("no bifurcation was found in the region")
    return float(angles.mean())


@register_biomarker(
    "temporal_angle",
    "Angle at the disc's centre between the two arcades, the dominant vessels on either side of "
    "the line to the fovea; the median of 11 circles from half of the disc-to-fovea distance to "
    "all of it.",
    applies_to=make_applicability(TREE_STRUCTURES),
    family="branching",
    source="after VascX",
    units=units.DEGREES,
    version=2,
)
def compute_temporal_angle(target: MeasurementTarget) -> float:
    angles = np.abs(np.angle(find_arcade_points(target), deg=True)).sum(axis=0)
    angles = angles[np.isfinite(angles)]
    if len(angles) < _MIN_ARCADE_CIRCLE_COUNT:
        raise UnmeasurableError("the two temporal arcades were not both found")
    return float(np.median(angles))


def _is_in_region(target: MeasurementTarget, x: FloatArray, y: FloatArray) -> BoolArray:
    region_mask = target.context.get_region(target.region).mask
    return region_mask.take(get_pixel_indices(target.context, x, y))
