"""Tortuosity measures, for all modalities."""

from collections.abc import Callable
from functools import partial

import numpy as np

from retinome.biomarkers import units
from retinome.biomarkers.centerline_points import get_length_weights
from retinome.biomarkers.context import MeasurementContext, MeasurementTarget, cache_per_image
from retinome.biomarkers.graph.vessel_graph import ComplexArray
from retinome.biomarkers.registry import (
    RETINOME_SOURCE,
    SLO_PAPER,
    TREES_IN_QUADRANTS,
    TREES_IN_REGIONS,
    VESSELS,
    make_applicability,
    register_biomarker,
)
from retinome.biomarkers.segments import Segments, get_branch_segments
from retinome.biomarkers.sliding_segments import get_sliding_segments
from retinome.types import IntArray

_SegmentGetter = Callable[[MeasurementContext, str, str], Segments]
"""Returns the segments of a structure in a region."""

_HART_SOURCE = "Hart et al. 1999"
_SLIDING_DEFINITION = (
    "over sliding segments of 1/12 of the field size, outside the disc. Thin vessels, bifurcations "
    "and outlier bends (on OCTA also the scan's corners) are down-weighted."
)
# A path through a capillary mesh is arbitrary, so on OCTA only the large vessels have these.
_SLIDING_APPLICABILITY = TREES_IN_REGIONS + make_applicability(
    ["large_vessels"], modalities=["octa"]
)
_SUBDIVISION_FRACTIONS = np.linspace(0, 1, 9)[:, None]
# A bend with a radius over this multiple of the field of view's size counts as straight.
_MAX_BEND_RADIUS_FACTOR = 4
_MIN_TURN_POINT_COUNT = 3
# A turn that forms a closed loop has a chord near 0, and would dominate the sum.
_MAX_TURN_ARC_CHORD_RATIO = 3


@register_biomarker(
    "tortuosity_distance",
    "Arc length over chord length of each segment between bifurcations, length-weighted; 1 if "
    "straight.",
    applies_to=VESSELS + TREES_IN_QUADRANTS,
    family="tortuosity",
    source=_HART_SOURCE,
    version=4,
)
def compute_distance_tortuosity(
    target: MeasurementTarget, get_segments: _SegmentGetter = get_branch_segments
) -> float:
    segments = get_segments(*target)
    return 1 + segments.compute_mean_excess(segments.arc_chord_ratios)


@register_biomarker(
    "tortuosity_curvature",
    "The integral of squared curvature over arc length, away from junctions, with lengths in "
    "disc diameters.",
    applies_to=TREES_IN_REGIONS,
    family="tortuosity",
    source=_HART_SOURCE,
    units=units.PER_DD_SQUARED,
)
def compute_curvature_tortuosity(target: MeasurementTarget) -> float:
    return float(get_length_weights(*target) @ target.graph.curvature**2)


@register_biomarker(
    "tortuosity_density",
    "(n - 1)/n times 1/L times the sum of (arc/chord - 1) over the n turns between the "
    "inflections of a segment, whose length between bifurcations is L disc diameters; "
    "length-weighted.",
    applies_to=TREES_IN_REGIONS,
    family="tortuosity",
    source="Grisan et al. 2008",
    units=units.PER_DD,
    version=2,
)
def compute_tortuosity_density(target: MeasurementTarget) -> float:
    segments = get_branch_segments(*target)
    inflections = _get_inflections(target.context, target.structure)
    # Keep the inflections that lie inside a segment, away from its ends.
    segment_ids = np.searchsorted(segments.first + _MIN_TURN_POINT_COUNT, inflections, "right") - 1
    inflections = inflections[
        (segment_ids >= 0) & (inflections <= segments.last[segment_ids] - _MIN_TURN_POINT_COUNT)
    ]
    turns = segments._replace(
        first=np.sort(np.concatenate([segments.first, inflections])),
        last=np.sort(np.concatenate([segments.last, inflections])),
    )
    segment_ids = np.searchsorted(segments.first, turns.first, "right") - 1
    turn_counts = np.bincount(segment_ids)
    turn_excess = np.minimum(turns.arc_chord_ratios, _MAX_TURN_ARC_CHORD_RATIO) - 1
    excess_sums = np.bincount(segment_ids, turn_excess)
    densities = (turn_counts - 1) / turn_counts * excess_sums / segments.arc_lengths
    return max(0.0, segments.compute_mean(densities))


@register_biomarker(
    "tortuosity_regression",
    "Standard deviation of each segment between bifurcations across its total-least-squares line, "
    "over that along the line; length-weighted; 0 if straight.",
    applies_to=VESSELS,
    family="tortuosity",
    source=f"{SLO_PAPER}, in a form of {RETINOME_SOURCE}'s that ignores direction",
    version=4,
)
def compute_regression_tortuosity(
    target: MeasurementTarget, get_segments: _SegmentGetter = get_branch_segments
) -> float:
    segments = get_segments(*target)
    moments = _get_cumulative_moments(target.context, target.structure, get_segments)
    mean, mean_square, mean_squared_modulus = (
        moments.take(segments.last, axis=1) - moments.take(segments.first, axis=1)
    ) / segments.arc_lengths
    # The sum and the difference of the eigenvalues of each segment's covariance matrix.
    trace = mean_squared_modulus.real - np.abs(mean) ** 2
    eigenvalue_gap = np.abs(mean_square - mean**2)
    variance_ratios = np.maximum(trace - eigenvalue_gap, 0) / (trace + eigenvalue_gap)
    return segments.compute_mean(np.sqrt(variance_ratios))


@register_biomarker(
    "tortuosity_subdivision",
    "Tau: each segment between bifurcations is divided into 1, 2, 4 and 8 equal parts, and its arc "
    "length over the sum of the parts' chord lengths, minus 1, is averaged over the four; "
    "length-weighted; 0 if straight. The fundus paper gives no formula, so values are not "
    "comparable with its own.",
    applies_to=VESSELS,
    family="tortuosity",
    source="after Wang et al. 2021",
    version=4,
)
def compute_subdivision_tortuosity(
    target: MeasurementTarget, get_segments: _SegmentGetter = get_branch_segments
) -> float:
    segments = get_segments(*target)
    indices = np.rint(segments.first + _SUBDIVISION_FRACTIONS * (segments.last - segments.first))
    vertices = segments.position.take(indices.astype(np.intp))
    chord_sums = np.array(
        [np.abs(vertices[step::step] - vertices[:-step:step]).sum(axis=0) for step in (1, 2, 4, 8)]
    )
    return segments.compute_mean_excess(segments.divide_arc_lengths(chord_sums).mean(axis=0))


_SQUARE_ROOT_DEFINITION = " The ratio minus 1 is averaged as its square root."
for _name, _formula, _averaging in (
    ("tortuosity_distance", compute_distance_tortuosity, _SQUARE_ROOT_DEFINITION),
    ("tortuosity_regression", compute_regression_tortuosity, ""),
    ("tortuosity_subdivision", compute_subdivision_tortuosity, _SQUARE_ROOT_DEFINITION),
):
    register_biomarker(
        f"sliding_{_name}",
        f"A variant of `{_name}` for repeatability: the same formula {_SLIDING_DEFINITION}"
        f"{_averaging}",
        applies_to=_SLIDING_APPLICABILITY,
        family="tortuosity",
        source=RETINOME_SOURCE,
    )(partial(_formula, get_segments=get_sliding_segments))


@cache_per_image
def _get_inflections(context: MeasurementContext, structure: str) -> IntArray:
    max_radius_px = _MAX_BEND_RADIUS_FACTOR * context.grid.fov_size_px
    return context.get_graph(structure).find_inflections(max_radius_px)


@cache_per_image
def _get_cumulative_moments(
    context: MeasurementContext, structure: str, get_segments: _SegmentGetter
) -> ComplexArray:
    """Return the cumulative line integrals of z = x + iy, z² and |z|², of shape (3, points)."""
    segments = get_segments(context, structure, "whole")
    z = (segments.position + np.roll(segments.position, 1)) / 2 - segments.position.mean()
    step_lengths = np.diff(segments.cumulative_length, prepend=0)
    return np.cumsum(step_lengths * [z, z * z, z * z.conj()], axis=1)
