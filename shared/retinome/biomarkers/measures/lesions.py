"""Measures of red (microaneurysm, hemorrhage) and bright (hard and soft exudate) lesions."""

from functools import partial

import cv2
import numpy as np

from retinome.biomarkers import units
from retinome.biomarkers.context import (
    MeasurementContext,
    MeasurementTarget,
    UnmeasurableError,
    cache_per_image,
)
from retinome.biomarkers.registry import RETINOME_SOURCE, make_applicability, register_biomarker
from retinome.constants import LESION_STRUCTURES
from retinome.types import IntArray

_REGIONS = ("whole", "macula", "outer_ring", "inner_ring", "fovea")

_register_lesion_biomarker = partial(
    register_biomarker,
    applies_to=make_applicability(LESION_STRUCTURES, _REGIONS, ["fundus"]),
    family="lesions",
    source=RETINOME_SOURCE,
)


@cache_per_image
def _get_lesion_pixels(context: MeasurementContext, structure: str) -> IntArray:
    """Return the rows and the columns of the pixels of `structure`, with shape (2, pixels)."""
    if not context.has_mask(structure):
        context.require_true_color()
        raise UnmeasurableError("lesions were not segmented")
    mask = context.get_mask(structure)
    return np.array(np.divmod(np.flatnonzero(mask), mask.shape[1]))


@cache_per_image
def _get_lesion_centers(context: MeasurementContext, structure: str) -> IntArray:
    """Return the row and the column of each lesion's center, with shape (2, lesions)."""
    if not (pixels := _get_lesion_pixels(context, structure)).size:
        return pixels
    mask = context.get_mask(structure).view(np.uint8)
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    centers = np.array([contour.mean(axis=(0, 1)) for contour in contours])
    return np.asarray(np.rint(centers).T[::-1], np.int64)


def _count_in_region(target: MeasurementTarget, positions: IntArray) -> int:
    return int(np.count_nonzero(target.context.get_region(target.region).mask[*positions]))


@_register_lesion_biomarker(
    "count",
    "The number of lesions whose centre lies there. Lesions that touch count as one.",
    units=units.COUNT,
    version=2,
)
def count_lesions(target: MeasurementTarget) -> float:
    centers = _get_lesion_centers(target.context, target.structure)
    return centers.shape[1] if target.region == "whole" else _count_in_region(target, centers)


@_register_lesion_biomarker("area", "The total area of the lesions.", units=units.AREA)
def compute_lesion_area(target: MeasurementTarget) -> float:
    return _count_in_region(target, _get_lesion_pixels(target.context, target.structure))


@_register_lesion_biomarker("density", "Lesion area over the area in view.")
def compute_lesion_density(target: MeasurementTarget) -> float:
    return compute_lesion_area(target) / target.context.get_region(target.region).area


@_register_lesion_biomarker(
    "fovea_distance",
    "The distance from the fovea to the edge of the nearest lesion.",
    applies_to=make_applicability(LESION_STRUCTURES, modalities=["fundus"]),
    units=units.LENGTH,
)
def compute_fovea_distance(target: MeasurementTarget) -> float:
    rows, columns = _get_lesion_pixels(target.context, target.structure)
    if not rows.size:
        raise UnmeasurableError("no such lesion was found")
    fovea = target.context.get_fovea()
    return max(0.0, float(np.hypot(columns - fovea.x, rows - fovea.y).min()) - 0.5)
