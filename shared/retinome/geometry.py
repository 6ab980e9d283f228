"""Boxes, crop transforms and resampling between an image's pixel grid and a derived grid."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from retinome.types import FloatImage, Mask, Point

# Resampling costs time and sharpness, so a scale factor this close to 1 is replaced by 1.
_MIN_SCALE_CHANGE_FRACTION = 0.02
_MAX_AREA_INTERPOLATION_SCALE = 0.8

_Slices = tuple[slice, slice]


class Box(NamedTuple):
    """Pixel bounds; `right` and `bottom` are exclusive."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def center(self) -> Point:
        return Point((self.left + self.right - 1) / 2, (self.top + self.bottom - 1) / 2)

    @property
    def slices(self) -> _Slices:
        """The (rows, columns) index of the box in an array."""
        return slice(self.top, self.bottom), slice(self.left, self.right)


@dataclass(frozen=True)
class CropTransform:
    """Crops `box` from an image and resizes it to `width` by `height` pixels.

    Any part of `box` outside the image is filled with 0.
    """

    box: Box
    width: int
    height: int

    @classmethod
    def from_longer_side(cls, box: Box, size_px: int, aspect: float = 1.0) -> Self:
        """Return the transform of `box` to square pixels with a longer side of about `size_px`.

        `aspect` is the height of an input pixel over its width.
        """
        scale_factor = size_px / max(box.width, box.height * aspect)
        if abs(scale_factor - 1) < _MIN_SCALE_CHANGE_FRACTION:
            scale_factor = 1.0
        width, height = box.width * scale_factor, box.height * aspect * scale_factor
        return cls(box, max(1, round(width)), max(1, round(height)))

    def transform_image(self, array: NDArray[Any]) -> NDArray[Any]:
        """Return `array`, of shape (rows, columns[, channels]), cropped and resized."""
        return resize_image(self._crop_array(array), self.width, self.height)

    def transform_mask(self, mask: Mask) -> Mask:
        """Return `mask` cropped and resized by nearest-neighbor interpolation."""
        crop = self._crop_array(mask).view(np.uint8)
        size = (self.width, self.height)
        return np.asarray(cv2.resize(crop, size, interpolation=cv2.INTER_NEAREST_EXACT) > 0)

    def transform_mask_coverage(self, mask: Mask) -> NDArray[np.uint8]:
        """Return the fraction of each output pixel that `mask` covers, scaled to 0-255."""
        return resize_image(self._crop_array(mask) * np.uint8(255), self.width, self.height)

    def transform_point(self, point: Point) -> Point:
        """Return the output coordinates of `point`, which is in image pixels."""
        output_width, input_width = self._width_ratio
        return Point(
            (point.x - self.box.left + 0.5) * output_width / input_width - 0.5,
            (point.y - self.box.top + 0.5) * self.height / self.box.height - 0.5,
        )

    def inverse_transform_point(self, point: Point) -> Point:
        """Return the image coordinates of `point`, which is in output pixels."""
        output_width, input_width = self._width_ratio
        return Point(
            (point.x + 0.5) * input_width / output_width - 0.5 + self.box.left,
            (point.y + 0.5) * self.box.height / self.height - 0.5 + self.box.top,
        )

    def inverse_transform_box(self, box: Box) -> Box:
        """Return the image bounds of `box`, which is in output pixels."""
        top_left = self.inverse_transform_point(Point(box.left - 0.5, box.top - 0.5))
        bottom_right = self.inverse_transform_point(Point(box.right - 0.5, box.bottom - 0.5))
        return Box(*(round(edge + 0.5) for edge in (*top_left, *bottom_right)))

    def inverse_transform_logits(self, logits: FloatImage, shape: tuple[int, int]) -> Mask:
        """Return `logits > 0` as a mask of the image's `shape`; `logits` is (height, width).

        Thresholding after resampling gives an enlarged mask smooth edges.
        """
        mask = np.zeros(shape, np.bool_)
        image_slices, box_slices = self._get_overlap_slices(shape)
        # Cubic even when downscaling: area averaging lets background logits erase thin vessels.
        size = (self.box.width, self.box.height)
        resampled = cv2.resize(logits, size, interpolation=cv2.INTER_CUBIC)
        np.greater(resampled[box_slices], 0, out=mask[image_slices])
        return mask

    @property
    def _width_ratio(self) -> tuple[float, float]:
        """The horizontal scale factor, as (numerator, denominator)."""
        return self.width, self.box.width

    def _get_overlap_slices(self, shape: tuple[int, ...]) -> tuple[_Slices, _Slices]:
        """Return the intersection of `box` and an image of `shape`, as an index into each."""
        left, top, right, bottom = self.box
        overlap = Box(max(left, 0), max(top, 0), min(right, shape[1]), min(bottom, shape[0]))
        relative_overlap = Box(
            overlap.left - left, overlap.top - top, overlap.right - left, overlap.bottom - top
        )
        return overlap.slices, relative_overlap.slices

    def _crop_array(self, array: NDArray[Any]) -> NDArray[Any]:
        image_slices, box_slices = self._get_overlap_slices(array.shape)
        overlap = array[image_slices]
        if overlap.shape[:2] == (self.box.height, self.box.width):
            return overlap
        crop = np.zeros((self.box.height, self.box.width, *array.shape[2:]), array.dtype)
        crop[box_slices] = overlap
        return crop


def get_bounding_box(mask: Mask) -> Box:
    """Return the smallest box that contains `mask`; its width is 0 if `mask` is empty."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return Box(left, top, left + width, top + height)


def resize_image(array: NDArray[Any], width: int, height: int) -> NDArray[Any]:
    """Return `array` at `width` by `height` pixels: area-averaged if downscaled, else bicubic."""
    if array.shape[:2] == (height, width):
        return array
    while array.shape[1] >= 4 * width and array.shape[0] >= 4 * height:
        # Exact halving is several times faster than one fractional area average.
        half_size = (array.shape[1] // 2, array.shape[0] // 2)
        array = cv2.resize(array, half_size, interpolation=cv2.INTER_LINEAR)
    if width < _MAX_AREA_INTERPOLATION_SCALE * array.shape[1]:
        return resize_by_area(array, width, height)
    return cv2.resize(array, (width, height), interpolation=cv2.INTER_CUBIC)


def resize_by_area(array: NDArray[Any], width: int, height: int) -> NDArray[Any]:
    """Return `array` at `width` by `height` pixels, as `cv2.INTER_AREA` does."""
    row_count, column_count = array.shape[:2]
    is_rgb = array.dtype == np.uint8 and array.shape[2:] == (3,)
    is_downscaling = 0 < height <= row_count and 0 < width <= column_count
    # OpenCV is fast at integer scale factors.
    if is_rgb and is_downscaling and (row_count % height or column_count % width):
        # Imported here, so that importing this module does not load Numba.
        from retinome.runtime.area_resize import downscale_rgb

        return downscale_rgb(array, width, height)
    return cv2.resize(array, (width, height), interpolation=cv2.INTER_AREA)


def resample_mask(mask: Mask, width: int, height: int) -> Mask:
    """Return `mask` sampled bilinearly at `width` by `height` pixels; its area is unbiased."""
    if mask.shape == (height, width):
        return mask
    intensities = cv2.resize(mask.view(np.uint8) * np.uint8(254), (width, height))
    # At some scale factors many samples fall exactly on an edge. A checkerboard breaks those ties.
    intensities[::2, ::2] += 1
    intensities[1::2, 1::2] += 1
    return np.asarray(intensities > 127)


def fill_largest_component(mask: Mask) -> Mask:
    """Return the component of a non-empty `mask` that encloses most area, with holes filled."""
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    filled = np.zeros(mask.shape, np.uint8)
    cv2.drawContours(filled, [max(contours, key=cv2.contourArea)], 0, 1, cv2.FILLED)
    return filled.view(np.bool_)
