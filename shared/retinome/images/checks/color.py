"""Classification of an image's colors: true, monochrome, or produced by a color map."""

from typing import Literal

import cv2
import numpy as np

from retinome.images.checks.thumbnail import Thumbnail
from retinome.images.conversion import LUMA_WEIGHTS, to_grayscale
from retinome.images.sampling import find_grid_indices, sample_channels
from retinome.types import FloatArray, IntArray, Pixels

ColorKind = Literal["true", "monochrome", "marked", "false"]
"""`monochrome` is gray or has one tint; `marked` is gray with colored graphics."""

_SAMPLE_GRID_SIZE = 128
_MIN_SAMPLE_COUNT = 64
# Averages out the error of JPEG's chroma subsampling.
_SMOOTHING_KERNEL_SIZE_PX = (9, 9)

# Black and white are gray in any image, so they are no evidence.
_MIDTONE_RANGE = (16, 240)
_MAX_GRAY_CHANNEL_RANGE = 3
_MIN_GRAY_FRACTION = 0.3
_MIN_MARK_CHANNEL_RANGE = 40
_MIN_MARK_FRACTION = 0.002

# Color that luma does not predict, relative to the standard deviation of luma.
_MAX_CURVE_RESIDUAL = 0.1
# In a small image, the smoothing also removes the color of the vessels.
_SMALL_IMAGE_SIZE_PX = 300
_MAX_SMALL_IMAGE_CURVE_RESIDUAL = 0.06
_MAX_LINE_RESIDUAL = 0.3
_MIN_TINT_COSINE = 0.92
_MAX_UNIFORM_FRACTION = 0.5
# A retina is never much greener or bluer than it is red.
_MIN_COLD_HUE_CONTRAST = 60
_MIN_COLD_HUE_FRACTION = 0.4
# `hot` follows the edges of the RGB cube: two channels are at 0 or 255.
_CUBE_EDGE_TOLERANCE = 16
_MIN_CUBE_EDGE_FRACTION = 0.7
# So can a very red photograph, but in `hot` there is green only where red is saturated.
_MIN_GREEN_INTENSITY = 40
_MIN_SATURATED_RED_FRACTION = 0.9


def classify_colors(thumbnail: Thumbnail) -> ColorKind:
    """Return the kind of color in the interior of `thumbnail`."""
    if thumbnail.pixels.ndim == 2:
        return "monochrome"
    stride = max(1, thumbnail.size_px // _SAMPLE_GRID_SIZE)
    sample_indices = find_grid_indices(thumbnail.interior_mask, stride)
    colors = _sample_colors(thumbnail.pixels, sample_indices)
    brightest, channel_ranges = colors.max(axis=1), np.ptp(colors, axis=1)
    if len(colors) < _MIN_SAMPLE_COUNT or not channel_ranges.any():
        return "true" if channel_ranges.any() else "monochrome"
    is_midtone = (brightest > _MIDTONE_RANGE[0]) & (brightest < _MIDTONE_RANGE[1])
    gray_count = np.sum(is_midtone & (channel_ranges <= _MAX_GRAY_CHANNEL_RANGE))
    if gray_count > _MIN_GRAY_FRACTION * max(int(is_midtone.sum()), _MIN_SAMPLE_COUNT):
        # Every pixel is tested, since a line can fall between the samples.
        red, green, blue = cv2.split(thumbnail.pixels)
        chroma = cv2.max(cv2.absdiff(red, green), cv2.absdiff(green, blue))
        mark_fraction = np.mean(chroma[thumbnail.interior_mask] > _MIN_MARK_CHANNEL_RANGE)
        return "marked" if mark_fraction > _MIN_MARK_FRACTION else "monochrome"
    smoothed_pixels = np.asarray(cv2.blur(thumbnail.pixels, _SMOOTHING_KERNEL_SIZE_PX), np.uint8)
    smoothed_colors = _sample_colors(smoothed_pixels, sample_indices)
    is_small = thumbnail.size_px < _SMALL_IMAGE_SIZE_PX
    max_residual = _MAX_SMALL_IMAGE_CURVE_RESIDUAL if is_small else _MAX_CURVE_RESIDUAL
    return _classify_color_curve(smoothed_colors, max_residual) or (
        "false" if _has_color_map_hues(colors) else "true"
    )


def remove_tint(pixels: Pixels) -> Pixels:
    """Return monochrome `pixels` as grayscale, with the brightness of their strongest channel."""
    if pixels.ndim == 2:
        return pixels
    # Luma has the full resolution in a JPEG file, whereas a single channel does not.
    luma = to_grayscale(pixels)
    channel_gain = max(cv2.mean(pixels)) / max(cv2.mean(luma)[0], 1)
    gain = max(1.0, min(channel_gain, 255 / max(float(np.quantile(luma[::4, ::4], 0.999)), 1)))
    return np.asarray(cv2.convertScaleAbs(luma, alpha=gain), np.uint8)


def _sample_colors(pixels: Pixels, indices: IntArray) -> FloatArray:
    """Return the colors of `pixels` at the flat `indices`, with shape (samples, 3)."""
    return sample_channels(pixels, indices).astype(np.float64).T


def _classify_color_curve(colors: FloatArray, max_residual: float) -> ColorKind | None:
    """Return the kind of `colors`, shape (samples, 3), if they are a function of luma."""
    luma = colors @ LUMA_WEIGHTS
    # The few colors of a drawn phantom lie on a curve by coincidence.
    if np.mean(luma == np.median(luma)) > _MAX_UNIFORM_FRACTION:
        return None
    deviation = float(luma.std())
    # Neighbors in the order of luma have the same color if it is a function of luma.
    steps = np.diff((colors - luma[:, None])[np.argsort(luma, kind="stable")], axis=0)
    if np.sqrt(np.sum(steps**2) / (2 * len(steps))) >= max_residual * deviation:
        return None
    mean_color, centered_luma = colors.mean(axis=0), luma - luma.mean()
    slopes = centered_luma @ (colors - mean_color) / (len(luma) * deviation**2)
    line_errors = colors - mean_color - np.outer(centered_luma, slopes)
    if np.sqrt(np.sum(line_errors**2) / len(luma)) >= _MAX_LINE_RESIDUAL * deviation:
        return "false"
    # A tint darkens towards black, so its colors vary along their own direction.
    cosine = slopes @ mean_color / (np.linalg.norm(slopes) * np.linalg.norm(mean_color))
    return "monochrome" if cosine > _MIN_TINT_COSINE else None


def _has_color_map_hues(colors: FloatArray) -> bool:
    """Return True if `colors`, shape (samples, 3), are mostly ones that no retina has."""
    is_cold = colors[:, 1:].max(axis=1) - colors[:, 0] > _MIN_COLD_HUE_CONTRAST
    is_extreme = np.minimum(colors, 255 - colors) <= _CUBE_EDGE_TOLERANCE
    follows_edges = np.mean(is_extreme.sum(axis=1) >= 2) > _MIN_CUBE_EDGE_FRACTION
    reds = colors[colors[:, 1] > _MIN_GREEN_INTENSITY, 0]
    saturated_count = np.sum(reds >= 255 - _CUBE_EDGE_TOLERANCE)
    is_hot = follows_edges and saturated_count > _MIN_SATURATED_RED_FRACTION * len(reds)
    return bool(is_cold.mean() > _MIN_COLD_HUE_FRACTION or is_hot)
