"""Detection of cross-hairs, scan lines and rings that are drawn on an image.

A drawn mark is thin and geometrically exact over a length that no vessel is. Thin, contrasting
pixels are therefore searched for straight segments and circles by RANSAC.
"""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from retinome.images.checks.thumbnail import Thumbnail
from retinome.images.conversion import to_grayscale
from retinome.types import FloatArray, Mask, Pixels

_STROKE_KERNEL_SIZE_PX = 9
_MIN_STROKE_CONTRAST = 30
_MAX_BLACK_STROKE_INTENSITY = 25
_MIN_WHITE_STROKE_INTENSITY = 235
_MIN_WHITE_STROKE_CONTRAST = 12
# The vessels of an angiogram are bright too, but the saturated ones are wide.
_ANGIOGRAM_STROKE_KERNEL_SIZE_PX = 5
# Relative to the longer side of the field of view.
_MIN_LINE_LENGTH_FRACTION = 0.35
_MIN_ANGIOGRAM_LINE_LENGTH_FRACTION = 0.8
_MIN_RADIUS_FRACTION = 0.06
_MAX_RADIUS_FRACTION = 0.45
# Below these sizes, the rim of the disc is a circle and a vessel is straight, to within a pixel.
_MIN_RADIUS_PX = 20
_MIN_LINE_LENGTH_PX = 100

# Hypotheses are drawn from the most extreme stroke pixels, since speckle would outnumber a mark.
_MAX_SEED_FRACTION = 0.01
_HYPOTHESIS_COUNT = 4000
_COARSE_POINT_COUNT = 12
_FINE_POINT_COUNT = 160
_FINALIST_COUNT = 24
_FLANK_OFFSET_PX = 5
# The fraction of a curve that lies on strokes, corrected for that of a parallel curve beside it.
_MIN_CURVE_SCORE = 0.95
_MAX_CHANCE_COVERAGE = 0.4

# An opaque line of any intensity erases the texture along it.
_MAX_LINE_TEXTURE_RATIO = 0.2
_MIN_LINE_CONTRAST = 15
_ROW_OFFSET_PX = 3
_MAX_ROW_LENGTH_FRACTION = 0.55

_Points = NDArray[np.complexfloating]
"""Positions or directions as x + iy."""


def has_drawn_marks(thumbnail: Thumbnail, *, is_angiogram: bool) -> bool:
    """Return True if a straight line or a circle is drawn on the interior of `thumbnail`."""
    length_fraction = (
        _MIN_ANGIOGRAM_LINE_LENGTH_FRACTION if is_angiogram else _MIN_LINE_LENGTH_FRACTION
    )
    length_px = max(_MIN_LINE_LENGTH_PX, length_fraction * thumbnail.size_px)
    row_length_px = min(length_px, _MAX_ROW_LENGTH_FRACTION * thumbnail.size_px)
    gray, interior_mask = to_grayscale(thumbnail.pixels), thumbnail.interior_mask
    return (
        _has_uniform_row(gray, interior_mask, row_length_px)
        or _has_uniform_row(gray.T, interior_mask.T, row_length_px)
        or any(
            _score_best_curve(strengths * interior_mask, length_px) >= _MIN_CURVE_SCORE
            for strengths in _find_strokes(thumbnail.pixels, is_angiogram)
        )
    )


def _has_uniform_row(gray: Pixels, interior_mask: Mask, length_px: float) -> bool:
    """Return True if `length_px` of a row lack the texture of the rows on both sides of it."""
    stride, offset = 4, _ROW_OFFSET_PX
    samples = gray[:, ::stride].astype(np.float32)
    if samples.shape[0] <= 2 * offset or samples.shape[1] < 2:
        return False
    window = (max(1, round(length_px / stride)), 1)
    above, center, below = slice(-2 * offset), slice(offset, -offset), slice(2 * offset, None)
    contrast = cv2.blur(np.abs(samples[offset:] - samples[:-offset]), window)
    has_contrast = np.minimum(contrast[:-offset], contrast[offset:]) > _MIN_LINE_CONTRAST
    if not np.any(has_contrast & interior_mask[center, ::stride]):
        return False
    texture = cv2.blur(np.abs(np.diff(samples, prepend=samples[:, :1])), window)
    is_uniform = texture[center] < _MAX_LINE_TEXTURE_RATIO * np.minimum(
        texture[above], texture[below]
    )
    window_mask = np.ones(window[::-1], np.uint8)
    is_interior = cv2.erode(interior_mask[center, ::stride].astype(np.uint8), window_mask) > 0
    return bool(np.any(is_uniform & has_contrast & is_interior))


def _find_strokes(pixels: Pixels, is_angiogram: bool) -> Iterator[Pixels]:
    """Yield the strength of thin bright structures, then of thin black ones; 0 elsewhere."""
    kernel_size_px = _ANGIOGRAM_STROKE_KERNEL_SIZE_PX if is_angiogram else _STROKE_KERNEL_SIZE_PX
    kernel = np.ones((kernel_size_px, kernel_size_px), np.uint8)
    contrast = cv2.morphologyEx(pixels, cv2.MORPH_TOPHAT, kernel)
    is_bright, is_white = contrast > _MIN_STROKE_CONTRAST, pixels >= _MIN_WHITE_STROKE_INTENSITY
    if is_angiogram:
        is_bright &= is_white
    else:
        is_bright |= is_white & (contrast > _MIN_WHITE_STROKE_CONTRAST)
    yield _get_brightest_channel(pixels * is_bright)
    if is_angiogram:
        return  # The gaps between its vessels are thin and black.
    brightest = _get_brightest_channel(pixels)
    is_dark = cv2.morphologyEx(brightest, cv2.MORPH_BLACKHAT, kernel) > _MIN_STROKE_CONTRAST
    yield ~brightest * (is_dark & (brightest <= _MAX_BLACK_STROKE_INTENSITY))


def _get_brightest_channel(pixels: Pixels) -> Pixels:
    if pixels.ndim == 2:
        return pixels
    red, green, blue = cv2.split(pixels)
    return np.asarray(np.maximum(np.maximum(red, green), blue))


def _score_best_curve(strengths: Pixels, length_px: float) -> float:
    """Return the score of the circle, or segment of `length_px`, that best fits the strokes."""
    size_px, stroke_mask = max(strengths.shape), (strengths > 0).view(np.uint8)
    indices = np.flatnonzero(strengths > 0)
    if len(indices) < _MIN_LINE_LENGTH_FRACTION * size_px:
        return 0.0
    seed_count = max(3, round(_MAX_SEED_FRACTION * strengths.size))
    values = strengths.ravel()[indices]
    min_seed_value = np.sort(values)[-seed_count:][0]
    rows, columns = np.divmod(indices[values >= min_seed_value], strengths.shape[1])
    seeds = (columns + 1j * rows).astype(np.complex64)
    samples = np.random.default_rng(0).choice(seeds, (_HYPOTHESIS_COUNT, 3, 1))
    dilated_mask = cv2.dilate(stroke_mask, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    best_score = 0.0
    for trace_curves, extent_px in ((_trace_segments, length_px), (_trace_circles, size_px)):
        coarse_curves, _ = trace_curves(samples, extent_px, _COARSE_POINT_COUNT)
        finalists = np.argsort(-_compute_coverage(dilated_mask, coarse_curves))[:_FINALIST_COUNT]
        curves, normals = trace_curves(samples[finalists], extent_px, _FINE_POINT_COUNT)
        flank_coverages = [
            _compute_coverage(stroke_mask, curves + offset_px * normals)
            for offset_px in (-_FLANK_OFFSET_PX, _FLANK_OFFSET_PX)
        ]
        chance_levels = np.minimum(np.min(flank_coverages, axis=0), _MAX_CHANCE_COVERAGE)
        scores = (_compute_coverage(dilated_mask, curves) - chance_levels) / (1 - chance_levels)
        scores[chance_levels == _MAX_CHANCE_COVERAGE] = 0
        best_score = max(best_score, float(scores.max()))
    return best_score


def _trace_segments(
    samples: _Points, length_px: float, point_count: int
) -> tuple[_Points, _Points]:
    """Return the points and normals of segments from each of `samples[:, 0]` to `samples[:, 1]`."""
    directions = np.exp(1j * np.angle(samples[:, 1] - samples[:, 0]))
    distances = np.linspace(0, length_px, point_count, dtype=np.float32)
    return samples[:, 0] + directions * distances, 1j * directions


def _trace_circles(samples: _Points, size_px: float, point_count: int) -> tuple[_Points, _Points]:
    """Return the points and normals of the circle through each triple of `samples`.

    A circle whose radius is out of range for an image of `size_px` becomes a point outside it.
    """
    first, second = samples[:, 1] - samples[:, 0], samples[:, 2] - samples[:, 0]
    determinants = 2j * (first.conj() * second).imag + 1e-3
    offsets = (np.abs(first) ** 2 * second - np.abs(second) ** 2 * first) / determinants
    radii = np.abs(offsets)
    min_radius_px = max(_MIN_RADIUS_PX, _MIN_RADIUS_FRACTION * size_px)
    is_valid = (radii > min_radius_px) & (radii < _MAX_RADIUS_FRACTION * size_px)
    normals = np.exp(2j * np.pi * np.arange(point_count) / point_count).astype(np.complex64)
    centers = np.where(is_valid, samples[:, 0] + offsets, -size_px)
    return centers + radii * is_valid * normals, normals


def _compute_coverage(mask: cv2.typing.MatLike, curves: _Points) -> FloatArray:
    """Return the fraction of each of `curves`, shape (curves, points), that lies on `mask`."""
    x, y = curves.real.astype(np.float32), curves.imag.astype(np.float32)
    return np.asarray(cv2.remap(mask, x, y, cv2.INTER_NEAREST).mean(axis=1))
