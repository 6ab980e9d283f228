"""Draw masks, landmarks and measurement zones on the analyzed image."""

from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from retinome.analysis import Analysis
from retinome.annotations.styles import (
    OUTLINED_STRUCTURES,
    STRUCTURE_COLORS,
    WHITE,
    format_color,
    is_deep_only,
    list_drawn_structures,
)
from retinome.base_schema import Schema
from retinome.biomarkers.regions import ETDRS_RADII_MM, ZONE_BOUNDS_DISC_RADII
from retinome.constants import DEEP_STRUCTURES, Structure
from retinome.exports.density_map import Plexus
from retinome.exports.png import encode_transparent_png
from retinome.geometry import get_bounding_box
from retinome.schemas import Position, Result
from retinome.types import Mask, Pixels

_MESH_STRUCTURES = ("capillaries", "deep_vessels")
_VESSEL_OPACITY = 0.75
_CAPILLARY_OPACITY = 0.35
_IMAGE_SIZE_IN_LINE_WIDTHS = 450
_MARKER_SIZE_IN_LINE_WIDTHS = 14


class Zones(Schema):
    """Concentric rings around (`x`, `y`) that bound the regions of the key biomarkers."""

    label: str
    caption: str
    x: float
    y: float
    radii: list[float]
    """In pixel widths."""


def get_zones(result: Result, plexus: Plexus = "superficial") -> Zones | None:
    """Return zones B and C if `result` has a disc, the ETDRS rings for scaled OCTA, or None."""
    disc, fovea = result.landmarks.disc, get_plexus_fovea(result, plexus)
    um_per_px = result.image.um_per_px
    if disc:
        bounds = sorted({bound for zone in ZONE_BOUNDS_DISC_RADII.values() for bound in zone})
        caption = "From the inner white ring, zone B reaches to the second and zone C to the third."
        radii = [bound * disc.diameter_px / 2 for bound in bounds]
        return Zones(label="Zones B, C", caption=caption, x=disc.x, y=disc.y, radii=radii)
    if result.image.modality == "octa" and fovea and um_per_px:
        radii_mm = sorted({outer_mm for _, outer_mm in ETDRS_RADII_MM.values()})
        caption = "The white rings are those of the ETDRS circles of 1, 3 and 6 mm that fit."
        radii = [1000 * radius_mm / um_per_px for radius_mm in radii_mm]
        return Zones(label="ETDRS rings", caption=caption, x=fovea.x, y=fovea.y, radii=radii)
    return None


def get_hex_color(structure: Structure) -> str:
    """Return the overlay color of `structure` as `#rrggbb`."""
    return format_color(STRUCTURE_COLORS[structure])


def get_plexus_pixels(analysis: Analysis, plexus: Plexus) -> Pixels:
    """Return the projection of `plexus`. "superficial" gives the analyzed image of any modality."""
    return analysis.image.projections["octa_deep"] if plexus == "deep" else analysis.image.pixels


def get_plexus_fovea(result: Result, plexus: Plexus) -> Position | None:
    """Return the center of the ETDRS grid of `plexus`, which is that of its own FAZ."""
    if plexus == "superficial":
        return result.landmarks.fovea
    x, y = (result.biomarkers.get(f"deep_faz.whole.centroid_{axis}_px") for axis in "xy")
    return None if x is None or y is None else Position(x=x, y=y)


def draw_overlay(
    analysis: Analysis, *, zones: bool = False, plexus: Plexus | None = None
) -> Pixels:
    """Return the image of `analysis` with its masks and fovea, as RGB of shape (height, width, 3).

    `zones` adds the rings of `get_zones`. `plexus` selects an OCTA projection with its masks; the
    default is the deep plexus only if it was sent alone.
    """
    plexus = plexus or ("deep" if is_deep_only(analysis.result) else "superficial")
    pixels, masks = get_plexus_pixels(analysis, plexus), analysis.segmentation.masks
    overlay = pixels.copy() if pixels.ndim == 3 else np.dstack([pixels] * 3)
    line_width_px = _get_line_width(overlay.shape)
    structures = [
        structure
        for structure in list_drawn_structures(analysis.result)
        if (structure in DEEP_STRUCTURES.values()) == (plexus == "deep")
        and not (structure == "vessels" and "capillaries" in masks)
    ]
    _fill_masks(overlay, {s: masks[s] for s in structures if s not in OUTLINED_STRUCTURES})
    for structure in filter(OUTLINED_STRUCTURES.__contains__, structures):
        contours, color = _find_contours(masks[structure]), STRUCTURE_COLORS[structure]
        cv2.drawContours(overlay, contours, -1, color, line_width_px, cv2.LINE_AA)
    if zones and (rings := get_zones(analysis.result, plexus)):
        center, ring_width_px = _round_position(rings), (line_width_px + 1) // 2
        for radius in rings.radii:
            axes = (round(radius), round(radius / analysis.image.aspect))
            cv2.ellipse(overlay, center, axes, 0, 0, 360, WHITE, ring_width_px, cv2.LINE_AA)
    if fovea := get_plexus_fovea(analysis.result, plexus):
        center, size_px = _round_position(fovea), _MARKER_SIZE_IN_LINE_WIDTHS * line_width_px
        cv2.drawMarker(overlay, center, WHITE, cv2.MARKER_CROSS, size_px, line_width_px)
    return overlay


def encode_layer_png(mask: Mask, structure: Structure, result: Result) -> bytes:
    """Return the `mask` of `structure` as the overlay of `result` draws it, on transparency."""
    color = STRUCTURE_COLORS[structure]
    if structure not in OUTLINED_STRUCTURES:
        return encode_transparent_png(mask, color, _get_opacity(structure))
    outline = np.zeros(mask.shape, np.uint8)
    if structure in list_drawn_structures(result):
        cv2.drawContours(outline, _find_contours(mask), -1, 1, _get_line_width(mask.shape))
    return encode_transparent_png(outline.view(np.bool_), color, opacity=1)


def _get_line_width(shape: tuple[int, ...]) -> int:
    return max(1, round(max(shape) / _IMAGE_SIZE_IN_LINE_WIDTHS))


def _get_opacity(structure: Structure) -> float:
    return _CAPILLARY_OPACITY if structure in _MESH_STRUCTURES else _VESSEL_OPACITY


def _find_contours(mask: Mask) -> Sequence[NDArray[Any]]:
    box = get_bounding_box(mask)
    if box.width == 0:
        return []
    patch, offset = mask[box.slices].view(np.uint8), (box.left, box.top)
    return cv2.findContours(patch, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE, offset=offset)[0]


def _fill_masks(overlay: Pixels, masks: Mapping[Structure, Mask]) -> None:
    """Blend each pixel of `overlay` with the color of the last of `masks` that contains it."""
    packed_pixels = overlay.reshape(-1, 3).view("V3").ravel()  # One element is indexed faster.
    is_filled = np.zeros(packed_pixels.size, np.bool_)
    for structure, mask in reversed(list(masks.items())):
        indices = np.flatnonzero(mask)
        indices = indices[~is_filled[indices]]
        if len(indices) == 0:
            continue
        is_filled[indices] = True
        opacity, color = _get_opacity(structure), np.array(STRUCTURE_COLORS[structure])
        table = ((1 - opacity) * np.arange(256)[:, None, None] + opacity * color).astype(np.uint8)
        background = packed_pixels.take(indices).view(np.uint8).reshape(1, -1, 3)
        packed_pixels[indices] = cv2.LUT(background, table).view("V3").ravel()


def _round_position(position: Position | Zones) -> tuple[int, int]:
    return round(position.x), round(position.y)
