"""The reduced copy of an image on which the pixel checks run."""

from typing import NamedTuple, Self

import cv2
import numpy as np

from retinome.geometry import CropTransform, get_bounding_box
from retinome.types import Mask, Pixels

_MAX_SIZE_PX = 768
# Excludes the rim, and the labels, logos and scale bars that devices draw beside it.
_BORDER_FRACTION = 0.08


class Thumbnail(NamedTuple):
    """The bounding box of a field of view, at most 768 pixels across."""

    transform: CropTransform
    pixels: Pixels
    interior_mask: Mask
    """The field of view without its border."""

    @classmethod
    def from_fov(cls, pixels: Pixels, fov_mask: Mask, aspect: float = 1.0) -> Self:
        """Crop `pixels` to `fov_mask`; `aspect` is a pixel's height divided by its width."""
        box = get_bounding_box(fov_mask)
        size_px = min(_MAX_SIZE_PX, max(box.width, round(box.height * aspect)))
        transform = CropTransform.from_longer_side(box, size_px, aspect)
        padded_mask = np.pad(transform.transform_mask(fov_mask), 1).view(np.uint8)
        distances = cv2.distanceTransform(padded_mask, cv2.DIST_L2, 3)[1:-1, 1:-1]
        interior_mask = distances >= min(_BORDER_FRACTION * size_px, float(distances.max()))
        return cls(
            transform, np.ascontiguousarray(transform.transform_image(pixels)), interior_mask
        )

    @property
    def size_px(self) -> int:
        """The longer side."""
        return max(self.transform.width, self.transform.height)
