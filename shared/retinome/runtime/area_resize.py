"""Area-averaged downscaling of RGB pixels, about 2.5 times as fast as `cv2.INTER_AREA`.

The weights and the order of the float32 operations are OpenCV's, so the pixels are identical
unless both scale factors are integers.
"""

from math import ceil

import numpy as np
from numpy.typing import NDArray

from retinome.runtime.jit import jit_cached, jit_inline
from retinome.runtime.simd import (
    LANE_COUNT,
    load_broadcast,
    load_vector,
    make_vector,
    multiply_unfused,
    store_vector,
)

_Bytes = NDArray[np.uint8]
_Floats = NDArray[np.float32]
_Indices = NDArray[np.intp]

_MIN_OVERLAP_PX = 1e-3


def downscale_rgb(pixels: _Bytes, width: int, height: int) -> _Bytes:
    """Return `pixels`, of shape (rows, columns, 3), at a `width` and `height` no larger."""
    row_count, column_count, _ = pixels.shape
    # One array type, so that the kernel is compiled once. It has no bounds checks.
    rows = np.require(pixels, np.uint8, ("C", "W")).reshape(row_count, 3 * column_count)
    output = np.empty((height, 3 * width), np.uint8)
    row_taps, column_taps = _compute_taps(row_count, height), _compute_taps(column_count, width)
    _average_areas(rows, *row_taps, *column_taps, output)
    return output.reshape(height, width, 3)


def _compute_taps(input_size_px: int, output_size_px: int) -> tuple[_Indices, _Floats]:
    """Return each output pixel's first input index, and weights of shape (output_size_px, taps)."""
    scale = 1 / (output_size_px / input_size_px)  # Rounded as in OpenCV.
    starts = np.arange(output_size_px)[:, None] * scale
    stops = np.minimum(starts + scale, input_size_px)
    indices = np.floor(starts + _MIN_OVERLAP_PX) + np.arange(ceil(scale) + 1)
    overlaps = np.minimum(indices + 1, stops) - np.maximum(indices, starts)
    weights = overlaps * (overlaps > _MIN_OVERLAP_PX) / np.minimum(scale, input_size_px - starts)
    weights = np.ascontiguousarray(weights[:, weights.any(axis=0)], np.float32)
    return indices[:, 0].astype(np.intp), weights


@jit_cached(nogil=True)
def _average_areas(
    rows: _Bytes,
    first_rows: _Indices,
    row_weights: _Floats,
    first_columns: _Indices,
    column_weights: _Floats,
    output: _Bytes,
) -> None:
    """Fill `output` from `rows`. Both have the shape (height, 3 * width)."""
    # The padding is for taps of weight 0, and for the unused lanes of the last pixel's vector.
    row = np.zeros(rows.shape[1] + 3 * column_weights.shape[1] + LANE_COUNT, np.float32)
    resized_row = np.empty(output.shape[1] + LANE_COUNT, np.float32)
    resized_row_index = -1
    for y in range(len(output)):
        sums = np.zeros(output.shape[1], np.float32)
        for tap in range(row_weights.shape[1]):
            row_index, weight = first_rows[y] + tap, row_weights[y, tap]
            if not weight:
                continue
            if row_index != resized_row_index:  # Consecutive output rows share an input row.
                resized_row_index = row_index
                for index in range(rows.shape[1]):
                    row[index] = rows[row_index, index]
                _resize_row(row, first_columns, column_weights, resized_row)
            for index in range(len(sums)):
                sums[index] += weight * resized_row[index]
        for index in range(len(sums)):
            output[y, index] = np.int32(np.rint(sums[index]))


@jit_inline
def _resize_row(row: _Floats, first_columns: _Indices, weights: _Floats, output: _Floats) -> None:
    """Fill `output` with weighted sums of the pixels of `row`, in three lanes of a vector."""
    width, tap_count = weights.shape
    for x in range(width):
        total = make_vector(0)
        for tap in range(tap_count):
            pixel = load_vector(row, 3 * (first_columns[x] + tap))
            total = total + multiply_unfused(pixel, load_broadcast(weights, x * tap_count + tap))
        store_vector(output, 3 * x, total)
