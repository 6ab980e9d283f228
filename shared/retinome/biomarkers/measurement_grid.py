"""The pixel grid in which biomarkers are measured."""

from dataclasses import dataclass
from typing import Self, override

import cv2
import numpy as np

from retinome.geometry import Box, CropTransform, get_bounding_box, resample_mask
from retinome.types import FloatArray, Mask, Pixels

# A field of view is rotated if its minimum-area rectangle is under this fraction of its box.
_MAX_ROTATED_SIZE_FRACTION = 0.97


@dataclass(frozen=True)
class MeasurementGrid(CropTransform):
    """The field of view's bounding box, upsampled along its coarser axis to square pixels."""

    fov_size_px: int
    """The longer side of the field of view. Most scale parameters are fractions of it."""

    @classmethod
    def from_fov_mask(cls, fov_mask: Mask, aspect: float) -> Self:
        """Return the grid of `fov_mask`; `aspect` is an image pixel's height over its width."""
        box = get_bounding_box(fov_mask)
        if box.width == 0:
            height, width = fov_mask.shape
            return cls(Box(0, 0, width, height), width, height, max(fov_mask.shape))
        axis_scales = np.array([max(1, 1 / aspect), max(1, aspect)])
        width, height = round(box.width * axis_scales[0]), round(box.height * axis_scales[1])
        # Rotating a square scan enlarges its bounding box, but must not change its size.
        box_size_px = max(width, height)
        rotated_size_px = _measure_rotated_size(fov_mask[box.slices], axis_scales)
        is_rotated = rotated_size_px < _MAX_ROTATED_SIZE_FRACTION * box_size_px
        return cls(box, width, height, round(rotated_size_px) if is_rotated else box_size_px)

    @property
    def scale_factor(self) -> float:
        """Grid pixels per image pixel width."""
        return self.width / self.box.width

    @property
    def area_scale_factor(self) -> float:
        """Grid pixels per image pixel, by area."""
        return self.width * self.height / (self.box.width * self.box.height)

    @override
    def transform_image(self, array: Pixels) -> Pixels:
        """Return `array` in the grid, C-contiguous and interpolated bilinearly."""
        crop = self._crop_array(array)
        if crop.shape[:2] == (self.height, self.width):
            return np.ascontiguousarray(crop)
        return np.asarray(cv2.resize(crop, (self.width, self.height)), np.uint8)

    @override
    def transform_mask(self, mask: Mask) -> Mask:
        """Return `mask` in the grid, interpolated bilinearly so that its edges stay smooth."""
        return resample_mask(self._crop_array(mask), self.width, self.height)

    @property
    @override
    def _width_ratio(self) -> tuple[float, float]:
        # The scale factor is usually 1, and this form then adds no rounding error.
        return self.scale_factor, 1


def _measure_rotated_size(fov_mask: Mask, axis_scales: FloatArray) -> float:
    """Return the longer side, in grid pixels, of the minimum-area rectangle around `fov_mask`."""
    contours, _ = cv2.findContours(
        fov_mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    vertices = (np.concatenate(contours) * axis_scales).astype(np.float32)
    return float(max(cv2.minAreaRect(vertices)[1]) + 1)
