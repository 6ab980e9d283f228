"""Density measures: vessel area and length per area, sparsity, and region coverage."""

import cv2
import numpy as np

from retinome.biomarkers import units
from retinome.biomarkers.centerline_points import NO_VESSEL_REASON, get_centerline_length
from retinome.biomarkers.context import (
    MeasurementContext,
    MeasurementTarget,
    UnmeasurableError,
    cache_per_image,
)
from retinome.biomarkers.normalized_grid import CELLS_PER_FOV, get_mask_cells, get_region_cells
from retinome.biomarkers.regions import ETDRS_RADII_MM, ETDRS_SECTORS, QUADRANTS
from retinome.biomarkers.registry import (
    FUNDUS_PAPER,
    RETINOME_SOURCE,
    TREE_REGIONS,
    TREES_IN_QUADRANTS,
    VESSELS_AND_PLEXUSES,
    make_applicability,
    register_biomarker,
)

_ETDRS_REGIONS = [*ETDRS_RADII_MM, *ETDRS_SECTORS]
_DENSITY_APPLICABILITY = [
    *VESSELS_AND_PLEXUSES,
    *TREES_IN_QUADRANTS,
    *make_applicability(["vessels"], _ETDRS_REGIONS, ["octa"]),
]


@cache_per_image
def get_vessel_area(context: MeasurementContext, structure: str, region: str) -> int:
    """Return the number of grid pixels of `structure` in `region`."""
    mask = context.get_mask(structure)
    return context.get_region(region).count_overlap(mask)


@register_biomarker(
    "density",
    "Vessel area over the area in view: the vessel area ratio, or on OCTA the perfusion density.",
    applies_to=_DENSITY_APPLICABILITY,
    family="density",
    source=FUNDUS_PAPER,
)
def compute_density(target: MeasurementTarget) -> float:
    return get_vessel_area(*target) / target.context.get_region(target.region).area


@register_biomarker(
    "length_density",
    "Centreline length over the area in view.",
    applies_to=_DENSITY_APPLICABILITY,
    family="density",
    source=RETINOME_SOURCE,
    units=units.PER_LENGTH,
)
def compute_length_density(target: MeasurementTarget) -> float:
    return get_centerline_length(*target) / target.context.get_region(target.region).area


@register_biomarker(
    "fd_300",
    "FD-300: vessel area over the area of the 300 µm band around the FAZ.",
    applies_to=make_applicability(["faz"], modalities=["octa"]),
    family="density",
    source="after OCTA devices",
)
def compute_faz_rim_density(target: MeasurementTarget) -> float:
    return compute_density(MeasurementTarget(target.context, "vessels", "faz_rim"))


@register_biomarker(
    "sparsity",
    "Mean distance to the nearest vessel over the disc-to-fovea distance.",
    applies_to=make_applicability(["vessels"]),
    family="density",
    source="after VascX",
)
def compute_sparsity(target: MeasurementTarget) -> float:
    context = target.context
    disc_fovea_cells = context.get_disc_fovea_distance() * CELLS_PER_FOV / context.grid.fov_size_px
    vessel_cells = get_mask_cells(context, target.structure)
    if not vessel_cells.any():
        raise UnmeasurableError(NO_VESSEL_REASON)
    distances = cv2.distanceTransform((~vessel_cells).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    region_cells = get_region_cells(context, target.region)
    return float(cv2.mean(distances, region_cells.view(np.uint8))[0] / disc_fovea_cells)


@register_biomarker(
    "coverage",
    "The fraction of the region that lies in the field of view.",
    applies_to=[
        *make_applicability(["field"], [*TREE_REGIONS[1:], *QUADRANTS]),
        *make_applicability(["field"], _ETDRS_REGIONS, ["octa"]),
    ],
    family="coverage",
    source=RETINOME_SOURCE,
)
def compute_coverage(target: MeasurementTarget) -> float:
    return target.context.locate_region(target.region).coverage
