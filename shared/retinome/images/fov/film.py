"""The margin of scanned film: not black, unevenly lit, grainy, and flat at the top and bottom."""

import cv2
import numpy as np
from numpy.typing import NDArray

from retinome.images.sampling import compute_row_medians
from retinome.types import Mask, Pixels

_CORNER_SIZE_PX = 8
_MAX_MARGIN_INTENSITY_RATIO = 0.5
_BLUE_WEIGHT = 0.6
_MIN_STEP_RATIO = 1.6
_MIN_STEP_INTENSITY = 12
_SAMPLED_COLUMN_COUNT = 41
# Relative to the aperture's radius.
_STEP_WIDTH_FRACTION = 0.012
_MAX_MARGIN_DEPTH_FRACTION = 0.4


def compute_film_contrast(thumbnail: Pixels) -> NDArray[np.int16] | None:
    """Return the redness of `thumbnail` above a margin that is interpolated from its corners.

    Returns None unless all corners are much darker than the center.
    """
    red = _compute_redness(thumbnail)
    height, width = red.shape
    spans = (slice(_CORNER_SIZE_PX), slice(-_CORNER_SIZE_PX, None))
    corners = np.array([[np.median(red[rows, columns]) for columns in spans] for rows in spans])
    center = np.median(red[height // 4 : -height // 4, width // 4 : -width // 4])
    if corners.max() > _MAX_MARGIN_INTENSITY_RATIO * center:
        return None
    row_weights, column_weights = (np.linspace([1, 0], [0, 1], size) for size in (height, width))
    margin = row_weights @ corners @ column_weights.T
    return np.asarray(cv2.medianBlur(red, 5) - margin, np.int16)


def has_sharp_outline(contrast: NDArray[np.int16], outline: NDArray[np.float64]) -> bool:
    """Return True if `contrast` has a step along `outline`, (n, 2) x and y, unlike vignetting."""
    x, y = outline.astype(np.intp).T
    gradient = cv2.morphologyEx(contrast, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    return bool(np.median(gradient[y, x]) > 0.25 * np.quantile(contrast[::4, ::4], 0.8))


def remove_flat_margins(mask: Mask, pixels: Pixels, center_x: float, radius_px: float) -> None:
    """Clear, in place, the top and bottom rows of `mask` that end in a step up to the retina."""
    columns = np.linspace(center_x - radius_px / 5, center_x + radius_px / 5, _SAMPLED_COLUMN_COUNT)
    column_indices = np.clip(columns, 0, mask.shape[1] - 1).astype(np.intp)
    rows = np.flatnonzero(mask[:, column_indices].all(axis=1))
    profile = compute_row_medians(_compute_redness(pixels[:, column_indices]))[rows]
    step_px = max(4, round(2 * _STEP_WIDTH_FRACTION * radius_px))
    depth_px = round(_MAX_MARGIN_DEPTH_FRACTION * radius_px)
    if len(rows) < 2 * (depth_px + step_px):
        return
    if top_count := _count_margin_rows(profile[: depth_px + step_px], step_px):
        mask[: rows[top_count]] = False
    if bottom_count := _count_margin_rows(profile[::-1][: depth_px + step_px], step_px):
        mask[rows[-bottom_count] :] = False


def _compute_redness(pixels: Pixels) -> Pixels:
    """Return red minus part of blue, which is high in even a dim retina and low in gray."""
    if pixels.ndim == 2:
        return pixels
    return np.clip(pixels[..., 0] - _BLUE_WEIGHT * pixels[..., 2], 0, None).astype(np.uint8)


def _count_margin_rows(profile: NDArray[np.int32], step_px: int) -> int:
    """Return the length of the dark start of `profile`, with its step of `step_px`; 0 if none."""
    outer, inner = np.maximum.accumulate(profile)[:-step_px], profile[step_px:]
    steps = np.where(inner > _MIN_STEP_RATIO * outer + _MIN_STEP_INTENSITY, inner - outer, 0)
    start = int(np.argmax(steps))
    if not steps[start]:
        return 0
    edge = start + int(np.argmax(np.diff(profile[start : start + step_px + 1]))) + 1
    # A shadow brightens gradually. The rim of the aperture has no margin inside it.
    is_sharp = steps[start] > 0.7 * (profile[start : start + 3 * step_px].max() - outer[start])
    return edge + step_px // 4 if is_sharp and edge > step_px // 2 else 0
