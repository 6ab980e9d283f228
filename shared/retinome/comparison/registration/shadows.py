"""The retina that a shadow hides in one of two registered photographs.

A small pupil often shadows the macula. One image cannot tell that from pigment, but two can.
"""

import cv2
import numpy as np

from retinome.biomarkers.context import MeasurementContext
from retinome.comparison.pixels import view_pixels
from retinome.comparison.registration.grid_mapping import GridMapping
from retinome.types import FloatImage, Mask

_CELL_COUNT = 48
# Of the median brightness. The red channel is used, in which a hemorrhage is not this dark.
_MAX_SHADOW_BRIGHTNESS = 0.4
_MIN_BRIGHTNESS_RATIO = 2
_SAMPLES_PER_CELL = 4


def find_shadows(
    context: MeasurementContext, other_context: MeasurementContext, mapping: GridMapping
) -> Mask:
    """Return where one image is dark and the other is not, in the grid of `context`."""
    height, width = mapping.shape
    centers = (np.arange(_CELL_COUNT * _SAMPLES_PER_CELL) + 0.5) / (_CELL_COUNT * _SAMPLES_PER_CELL)
    x, y = np.meshgrid(*(np.floor(centers * size).astype(np.float32) for size in (width, height)))
    own_red, own_weights = _sample_red(context, x, y)
    other_red, other_weights = _sample_red(other_context, *mapping.map_pixels(x, y))
    weights = own_weights * other_weights
    size = _CELL_COUNT, _CELL_COUNT
    coverage, *sums = (
        cv2.resize(values, size, interpolation=cv2.INTER_AREA)
        for values in (weights, own_red * weights, other_red * weights)
    )
    is_shared = coverage > 0
    is_shadow = np.zeros_like(is_shared)
    if is_shared.any():
        means = [values[is_shared] / coverage[is_shared] + 1 for values in sums]
        darker, brighter = np.sort([values / np.median(values) for values in means], axis=0)
        is_shadow[is_shared] = (darker < _MAX_SHADOW_BRIGHTNESS) & (
            brighter > _MIN_BRIGHTNESS_RATIO * darker
        )
    if not is_shadow.any():
        return np.zeros(mapping.shape, np.bool_)
    return np.asarray(cv2.resize(is_shadow * np.uint8(255), (width, height)) > 127)


def _sample_red(
    context: MeasurementContext, x: FloatImage, y: FloatImage
) -> tuple[FloatImage, FloatImage]:
    """Return the red channel at each (`x`, `y`), and 1 where it is in the field of view."""
    red, weights = (
        np.atleast_3d(cv2.remap(array, x, y, cv2.INTER_NEAREST))[..., 0].astype(np.float32)
        for array in (view_pixels(context), context.fov_mask.view(np.uint8))
    )
    return red, weights
