"""Masks of red and bright lesions, from the last two outputs of the fundus vessel network."""

from collections.abc import Sequence

import numpy as np

from retinome.constants import LESION_STRUCTURES, Structure
from retinome.geometry import CropTransform
from retinome.segmentation.postprocessing import remove_weak_components
from retinome.types import FloatImage, Mask

# Reflexes and dust give faint components in healthy eyes.
_MIN_PEAK_LOGIT = 1.0


def threshold_lesion_logits(
    logits: Sequence[FloatImage], transform: CropTransform, fov_mask: Mask, disc_mask: Mask
) -> dict[Structure, Mask]:
    """Map the red and the bright `logits` through the inverse of `transform` to masks.

    The masks have the shape of `fov_mask`. The disc is bright itself, so it has no bright lesions.
    """
    masks = {name: np.zeros_like(fov_mask) for name in LESION_STRUCTURES}
    for name, channel in zip(LESION_STRUCTURES, logits, strict=True):
        if channel.max() >= _MIN_PEAK_LOGIT:
            filtered_logits = channel.copy()
            remove_weak_components(filtered_logits, _MIN_PEAK_LOGIT)
            mask = transform.inverse_transform_logits(filtered_logits, fov_mask.shape)
            masks[name] = mask & fov_mask
    masks["bright_lesions"] &= ~disc_mask
    return masks
