"""The report's figures: the unmarked image, the overlay, and OCTA density maps."""

from dataclasses import dataclass

import cv2
import numpy as np
import simplejpeg

from retinome.analysis import Analysis
from retinome.annotations.styles import is_deep_only
from retinome.biomarkers.regions import ETDRS_RADII_MM, ETDRS_SECTORS
from retinome.exports import density_map
from retinome.exports.density_map import Plexus
from retinome.exports.overlay import draw_overlay, get_plexus_fovea, get_plexus_pixels
from retinome.exports.report.sectors import get_sector_values
from retinome.geometry import Box, get_bounding_box
from retinome.images.conversion import to_rgb
from retinome.types import Pixels

_FIGURE_SIZE_PX = 1000
_OCTA_FIGURE_SIZE_PX = 640
_JPEG_QUALITY = 85
_WHITE = (255, 255, 255)
_BLACK = (0, 0, 0)
_FONT_SCALE = 0.9
_COLOR_BAR_HEIGHT_PX = 34
# In a right eye, as x + iy with y down. A left eye mirrors x.
_QUADRANT_DIRECTIONS = {"superior": -1j, "inferior": 1j, "nasal": 1, "temporal": -1}


@dataclass(frozen=True)
class Figure:
    """An image of the report, with square pixels and cropped to the field of view."""

    title: str
    jpeg: bytes


def build_figures(analysis: Analysis) -> list[list[Figure]]:
    """Return rows of figures. A scan with a superficial and a deep plexus has two rows."""
    measured_plexuses = density_map.list_measured_plexuses(analysis.result)
    plexuses: list[Plexus] = ["deep" if is_deep_only(analysis.result) else "superficial"]
    plexuses += [plexus for plexus in measured_plexuses if plexus not in plexuses]
    rows = []
    for plexus in plexuses:
        images = {
            "Unmarked image": _resize_image(analysis, to_rgb(get_plexus_pixels(analysis, plexus))),
            "Segmentation": _resize_image(
                analysis, draw_overlay(analysis, zones=True, plexus=plexus)
            ),
        }
        if plexus in measured_plexuses:
            images["Perfusion density, %"] = _draw_density_figure(analysis, plexus)
        prefix = "Deep plexus: " if plexus == "deep" else ""
        rows.append(
            [
                Figure((prefix + title).capitalize(), simplejpeg.encode_jpeg(image, _JPEG_QUALITY))
                for title, image in images.items()
            ]
        )
    return rows


def _get_crop_box(analysis: Analysis) -> Box:
    fov_mask = analysis.segmentation.fov_mask
    return get_bounding_box(fov_mask if fov_mask.any() else ~fov_mask)


def _resize_image(analysis: Analysis, pixels: Pixels) -> Pixels:
    """Return `pixels` cropped to the field of view and resampled to square pixels."""
    box = _get_crop_box(analysis)
    is_octa = analysis.result.image.modality == "octa"
    width, height = box.width, box.height * analysis.image.aspect
    scale_factor = (_OCTA_FIGURE_SIZE_PX if is_octa else _FIGURE_SIZE_PX) / max(width, height)
    size = max(1, round(width * scale_factor)), max(1, round(height * scale_factor))
    interpolation = cv2.INTER_AREA if scale_factor < 1 else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(pixels[box.slices], size, interpolation=interpolation), np.uint8)


def _draw_density_figure(analysis: Analysis, plexus: Plexus) -> Pixels:
    """Return the density map of `plexus` with the ETDRS grid, its values and a color bar."""
    palette = density_map.make_palette()
    figure = _resize_image(analysis, palette[density_map.compute_density_map(analysis, plexus)])
    _draw_etdrs_grid(figure, analysis, plexus)
    width, max_percent = figure.shape[1], density_map.MAX_COLOR_PERCENT
    bar = figure[-_COLOR_BAR_HEIGHT_PX:, width * 3 // 4 :]
    bar[:] = palette[np.linspace(0, max_percent, bar.shape[1]).astype(np.intp)]
    bar[:2], bar[:, :2] = _WHITE, _WHITE
    for text, x_fraction in (("0", 0.79), (str(max_percent), 0.96)):
        position = complex(x_fraction * width, figure.shape[0] - _COLOR_BAR_HEIGHT_PX / 2)
        _draw_label(figure, text, position)
    return figure


def _draw_etdrs_grid(figure: Pixels, analysis: Analysis, plexus: Plexus) -> None:
    """Draw the sectors and their perfusion densities on `figure`, if the result has any."""
    result, box = analysis.result, _get_crop_box(analysis)
    fovea, um_per_px = get_plexus_fovea(result, plexus), result.image.um_per_px
    values = get_sector_values(result, plexus, "density")
    if not (fovea and um_per_px and values):
        return
    scale_x, scale_y = figure.shape[1] / box.width, figure.shape[0] / box.height
    rows, columns = box.slices
    center = complex((fovea.x - columns.start) * scale_x, (fovea.y - rows.start) * scale_y)
    px_per_mm = 1000 / um_per_px * scale_x
    radii_px = sorted({px_per_mm * outer_mm for _, outer_mm in ETDRS_RADII_MM.values()})
    for radius_px in radii_px:
        cv2.circle(figure, _round_point(center), round(radius_px), _WHITE, 2, cv2.LINE_AA)
    for diagonal in (1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j):
        start, end = (center + diagonal / abs(diagonal) * radii_px[index] for index in (0, -1))
        cv2.line(figure, _round_point(start), _round_point(end), _WHITE, 2, cv2.LINE_AA)
    for sector, value in values.items():
        offset = 0j
        if sector in ETDRS_SECTORS:
            ring, quadrant = ETDRS_SECTORS[sector]
            offset = _QUADRANT_DIRECTIONS[quadrant] * px_per_mm * sum(ETDRS_RADII_MM[ring]) / 2
        if result.image.eye == "L":
            offset = -offset.conjugate()
        _draw_label(figure, f"{100 * value:.1f}", center + offset)


def _draw_label(figure: Pixels, text: str, center: complex) -> None:
    """Draw `text` in black on a white box around `center`."""
    (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, _FONT_SCALE, 2)
    half_size = complex(width, height) / 2
    corners = (_round_point(center + sign * (half_size + 3 + 2j)) for sign in (-1, 1))
    cv2.rectangle(figure, next(corners), next(corners), _WHITE, cv2.FILLED)
    origin = _round_point(center - half_size.conjugate() - 2j)
    cv2.putText(figure, text, origin, cv2.FONT_HERSHEY_SIMPLEX, _FONT_SCALE, _BLACK, 2, cv2.LINE_AA)


def _round_point(point: complex) -> tuple[int, int]:
    return round(point.real), round(point.imag)
