"""Layers that change the resolution of float32 arrays of shape (batch, height, width, channels)."""

import cv2
import numpy as np

from retinome.runtime.jit import jit_cached
from retinome.runtime.simd import LANE_COUNT, allocate_aligned, load_vector, store_vector
from retinome.types import FloatImage


def shuffle_pixels(inputs: FloatImage) -> FloatImage:
    """Return what `nn.PixelShuffle(2)` does. Each output channel is contiguous."""
    batch_size, height, width, channel_count = inputs.shape
    planes = allocate_aligned(batch_size, channel_count // 4, 2 * height, 2 * width)
    _shuffle_pixels(inputs, planes)
    return planes.transpose(0, 2, 3, 1)


def unshuffle_pixels(inputs: FloatImage) -> FloatImage:
    """Return what `nn.PixelUnshuffle(2)` does."""
    batch_size, height, width, channel_count = inputs.shape
    outputs = allocate_aligned(batch_size, height // 2, width // 2, 4 * channel_count)
    _unshuffle_pixels(inputs, outputs)
    return outputs


def add_upsampled(coarse: FloatImage, fine: FloatImage) -> FloatImage:
    """Return what `UpsampleAdd` does. It may overwrite `fine`."""
    batch_size, height, width, channel_count = coarse.shape
    assert fine.shape == (batch_size, 2 * height, 2 * width, channel_count)
    if channel_count % LANE_COUNT:
        return fine + coarse.repeat(2, axis=1).repeat(2, axis=2)
    outputs = np.ascontiguousarray(fine)
    _add_upsampled(np.ascontiguousarray(coarse), outputs)
    return outputs


def pool_maximum(inputs: FloatImage) -> FloatImage:
    """Return what `nn.MaxPool2d(3, 2, 1)` does. The height and the width must be even."""
    for _ in range(2):  # The rows, and then the columns.
        outputs = np.maximum(inputs[:, ::2], inputs[:, 1::2])
        np.maximum(outputs[:, 1:], inputs[:, 1:-1:2], out=outputs[:, 1:])
        inputs = outputs.swapaxes(1, 2)
    return inputs


def pool_mean(inputs: FloatImage) -> FloatImage:
    """Return what `nn.AdaptiveAvgPool2d(1)` does."""
    return np.asarray(inputs.mean(axis=(1, 2), keepdims=True))


def upsample_bilinear(inputs: FloatImage, scale_factor: float) -> FloatImage:
    """Return what `nn.Upsample` does in bilinear mode. Each output channel is contiguous."""
    planes = [
        [cv2.resize(plane, None, fx=scale_factor, fy=scale_factor) for plane in image]
        for image in inputs.transpose(0, 3, 1, 2)
    ]
    return np.array(planes, np.float32).transpose(0, 2, 3, 1)


@jit_cached(nogil=True)
def _add_upsampled(coarse: FloatImage, fine: FloatImage) -> None:
    """Add `coarse` to `fine` in place. Both have a multiple of 8 channels, as the last axis."""
    batch_size, height, width, channel_count = fine.shape
    for image, y, x in np.ndindex(batch_size, height, width):
        source = ((image * height + y) // 2 * (width // 2) + x // 2) * channel_count
        target = ((image * height + y) * width + x) * channel_count
        for channel in range(0, channel_count, LANE_COUNT):
            total = load_vector(coarse, source + channel) + load_vector(fine, target + channel)
            store_vector(fine, target + channel, total)


@jit_cached(nogil=True)
def _shuffle_pixels(blocks: FloatImage, planes: FloatImage) -> None:
    """Copy `blocks` (batch, height, width, 4 * channels) to `planes` (batch, channels, ...)."""
    batch_size, height, width, _ = blocks.shape
    for image, y, channel in np.ndindex(batch_size, height, planes.shape[1]):
        for x in range(width):
            for row in range(2):
                for column in range(2):
                    value = blocks[image, y, x, 4 * channel + 2 * row + column]
                    planes[image, channel, 2 * y + row, 2 * x + column] = value


@jit_cached(nogil=True)
def _unshuffle_pixels(pixels: FloatImage, blocks: FloatImage) -> None:
    """Copy the channels-last `pixels` to `blocks` (batch, height, width, 4 * channels)."""
    batch_size, height, width, _ = blocks.shape
    for image, y, channel in np.ndindex(batch_size, height, pixels.shape[3]):
        for x in range(width):
            for row in range(2):
                for column in range(2):
                    value = pixels[image, 2 * y + row, 2 * x + column, channel]
                    blocks[image, y, x, 4 * channel + 2 * row + column] = value
