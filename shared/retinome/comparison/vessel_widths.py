"""The width of each vessel segment that two registered images both show."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from retinome.annotations.vessel_segments import (
    VesselSegment,
    get_vessel_masks,
    list_graph_segments,
)
from retinome.biomarkers.centerline_points import get_pixel_indices
from retinome.biomarkers.context import MeasurementContext, UnmeasurableError
from retinome.biomarkers.graph.vessel_graph import ComplexArray, VesselGraph
from retinome.comparison.registration.alignment import Alignment
from retinome.comparison.registration.refinement import map_centerlines, match_centerlines
from retinome.comparison.registration.vessel_map import Centerlines
from retinome.types import FloatArray, IntArray, Point

# A fraction of the field size.
_MIN_LENGTH_FRACTION = 0.025
# The centerline of a wide vessel moves when one of its edges does.
_TOLERANCE_FACTOR = 1.5
# Of the points with the largest differences in each direction, which are mostly near a branch that
# only one mask has.
_TRIMMED_FRACTION = 0.15
_POINT_STRIDE = 2


class WidthPair(NamedTuple):
    """The mean width of `segment` in both images, over `length_px`. In the baseline's pixels."""

    segment: VesselSegment
    points: FloatArray
    """The points of `segment` from its first in the overlap to its last."""
    length_px: float
    baseline: float
    follow_up: float


def measure_width_pairs(alignment: Alignment) -> list[WidthPair]:
    """Return the widths of the baseline's segments, at the points where both images have one.

    Widths are read from the mask of all vessels, so that artery/vein errors do not affect them.
    Capillaries are left out, because an angiogram does not resolve their width.
    """
    context = alignment.baseline.context
    structure = "large_vessels" if context.image.modality == "octa" else "vessels"
    try:
        graph = context.get_graph(structure)
        follow_up_graph = alignment.follow_up.context.get_graph(structure)
    except UnmeasurableError:
        return []
    segments = _list_segments(context)
    if not (segments and len(graph.x) and len(follow_up_graph.x)):
        return []
    is_sampled = (graph.width > 0) & (np.arange(len(graph.x)) % _POINT_STRIDE == 0)
    points, baseline_widths = (
        Centerlines.from_graph(graph).select_points(is_sampled),
        graph.width[is_sampled],
    )
    follow_up_widths = _match_widths(alignment, points, follow_up_graph)
    segment_indices = _assign_segments(alignment, points.position, segments)
    is_shared = alignment.baseline.overlap_mask.take(
        get_pixel_indices(context, points.position.real, points.position.imag)
    )
    segment_indices[(follow_up_widths == 0) | ~is_shared] = -1
    lengths = np.bincount(segment_indices + 1, _POINT_STRIDE * points.length)[1:]
    pairs = []
    for index in np.flatnonzero(lengths >= _MIN_LENGTH_FRACTION * context.grid.fov_size_px):
        is_in_segment = segment_indices == index
        widths = _compute_trimmed_means(
            baseline_widths[is_in_segment], follow_up_widths[is_in_segment]
        )
        sizes_px = (float(size / context.grid.scale_factor) for size in (lengths[index], *widths))
        segment = segments[index]
        pairs.append(WidthPair(segment, _clip_points(alignment, segment.points), *sizes_px))
    return pairs


def _clip_points(alignment: Alignment, points: FloatArray) -> FloatArray:
    context = alignment.baseline.context
    x, y = np.array(context.grid.transform_point(Point(*points.T)))
    is_shared = alignment.baseline.overlap_mask.take(get_pixel_indices(context, x, y))
    return points[is_shared.argmax() : len(points) - is_shared[::-1].argmax()]


def _list_segments(context: MeasurementContext) -> list[VesselSegment]:
    return [
        segment
        for structure in get_vessel_masks(context)
        if structure not in ("capillaries", "deep_vessels")
        for segment in list_graph_segments(context, structure)
    ]


def _match_widths(
    alignment: Alignment, points: Centerlines, follow_up_graph: VesselGraph
) -> FloatArray:
    """Return the follow-up's width at the baseline's `points`, in its pixels; 0 if unmatched."""
    mapped = map_centerlines(points, alignment.transform)
    tolerance_px = _TOLERANCE_FACTOR * alignment.follow_up.tolerance_px
    matches = match_centerlines(mapped, Centerlines.from_graph(follow_up_graph), tolerance_px)
    # The local magnification across the vessel, which varies over a curved retina.
    normals = alignment.transform.map_vectors(points.position, 1j * points.tangent)
    magnifications = np.abs((normals * mapped.tangent.conj()).imag) + 1e-12
    widths = follow_up_graph.width[matches.target_indices] / magnifications
    return np.asarray(widths * matches.is_matched)


def _assign_segments(
    alignment: Alignment, points: ComplexArray, segments: list[VesselSegment]
) -> IntArray:
    """Return the index in `segments` of each of `points` of the baseline's grid; -1 if none."""
    x, y = np.concatenate([segment.points for segment in segments]).T
    tree = KDTree(
        np.column_stack(alignment.baseline.context.grid.transform_point(Point(x, y))),
        balanced_tree=False,
    )
    _, nearest = tree.query(
        np.column_stack([points.real, points.imag]),
        distance_upper_bound=alignment.baseline.tolerance_px,
    )
    counts = [len(segment.points) for segment in segments]
    # The tree returns its size for a point without a neighbor.
    return np.asarray(np.append(np.repeat(np.arange(len(segments)), counts), -1)[nearest])


def _compute_trimmed_means(first: FloatArray, second: FloatArray) -> Iterator[float]:
    trimmed_count = int(_TRIMMED_FRACTION * len(first))
    indices = np.argsort(second - first)[trimmed_count : len(first) - trimmed_count]
    return (float(widths[indices].mean()) for widths in (first, second))
