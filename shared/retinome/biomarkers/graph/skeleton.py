"""Thin a mask to a skeleton of pixel chains.

The kernels take a flattened, zero-padded mask. A pixel is its flat index, and its neighborhood
code is a byte with one bit per neighbor, clockwise from north. Bit `k ^ 4` is opposite bit `k`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from retinome.biomarkers.graph.thinning import thin_mask
from retinome.runtime.jit import jit_cached
from retinome.types import FloatArray, IntArray, Mask

ByteArray = NDArray[np.uint8]

# (row, column) offsets, in the order of the bits.
_NEIGHBOR_OFFSETS = np.array([(-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)])
# During edge tracing, the value of an endpoint or junction pixel.
_NODE = 2


class SkeletonEdges(NamedTuple):
    """Pixel chains between nodes. Edge i is `pixels[starts[i] : starts[i + 1]]`, in order."""

    pixels: IntArray
    starts: IntArray


def _build_lookup_tables() -> tuple[ByteArray, ByteArray]:
    """Return, by neighborhood code, if a pixel is a redundant corner, and its neighbor count."""
    bits = (np.arange(256) >> np.arange(8)[:, None] & 1).astype(np.bool_)
    sides, corners = bits[0::2], bits[1::2]
    next_sides = np.roll(sides, -1, axis=0)
    is_simple = (~sides & (corners | next_sides)).sum(axis=0) == 1
    is_redundant_corner = is_simple & (sides & next_sides).any(axis=0)
    return is_redundant_corner.view(np.uint8), bits.sum(axis=0, dtype=np.uint8)


_IS_REDUNDANT_CORNER, _NEIGHBOR_COUNT = _build_lookup_tables()


def skeletonize_mask(mask: Mask) -> SkeletonEdges:
    """Return the edges of the skeleton of `mask`, which is zero-padded, as flat pixel indices."""
    offsets = _NEIGHBOR_OFFSETS @ (mask.shape[1], 1)
    thinned_mask = thin_mask(mask).ravel()
    pixels, flat_mask = np.flatnonzero(thinned_mask), thinned_mask.view(np.uint8)
    codes = np.empty_like(flat_mask)  # Read only at `pixels`.
    _remove_redundant_corners(flat_mask, codes, pixels, offsets)
    skeleton = pixels[thinned_mask[pixels]]
    degree_sum = int(_NEIGHBOR_COUNT[codes[skeleton]].sum())
    edge_pixels, starts = np.empty(degree_sum, np.intp), np.zeros(degree_sum + 1, np.intp)
    edge_count = _trace_edges(flat_mask, codes, skeleton, offsets, edge_pixels, starts)
    return SkeletonEdges(edge_pixels[: starts[edge_count]], starts[: edge_count + 1])


def estimate_radii(mask: Mask, pixels: IntArray) -> FloatArray:
    """Return half the shortest of four chords of `mask` through each flat index in `pixels`."""
    radii, offsets = np.empty(len(pixels)), _NEIGHBOR_OFFSETS @ (mask.shape[1], 1)
    flat_mask = mask.view(np.uint8).ravel()
    _measure_half_chords(flat_mask, pixels, offsets, np.empty_like(offsets), radii)
    return radii


@jit_cached()
def _remove_redundant_corners(
    flat_mask: ByteArray, codes: ByteArray, pixels: IntArray, offsets: IntArray
) -> None:
    """Clear the corners of `flat_mask` that connectivity does not need, and fill `codes`."""
    for pixel in pixels:
        code = 0
        for k in range(8):
            code |= flat_mask[pixel + offsets[k]] << k
        codes[pixel] = code
    for pixel in pixels:
        if _IS_REDUNDANT_CORNER[codes[pixel]]:
            flat_mask[pixel] = 0
            for k in range(8):
                codes[pixel + offsets[k]] &= ~(1 << (k ^ 4))


@jit_cached()
def _trace_edges(
    flat_mask: ByteArray,
    codes: ByteArray,
    skeleton: IntArray,
    offsets: IntArray,
    edge_pixels: IntArray,
    starts: IntArray,
) -> int:
    """Fill `edge_pixels` and `starts`, and return the edge count. Closed loops come last."""
    for pixel in skeleton:
        if _NEIGHBOR_COUNT[codes[pixel]] != 2:
            flat_mask[pixel] = _NODE
    pixel_count = edge_count = 0
    for include_loops in range(2):
        for first_pixel in skeleton:
            while codes[first_pixel] and (include_loops or flat_mask[first_pixel] == _NODE):
                flat_mask[first_pixel] = _NODE
                edge_pixels[pixel_count] = pixel = first_pixel
                pixel_count += 1
                while True:
                    k = 0
                    while not codes[pixel] >> k & 1:
                        k += 1
                    codes[pixel] &= ~(1 << k)
                    pixel += offsets[k]
                    codes[pixel] &= ~(1 << (k ^ 4))
                    edge_pixels[pixel_count] = pixel
                    pixel_count += 1
                    if flat_mask[pixel] == _NODE:
                        break
                edge_count += 1
                starts[edge_count] = pixel_count
    return edge_count


@jit_cached()
def _measure_half_chords(
    flat_mask: ByteArray, pixels: IntArray, offsets: IntArray, steps: IntArray, radii: FloatArray
) -> None:
    """Fill `radii`. All eight rays advance together, which avoids branch mispredictions."""
    for i in range(len(pixels)):
        for k in range(8):
            steps[k] = 1
        min_chord, min_complete_chord = 0.0, np.inf
        while min_chord < min_complete_chord:
            min_chord = np.inf
            for k in range(4):
                grows_forward = flat_mask[np.uintp(pixels[i] + steps[k] * offsets[k])] > 0
                grows_backward = flat_mask[np.uintp(pixels[i] - steps[k + 4] * offsets[k])] > 0
                steps[k] += grows_forward
                steps[k + 4] += grows_backward
                chord = (steps[k] + steps[k + 4] - 1) * (2**0.5 if k % 2 else 1.0)
                min_chord = min(min_chord, chord)
                is_growing = grows_forward | grows_backward
                min_complete_chord = min(min_complete_chord, np.inf if is_growing else chord)
        radii[i] = min_chord / 2
