"""The aligned follow-up and the change map of a comparison, in the baseline's pixel grid."""

from math import pi, sqrt

import cv2
import numpy as np

from retinome.analysis import Analysis
from retinome.comparison.registration.grid_mapping import GridMapping
from retinome.comparison.registration.transform import QuadraticTransform
from retinome.comparison.schemas import Comparison, Registration
from retinome.errors import ConflictError
from retinome.images.conversion import to_grayscale, to_rgb
from retinome.types import Mask, Pixels

_WIDENED_COLOR = (230, 97, 0)
_NARROWED_COLOR = (26, 133, 255)
_UNCHANGED_COLOR = (230, 230, 230)
_LESION_COLORS = {"new": (255, 45, 200), "resolved": (46, 230, 168)}
_OUTSIDE_BRIGHTNESS = 0.35
_IMAGE_SIZE_IN_LINE_WIDTHS = 600
_LESION_MARGIN_IN_LINE_WIDTHS = 5
_MIN_ANTIALIASED_SCALE_FACTOR = 1.2


def align_follow_up(baseline: Analysis, follow_up: Analysis, comparison: Comparison) -> Pixels:
    """Return the follow-up's image with the shape of the baseline's; black outside its field.

    Raises ConflictError if the images did not register.
    """
    mapping = _create_mapping(baseline, comparison.registration)
    pixels, scale_factor = follow_up.image.pixels, comparison.registration.scale_factor or 1
    if scale_factor >= _MIN_ANTIALIASED_SCALE_FACTOR:
        pixels = np.asarray(cv2.GaussianBlur(pixels, (0, 0), (scale_factor - 1) / 2), np.uint8)
    aligned = mapping.pull_image(pixels, interpolation=cv2.INTER_CUBIC)
    aperture_mask = mapping.pull_mask(follow_up.segmentation.aperture_mask)
    return np.asarray(cv2.copyTo(aligned, aperture_mask.view(np.uint8)), np.uint8)


def draw_change_map(baseline: Analysis, follow_up: Analysis, comparison: Comparison) -> Pixels:
    """Return the gray baseline as RGB, with its matched vessels and changed lesions drawn on it.

    Raises ConflictError if the images did not register.
    """
    mapping = _create_mapping(baseline, comparison.registration)
    overlap_mask = baseline.segmentation.fov_mask & mapping.pull_mask(
        follow_up.segmentation.fov_mask
    )
    canvas = to_rgb(_dim_outside(to_grayscale(baseline.image.pixels), overlap_mask))
    line_width_px = max(1, round(max(baseline.image.shape) / _IMAGE_SIZE_IN_LINE_WIDTHS))
    for vessel in sorted(comparison.vessels, key=lambda vessel: vessel.width_px.is_significant):
        width, color, thickness_px = vessel.width_px, _UNCHANGED_COLOR, line_width_px
        if width.is_significant:
            color = _WIDENED_COLOR if width.change > 0 else _NARROWED_COLOR
            thickness_px = max(2 * line_width_px, round(width.follow_up))
        points = np.rint(vessel.points).astype(np.int32)
        cv2.polylines(canvas, [points], False, color, thickness_px, cv2.LINE_AA)
    for lesion in comparison.lesions:
        if lesion_color := _LESION_COLORS.get(lesion.status):
            radius_px = sqrt(lesion.area_px / pi) + _LESION_MARGIN_IN_LINE_WIDTHS * line_width_px
            center = round(lesion.x), round(lesion.y)
            cv2.circle(canvas, center, round(radius_px), lesion_color, line_width_px, cv2.LINE_AA)
    return canvas


def _create_mapping(baseline: Analysis, registration: Registration) -> GridMapping:
    transform = registration.transform
    if transform is None or not registration.succeeded:
        raise ConflictError(f"The images did not register. {registration.reason}")
    coefficients = np.array(transform.x) + 1j * np.array(transform.y)
    return GridMapping(QuadraticTransform(coefficients).map_points, baseline.image.shape)


def _dim_outside(gray: Pixels, mask: Mask) -> Pixels:
    return np.where(mask, gray, cv2.convertScaleAbs(gray, alpha=_OUTSIDE_BRIGHTNESS))
