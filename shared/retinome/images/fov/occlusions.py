"""Detection of the shadows, eyelashes and glare that hide the retina in a color photograph.

All of them enter from the rim. The macula, lesions and the disc are protected by that, by their
color, and by the detail in them.
"""

from collections.abc import Collection
from dataclasses import replace

import cv2
import numpy as np

from retinome.constants import Structure
from retinome.geometry import get_bounding_box, resize_by_area
from retinome.images.sampling import sample_channels, subsample_image
from retinome.types import FloatImage, Mask, Pixels, Segmentation

# Lengths and areas are in pixels of a thumbnail of the field of view.
_THUMBNAIL_SIZE_PX = 256
_MIN_FOV_SIZE_PX = 128
_RIM_WIDTH_PX = 4
_VESSEL_KERNEL_SIZE_PX = 7
_DETAIL_KERNEL_SIZE_PX = 15
_EYELASH_KERNEL_SIZE_PX = 15
_PENUMBRA_KERNEL_SIZE_PX = 5
_MIN_REGION_AREA_PX = 500
_MIN_REGION_RIM_AREA_PX = 120
_MIN_EYELASH_AREA_PX = 30
# A taller component is a vessel tree.
_MAX_EYELASH_HEIGHT_PX = 120
# In a disc-centered photograph, the dark macula reaches the rim within this band of its height.
_MACULA_BAND_FRACTION = 0.55
_MAX_OCCLUDED_FRACTION = 0.5

# Relative to the field's red level. Pigment and blood absorb green, but little red.
_MAX_BLACK_RED_RATIO = 0.06
_MAX_SHADOW_RED_RATIO = 0.25
# Relative to the surrounding red level.
_MAX_EYELASH_RED_RATIO = 0.55
# Relative to the field's ratio of green to red.
_MAX_BLOOD_HUE_RATIO = 0.8
_MIN_BLOOD_RED_INTENSITY = 25
# Relative to the field's vessel contrast.
_MAX_DETAIL_RATIO = 0.3
_MIN_GLARE_CONTRAST = 50
# Relative to the density of a supplied vessel mask in the whole field.
_MAX_OCCLUDED_DENSITY_RATIO = 0.75


def exclude_occlusions(
    segmentation: Segmentation, pixels: Pixels, supplied_structures: Collection[Structure]
) -> Segmentation:
    """Return the `segmentation` of the photograph `pixels` without the areas that are hidden.

    The disc is never removed, and the masks of `supplied_structures` are not changed.
    """
    fov_mask, masks = segmentation.fov_mask, segmentation.masks
    occlusion_mask = detect_occlusions(pixels, fov_mask)
    if occlusion_mask is None or not (occlusion_mask := occlusion_mask & ~masks["disc"]).any():
        return segmentation
    vessel_structures: tuple[Structure, ...] = ("vessels", "artery", "vein")
    for mask in (masks[name] for name in vessel_structures if name in supplied_structures):
        # The caller traced vessels there, so the retina is visible.
        if mask[occlusion_mask].mean() > _MAX_OCCLUDED_DENSITY_RATIO * mask[fov_mask].mean():
            return segmentation
    visible_mask = ~occlusion_mask
    return replace(
        segmentation,
        fov_mask=fov_mask & visible_mask,
        masks={
            name: mask if name in supplied_structures else mask & visible_mask
            for name, mask in masks.items()
        },
        occlusion_mask=occlusion_mask,
    )


def describe_occlusions(segmentation: Segmentation) -> list[str]:
    """Return the note on the occlusions of `segmentation` for a result; empty if it has none."""
    if segmentation.occlusion_mask is None:
        return []
    fraction = segmentation.occlusion_mask.sum() / segmentation.aperture_mask.sum()
    return [f"Shadows, eyelashes or glare hide {fraction:.1%} of the field, which is not measured."]


def detect_occlusions(pixels: Pixels, fov_mask: Mask) -> Mask | None:
    """Return the part of `fov_mask` where the retina in RGB `pixels` is hidden, or None."""
    box = get_bounding_box(fov_mask)
    size_px = max(box.width, box.height)
    if pixels.ndim == 2 or min(box.width, box.height) < _MIN_FOV_SIZE_PX:
        return None
    size = (box.width * _THUMBNAIL_SIZE_PX // size_px, box.height * _THUMBNAIL_SIZE_PX // size_px)
    stride = max(1, size_px // (2 * _THUMBNAIL_SIZE_PX))
    thumbnail, coverage = (
        resize_by_area(subsample_image(array[box.slices], stride), *size)
        for array in (pixels, fov_mask.view(np.uint8))
    )
    occlusion_mask = _find_occlusions(thumbnail.astype(np.float32), coverage > 0)
    if not 0 < occlusion_mask.sum() <= _MAX_OCCLUDED_FRACTION * coverage.sum():
        return None
    penumbra = cv2.dilate(occlusion_mask * np.uint8(255), _make_kernel(_PENUMBRA_KERNEL_SIZE_PX))
    full_size_mask = np.zeros_like(fov_mask)
    full_size_mask[box.slices] = cv2.resize(penumbra, (box.width, box.height)) > 127
    return full_size_mask & fov_mask


def _find_occlusions(thumbnail: FloatImage, fov_mask: Mask) -> Mask:
    interior_mask = _erode(fov_mask, 3)
    rim_mask = fov_mask & ~_erode(interior_mask, 2 * _RIM_WIDTH_PX + 1)
    if not interior_mask.any():
        return interior_mask
    red, green, blue = cv2.split(cv2.GaussianBlur(thumbnail, (0, 0), 0.7))
    samples = sample_channels(thumbnail, np.flatnonzero(interior_mask)[::5])
    red_level, green_level, blue_level = np.median(samples, axis=1)
    is_blood = (red > _MIN_BLOOD_RED_INTENSITY) & (
        green * red_level < _MAX_BLOOD_HUE_RATIO * green_level * red
    )
    is_featureless = _find_featureless_area(green, interior_mask)
    is_shadow = (red < _MAX_BLACK_RED_RATIO * red_level) | (
        (red < _MAX_SHADOW_RED_RATIO * red_level) & is_featureless & ~is_blood
    )
    is_glare = is_featureless & (
        np.minimum(green - green_level, blue - blue_level) > _MIN_GLARE_CONTRAST
    )
    background = cv2.morphologyEx(red, cv2.MORPH_CLOSE, _make_kernel(_EYELASH_KERNEL_SIZE_PX))
    is_eyelash = (
        (red < _MAX_EYELASH_RED_RATIO * background) & (background > red_level / 2) & ~is_blood
    )
    row_offsets = np.abs(np.linspace(-1, 1, len(fov_mask)))[:, None]
    shadow_rim_mask = rim_mask & (row_offsets > _MACULA_BAND_FRACTION)
    shadow_mask = _select_regions(is_shadow & fov_mask, shadow_rim_mask)
    # Eyelashes also hang from the shadow of the lid.
    root_mask = shadow_rim_mask | ~_erode(~shadow_mask, _EYELASH_KERNEL_SIZE_PX, border_value=1)
    return np.asarray(
        shadow_mask
        | _select_regions(is_glare & fov_mask, rim_mask)
        | _select_components(
            is_eyelash & interior_mask,
            root_mask,
            _MIN_EYELASH_AREA_PX,
            max_height_px=_MAX_EYELASH_HEIGHT_PX,
        )
    )


def _find_featureless_area(green: FloatImage, interior_mask: Mask) -> Mask:
    """Return the pixels that have no vessel or other thin dark structure nearby."""
    contrast = cv2.morphologyEx(green, cv2.MORPH_BLACKHAT, _make_kernel(_VESSEL_KERNEL_SIZE_PX))
    kernel = _make_kernel(_DETAIL_KERNEL_SIZE_PX)
    detail = cv2.morphologyEx(contrast * interior_mask, cv2.MORPH_CLOSE, kernel)
    vessel_contrast = np.quantile(contrast[interior_mask][::5], 0.95)
    return np.asarray(detail < _MAX_DETAIL_RATIO * vessel_contrast)


def _select_regions(mask: Mask, rim_mask: Mask) -> Mask:
    """Return the large components of `mask` that have a long contact with `rim_mask`."""
    return _select_components(mask, rim_mask, _MIN_REGION_AREA_PX, _MIN_REGION_RIM_AREA_PX)


def _select_components(
    mask: Mask,
    root_mask: Mask,
    min_area_px: int,
    min_root_area_px: int = 1,
    max_height_px: int = _THUMBNAIL_SIZE_PX,
) -> Mask:
    """Return the components of `mask` within the limits; the root area is that in `root_mask`."""
    if np.count_nonzero(mask) < min_area_px:
        return np.zeros_like(mask)
    count, label_image, statistics, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    labels = np.asarray(label_image, np.int32)
    is_selected = (
        (statistics[:, cv2.CC_STAT_AREA] >= min_area_px)
        & (statistics[:, cv2.CC_STAT_HEIGHT] <= max_height_px)
        & (np.bincount(labels[root_mask], minlength=count) >= min_root_area_px)
    )
    return np.asarray(is_selected[labels] & mask)


def _erode(mask: Mask, size_px: int, border_value: int = 0) -> Mask:
    eroded = cv2.erode(mask.view(np.uint8), _make_kernel(size_px), borderValue=border_value)
    return np.asarray(eroded > 0)


def _make_kernel(size_px: int) -> Pixels:
    return np.ones((size_px, size_px), np.uint8)
