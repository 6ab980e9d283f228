"""Queries on the centerline points of a structure's vessel graph.

Unless stated otherwise, a returned array has one element per centerline point.
"""

import numpy as np

from retinome.biomarkers.context import (
    MeasurementContext,
    MeasurementTarget,
    UnmeasurableError,
    cache_per_image,
)
from retinome.types import BoolArray, FloatArray, IntArray

NO_VESSEL_REASON = "no vessel was found in the region"


def get_pixel_indices(context: MeasurementContext, x: FloatArray, y: FloatArray) -> IntArray:
    """Return the flat index of the grid pixel nearest to each (`x`, `y`)."""
    grid = context.grid
    return _round_to_pixel(y, grid.height) * grid.width + _round_to_pixel(x, grid.width)


def get_fov_membership(context: MeasurementContext, x: FloatArray, y: FloatArray) -> BoolArray:
    """Return whether each (`x`, `y`) lies in the field of view; it may be outside the grid."""
    height, width = context.fov_mask.shape
    is_in_grid = (x > -0.5) & (x < width - 0.5) & (y > -0.5) & (y < height - 0.5)
    return np.asarray(is_in_grid & context.fov_mask.take(get_pixel_indices(context, x, y)))


def _round_to_pixel(coordinates: FloatArray, size_px: int) -> IntArray:
    # Ties round towards the center, so that a mirrored image gives mirrored pixels.
    shifted = coordinates * (1 - 1e-9) + (0.5 + 1e-9 * (size_px - 1) / 2)
    return np.asarray(shifted.clip(0, size_px - 1, out=shifted), np.intp)


@cache_per_image
def get_centerline_pixel_indices(context: MeasurementContext, structure: str) -> IntArray:
    """Return the flat index of the grid pixel nearest to each point of `structure`."""
    graph = context.get_graph(structure)
    return get_pixel_indices(context, graph.x, graph.y)


@cache_per_image
def get_points_in_region(context: MeasurementContext, structure: str, region: str) -> BoolArray:
    """Return whether each point of `structure` lies in `region`."""
    return context.get_region(region).mask.take(get_centerline_pixel_indices(context, structure))


@cache_per_image
def get_points_outside_disc(context: MeasurementContext, structure: str) -> BoolArray:
    """Return whether each point of `structure` lies outside the optic disc."""
    return ~context.get_mask("disc").take(get_centerline_pixel_indices(context, structure))


@cache_per_image
def get_centerline_length(context: MeasurementContext, structure: str, region: str) -> float:
    """Return the total centerline length of `structure` in `region`, in grid pixels."""
    point_lengths = context.get_graph(structure).point_length
    return float(point_lengths @ get_points_in_region(context, structure, region))


def require_centerline_length(target: MeasurementTarget) -> float:
    """Return the centerline length of `target`; raise UnmeasurableError if it is 0."""
    length = get_centerline_length(*target)
    if length == 0:
        raise UnmeasurableError(NO_VESSEL_REASON)
    return length


@cache_per_image
def get_length_weights(context: MeasurementContext, structure: str, region: str) -> FloatArray:
    """Return weights by length that sum to 1; they are 0 near junctions and outside `region`."""
    valid_lengths = context.get_graph(structure).valid_length
    weights = valid_lengths * get_points_in_region(context, structure, region)
    if (total_weight := weights.sum()) == 0:
        raise UnmeasurableError(NO_VESSEL_REASON)
    return np.asarray(weights / total_weight)


def find_runs(is_selected: BoolArray, labels: IntArray) -> tuple[IntArray, IntArray]:
    """Return the first and last index of each run of `is_selected` with equal `labels`."""
    continues_run = np.zeros(len(is_selected) + 1, np.bool_)
    continues_run[1:-1] = is_selected[1:] & is_selected[:-1] & (labels[1:] == labels[:-1])
    return (
        np.flatnonzero(is_selected & ~continues_run[:-1]),
        np.flatnonzero(is_selected & ~continues_run[1:]),
    )
