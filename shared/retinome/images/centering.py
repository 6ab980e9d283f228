"""Classification of an image by the landmark at the center of its field of view."""

from math import hypot

from retinome.geometry import get_bounding_box
from retinome.schemas import Centering
from retinome.types import Mask, Point

# Relative to the longer side of the field of view: about 1.6 disc diameters in a 45° photograph.
_MAX_OFFSET_FRACTION = 0.22


def classify_centering(
    disc: Point | None, fovea: Point | None, fov_mask: Mask, aspect: float
) -> Centering:
    """Return the landmark nearest to the center of `fov_mask`, or `other` if neither is near it.

    `aspect` is the height of a pixel divided by its width.
    """
    box = get_bounding_box(fov_mask)
    offsets: dict[Centering, float] = {
        "other": _MAX_OFFSET_FRACTION * max(box.width, box.height * aspect)
    }
    landmarks: dict[Centering, Point | None] = {"disc": disc, "macula": fovea}
    for name, point in landmarks.items():
        if point:
            offsets[name] = hypot(point.x - box.center.x, (point.y - box.center.y) * aspect)
    return min(offsets, key=offsets.__getitem__)
