"""Masks resampled to a fixed number of cells across the field of view, at any resolution."""

from math import ceil

import numpy as np

from retinome.biomarkers.context import MeasurementContext, cache_per_image
from retinome.biomarkers.graph.vessel_graph import MAX_POINTS_PER_FOV
from retinome.geometry import resample_mask
from retinome.types import Mask

# Odd, so that there is a center cell and no cell center lies on a pixel edge of a 1024 px image.
CELLS_PER_FOV = 511
# Samples per cell along a centerline. The lower rate misses cells whose corner a centerline cuts,
# which biases the count of the smallest boxes by the line's direction.
_CENTERLINE_OVERSAMPLING = 1.25
_SUPERCOVER_OVERSAMPLING = 6


@cache_per_image
def get_region_cells(context: MeasurementContext, region: str) -> Mask:
    """Return the mask of the cells that lie in `region`."""
    return _resample_to_cells(context, context.get_region(region).mask)


@cache_per_image
def get_centerline_cells(context: MeasurementContext, structure: str) -> Mask:
    """Return the mask of an 8-connected path of cells along the centerlines of `structure`."""
    return _rasterize_centerlines(context, structure, _CENTERLINE_OVERSAMPLING)


def get_supercover_cells(context: MeasurementContext, structure: str) -> Mask:
    """Return the mask of the cells that the centerlines of `structure` intersect."""
    return _rasterize_centerlines(context, structure, _SUPERCOVER_OVERSAMPLING)


@cache_per_image
def get_mask_cells(context: MeasurementContext, structure: str) -> Mask:
    """Return the cells of `structure`, centerlines included so that no thin vessel is lost."""
    mask_cells = _resample_to_cells(context, context.get_mask(structure))
    return mask_cells | get_centerline_cells(context, structure)


def _rasterize_centerlines(
    context: MeasurementContext, structure: str, oversampling: float
) -> Mask:
    graph, grid = context.get_graph(structure), context.grid
    cells = np.zeros_like(get_region_cells(context, "whole"))
    height, width = cells.shape
    # Points are up to one cell apart, or several in a small image, so each step is interpolated.
    point_count = min(grid.fov_size_px, MAX_POINTS_PER_FOV)
    samples_per_step = ceil(oversampling * CELLS_PER_FOV / point_count)
    step_fractions = (
        np.arange(samples_per_step)[:, None] / samples_per_step * (graph.step_length > 0)
    )
    x, y = (
        coordinates + 0.5 - step_fractions * np.diff(coordinates, prepend=0)
        for coordinates in (graph.x, graph.y)
    )
    columns = np.clip(x * (width / grid.width), 0, width - 1).astype(np.intp)
    rows = np.clip(y * (height / grid.height), 0, height - 1).astype(np.intp)
    cells.ravel()[rows * width + columns] = True
    return cells


def _resample_to_cells(context: MeasurementContext, mask: Mask) -> Mask:
    grid = context.grid
    width, height = (
        int(CELLS_PER_FOV * size_px / grid.fov_size_px) | 1 for size_px in (grid.width, grid.height)
    )
    return resample_mask(mask, width, height)
