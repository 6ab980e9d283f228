"""Fractal dimensions by box counting and by the sandbox method.

A box is centered on every cell of the normalized grid, which averages the count over all offsets.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import pairwise
from math import exp, log, sumprod

import cv2
import numpy as np
from numpy.typing import NDArray

from retinome.biomarkers import units
from retinome.biomarkers.centerline_points import NO_VESSEL_REASON
from retinome.biomarkers.context import (
    MeasurementContext,
    MeasurementTarget,
    UnmeasurableError,
    cache_per_image,
)
from retinome.biomarkers.normalized_grid import (
    get_centerline_cells,
    get_mask_cells,
    get_region_cells,
    get_supercover_cells,
)
from retinome.biomarkers.registry import (
    FUNDUS_PAPER,
    RETINOME_SOURCE,
    SLO_PAPER,
    TREE_REGIONS,
    VESSELS,
    VESSELS_AND_PLEXUSES,
    make_applicability,
    register_biomarker,
)
from retinome.images.mask_words import WORD_SIZE_PX, Words, pack_rows
from retinome.types import FloatArray, IntArray, Mask

_CellGetter = Callable[[MeasurementContext, str], Mask]
_BoxSizes = tuple[int, ...]
"""Ascending side lengths in cells. They are odd, so that a box has a center cell."""

_BOX_SIZES = (3, 5, 9, 17, 33, 65, 129)
_COARSE_CENTERLINE_BOX_SIZES = (17, 33, 65)
# Smaller boxes would fit in the gaps of a capillary mesh, whose size depends on the resolution.
_COARSE_OCTA_CENTERLINE_BOX_SIZES = (33, 65, 129)
_COARSE_MASK_BOX_SIZES = (9, 17, 33)
_BOX_DEFINITION = (
    "with seven box sides from 3/511 to 129/511 of the field size, averaged over grid offsets."
)
# A shape's width plus its height, in cells.
_MIN_EXTENT_CELLS = 65
_SANDBOX_SIZES = (3, 5, 9, 17, 33)
_MIN_SANDBOX_CELL_COUNT = 68
# The boundary correction is interpolated between a sparse and a solid shape's over this range.
_MAX_SPARSE_DIMENSION = 1.65
_MIN_SOLID_DIMENSION = 1.85
# The value for a square rotated by 45°. A shape with a larger one is not a single solid.
_MAX_SHAPE_FACTOR = 2
_INITIAL_DIMENSION = 1.5
_CORRECTION_ITERATION_COUNT = 4
_TOO_LITTLE_VESSEL_REASON = "too little vessel was found in the region"


@register_biomarker(
    "fractal_dimension",
    f"Box-counting dimension of the centrelines, {_BOX_DEFINITION}",
    applies_to=VESSELS_AND_PLEXUSES,
    family="fractal",
    source=FUNDUS_PAPER,
    units=units.DIMENSIONLESS,
    version=3,
)
def compute_centerline_dimension(target: MeasurementTarget) -> float:
    return _compute_box_dimension(target, get_supercover_cells, _BOX_SIZES)


@register_biomarker(
    "fractal_dimension_mask",
    f"Box-counting dimension of the mask, {_BOX_DEFINITION}",
    applies_to=VESSELS,
    family="fractal",
    source=SLO_PAPER,
    units=units.DIMENSIONLESS,
    version=3,
)
def compute_mask_dimension(target: MeasurementTarget) -> float:
    return _compute_box_dimension(target, get_mask_cells, _BOX_SIZES)


@register_biomarker(
    "coarse_fractal_dimension",
    "A variant of `fractal_dimension` for repeatability, with box sides from 17/511 to 65/511 of "
    "the field size (on OCTA from 33/511 to 129/511).",
    applies_to=VESSELS_AND_PLEXUSES,
    family="fractal",
    source=RETINOME_SOURCE,
    units=units.DIMENSIONLESS,
)
def compute_coarse_centerline_dimension(target: MeasurementTarget) -> float:
    is_octa = target.context.image.modality == "octa"
    box_sizes = _COARSE_OCTA_CENTERLINE_BOX_SIZES if is_octa else _COARSE_CENTERLINE_BOX_SIZES
    return _compute_box_dimension(target, get_centerline_cells, box_sizes)


@register_biomarker(
    "coarse_fractal_dimension_mask",
    "A variant of `fractal_dimension_mask` for repeatability, with box sides from 9/511 to 33/511 "
    "of the field size.",
    applies_to=VESSELS,
    family="fractal",
    source=RETINOME_SOURCE,
    units=units.DIMENSIONLESS,
)
def compute_coarse_mask_dimension(target: MeasurementTarget) -> float:
    return _compute_box_dimension(target, get_mask_cells, _COARSE_MASK_BOX_SIZES)


def compute_generalized_dimension(order: int, target: MeasurementTarget) -> float:
    """Return the generalized dimension D_q of `target` for q = `order`, by the sandbox method."""
    masses = _get_sandbox_masses(target.context, target.structure)
    if order == 1:
        return _fit_log_log_slope(_SANDBOX_SIZES, np.log(masses).mean(axis=1))
    log_moments = np.log((masses ** (order - 1.0)).mean(axis=1))
    return _fit_log_log_slope(_SANDBOX_SIZES, log_moments / (order - 1))


for _order, _display_name in enumerate(("Capacity", "Information", "Correlation")):
    register_biomarker(
        f"multifractal_d{_order}",
        f"{_display_name} dimension D{_order} of the mask by the sandbox method, with a box on "
        "every vessel cell and sides from 3/511 to 33/511 of the field size.",
        applies_to=make_applicability(["vessels"]),
        family="fractal",
        source="sandbox method; not comparable with box-counting estimates",
        units=units.DIMENSIONLESS,
    )(partial(compute_generalized_dimension, _order))


def _compute_box_dimension(
    target: MeasurementTarget, get_cells: _CellGetter, box_sizes: _BoxSizes
) -> float:
    target.context.get_region(target.region)  # Raises if the region cannot be measured.
    region_index = TREE_REGIONS.index(target.region)
    # Both dimensions of a mask share one count.
    counted_sizes = _BOX_SIZES if get_cells is get_mask_cells else box_sizes
    table, extents = _count_boxes(target.context, get_cells, target.structure, counted_sizes)
    extent = int(extents[region_index])
    log_counts = [table.item(counted_sizes.index(size), region_index) for size in box_sizes]
    max_size = box_sizes[-1]
    if extent == 0:
        raise UnmeasurableError(NO_VESSEL_REASON)
    if extent < min(max_size, _MIN_EXTENT_CELLS):
        raise UnmeasurableError(_TOO_LITTLE_VESSEL_REASON)
    # With extent E (width plus height) and box size s, a sparse shape intersects about
    # (E/s + 1)^D boxes, and a solid shape of area A intersects A/s² + E/s + 1. Uncorrected, the
    # boxes that overhang the boundary bias every dimension low, and more so in a round or rotated
    # field of view than in an axis-aligned square.
    area = max(1, (exp(log_counts[-1]) - 1) * max_size**2 - extent * max_size)
    solid_shape_factor = min(_MAX_SHAPE_FACTOR, extent**2 / (4 * area))
    transition_width = _MIN_SOLID_DIMENSION - _MAX_SPARSE_DIMENSION
    dimension = _INITIAL_DIMENSION
    for _ in range(_CORRECTION_ITERATION_COUNT):
        solidity = min(1, max(0, (dimension - _MAX_SPARSE_DIMENSION) / transition_width))
        shape_factor = 1 + solidity * (solid_shape_factor - 1)
        correction = shape_factor * max(1, 2 * dimension - 2) / extent
        dimension = _fit_log_log_slope((1 / size + correction for size in box_sizes), log_counts)
    return min(dimension, 2.0)


@cache_per_image
def _count_boxes(
    context: MeasurementContext, get_cells: _CellGetter, structure: str, box_sizes: _BoxSizes
) -> tuple[FloatArray, IntArray]:
    """Count the boxes that contain `structure`, for all regions in one pass.

    Returns the log counts, of shape (box sizes, regions), and each region's vessel extent in cells.
    """
    planes = _get_region_planes(context) & _pack_cells(get_cells(context, structure))
    column_profiles = np.bitwise_or.reduce(planes, axis=1).view(np.uint8)
    widths = _measure_extents(np.unpackbits(column_profiles, axis=1, bitorder="little"))
    heights = _measure_extents(planes.any(axis=2))
    counts = []
    dilation_sizes = (size for size in (1, 2, *_BOX_SIZES) if size <= box_sizes[-1])
    for previous_size, size in pairwise(dilation_sizes):
        _dilate_planes(planes, size - previous_size)
        if size in box_sizes:
            counts.append(np.bitwise_count(planes).sum(axis=(1, 2), dtype=np.uint32) / size**2)
    return np.log(np.where(widths > 0, counts, 1)), widths + heights


def _pack_cells(cells: Mask) -> Words:
    """Return `cells` as words, padded below and to the right for the largest box."""
    return pack_rows(cells, _BOX_SIZES[-1] - 1, _BOX_SIZES[-1] - 1)


def _dilate_planes(planes: Words, distance: int) -> None:
    """OR each cell, in place, with those `distance` cells to its left, above, or both.

    This also shifts each shape down and right, which does not change its area.
    `distance` is at most one word.
    """
    words, row_offset = planes.ravel(), distance * planes.shape[-1]
    widened = words << distance
    widened |= words
    widened[1:] |= words[:-1] >> (WORD_SIZE_PX - distance)
    words[:row_offset] = widened[:row_offset]
    np.bitwise_or(widened[row_offset:], widened[:-row_offset], out=words[row_offset:])


def _measure_extents(profiles: NDArray[np.uint8 | np.bool_]) -> IntArray:
    """Return the span from the first to the last non-zero element of each row of `profiles`."""
    spans = profiles.shape[1] - profiles.argmax(axis=1) - profiles[:, ::-1].argmax(axis=1)
    return np.asarray(spans * profiles.any(axis=1))


@cache_per_image
def _get_region_planes(context: MeasurementContext) -> Words:
    """Return the cells of TREE_REGIONS (on OCTA, the first), of shape (regions, rows, words)."""
    regions = TREE_REGIONS[:1] if context.image.modality == "octa" else TREE_REGIONS
    whole_plane = _pack_cells(get_region_cells(context, "whole"))
    planes = np.zeros((len(regions), *whole_plane.shape), np.uint64)
    for plane, region in zip(planes, regions, strict=True):
        with suppress(UnmeasurableError):
            plane[:] = _pack_cells(get_region_cells(context, region))
    return planes


@cache_per_image
def _get_sandbox_masses(context: MeasurementContext, structure: str) -> NDArray[np.float32]:
    """Return the vessel cell count of the box around each vessel cell, of shape (sizes, cells)."""
    cells = get_mask_cells(context, structure)
    cell_indices = np.flatnonzero(cells)
    if len(cell_indices) < _MIN_SANDBOX_CELL_COUNT:
        raise UnmeasurableError(_TOO_LITTLE_VESSEL_REASON)
    box_sums = (
        cv2.boxFilter(cells.view(np.uint8), cv2.CV_16U, (size, size), normalize=False)
        for size in _SANDBOX_SIZES
    )
    return np.array([sums.take(cell_indices) for sums in box_sums], np.float32)


def _fit_log_log_slope(scales: Iterable[float], log_values: Iterable[float]) -> float:
    """Return the least-squares slope. It is called too often for `statistics` or NumPy."""
    log_scales = list(map(log, scales))
    mean = sum(log_scales) / len(log_scales)
    deviations = [value - mean for value in log_scales]
    return sumprod(deviations, map(float, log_values)) / sumprod(deviations, deviations)
