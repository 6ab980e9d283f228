"""Segmentation of the optic disc and cup in a crop around the disc."""

from typing import NamedTuple

import numpy as np

from retinome.constants import Structure
from retinome.geometry import Box, CropTransform, get_bounding_box
from retinome.images.image import Image
from retinome.segmentation.model_runner import ModelRunner
from retinome.segmentation.postprocessing import (
    OUTSIDE_FOV_LOGIT,
    find_max_dice_threshold,
    select_strongest_component,
    suppress_other_components,
)
from retinome.segmentation.preprocessing import compute_local_contrast
from retinome.types import FloatImage, Mask, Pixels

INPUT_SIZE_PX = 160
BACKGROUND_SIGMA_FRACTION = 0.3
_CROP_SIZE_DISC_DIAMETERS = 1.9
_MIN_DISC_DIAMETER_PX = 4
_MIN_DISC_AREA_PX = 300
_MIN_CUP_AREA_PX = 60
# A disc wider than this fraction of the field of view must have the contrast below, in gray levels.
_MAX_FAINT_DISC_WIDTH_FRACTION = 0.25
_MIN_DISC_CONTRAST = 4


class _DiscPrediction(NamedTuple):
    """The result of one pass. `disc_box` is in image coordinates, and arrays in the crop's."""

    disc_box: Box
    transform: CropTransform
    pixels: Pixels
    fov_mask: Mask
    disc_mask: Mask
    disc_logits: FloatImage
    cup_logits: FloatImage


def make_disc_crop(disc_box: Box, aspect: float = 1.0, size_multiplier: int = 1) -> CropTransform:
    """Return a square crop centered on `disc_box`, which may extend beyond the image.

    `aspect` is a pixel's height divided by its width. `size_multiplier` scales both the crop and
    its output size relative to the network's input.
    """
    diameter_px = max(disc_box.width, disc_box.height * aspect, _MIN_DISC_DIAMETER_PX)
    half_width = size_multiplier * _CROP_SIZE_DISC_DIAMETERS * diameter_px / 2
    half_height = half_width / aspect
    x, y = disc_box.center.x + 0.5, disc_box.center.y + 0.5
    bounds = (x - half_width, y - half_height, x + half_width, y + half_height)
    size_px = size_multiplier * INPUT_SIZE_PX
    return CropTransform(Box(*map(round, bounds)), size_px, size_px)


def segment_disc_and_cup(
    model_runner: ModelRunner, image: Image, fov_mask: Mask, initial_box: Box | None
) -> dict[Structure, Mask]:
    """Return the `disc` and `cup` masks, shaped like `fov_mask` and empty if there is no disc.

    The first pass sets the crop of the second, so the result is insensitive to `initial_box`.
    """
    coarse = initial_box and _predict_disc(model_runner, image, fov_mask, initial_box)
    refined = coarse and _predict_disc(
        model_runner, image, fov_mask, coarse.disc_box, average_with_flip=True
    )
    if refined is None or _is_false_positive(refined, get_bounding_box(fov_mask).width):
        return {"disc": np.zeros_like(fov_mask), "cup": np.zeros_like(fov_mask)}
    disc_logits = suppress_other_components(refined.disc_mask, refined.disc_logits)
    cup_logits = _constrain_cup_logits(refined.cup_logits, disc_logits)
    return {
        "disc": refined.transform.inverse_transform_logits(disc_logits, fov_mask.shape) & fov_mask,
        "cup": refined.transform.inverse_transform_logits(cup_logits, fov_mask.shape) & fov_mask,
    }


def _predict_disc(
    model_runner: ModelRunner,
    image: Image,
    fov_mask: Mask,
    search_box: Box,
    *,
    average_with_flip: bool = False,
) -> _DiscPrediction | None:
    """Run the disc network on a crop around `search_box`. Return None if it detects no disc."""
    transform = make_disc_crop(search_box, image.aspect)
    crop_fov_mask = transform.transform_mask(fov_mask)
    crop_pixels = transform.transform_image(image.pixels)
    contrast = compute_local_contrast(crop_pixels, crop_fov_mask, BACKGROUND_SIGMA_FRACTION)
    logits = model_runner.predict("disc", contrast, average_with_flip=average_with_flip)
    disc_logits, cup_logits = np.where(crop_fov_mask, logits, OUTSIDE_FOV_LOGIT)
    disc_mask = select_strongest_component(disc_logits, _MIN_DISC_AREA_PX)
    if not disc_mask.any():
        return None
    disc_box = transform.inverse_transform_box(get_bounding_box(disc_mask))
    return _DiscPrediction(
        disc_box, transform, crop_pixels, crop_fov_mask, disc_mask, disc_logits, cup_logits
    )


def _is_false_positive(prediction: _DiscPrediction, fov_width_px: int) -> bool:
    """Return True for a wide disc without contrast, which the network predicts on flat images."""
    if prediction.disc_box.width <= _MAX_FAINT_DISC_WIDTH_FRACTION * fov_width_px:
        return False
    background_mask = prediction.fov_mask & ~prediction.disc_mask
    if not background_mask.any():
        return True
    disc_color = np.median(prediction.pixels[prediction.disc_mask], axis=0)
    background_color = np.median(prediction.pixels[background_mask], axis=0)
    return bool(np.abs(disc_color - background_color).max() <= _MIN_DISC_CONTRAST)


def _constrain_cup_logits(cup_logits: FloatImage, disc_logits: FloatImage) -> FloatImage:
    """Restrict the cup to one component inside the disc, of at least `_MIN_CUP_AREA_PX`."""
    threshold = find_max_dice_threshold(np.minimum(cup_logits, disc_logits))
    clipped_logits = np.minimum(cup_logits - threshold, disc_logits)
    cup_mask = select_strongest_component(clipped_logits, _MIN_CUP_AREA_PX)
    return suppress_other_components(cup_mask, clipped_logits)
