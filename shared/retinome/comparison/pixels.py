"""Access to an image's pixels for code that reads few of them."""

from retinome.biomarkers.context import MeasurementContext
from retinome.types import Pixels


def view_pixels(context: MeasurementContext) -> Pixels:
    """Return `context.get_pixels()` without a copy if possible; it may not be contiguous."""
    crop = context.image.pixels[context.grid.box.slices]
    return crop if crop.shape[:2] == context.fov_mask.shape else context.get_pixels()
