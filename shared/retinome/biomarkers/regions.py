"""Measurement regions: zones and quadrants around the disc, the ETDRS grid and the FAZ's rim."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil, floor, pi

import cv2
import numpy as np

from retinome.biomarkers.ellipse import FilledComponent
from retinome.constants import Eye
from retinome.types import Mask, Point

ZONE_BOUNDS_DISC_RADII = {"zone_b": (2, 3), "zone_c": (2, 5)}
"""(inner, outer) distance from the disc's center."""
QUADRANTS = ("superior", "nasal", "inferior", "temporal")
"""As regions, the 90° sectors of zone C."""
ETDRS_RADII_MM = {
    "macula": (0.0, 3.0),
    "outer_ring": (1.5, 3.0),
    "inner_ring": (0.5, 1.5),
    "fovea": (0.0, 0.5),
}
ETDRS_SECTORS = {
    f"{ring}_{quadrant}": (f"{ring}_ring", quadrant)
    for ring in ("inner", "outer")
    for quadrant in QUADRANTS
}
FAZ_RIM_WIDTH_MM = 0.3

REGION_DESCRIPTIONS = {
    "whole": "the field of view",
    "zone_b": "zone B, 2 to 3 disc radii from the disc's centre",
    "zone_c": "zone C, 2 to 5 disc radii from the disc's centre",
    **{quadrant: f"the {quadrant} quadrant of zone C" for quadrant in QUADRANTS},
    "macula": "the ETDRS circle of 6 mm",
    "outer_ring": "the ETDRS ring from 3 to 6 mm",
    "inner_ring": "the ETDRS ring from 1 to 3 mm",
    "fovea": "the ETDRS circle of 1 mm",
    **{
        name: f"the {quadrant} quadrant of the ETDRS {ring.replace('_', ' ')}"
        for name, (ring, quadrant) in ETDRS_SECTORS.items()
    },
    "full": "the projection of the full retina",
    "ilm_opl": "the projection from ILM to OPL",
    "opl_bm": "the projection from OPL to Bruch's membrane",
}


@dataclass(frozen=True)
class Region:
    """A region clipped to the field of view. `full_area` is its unclipped area in pixels."""

    mask: Mask
    full_area: float
    window: tuple[slice, slice] = (slice(None), slice(None))
    """The rows and columns outside which `mask` is empty."""

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask[self.window]))

    def count_overlap(self, mask: Mask) -> int:
        """Return the number of pixels of `mask` in the region."""
        values, selection = (item[self.window].view(np.uint8) for item in (mask, self.mask))
        return round(cv2.norm(values, cv2.NORM_L1, selection))

    @property
    def coverage(self) -> float:
        """The fraction of the region that lies in the field of view."""
        return min(1.0, self.area / self.full_area) if self.area else 0.0


def make_ring(fov_mask: Mask, center: Point, inner_radius: float, outer_radius: float) -> Region:
    """Return the annulus around `center`, with radii in pixels, clipped to `fov_mask`."""
    height, width = fov_mask.shape
    rows = _make_clipped_slice(center.y, outer_radius, height)
    columns = _make_clipped_slice(center.x, outer_radius, width)
    squared_dx = ((np.arange(width)[columns] - center.x) ** 2).astype(np.float32)
    squared_dy = ((np.arange(height)[rows, None] - center.y) ** 2).astype(np.float32)
    squared_distance = squared_dx + squared_dy
    is_in_ring = (squared_distance >= inner_radius**2) & (squared_distance < outer_radius**2)
    mask = np.zeros(fov_mask.shape, np.bool_)
    mask[rows, columns] = is_in_ring & fov_mask[rows, columns]
    return Region(mask, pi * (outer_radius**2 - inner_radius**2), (rows, columns))


def make_sector(ring: Region, center: Point, quadrant: str, eye: Eye | None) -> Region:
    """Return one `quadrant` of `ring` around `center`. Nasal is to the right if `eye` is "R"."""
    height, width = ring.mask.shape
    rows, columns = _get_half_window(ring, center, quadrant, eye)
    x = (np.arange(width)[columns] - center.x).astype(np.float32) * (1 if eye == "R" else -1)
    y = (np.arange(height)[rows, None] - center.y).astype(np.float32)
    axial_offset, lateral_offset = {
        "superior": (-y, x),
        "inferior": (y, x),
        "nasal": (x, y),
        "temporal": (-x, y),
    }[quadrant]
    mask = np.zeros(ring.mask.shape, np.bool_)
    mask[rows, columns] = ring.mask[rows, columns] & (axial_offset > np.abs(lateral_offset))
    return Region(mask, ring.full_area / 4, (rows, columns))


def _get_half_window(
    ring: Region, center: Point, quadrant: str, eye: Eye | None
) -> tuple[slice, slice]:
    """Return the part of the window of `ring` on the side of `center` where `quadrant` lies."""
    is_vertical = quadrant in ("superior", "inferior")
    axis, coordinate = (0, center.y) if is_vertical else (1, center.x)
    start, stop, _ = ring.window[axis].indices(ring.mask.shape[axis])
    middle = min(max(ceil(coordinate), start), stop)
    is_after_center = quadrant in ("inferior", "nasal" if eye == "R" else "temporal")
    half = slice(middle, stop) if is_after_center else slice(start, middle)
    return (half, ring.window[1]) if is_vertical else (ring.window[0], half)


def make_rim(fov_mask: Mask, component: FilledComponent, width_px: float) -> Region:
    """Return the band of `width_px` around `component`, clipped to `fov_mask`."""
    margin_px = min(ceil(width_px) + 1, max(fov_mask.shape))
    background = np.pad(~component.patch, margin_px, constant_values=True).view(np.uint8)
    distance = cv2.distanceTransform(background, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    band = ((distance > 0) & (distance <= width_px)).view(np.uint8)
    translation = np.array(
        [[1.0, 0, component.left - margin_px], [0, 1, component.top - margin_px]]
    )
    mask = cv2.warpAffine(band, translation, fov_mask.shape[::-1], flags=cv2.INTER_NEAREST)
    return Region(mask.view(np.bool_) & fov_mask, int(np.count_nonzero(band)))


def _make_clipped_slice(center: float, radius: float, size_px: int) -> slice:
    return slice(max(0, floor(center - radius)), min(size_px, max(0, ceil(center + radius) + 1)))
