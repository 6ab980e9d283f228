"""Checks of an image's declared scale and eye against its anatomy."""

from math import hypot, pi, sqrt
from typing import NamedTuple

import numpy as np

from retinome.constants import Eye
from retinome.geometry import get_bounding_box
from retinome.images.image import Spacing
from retinome.types import Point, Segmentation

_EYE_NAMES = {"L": "left", "R": "right"}
# The distance from the disc to the fovea, in disc diameters, if both were located correctly.
_MIN_FOVEA_DISTANCE_DD = 1.5
_MAX_FOVEA_DISTANCE_DD = 5.0
_MIN_HORIZONTAL_TO_VERTICAL_RATIO = 1.5

# Each range includes disease, such as a hypoplastic disc, high myopia or macular ischemia.
_DISC_DIAMETER_RANGE_MM = (0.95, 3.3)
_DISC_FOVEA_DISTANCE_RANGE_MM = (2.8, 8.0)
_FIELD_WIDTH_RANGE_MM = (2.5, 25.0)
_MAX_FAZ_DIAMETER_MM = 3.0
# A healthy FAZ can be absent, so a small one is evidence only in a scan that is also too small.
_MIN_FAZ_DIAMETER_MM = 0.25
_OCTA_WIDTH_RANGE_MM = (1.8, 30.0)


class Disc(NamedTuple):
    """The optic disc's center in image pixels, and its diameter in pixel widths."""

    center: Point
    diameter_px: float


def find_observed_eye(disc: Disc | None, fovea: Point | None, aspect: float) -> Eye | None:
    """Return the eye in which `disc` is nasal to `fovea`, or None if their layout is atypical.

    `aspect` is the height of a pixel divided by its width.
    """
    if disc is None or fovea is None:
        return None
    offset_x, offset_y = disc.center.x - fovea.x, (disc.center.y - fovea.y) * aspect
    distance_dd = hypot(offset_x, offset_y) / disc.diameter_px
    is_horizontal = abs(offset_x) > _MIN_HORIZONTAL_TO_VERTICAL_RATIO * abs(offset_y)
    if not (is_horizontal and _MIN_FOVEA_DISTANCE_DD < distance_dd < _MAX_FOVEA_DISTANCE_DD):
        return None
    return "R" if offset_x > 0 else "L"


def describe_eye_conflict(declared_eye: Eye | None, observed_eye: Eye | None) -> str | None:
    """Return a clause that names both eyes if they are known and differ, else None."""
    if declared_eye is None or observed_eye in (None, declared_eye):
        return None
    return (
        f"the image is declared as a {_EYE_NAMES[declared_eye]} eye, but its disc and fovea lie as "
        f"in a {_EYE_NAMES[str(observed_eye)]} eye"
    )


def describe_scale_conflict(
    spacing: Spacing, segmentation: Segmentation, disc: Disc | None
) -> str | None:
    """Return a clause that names the size that `spacing` makes implausible, or None."""
    mm_per_px, aspect = spacing.x / 1000, spacing.y / spacing.x
    width_mm = get_bounding_box(segmentation.aperture_mask).width * mm_per_px
    fovea, faz_mask = segmentation.fovea, segmentation.masks.get("faz")
    if faz_mask is not None:
        faz_diameter_mm = 2 * sqrt(np.count_nonzero(faz_mask) * aspect / pi) * mm_per_px
        conflict = _describe_octa_conflict(faz_diameter_mm, width_mm)
    elif disc is None:
        conflict = _describe_range_conflict("the field of view", width_mm, _FIELD_WIDTH_RANGE_MM)
    elif fovea and find_observed_eye(disc, fovea, aspect):
        # This distance varies less between eyes than the size of the disc does.
        distance_px = hypot(disc.center.x - fovea.x, (disc.center.y - fovea.y) * aspect)
        conflict = _describe_range_conflict(
            "the distance from the disc to the fovea",
            distance_px * mm_per_px,
            _DISC_FOVEA_DISTANCE_RANGE_MM,
        )
        conflict = (
            conflict and f"the optic disc {disc.diameter_px * mm_per_px:.2g} mm and {conflict}"
        )
    else:
        conflict = _describe_range_conflict(
            "the optic disc", disc.diameter_px * mm_per_px, _DISC_DIAMETER_RANGE_MM
        )
    return conflict and f"the scale of {spacing.x:.3g} µm per pixel would make {conflict}"


def _describe_octa_conflict(faz_diameter_mm: float, width_mm: float) -> str | None:
    if faz_diameter_mm > _MAX_FAZ_DIAMETER_MM:
        return _describe_range_conflict("the FAZ", faz_diameter_mm, (0, _MAX_FAZ_DIAMETER_MM))
    if faz_diameter_mm < _MIN_FAZ_DIAMETER_MM or width_mm > _OCTA_WIDTH_RANGE_MM[1]:
        return _describe_range_conflict("the scan", width_mm, _OCTA_WIDTH_RANGE_MM)
    return None


def _describe_range_conflict(name: str, size_mm: float, bounds: tuple[float, float]) -> str | None:
    if bounds[0] <= size_mm <= bounds[1]:
        return None
    return f"{name} {size_mm:.3g} mm (plausible: {bounds[0]:g} to {bounds[1]:g} mm)"
