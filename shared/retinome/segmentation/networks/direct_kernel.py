"""Direct convolution as a matrix product, with a fused bias, residual and ReLU.

The input windows of a block of output pixels are copied to the rows of a buffer (im2col), which
stays in the processor's cache. It is then multiplied by panels of 16 output channels.
"""

import numpy as np

from retinome.runtime.jit import jit_cached, jit_inline
from retinome.runtime.simd import (
    LANE_COUNT,
    Vector,
    apply_relu,
    load_broadcast,
    load_vector,
    make_vector,
    store_vector,
)
from retinome.types import FloatImage

PIXELS_PER_BLOCK = 24
# Twelve accumulators, two weight vectors and a broadcast input fit in the 16 registers of AVX2.
_PIXELS_PER_GROUP = 6
_PANEL_WIDTH = 2 * LANE_COUNT

_Vectors = tuple[Vector, ...]


def pack_weights(kernels: FloatImage) -> FloatImage:
    """Return `kernels` (outputs, inputs, size, size) as (panels, size, size, inputs, 16)."""
    if padding := -len(kernels) % _PANEL_WIDTH:
        kernels = np.concatenate([kernels, np.zeros((padding, *kernels.shape[1:]), np.float32)])
    return kernels.reshape(-1, _PANEL_WIDTH, *kernels.shape[1:]).transpose(0, 3, 4, 2, 1)


@jit_cached(nogil=True, error_model="numpy")
def convolve_pixels(
    inputs: FloatImage,
    weights: FloatImage,
    bias: FloatImage,
    stride: int,
    residual: FloatImage,
    has_relu: bool,
    outputs: FloatImage,
    pixel_range: tuple[int, int],
) -> None:
    """Write the pixels in `pixel_range` of `conv(inputs) + bias + residual` to `outputs`.

    Arrays are contiguous. `inputs` and `outputs` are (batch, height, width, channels), and the
    latter has a multiple of 8 channels, like `bias`. `residual` is flat, and may be empty.
    """
    _, height, width, output_count = outputs.shape
    size = weights.shape[1]
    depth = size * size * inputs.shape[3]
    windows = np.zeros(PIXELS_PER_BLOCK * depth, np.float32)
    row, x = divmod(pixel_range[0], width)
    image, y = divmod(row, height)
    for first_pixel in range(pixel_range[0], pixel_range[1], PIXELS_PER_BLOCK):
        pixel_count = min(PIXELS_PER_BLOCK, pixel_range[1] - first_pixel)
        for slot in range(pixel_count):
            corner = (image, y * stride - size // 2, x * stride - size // 2)
            _copy_window(inputs, corner, size, windows, slot * depth)
            x += 1
            if x == width:
                image, y = divmod(image * height + y + 1, height)
                x = 0
        for channel in range(0, output_count, _PANEL_WIDTH):
            for slot in range(0, pixel_count, _PIXELS_PER_GROUP):
                halves = _multiply_group(windows, slot * depth, depth, weights, channel * depth)
                for half in range(2):
                    first_channel = channel + half * LANE_COUNT
                    for offset in range(_PIXELS_PER_GROUP):
                        if slot + offset < pixel_count and first_channel < output_count:
                            target = (first_pixel + slot + offset) * output_count + first_channel
                            pixel = halves[half][offset] + load_vector(bias, first_channel)
                            if len(residual):
                                pixel = pixel + load_vector(residual, target)
                            store_vector(outputs, target, apply_relu(pixel) if has_relu else pixel)


@jit_inline
def _copy_window(
    inputs: FloatImage, corner: tuple[int, int, int], size: int, windows: FloatImage, start: int
) -> None:
    """Copy the zero-padded `size` x `size` pixels at `corner` (image, top, left) to `windows`."""
    _, height, width, channel_count = inputs.shape
    image, top, left = corner
    first_x, end_x = max(left, 0), min(left + size, width)
    if end_x - first_x < size or top < 0 or top + size > height:
        for index in range(start, start + size * size * channel_count):
            windows[np.uintp(index)] = 0
    length = (end_x - first_x) * channel_count
    for y in range(max(top, 0), min(top + size, height)):
        target = start + ((y - top) * size + first_x - left) * channel_count
        if length < LANE_COUNT:
            for index in range(length):
                x, channel = divmod(index, channel_count)
                windows[target + index] = inputs[image, y, first_x + x, channel]
            continue
        source = ((image * height + y) * width + first_x) * channel_count
        for index in range(0, length, LANE_COUNT):
            offset = min(index, length - LANE_COUNT)  # The last vector may overlap the previous.
            store_vector(windows, target + offset, load_vector(inputs, source + offset))


@jit_inline
def _multiply_group(
    windows: FloatImage, start: int, depth: int, weights: FloatImage, panel_start: int
) -> tuple[_Vectors, _Vectors]:
    """Return six rows of `windows`, each `depth` long, times each half of a panel of `weights`."""
    a0 = a1 = a2 = a3 = a4 = a5 = b0 = b1 = b2 = b3 = b4 = b5 = make_vector(0)
    for index in range(depth):
        a = load_vector(weights, panel_start + index * _PANEL_WIDTH)
        b = load_vector(weights, panel_start + index * _PANEL_WIDTH + LANE_COUNT)
        value = load_broadcast(windows, start + index)
        a0, b0 = a0 + a * value, b0 + b * value
        value = load_broadcast(windows, start + depth + index)
        a1, b1 = a1 + a * value, b1 + b * value
        value = load_broadcast(windows, start + 2 * depth + index)
        a2, b2 = a2 + a * value, b2 + b * value
        value = load_broadcast(windows, start + 3 * depth + index)
        a3, b3 = a3 + a * value, b3 + b * value
        value = load_broadcast(windows, start + 4 * depth + index)
        a4, b4 = a4 + a * value, b4 + b * value
        value = load_broadcast(windows, start + 5 * depth + index)
        a5, b5 = a5 + a * value, b5 + b * value
    return (a0, a1, a2, a3, a4, a5), (b0, b1, b2, b3, b4, b5)
