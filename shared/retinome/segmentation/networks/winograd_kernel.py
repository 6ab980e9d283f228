"""Winograd's F(4 x 4, 3 x 3) convolution (Lavin and Gray 2016), with a fused residual and ReLU.

A tile of 4 x 4 outputs takes 36 multiplications per pair of channels instead of 144. Tiles are
processed in blocks that stay in the processor's cache. A block buffer is a flat array with the
layout (channel vector, 36 positions of the transformed tile, 12 tiles, 8 lanes).
"""

import numpy as np

from retinome.runtime.jit import jit_cached, jit_inline
from retinome.runtime.simd import (
    FLOATS_PER_CACHE_LINE,
    LANE_COUNT,
    Vector,
    apply_relu,
    load_broadcast,
    load_vector,
    make_vector,
    prefetch_line,
    store_vector,
)
from retinome.types import FloatImage

TILE_SIZE_PX = 4
# Twelve accumulators, a weight vector and a broadcast input fit in the 16 registers of AVX2.
TILES_PER_BLOCK = 12
_WINDOW_SIZE_PX = 6
_POSITION_COUNT = _WINDOW_SIZE_PX**2
_POSITION_STRIDE = TILES_PER_BLOCK * LANE_COUNT
_ROW_STRIDE = _WINDOW_SIZE_PX * _POSITION_STRIDE
_VECTOR_STRIDE = _POSITION_COUNT * _POSITION_STRIDE
BUFFER_SIZE_PER_CHANNEL = _POSITION_COUNT * TILES_PER_BLOCK

# The matrix G of the paper.
_KERNEL_TRANSFORM = (
    np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
)

_Shape = tuple[int, int, int, int]
"""(batch, height, width, channels)."""
_Vectors = tuple[Vector, ...]


def pack_weights(kernels: FloatImage) -> FloatImage:
    """Return `kernels` (outputs, inputs, 3, 3) transformed and flattened for `convolve_blocks`.

    `outputs` must be a multiple of 8, and `inputs` at least 8.
    """
    output_count, input_count = kernels.shape[:2]
    # The last input vector overlaps the previous one; its repeated channels get zero weights.
    repeated_indices = [input_count - input_count % LANE_COUNT] * (-input_count % LANE_COUNT)
    if repeated_indices:
        kernels = np.insert(kernels, repeated_indices, 0, axis=1)
    taps = kernels.reshape(output_count // LANE_COUNT, LANE_COUNT, -1, 9).transpose(3, 0, 2, 1)
    transform = np.kron(_KERNEL_TRANSFORM, _KERNEL_TRANSFORM).astype(np.float32)
    return np.asarray(transform @ taps.reshape(9, -1), np.float32).ravel()


@jit_cached(nogil=True, error_model="numpy")
def convolve_blocks(
    inputs: FloatImage,
    shape: _Shape,
    weights: FloatImage,
    bias: FloatImage,
    residual: FloatImage,
    outputs: FloatImage,
    buffers: tuple[FloatImage, FloatImage],
    tile_range: tuple[int, int],
) -> None:
    """Write the tiles in `tile_range` of `relu(conv(inputs) + bias + residual)` to `outputs`.

    All arrays are flat and channels-last, and `inputs` has `shape`. `residual` may be empty.
    Each of `buffers` has `BUFFER_SIZE_PER_CHANNEL` elements per input or output channel.
    """
    windows, products = buffers
    _, height, width, input_count = shape
    row_count, column_count = -(-height // TILE_SIZE_PX), -(-width // TILE_SIZE_PX)
    for first_tile in range(tile_range[0], tile_range[1], TILES_PER_BLOCK):
        tile_count = min(TILES_PER_BLOCK, tile_range[1] - first_tile)
        for slot in range(tile_count):
            origin = _locate_tile(first_tile + slot, row_count, column_count)
            _transform_inputs(inputs, shape, origin, windows, slot * LANE_COUNT)
        # The hardware prefetcher does not follow tiles, so they load during the multiplications.
        origin = _locate_tile(first_tile, row_count, column_count)
        next_origin = _locate_tile(first_tile + TILES_PER_BLOCK, row_count, column_count)
        for position in range(_POSITION_COUNT):
            part, row = divmod(position, _WINDOW_SIZE_PX)
            _prefetch_pixels(inputs, input_count, shape, next_origin, row - 1, part)
            if row < TILE_SIZE_PX:
                _prefetch_pixels(outputs, len(bias), shape, origin, row, part)
                if len(residual):
                    _prefetch_pixels(residual, len(bias), shape, origin, row, part)
            _multiply_position(windows, weights, products, position)
        for slot in range(tile_count):
            origin = _locate_tile(first_tile + slot, row_count, column_count)
            _transform_outputs(products, slot * LANE_COUNT, bias, residual, outputs, shape, origin)


@jit_inline
def _locate_tile(index: int, row_count: int, column_count: int) -> tuple[int, int, int]:
    """Return the batch index, and the top and left pixel, of the tile at `index`."""
    row, column = divmod(index, column_count)
    return row // row_count, row % row_count * TILE_SIZE_PX, column * TILE_SIZE_PX


@jit_inline
def _transform_inputs(
    inputs: FloatImage, shape: _Shape, origin: tuple[int, int, int], windows: FloatImage, start: int
) -> None:
    """Write B^T d B of the zero-padded window d around the tile at `origin` to `windows`."""
    _, height, width, channel_count = shape
    image, top, left = origin
    is_interior = 0 < top < height - TILE_SIZE_PX and 0 < left < width - TILE_SIZE_PX
    corner = ((image * height + top - 1) * width + left - 1) * channel_count
    for channel in range(0, channel_count, LANE_COUNT):
        for row in range(_WINDOW_SIZE_PX):
            source = corner + row * width * channel_count + min(channel, channel_count - LANE_COUNT)
            target = start + row * _ROW_STRIDE
            if is_interior:
                pixels = _load_line(inputs, source, channel_count)
            else:
                for column in range(_WINDOW_SIZE_PX):
                    pixel = make_vector(0)
                    if 0 < top + row <= height and 0 < left + column <= width:
                        pixel = load_vector(inputs, source + column * channel_count)
                    store_vector(windows, target + column * _POSITION_STRIDE, pixel)
                pixels = _load_line(windows, target, _POSITION_STRIDE)
            _store_line(windows, target, _POSITION_STRIDE, _apply_input_transform(pixels))
        for column in range(_WINDOW_SIZE_PX):
            target = start + column * _POSITION_STRIDE
            line = _apply_input_transform(_load_line(windows, target, _ROW_STRIDE))
            _store_line(windows, target, _ROW_STRIDE, line)
        start += _VECTOR_STRIDE


@jit_inline
def _prefetch_pixels(
    array: FloatImage,
    channel_count: int,
    shape: _Shape,
    origin: tuple[int, int, int],
    row: int,
    part: int,
) -> None:
    """Prefetch `part` (0 to 5) of one `row` of the block whose first tile is at `origin`."""
    _, height, width, _ = shape
    image, top, left = origin
    length_px = TILES_PER_BLOCK * TILE_SIZE_PX // _WINDOW_SIZE_PX
    start = ((image * height + top + row) * width + left + part * length_px) * channel_count
    for index in range(start, start + length_px * channel_count, FLOATS_PER_CACHE_LINE):
        prefetch_line(array, index)


@jit_inline
def _multiply_position(
    windows: FloatImage, weights: FloatImage, products: FloatImage, position: int
) -> None:
    """At `position`, multiply the (tiles, inputs) `windows` by the (inputs, outputs) `weights`."""
    weight_index, zero = position * (len(weights) // _POSITION_COUNT), make_vector(0)
    start = position * _POSITION_STRIDE
    for output_vector in range(len(products) // _VECTOR_STRIDE):
        first = second = (zero, zero, zero, zero, zero, zero)
        for input_vector in range(len(windows) // _VECTOR_STRIDE):
            for lane in range(LANE_COUNT):
                weight = load_vector(weights, weight_index)
                weight_index += LANE_COUNT
                source = input_vector * _VECTOR_STRIDE + start + lane
                first = _add_products(first, weight, windows, source)
                second = _add_products(second, weight, windows, source + 6 * LANE_COUNT)
        target = output_vector * _VECTOR_STRIDE + start
        _store_line(products, target, LANE_COUNT, first)
        _store_line(products, target + 6 * LANE_COUNT, LANE_COUNT, second)


@jit_inline
def _transform_outputs(
    products: FloatImage,
    start: int,
    bias: FloatImage,
    residual: FloatImage,
    outputs: FloatImage,
    shape: _Shape,
    origin: tuple[int, int, int],
) -> None:
    """Write `relu(A^T products A + bias + residual)` to the tile of `outputs` at `origin`."""
    _, height, width, _ = shape
    image, top, left = origin
    for channel in range(0, len(bias), LANE_COUNT):
        for column in range(_WINDOW_SIZE_PX):
            source = start + column * _POSITION_STRIDE
            line = _apply_output_transform(_load_line(products, source, _ROW_STRIDE))
            for row in range(TILE_SIZE_PX):
                store_vector(products, source + row * _ROW_STRIDE, line[row])
        for row in range(min(TILE_SIZE_PX, height - top)):
            line = _apply_output_transform(
                _load_line(products, start + row * _ROW_STRIDE, _POSITION_STRIDE)
            )
            for column in range(TILE_SIZE_PX):
                if left + column < width:
                    pixel_index = (image * height + top + row) * width + left + column
                    target = pixel_index * len(bias) + channel
                    pixel = line[column] + load_vector(bias, channel)
                    if len(residual):
                        pixel = pixel + load_vector(residual, target)
                    store_vector(outputs, target, apply_relu(pixel))
        start += _VECTOR_STRIDE


@jit_inline
def _apply_input_transform(d: _Vectors) -> _Vectors:
    """Return B^T `d`."""
    two, four, five = make_vector(2), make_vector(4), make_vector(5)
    even_1, odd_1 = d[4] - four * d[2], d[3] - four * d[1]
    even_2, odd_2 = d[4] - d[2], two * (d[3] - d[1])
    return (
        four * d[0] + (d[4] - five * d[2]),
        even_1 + odd_1,
        even_1 - odd_1,
        even_2 + odd_2,
        even_2 - odd_2,
        four * d[1] + (d[5] - five * d[3]),
    )


@jit_inline
def _apply_output_transform(m: _Vectors) -> _Vectors:
    """Return A^T `m`."""
    sum_1, difference_1 = m[1] + m[2], m[1] - m[2]
    sum_2, difference_2 = m[3] + m[4], m[3] - m[4]
    return (
        m[0] + sum_1 + sum_2,
        difference_1 + make_vector(2) * difference_2,
        sum_1 + make_vector(4) * sum_2,
        difference_1 + make_vector(8) * difference_2 + m[5],
    )


# Six vectors in a tuple stay in registers, which those in an array do not.


@jit_inline
def _add_products(sums: _Vectors, weight: Vector, windows: FloatImage, start: int) -> _Vectors:
    """Return six tiles' `sums` plus `weight` times their input channel, the first at `start`."""
    return (
        sums[0] + weight * load_broadcast(windows, start),
        sums[1] + weight * load_broadcast(windows, start + LANE_COUNT),
        sums[2] + weight * load_broadcast(windows, start + 2 * LANE_COUNT),
        sums[3] + weight * load_broadcast(windows, start + 3 * LANE_COUNT),
        sums[4] + weight * load_broadcast(windows, start + 4 * LANE_COUNT),
        sums[5] + weight * load_broadcast(windows, start + 5 * LANE_COUNT),
    )


@jit_inline
def _load_line(array: FloatImage, start: int, stride: int) -> _Vectors:
    return (
        load_vector(array, start),
        load_vector(array, start + stride),
        load_vector(array, start + 2 * stride),
        load_vector(array, start + 3 * stride),
        load_vector(array, start + 4 * stride),
        load_vector(array, start + 5 * stride),
    )


@jit_inline
def _store_line(array: FloatImage, start: int, stride: int, line: _Vectors) -> None:
    for index in range(6):
        store_vector(array, start + index * stride, line[index])
