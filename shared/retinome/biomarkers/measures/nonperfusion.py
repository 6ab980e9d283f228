"""Non-perfusion measures of OCTA: the gaps in the capillary mesh outside the FAZ."""

from functools import partial

import cv2
import numpy as np

from retinome.biomarkers import units
from retinome.biomarkers.context import (
    MeasurementContext,
    MeasurementTarget,
    cache_per_image,
)
from retinome.biomarkers.regions import ETDRS_RADII_MM, ETDRS_SECTORS
from retinome.biomarkers.registry import RETINOME_SOURCE, make_applicability, register_biomarker
from retinome.types import FloatImage, Mask

_MIN_GAP_DIAMETER_UM = 100
_DEFINITION = (
    f"Non-perfused retina is the union of all vessel-free circles of {_MIN_GAP_DIAMETER_UM} µm "
    "diameter, without the FAZ. A shadow without flow signal counts as non-perfused."
)

_register_nonperfusion_biomarker = partial(
    register_biomarker,
    applies_to=make_applicability(
        ["vessels"], ["whole", *ETDRS_RADII_MM, *ETDRS_SECTORS], ["octa"]
    ),
    family="nonperfusion",
    source=RETINOME_SOURCE,
)


@cache_per_image
def _get_nonperfusion_mask(context: MeasurementContext) -> Mask:
    """Return the morphological opening of the vessel-free area outside the FAZ."""
    is_gap = context.fov_mask & ~context.get_mask("vessels") & ~context.get_mask("faz")
    radius_px = _MIN_GAP_DIAMETER_UM / 2000 * context.get_px_per_mm()
    # The padding makes the border of the scan bound a gap, as a vessel does.
    distances = _compute_distances(np.pad(is_gap, 1))[1:-1, 1:-1]
    # A distance is between pixel centers, so the edge of a vessel is half a pixel nearer.
    is_center = distances >= radius_px + 0.5
    if not is_center.any():
        return is_center
    return is_gap & (_compute_distances(~is_center) <= radius_px + 0.5)


def _compute_distances(mask: Mask) -> FloatImage:
    """Return the Euclidean distance from each pixel to the nearest pixel outside `mask`."""
    return np.asarray(
        cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    )


@_register_nonperfusion_biomarker(
    "nonperfusion_area",
    f"The non-perfused area in view. {_DEFINITION}",
    units=units.SQUARE_MILLIMETERS,
)
def compute_nonperfusion_area(target: MeasurementTarget) -> float:
    context = target.context
    return int(
        np.count_nonzero(_get_nonperfusion_mask(context) & context.get_region(target.region).mask)
    )


@_register_nonperfusion_biomarker(
    "nonperfusion_fraction", f"The non-perfused area over the area in view. {_DEFINITION}"
)
def compute_nonperfusion_fraction(target: MeasurementTarget) -> float:
    return compute_nonperfusion_area(target) / target.context.get_region(target.region).area
