"""Convolution layers on float32 arrays of shape (batch, height, width, channels).

Each computes `conv(inputs) + bias + residual` with zero padding, and optionally its ReLU.
"""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from retinome.runtime.simd import LANE_COUNT, allocate_aligned, copy_aligned
from retinome.runtime.threads import get_thread_count
from retinome.segmentation.networks import direct_kernel, winograd_kernel
from retinome.types import FloatImage

# Transformed kernels are four times as large. The wider layers have few pixels, so reading their
# kernels from memory would take most of the time that Winograd's algorithm saves.
_MAX_WINOGRAD_CHANNEL_COUNT = 128
# About a millisecond of work, against a tenth of that to start a thread.
_MIN_MULTIPLICATIONS_PER_THREAD = 30_000_000
_NO_RESIDUAL = np.empty(0, np.float32)


class DirectConvolution:
    """Any convolution with square `kernels` (outputs, inputs, size, size) of an odd size."""

    def __init__(
        self, kernels: FloatImage, bias: FloatImage, stride: int, *, has_relu: bool
    ) -> None:
        self._output_count, self._input_count = kernels.shape[:2]
        self._weights = copy_aligned(direct_kernel.pack_weights(kernels))
        self._bias = _pad_channels(bias)
        self._stride, self._has_relu = stride, has_relu

    def __call__(self, inputs: FloatImage, residual: FloatImage | None = None) -> FloatImage:
        batch_size, height, width, input_count = inputs.shape
        shape = (batch_size, math.ceil(height / self._stride), math.ceil(width / self._stride))
        assert input_count == self._input_count  # The kernel has no bounds checks.
        outputs = allocate_aligned(*shape, len(self._bias))
        convolve = partial(
            direct_kernel.convolve_pixels,
            np.ascontiguousarray(inputs),
            self._weights,
            self._bias,
            self._stride,
            _flatten_residual(residual, outputs),
            self._has_relu,
            outputs,
        )
        _run_blocks(convolve, math.prod(shape), direct_kernel.PIXELS_PER_BLOCK, self._weights.size)
        return outputs[..., : self._output_count]


class WinogradConvolution:
    """A 3 x 3 convolution of stride 1 with a ReLU, about three times as fast as the direct one."""

    def __init__(self, kernels: FloatImage, bias: FloatImage) -> None:
        self._input_count = kernels.shape[1]
        self._weights = copy_aligned(winograd_kernel.pack_weights(kernels))
        self._bias = bias

    def __call__(self, inputs: FloatImage, residual: FloatImage | None = None) -> FloatImage:
        batch_size, height, width, input_count = inputs.shape
        assert input_count == self._input_count  # The kernel has no bounds checks.
        outputs = allocate_aligned(batch_size, height, width, len(self._bias))
        arguments = (
            inputs.ravel(),
            (batch_size, height, width, input_count),
            self._weights,
            self._bias,
            _flatten_residual(residual, outputs),
            outputs.ravel(),
        )

        def convolve_tiles(tile_range: tuple[int, int]) -> None:
            buffers = _make_block_buffer(input_count), _make_block_buffer(len(self._bias))
            winograd_kernel.convolve_blocks(*arguments, buffers, tile_range)

        tile_size = winograd_kernel.TILE_SIZE_PX
        tile_count = batch_size * math.ceil(height / tile_size) * math.ceil(width / tile_size)
        _run_blocks(convolve_tiles, tile_count, winograd_kernel.TILES_PER_BLOCK, self._weights.size)
        return outputs


Convolution = DirectConvolution | WinogradConvolution


def make_convolution(
    kernels: FloatImage, bias: FloatImage, stride: int, *, has_relu: bool
) -> Convolution:
    """Return the fastest layer for `kernels` (outputs, inputs, size, size)."""
    output_count, input_count, size, _ = kernels.shape
    if (
        (size, stride, has_relu) == (3, 1, True)
        and LANE_COUNT <= input_count <= _MAX_WINOGRAD_CHANNEL_COUNT
        and output_count % LANE_COUNT == 0
    ):
        return WinogradConvolution(kernels, bias)
    return DirectConvolution(kernels, bias, stride, has_relu=has_relu)


def _run_blocks(
    function: Callable[[tuple[int, int]], None],
    item_count: int,
    items_per_block: int,
    multiplications_per_item: int,
) -> None:
    """Call `function` with ranges of whole blocks of items, on as many threads as are useful."""
    useful_count = item_count * multiplications_per_item // _MIN_MULTIPLICATIONS_PER_THREAD
    thread_count = max(1, min(get_thread_count(), useful_count))
    step = items_per_block * math.ceil(item_count / items_per_block / thread_count)
    own_range, *other_ranges = (
        (start, min(start + step, item_count)) for start in range(0, item_count, step)
    )
    with ThreadPoolExecutor(max(1, len(other_ranges))) as executor:
        results = executor.map(function, other_ranges)
        function(own_range)
        list(results)


def _pad_channels(array: FloatImage) -> FloatImage:
    """Return `array` with zeros appended to its last axis, up to a multiple of 8."""
    if padding := -array.shape[-1] % LANE_COUNT:
        return np.pad(array, [*[(0, 0)] * (array.ndim - 1), (0, padding)])
    return array


def _flatten_residual(residual: FloatImage | None, outputs: FloatImage) -> FloatImage:
    if residual is None:
        return _NO_RESIDUAL
    residual = _pad_channels(residual)
    assert residual.shape == outputs.shape
    return residual.ravel()


def _make_block_buffer(channel_count: int) -> FloatImage:
    padded_count = channel_count + -channel_count % LANE_COUNT
    buffer = allocate_aligned(padded_count * winograd_kernel.BUFFER_SIZE_PER_CHANNEL)
    buffer.fill(0)
    return buffer
