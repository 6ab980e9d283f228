"""Verification that supplied masks are aligned with their image."""

from collections.abc import Mapping

import cv2
import numpy as np

from retinome.constants import Modality, Structure
from retinome.errors import InvalidInputError
from retinome.images.checks.thumbnail import Thumbnail
from retinome.images.conversion import to_grayscale
from retinome.images.image import Image
from retinome.types import FloatImage, Mask

_OUTLINE_STRUCTURES = ("disc", "cup", "faz", "deep_faz")
_VESSEL_STRUCTURES = ("vessels", "artery", "vein", "large_vessels")
_MIN_OVERLAP_FRACTION = 0.9
_MIN_OUTLINE_OVERLAP_FRACTION = 0.1
_MAX_OUTLINE_FOV_FRACTION = 0.5
# A smaller field of view may be a shape that is drawn on a uniform background.
_MIN_RELIABLE_FOV_FRACTION = 0.25
_MAX_MARGIN_DEVIATION = 4

_FINE_SIGMA_PX = 1.0
_COARSE_SIGMA_PX = 5.0
_MAX_SHIFT_FRACTION = 0.3
_MIN_SHIFTED_CORRELATION = 0.2
# A shift is reported if it multiplies the correlation by more than this.
_MAX_CORRELATION_GAIN = 2.0


def validate_mask_alignment(
    masks: Mapping[Structure, Mask], image: Image, modality: Modality, fov_mask: Mask
) -> Mask:
    """Return the field of view in which to measure `masks`: `fov_mask`, or else the whole frame.

    The whole frame applies if a mask shows that `fov_mask` omits part of the image. Raises
    InvalidInputError if a mask has another shape than `image`, or is shifted against it.
    """
    is_fov_wrong = False
    for name, mask in masks.items():
        if mask.shape != image.shape:
            raise InvalidInputError(
                f"The {name} mask has the shape {mask.shape}, but the image has {image.shape}."
            )
        if name in _VESSEL_STRUCTURES and (shift := _find_shift(mask, image, modality, fov_mask)):
            raise _make_alignment_error(name, "it is shifted by x={}, y={} pixels".format(*shift))
        mask_area, overlap_area = np.count_nonzero(mask), np.count_nonzero(mask & fov_mask)
        is_outline = name in _OUTLINE_STRUCTURES
        # An outline may extend past the border, but never covers most of the field of view.
        min_fraction = _MIN_OUTLINE_OVERLAP_FRACTION if is_outline else _MIN_OVERLAP_FRACTION
        if overlap_area < min_fraction * mask_area:
            if _is_on_margin(mask, image, fov_mask):
                outside_fraction = 1 - overlap_area / mask_area
                raise _make_alignment_error(
                    name, f"{outside_fraction:.0%} of it lies outside the field of view"
                )
            is_fov_wrong = True
        elif is_outline and overlap_area > _MAX_OUTLINE_FOV_FRACTION * np.count_nonzero(fov_mask):
            is_fov_wrong = True
    return np.ones_like(fov_mask) if is_fov_wrong else fov_mask


def _make_alignment_error(structure: Structure, cause: str) -> InvalidInputError:
    return InvalidInputError(
        f"The {structure} mask is misaligned with the image: {cause}. "
        "Send a mask in the pixel grid of this file, with the same crop, padding and orientation."
    )


def _is_on_margin(mask: Mask, image: Image, fov_mask: Mask) -> bool:
    """Return True if `image` is blank under the part of `mask` that is outside `fov_mask`."""
    if fov_mask.mean() < _MIN_RELIABLE_FOV_FRACTION:
        return False
    intensities = to_grayscale(image.pixels)[mask & ~fov_mask]
    return bool(np.median(np.abs(intensities - np.median(intensities))) <= _MAX_MARGIN_DEVIATION)


def _find_shift(
    mask: Mask, image: Image, modality: Modality, fov_mask: Mask
) -> tuple[int, int] | None:
    """Return the (x, y) offset in pixels of the vessel `mask` from the vessels of `image`.

    Returns None if `mask` is aligned, or if it matches the vessels at no offset.
    """
    transform, pixels, interior_mask = Thumbnail.from_fov(image.pixels, fov_mask)
    polarity = 1 if modality == "octa" else -1
    ridges = polarity * _filter_band(to_grayscale(pixels).astype(np.float32)) * interior_mask
    template = _filter_band(transform.transform_mask_coverage(mask).astype(np.float32))
    norm = float(np.linalg.norm(ridges) * np.linalg.norm(template))
    if norm < 1:
        return None
    radius_px = round(_MAX_SHIFT_FRACTION * max(ridges.shape))
    correlations = cv2.matchTemplate(np.pad(template, radius_px), ridges, cv2.TM_CCORR)
    _, best_correlation, _, (column, row) = cv2.minMaxLoc(correlations)
    min_correlation = _MAX_CORRELATION_GAIN * float(correlations[radius_px, radius_px])
    if best_correlation < max(_MIN_SHIFTED_CORRELATION * norm, min_correlation):
        return None
    scale_factor = transform.box.width / transform.width
    return round((column - radius_px) * scale_factor), round((row - radius_px) * scale_factor)


def _filter_band(intensities: FloatImage) -> FloatImage:
    """Return the difference of Gaussians of `intensities` at the scale of the vessels."""
    fine, coarse = (
        cv2.GaussianBlur(intensities, (0, 0), sigma_px)
        for sigma_px in (_FINE_SIGMA_PX, _COARSE_SIGMA_PX)
    )
    return np.asarray(fine - coarse, np.float32)
