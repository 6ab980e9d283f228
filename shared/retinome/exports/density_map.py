"""The local perfusion density of an OCTA scan, as an array and as a PNG."""

import io
from typing import Literal

import cv2
import numpy as np
from PIL import Image as PillowImage

from retinome.analysis import Analysis
from retinome.constants import Structure
from retinome.geometry import get_bounding_box
from retinome.schemas import Result
from retinome.types import Pixels

Plexus = Literal["superficial", "deep"]

VESSEL_STRUCTURES: dict[Plexus, Structure] = {"superficial": "vessels", "deep": "deep_vessels"}
MAX_COLOR_PERCENT = 60
"""The density at the upper end of the color scale."""
_OUTSIDE_FOV_VALUE = 255
_SIGMA_UM = 100
# Without a scale, the scan is assumed to be 3 mm wide.
_SIGMA_FOV_FRACTION = _SIGMA_UM / 3000


def list_measured_plexuses(result: Result) -> list[Plexus]:
    """Return the plexuses whose density `result` has; none unless its modality is OCTA."""
    return [
        plexus
        for plexus, structure in VESSEL_STRUCTURES.items()
        if result.image.modality == "octa"
        and structure in result.masks
        and result.biomarkers.get(f"{structure}.whole.density") is not None
    ]


def compute_density_map(analysis: Analysis, plexus: Plexus) -> Pixels:
    """Return the Gaussian-weighted vessel density of `plexus` in percent, shape (height, width).

    Pixels outside the field of view are 255.
    """
    image, fov_mask = analysis.image, analysis.segmentation.fov_mask
    vessel_mask = analysis.segmentation.masks[VESSEL_STRUCTURES[plexus]] & fov_mask
    fov_width_px = max(1, get_bounding_box(fov_mask).width)
    sigma_px = _SIGMA_UM / image.spacing.x if image.spacing else _SIGMA_FOV_FRACTION * fov_width_px
    vessel_weights, fov_weights = (
        cv2.GaussianBlur(mask.astype(np.float32), (0, 0), sigma_px, sigmaY=sigma_px / image.aspect)
        for mask in (vessel_mask, fov_mask)
    )
    percentages = np.rint(100 * vessel_weights / np.maximum(fov_weights, 1e-6))
    return np.where(fov_mask, percentages, _OUTSIDE_FOV_VALUE).astype(np.uint8)


def make_palette() -> Pixels:
    """Return the RGB color of each value of a density map, shape (256, 3)."""
    levels = np.minimum(np.arange(256) * 255 // MAX_COLOR_PERCENT, 255).astype(np.uint8)
    palette = np.array(cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS).reshape(256, 3)[:, ::-1])
    palette[_OUTSIDE_FOV_VALUE] = 0
    return palette.astype(np.uint8)


def encode_density_png(analysis: Analysis, plexus: Plexus) -> bytes:
    """Return the density map of `plexus` as a palette PNG, whose indices are the percentages."""
    png = PillowImage.fromarray(compute_density_map(analysis, plexus))
    png.putpalette(make_palette().tobytes())
    buffer = io.BytesIO()
    png.save(buffer, "PNG")
    return buffer.getvalue()
