"""Restoration of the proportions of a photograph that was resized unevenly."""

from dataclasses import replace

from retinome.images.fov.layout import ImageLayout
from retinome.images.fov.rim import estimate_pixel_aspect
from retinome.images.image import Image


def restore_proportions(image: Image, layout: ImageLayout) -> tuple[Image, list[str], str | None]:
    """Return `image` with the pixel shape that makes its rim round, and a note if that changed it.

    `layout` is that of its pixels. A header that declares non-square pixels is trusted. A square
    pixel spacing that the rim contradicts is discarded, and the third value says so.
    """
    has_rim = image.modality != "octa" and image.aspect == 1
    aspect = estimate_pixel_aspect(layout) if has_rim else None
    if aspect is None:
        return image, [], None
    note = (
        "The field of view is an ellipse, so the image was stretched. It is measured with its "
        f"proportions restored: a pixel is {aspect:.3g} times as high as it is wide."
    )
    scale_conflict = image.spacing and "the file declares square pixels, but the image is stretched"
    return replace(image, spacing=None, unscaled_aspect=aspect), [note], scale_conflict
