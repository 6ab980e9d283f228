"""Statistics of seven vessel indices over sliding windows: Table 1 of the OCTA paper."""

from collections.abc import Callable
from functools import partial
from math import pi, sqrt
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from retinome.biomarkers import units
from retinome.biomarkers.centerline_points import (
    NO_VESSEL_REASON,
    get_centerline_pixel_indices,
    get_pixel_indices,
)
from retinome.biomarkers.context import (
    MeasurementContext,
    MeasurementTarget,
    UnmeasurableError,
    cache_per_image,
)
from retinome.biomarkers.registry import OCTA_PAPER, PLEXUSES, register_biomarker
from retinome.types import FloatArray, FloatImage, IntArray, Mask

_WindowValues = NDArray[np.floating[Any]]
"""One element per window."""

_WINDOW_SIZE_PX = 20
_WINDOW_AREA_PX = _WINDOW_SIZE_PX**2
# A standard deviation within these tolerances is rounding error, and has no higher moments.
_STD_RELATIVE_TOLERANCE = 1e-5
_STD_ABSOLUTE_TOLERANCE = 1e-7
_STATISTIC_DISPLAY_NAMES = {
    "max": "Maximum",
    "mean": "Mean",
    "median": "Median",
    "std": "Standard deviation",
    "skewness": "Skewness",
    "kurtosis": "Kurtosis (3 if normal)",
}


class _WindowSums(NamedTuple):
    """The totals in each window, with lengths in grid pixels."""

    area: _WindowValues
    length: _WindowValues
    perimeter: _WindowValues
    junction_count: _WindowValues
    total_curvature: _WindowValues


class _VesselIndex(NamedTuple):
    description: str
    index_units: tuple[units.Unit, ...]
    formula: Callable[[_WindowSums], _WindowValues]


def _divide_where_defined(numerators: _WindowValues, denominators: _WindowValues) -> _WindowValues:
    """Return the quotients, omitting the windows whose denominator is under one pixel."""
    is_defined = denominators >= 1
    return numerators[is_defined] / denominators[is_defined]


_VESSEL_INDICES = {
    "vad": _VesselIndex(
        "vessel area over window area", units.RATIO, lambda sums: sums.area / _WINDOW_AREA_PX
    ),
    "vsd": _VesselIndex(
        "centreline length over window area",
        units.PER_PX,
        lambda sums: sums.length / _WINDOW_AREA_PX,
    ),
    "vpi": _VesselIndex(
        "vessel perimeter over window area",
        units.PER_PX,
        lambda sums: sums.perimeter / _WINDOW_AREA_PX,
    ),
    "vdi": _VesselIndex(
        "VAD/VSD", units.PX, lambda sums: _divide_where_defined(sums.area, sums.length)
    ),
    "vci": _VesselIndex(
        "VPI²/(4 pi VAD)",
        units.PER_PX_SQUARED,
        lambda sums: _divide_where_defined(
            sums.perimeter**2 / (4 * pi * _WINDOW_AREA_PX), sums.area
        ),
    ),
    "vcp": _VesselIndex(
        "junctions over centreline length",
        units.PER_PX,
        lambda sums: _divide_where_defined(sums.junction_count, sums.length),
    ),
    "sp": _VesselIndex(
        "mean unsigned curvature",
        units.PER_PX,
        lambda sums: _divide_where_defined(sums.total_curvature, sums.length),
    ),
}


@cache_per_image
def _get_window_sums(context: MeasurementContext, structure: str) -> _WindowSums:
    mask, graph = context.get_mask(structure), context.get_graph(structure)
    if min(mask.shape) < _WINDOW_SIZE_PX:
        raise UnmeasurableError(f"the image is smaller than a window of {_WINDOW_SIZE_PX} px")
    if not mask.any():
        raise UnmeasurableError(NO_VESSEL_REASON)

    def rasterize_points(pixel_indices: IntArray, weights: FloatArray | None) -> NDArray[Any]:
        return np.bincount(pixel_indices, weights, minlength=mask.size).reshape(mask.shape)

    centerline_pixels = get_centerline_pixel_indices(context, structure)
    junction_pixels = get_pixel_indices(context, graph.junctions.x, graph.junctions.y)
    turn_angles = graph.point_length * np.abs(graph.curvature)
    return _WindowSums(
        area=_sum_windows(mask),
        length=_sum_windows(rasterize_points(centerline_pixels, graph.point_length)),
        perimeter=_sum_windows(_compute_perimeter_map(mask)),
        junction_count=_sum_windows(rasterize_points(junction_pixels, None)),
        total_curvature=_sum_windows(rasterize_points(centerline_pixels, turn_angles)),
    )


def _sum_windows(array: NDArray[Any]) -> _WindowValues:
    """Return the sum of the 2-D `array` over each window that lies entirely inside it."""
    size = _WINDOW_SIZE_PX
    sums = cv2.boxFilter(array.astype(np.float32), -1, (size, size), anchor=(0, 0), normalize=False)
    return np.maximum(sums[: 1 - size, : 1 - size], np.float32(0)).ravel()


def _compute_perimeter_map(mask: Mask) -> FloatImage:
    """Return each pixel's contribution to the perimeter of `mask`, by Crofton's formula."""
    height, width = mask.shape
    padded = np.pad(mask, 1, mode="edge")
    # The transitions to the four orthogonal neighbors, and to the four diagonal ones.
    transitions = np.zeros((2, height, width), np.uint8)
    for row in range(3):
        for column in range(3):
            transitions[(row + column + 1) % 2] += (
                padded[row : row + height, column : column + width] != mask
            )
    orthogonal, diagonal = transitions
    return np.asarray(orthogonal * np.float32(pi / 16) + diagonal * np.float32(pi / 16 / sqrt(2)))


@cache_per_image
def _get_statistics(
    context: MeasurementContext, structure: str, index_name: str
) -> dict[str, float]:
    values = _VESSEL_INDICES[index_name].formula(_get_window_sums(context, structure))
    if len(values) == 0:
        raise UnmeasurableError(NO_VESSEL_REASON)
    values.sort()
    count, mean = len(values), float(values.mean())
    median = (values[(count - 1) // 2] + values[count // 2]) / 2
    deviations = values - mean
    squares = deviations * deviations
    variance = float(squares.mean())
    statistics = {
        "max": float(values[-1]),
        "mean": mean,
        "median": float(median),
        "std": sqrt(variance),
    }
    if sqrt(variance) > _STD_RELATIVE_TOLERANCE * mean + _STD_ABSOLUTE_TOLERANCE:
        statistics["skewness"] = float((squares * deviations).mean()) / variance**1.5
        statistics["kurtosis"] = float((squares * squares).mean()) / variance**2
    return statistics


def compute_window_statistic(index_name: str, statistic: str, target: MeasurementTarget) -> float:
    """Return the `statistic` of the vessel index `index_name` over the windows of `target`."""
    statistics = _get_statistics(target.context, target.structure, index_name)
    if statistic not in statistics:
        raise UnmeasurableError("every window has the same value")
    return statistics[statistic]


for _index_name, _index in _VESSEL_INDICES.items():
    for _statistic, _display_name in _STATISTIC_DISPLAY_NAMES.items():
        _is_standardized = _statistic in ("skewness", "kurtosis")
        register_biomarker(
            f"{_index_name}_{_statistic}",
            f"{_display_name} of {_index_name.upper()}, {_index.description}, over the windows of "
            f"{_WINDOW_SIZE_PX} by {_WINDOW_SIZE_PX} px, a pixel apart, in which it has a value.",
            applies_to=PLEXUSES,
            family="windows",
            source=OCTA_PAPER,
            units=units.DIMENSIONLESS if _is_standardized else _index.index_units,
        )(partial(compute_window_statistic, _index_name, _statistic))
