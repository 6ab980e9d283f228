"""Fixed-length segments that slide along the vessels, for the `sliding_tortuosity_` measures.

The arc-to-chord ratio grows with segment length, and the length between bifurcations is not
repeatable: one small branch that only some images show halves it. Overlapping segments of equal
length do not depend on it.
"""

from contextlib import suppress
from functools import reduce

import cv2
import numpy as np

from retinome.biomarkers.centerline_points import (
    find_runs,
    get_points_in_region,
    get_points_outside_disc,
)
from retinome.biomarkers.context import MeasurementContext, UnmeasurableError, cache_per_image
from retinome.biomarkers.graph.vessel_graph import VesselGraph
from retinome.biomarkers.segments import MIN_SEGMENT_LENGTH_FRACTION, NO_SEGMENT_REASON, Segments
from retinome.types import BoolArray, FloatArray

# Fractions of the field of view's size.
_SEGMENT_LENGTH_FRACTION = 1 / 12
_MAX_OSCILLATION_RADIUS_FRACTION = 1 / 30
_MIN_FULL_WEIGHT_WIDTH_FRACTION = 1 / 150
# A segment covers at most this fraction of its run of points, so a short run has few segments.
_MAX_RUN_FRACTION = 0.7
# Segments overlap so much that a smaller stride adds no information.
_STRIDE_POINTS = 4
_WEIGHT_PER_BIFURCATION = 0.4
# A bend is an outlier if its arc-to-chord ratio less 1 exceeds both this multiple of its vessel's
# mean and this minimum.
_OUTLIER_EXCESS_FACTOR = 20
_MIN_OUTLIER_EXCESS = 0.14
_OCTA_SIZE_PX = 320
_OCTA_BLUR_SIGMA_PX = 1.4
_OCTA_THRESHOLDS = (0.2, 0.33, 0.46)
# The weight falls from 1 to _CORNER_WEIGHT between these distances from the scan's center, as
# fractions of its size. It stays positive so that vessels only in the corners are still measured.
_OCTA_TAPER_FRACTIONS = (0.35, 0.6)
_CORNER_WEIGHT = 0.01


@cache_per_image
def get_sliding_segments(context: MeasurementContext, structure: str, region: str) -> Segments:
    """Return the weighted sliding segments of `structure` in `region`."""
    if structure == "large_vessels":
        return _make_large_vessel_segments(context)
    # Vessels overlap too much on the disc to be traced.
    is_included = get_points_in_region(context, structure, region) & get_points_outside_disc(
        context, structure
    )
    return _make_sliding_segments(
        context.get_graph(structure), is_included, context.grid.fov_size_px, has_thin_branches=True
    )


def _make_sliding_segments(
    graph: VesselGraph, is_included: BoolArray, fov_size_px: int, *, has_thin_branches: bool
) -> Segments:
    """Return weighted sliding segments over the points of `graph` with `is_included`."""
    run_starts, run_ends = find_runs(is_included, graph.vessel_id)
    run_lengths = graph.cumulative_length[run_ends] - graph.cumulative_length[run_starts]
    run_fractions = np.minimum(
        _MAX_RUN_FRACTION, _SEGMENT_LENGTH_FRACTION * fov_size_px / (run_lengths + 1e-9)
    )
    first = np.flatnonzero(is_included)[::_STRIDE_POINTS]
    run_index = np.searchsorted(run_ends, first)
    last = first + np.rint((run_ends - run_starts) * run_fractions).astype(np.intp)[run_index]
    is_valid = (last <= run_ends[run_index]) & (
        run_lengths[run_index] > MIN_SEGMENT_LENGTH_FRACTION * fov_size_px
    )
    segments = Segments(
        graph.position, graph.cumulative_length, first, last, 1.0 * is_valid, mean_exponent=0.5
    ).select_subset(is_valid)

    width_sums, valid_counts, bifurcation_counts = (
        sums.take(segments.last) - sums.take(segments.first) for sums in graph.prefix_sums
    )
    # Thin vessels are not segmented repeatably, and a turn at a bifurcation is not tortuosity.
    mean_widths = width_sums / np.maximum(valid_counts, 1)
    weight = np.minimum(1, mean_widths / (_MIN_FULL_WEIGHT_WIDTH_FRACTION * fov_size_px)) ** 2
    weight *= _WEIGHT_PER_BIFURCATION**bifurcation_counts
    # An outlier bend at a junction is a tracing error. In a mask without thin branches, any
    # isolated bend may be at an unseen junction.
    may_be_mistraced = valid_counts < segments.last - segments.first
    if not has_thin_branches:
        may_be_mistraced |= ~_is_oscillating(segments, graph, fov_size_px)
    outlier_scores = _compute_outlier_scores(segments, graph, fov_size_px)
    weight *= np.exp(-(outlier_scores**2) * may_be_mistraced) / np.sqrt(
        np.maximum(outlier_scores, 1)
    )
    return segments._replace(weight=weight).select_subset(weight > 0)


def _compute_outlier_scores(segments: Segments, graph: VesselGraph, fov_size_px: int) -> FloatArray:
    """Return each segment's arc-to-chord excess over the outlier threshold of its vessel."""
    excess = np.maximum(segments.arc_chord_ratios - 1, 0)
    vessel_id = graph.vessel_id[segments.first]
    stride_lengths = _STRIDE_POINTS * graph.point_length[segments.first]
    # Padded with straight length, or one sharp bend would raise a short vessel's own threshold.
    padded_lengths = np.bincount(vessel_id, stride_lengths) + fov_size_px
    mean_excess = (np.bincount(vessel_id, stride_lengths * np.sqrt(excess)) / padded_lengths) ** 2
    thresholds = np.maximum(_OUTLIER_EXCESS_FACTOR * mean_excess, _MIN_OUTLIER_EXCESS)
    return np.asarray(excess / thresholds[vessel_id])


def _is_oscillating(segments: Segments, graph: VesselGraph, fov_size_px: int) -> BoolArray:
    """Return whether each segment and its two neighbors span at least two sharp inflections."""
    inflections = graph.find_inflections(_MAX_OSCILLATION_RADIUS_FRACTION * fov_size_px)
    span = segments.last - segments.first
    vessel_id = graph.vessel_id[segments.first]
    start = np.maximum(segments.first - span, np.searchsorted(graph.vessel_id, vessel_id))
    end = np.minimum(segments.last + span, np.searchsorted(graph.vessel_id, vessel_id, "right"))
    return np.asarray(np.searchsorted(inflections, end) - np.searchsorted(inflections, start) >= 2)


def _make_large_vessel_segments(context: MeasurementContext) -> Segments:
    """Return the sliding segments of an angiogram's large vessels.

    These vessels are only a few pixels wide, so their graph is noisy. The mask is therefore
    resampled to a fixed size and thresholded at several levels, and the segments are pooled.
    """
    large_vessels = context.get_mask("large_vessels")
    grid = context.grid
    scale_factor = _OCTA_SIZE_PX / grid.fov_size_px
    size = [max(1, round(scale_factor * length)) for length in (grid.width, grid.height)]
    interpolation = cv2.INTER_CUBIC if scale_factor > 1 else cv2.INTER_AREA
    coverage = cv2.resize(large_vessels.astype(np.float32), size, interpolation=interpolation)
    coverage = cv2.GaussianBlur(coverage, (0, 0), _OCTA_BLUR_SIGMA_PX)
    segment_sets = []
    for threshold in _OCTA_THRESHOLDS:
        graph = context.build_graph(coverage > threshold, _OCTA_SIZE_PX)
        is_long = graph.vessel_lengths > _SEGMENT_LENGTH_FRACTION * _OCTA_SIZE_PX
        with suppress(UnmeasurableError):
            segment_sets.append(
                _make_sliding_segments(
                    graph, is_long[graph.vessel_id], _OCTA_SIZE_PX, has_thin_branches=False
                )
            )
    if not segment_sets:
        raise UnmeasurableError(NO_SEGMENT_REASON)
    return _downweight_corners(reduce(Segments.concatenate, segment_sets), *size)


def _downweight_corners(segments: Segments, width: int, height: int) -> Segments:
    """Reduce the weights near the corners, where a shifted repeat scan shows other vessels."""
    midpoints = (segments.position[segments.first] + segments.position[segments.last]) / 2
    x, y = (midpoints.real + 0.5) / width - 0.5, (midpoints.imag + 0.5) / height - 0.5
    distances = np.hypot(x, y) * max(width, height) / _OCTA_SIZE_PX
    taper = np.interp(distances, _OCTA_TAPER_FRACTIONS, (1, _CORNER_WEIGHT))
    return segments._replace(weight=segments.weight * taper)
