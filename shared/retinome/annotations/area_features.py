"""The polygons of geometry.json: measurement regions, outlines and lesions."""

from collections.abc import Iterator
from copy import copy

import cv2
import numpy as np

from retinome.annotations.features import VALUE_DECIMALS, Feature, make_feature
from retinome.annotations.polygons import trace_mask
from retinome.annotations.styles import STRUCTURE_COLORS
from retinome.biomarker_targets import FAZ_RIM_REGION, PROJECTION_REGIONS
from retinome.biomarkers.context import MeasurementContext, UnmeasurableError
from retinome.biomarkers.ellipse import find_largest_component
from retinome.biomarkers.regions import ETDRS_SECTORS, QUADRANTS, REGION_DESCRIPTIONS
from retinome.constants import Structure
from retinome.schemas import Result
from retinome.types import IntArray, Mask

_REGION_NAMES = [
    *(name for name in REGION_DESCRIPTIONS if name not in PROJECTION_REGIONS),
    FAZ_RIM_REGION,
]
# `fovea` is the landmark's structure.
_STRUCTURES_BY_REGION = {"whole": "field", "fovea": "etdrs_fovea"}
_SQUARE_UM_PER_SQUARE_MM = 1e6
_SQUARE_MM_DECIMALS = 8


def iter_region_features(context: MeasurementContext, plexus: str | None) -> Iterator[Feature]:
    """Yield each measurement region that `context` can locate and has in view."""
    # Each region has a mask of the whole grid. Only the rings are needed again, by their sectors.
    context = _fork_cache(context)
    for name in _REGION_NAMES:
        is_sector = name in QUADRANTS or name in ETDRS_SECTORS
        try:
            region = (_fork_cache(context) if is_sector else context).locate_region(name)
        except UnmeasurableError:
            continue
        if not region.area:
            continue
        top, left = (axis.start or 0 for axis in region.window)
        outline = trace_mask(region.mask[region.window], context.grid, left, top, is_smooth=True)
        if not outline.is_empty:
            structure = _STRUCTURES_BY_REGION.get(name, name)
            coverage = round(region.coverage, VALUE_DECIMALS)
            yield make_feature(
                "region", structure, outline, region=name, plexus=plexus, coverage=coverage
            )


def iter_outline_features(
    context: MeasurementContext, structure: Structure, result: Result
) -> Iterator[Feature]:
    """Yield the component of `structure` that its biomarkers measure, if there is one."""
    if component := find_largest_component(context.get_mask(structure)):
        yield make_feature(
            "outline",
            structure,
            trace_mask(component.patch, context.grid, component.left, component.top),
            STRUCTURE_COLORS[structure],
            area_px=result.biomarkers.get(f"{structure}.whole.area_px"),
            area_mm2=result.biomarkers.get(f"{structure}.whole.area_mm2"),
        )


def iter_lesion_features(
    context: MeasurementContext, structure: Structure, result: Result
) -> Iterator[Feature]:
    """Yield each 8-connected component of the mask of `structure`."""
    mask, um_per_px = context.get_mask(structure), result.image.um_per_px
    # Labeling takes 4 bytes per pixel, and most rows and columns have no lesion.
    rows = _find_occupied_indices(mask, axis=1)
    if len(rows) == 0:
        return
    mask = mask[rows]
    columns = _find_occupied_indices(mask, axis=0)
    compact_mask = mask.take(columns, axis=1).view(np.uint8)
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(compact_mask)
    for label, (left, top, width, height, pixel_count) in enumerate(statistics[1:].tolist(), 1):
        patch = labels[top : top + height, left : left + width] == label
        area_px = pixel_count / context.grid.scale_factor**2
        area_mm2 = um_per_px and area_px * um_per_px**2 / _SQUARE_UM_PER_SQUARE_MM
        yield make_feature(
            "lesion",
            structure,
            trace_mask(patch, context.grid, columns[left], rows[top]),
            STRUCTURE_COLORS[structure],
            area_px=round(area_px, VALUE_DECIMALS),
            area_mm2=area_mm2 and round(area_mm2, _SQUARE_MM_DECIMALS),
        )


def _fork_cache(context: MeasurementContext) -> MeasurementContext:
    """Return a copy of `context` that has its cached values, but does not add to its cache."""
    forked_context = copy(context)
    forked_context.cache = dict(context.cache)
    return forked_context


def _find_occupied_indices(mask: Mask, axis: int) -> IntArray:
    """Return the non-empty rows (`axis` 1) or columns (0) of `mask`, and one after each run."""
    is_occupied = mask.any(axis=axis)
    return np.flatnonzero(is_occupied | np.append(False, is_occupied[:-1]))
