"""Size and shape measures of the foveal avascular zone (FAZ): Table 2 of the OCTA paper."""

from functools import partial
from math import pi, sqrt

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.measure import find_contours

from retinome.biomarkers import units
from retinome.biomarkers.context import (
    MeasurementContext,
    MeasurementTarget,
    UnmeasurableError,
    cache_per_image,
)
from retinome.biomarkers.ellipse import FilledComponent
from retinome.biomarkers.registry import OCTA_PAPER, make_applicability, register_biomarker
from retinome.geometry import get_bounding_box
from retinome.types import Point

# Removes the aliasing of the contour, which would make it 5% too long.
_CONTOUR_BLUR_SIGMA_PX = 1.0
_CONTOUR_LEVEL = 0.5
_LENGTH_UNITS = units.LENGTH + units.LENGTH_FRACTION

_register_faz_biomarker = partial(
    register_biomarker,
    applies_to=make_applicability(["faz"], modalities=["octa"]),
    family="faz",
    source=OCTA_PAPER,
)


@cache_per_image
def _get_complete_faz(context: MeasurementContext) -> FilledComponent:
    faz = context.get_faz()
    if faz.is_truncated_by(context.fov_mask):
        raise UnmeasurableError("the border of the scan cuts the FAZ")
    return faz


@cache_per_image
def _get_contour(context: MeasurementContext) -> NDArray[np.float32]:
    """Return the FAZ's sub-pixel contour as (n, 2) points (row, column) in its patch."""
    patch = _get_complete_faz(context).patch.astype(np.float32)
    sigma_px = _CONTOUR_BLUR_SIGMA_PX * sqrt(context.grid.area_scale_factor)
    blurred = cv2.GaussianBlur(patch, (0, 0), sigma_px)
    if blurred.max() <= _CONTOUR_LEVEL:
        raise UnmeasurableError("the FAZ is too thin to have a contour")
    return np.asarray(max(find_contours(blurred, _CONTOUR_LEVEL), key=len), np.float32)


def _compute_centroid(context: MeasurementContext) -> Point:
    """Return the FAZ's centroid in image pixels."""
    center = _get_complete_faz(context).compute_moment_ellipse().center
    return context.grid.inverse_transform_point(center)


@_register_faz_biomarker(
    "area",
    "Area of the mask's largest connected component, with holes filled.",
    units=units.AREA + units.AREA_FRACTION,
)
def compute_area(target: MeasurementTarget) -> float:
    return _get_complete_faz(target.context).area


@_register_faz_biomarker("perimeter", "Length of the sub-pixel contour.", units=_LENGTH_UNITS)
def compute_perimeter(target: MeasurementTarget) -> float:
    return float(cv2.arcLength(_get_contour(target.context), closed=True))


@_register_faz_biomarker("circularity", "4 pi area / perimeter²; 1 for a circle.")
def compute_circularity(target: MeasurementTarget) -> float:
    return min(1.0, 4 * pi * compute_area(target) / compute_perimeter(target) ** 2)


@_register_faz_biomarker(
    "diameter", "Diameter of the circle with the same area.", units=_LENGTH_UNITS
)
def compute_diameter(target: MeasurementTarget) -> float:
    return 2 * sqrt(compute_area(target) / pi)


@_register_faz_biomarker("centroid_x", "The centroid's column in the file.", units=units.POSITION)
def compute_centroid_x(target: MeasurementTarget) -> float:
    return _compute_centroid(target.context).x


@_register_faz_biomarker("centroid_y", "The centroid's row in the file.", units=units.POSITION)
def compute_centroid_y(target: MeasurementTarget) -> float:
    return _compute_centroid(target.context).y


@_register_faz_biomarker(
    "centroid_x_fraction", "The centroid's distance from the scan's left edge, over its width."
)
def compute_centroid_x_fraction(target: MeasurementTarget) -> float:
    center = _get_complete_faz(target.context).compute_moment_ellipse().center
    return (center.x + 0.5) / target.context.grid.width


@_register_faz_biomarker(
    "centroid_y_fraction", "The centroid's distance from the scan's top edge, over its height."
)
def compute_centroid_y_fraction(target: MeasurementTarget) -> float:
    center = _get_complete_faz(target.context).compute_moment_ellipse().center
    return (center.y + 0.5) / target.context.grid.height


@_register_faz_biomarker(
    "eccentricity", "Eccentricity of the ellipse with the same second moments."
)
def compute_eccentricity(target: MeasurementTarget) -> float:
    return sqrt(1 - compute_flatness(target) ** 2)


@_register_faz_biomarker("compactness", "Area over the area of the axis-aligned bounding box.")
def compute_compactness(target: MeasurementTarget) -> float:
    box = get_bounding_box(_get_complete_faz(target.context).patch)
    return compute_area(target) / (box.width * box.height)


@_register_faz_biomarker(
    "flatness", "Minor axis over major axis of the ellipse with the same second moments."
)
def compute_flatness(target: MeasurementTarget) -> float:
    return _get_complete_faz(target.context).compute_moment_ellipse().axis_ratio


@_register_faz_biomarker("anisotropy", "Perimeter over that of the circle with the same area.")
def compute_anisotropy(target: MeasurementTarget) -> float:
    return 1 / sqrt(compute_circularity(target))


@_register_faz_biomarker("convexity", "Area over the area of the convex hull.")
def compute_convexity(target: MeasurementTarget) -> float:
    contour = _get_contour(target.context)
    return float(cv2.contourArea(contour) / cv2.contourArea(cv2.convexHull(contour)))


@_register_faz_biomarker(
    "angle",
    "Angle from the horizontal to the major axis, anticlockwise, between -90 and 90.",
    units=units.DEGREES,
)
def compute_angle(target: MeasurementTarget) -> float:
    return _get_complete_faz(target.context).compute_moment_ellipse().angle
