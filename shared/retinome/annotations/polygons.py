"""Trace masks as valid polygons with holes."""

from math import ceil
from typing import Any

import contourpy
import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from retinome.annotations.vessel_segments import to_image_points
from retinome.biomarkers.measurement_grid import MeasurementGrid
from retinome.geometry import get_bounding_box
from retinome.types import Mask

COORDINATE_DECIMALS = 2
# Just under half, so that diagonal neighbors are connected, as they are in a component.
_CONTOUR_LEVEL = 127
# A larger mask is traced on the coverage of blocks of pixels, which keeps sub-block accuracy.
_MAX_TRACED_SIZE_PX = 256
_SIMPLIFICATION_TOLERANCE_PX = 0.25


def trace_mask(
    mask: Mask, grid: MeasurementGrid, left: int = 0, top: int = 0, *, is_smooth: bool = False
) -> BaseGeometry:
    """Return the outline of the non-empty `mask` in image pixels, as a polygon or multipolygon.

    `mask` is a patch of `grid` at (`left`, `top`). If `is_smooth`, its pixel steps are removed, and
    so are details under 1/256 of its size; the outline may then be empty.
    """
    box = get_bounding_box(mask)
    block_px = ceil(max(box.width, box.height) / _MAX_TRACED_SIZE_PX) if is_smooth else 1
    padding = (
        block_px,
        block_px + -box.height % block_px,
        block_px,
        block_px + -box.width % block_px,
    )
    coverage = cv2.copyMakeBorder(mask[box.slices].view(np.uint8), *padding, cv2.BORDER_CONSTANT)
    coverage *= 255
    if block_px > 1:
        size = (coverage.shape[1] // block_px, coverage.shape[0] // block_px)
        coverage = cv2.resize(coverage, size, interpolation=cv2.INTER_AREA)
    generator = contourpy.contour_generator(z=coverage, fill_type="ChunkCombinedOffsetOffset")
    contours: Any = generator.filled(_CONTOUR_LEVEL, np.inf)  # Its type depends on `fill_type`.
    [points], [ring_offsets], [polygon_offsets] = contours
    if points is None:
        return shapely.Polygon()
    x, y = ((points - 0.5) * block_px - 0.5 + (box.left + left, box.top + top)).T
    [outline] = shapely.from_ragged_array(
        shapely.GeometryType.MULTIPOLYGON,
        to_image_points(grid, x, y).round(COORDINATE_DECIMALS),
        (ring_offsets, polygon_offsets, np.array([0, len(polygon_offsets) - 1])),
    )
    tolerance_px = _SIMPLIFICATION_TOLERANCE_PX * block_px / grid.scale_factor
    # Preserving the topology is several times slower, and a smooth shape stays valid without it.
    simplified: BaseGeometry = shapely.simplify(
        outline, tolerance_px, preserve_topology=not is_smooth
    )
    if not simplified.is_valid:
        simplified = shapely.make_valid(simplified, method="structure", keep_collapsed=False)
    return shapely.orient_polygons(simplified)
