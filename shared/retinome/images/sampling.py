"""Samples and medians of pixels. NumPy's general functions are slow along a short axis."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from retinome.types import IntArray, Mask, Pixels


def find_grid_indices(mask: Mask, stride: int) -> IntArray:
    """Return the flat indices of the pixels of `mask` in every `stride`-th row and column."""
    grid_mask = np.zeros_like(mask)
    grid_mask[::stride, ::stride] = mask[::stride, ::stride]
    return np.flatnonzero(grid_mask)


def subsample_image(image: Pixels, stride: int) -> Pixels:
    """Return a contiguous copy of `image[::stride, ::stride]`."""
    height, width = image[::stride, ::stride].shape[:2]
    matrix = np.array([[stride, 0, 0], [0, stride, 0]], np.float64)
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(image, matrix, (width, height), flags=flags), np.uint8)


def sample_channels(image: NDArray[Any], indices: IntArray) -> NDArray[Any]:
    """Return the RGB `image` at the flat `indices`, C-contiguous with the shape (3, samples)."""
    return np.ascontiguousarray(image.reshape(-1, 3).take(indices, axis=0).T)


def compute_row_medians(pixels: Pixels) -> NDArray[np.int32]:
    """Return the median of each row and channel of `pixels`, whose width must be odd."""
    # Only 32-bit values are sorted with SIMD instructions.
    sorted_rows = np.sort(np.moveaxis(pixels, 1, -1).astype(np.int32, order="C"))
    return sorted_rows[..., pixels.shape[1] // 2]
