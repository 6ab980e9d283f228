"""Texture measures: uniform local binary patterns (LBP) of the OCT and OCTA projections."""

from functools import partial
from typing import cast

import cv2
import numpy as np

from retinome.biomarkers.context import (
    MeasurementContext,
    MeasurementTarget,
    UnmeasurableError,
    cache_per_image,
)
from retinome.biomarkers.registry import OCTA_PAPER, make_applicability, register_biomarker
from retinome.constants import Projection
from retinome.images.conversion import to_grayscale
from retinome.images.projections import get_projections
from retinome.types import FloatArray

# (dy, dx) of bits 0 to 7: clockwise from the upper left.
_NEIGHBOR_OFFSETS = ((-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1))
# The codes with at most two transitions between circularly adjacent bits.
_UNIFORM_CODES = [
    code for code in range(256) if (code ^ (code >> 1 | code << 7 & 255)).bit_count() <= 2
]


@cache_per_image
def _get_lbp_histogram(context: MeasurementContext, projection: str) -> FloatArray:
    """Return the 59 pixel fractions of `projection`: each uniform code, then all other codes."""
    projections = get_projections(context.image)
    if projection not in projections:
        raise UnmeasurableError(f"the projection {projection} was not given")
    # Cropped but not resampled, because interpolation would smooth the texture.
    gray = to_grayscale(projections[cast(Projection, projection)][context.grid.box.slices])
    height, width = gray.shape
    if min(height, width) < 3:
        raise UnmeasurableError("the image is too small")
    centers = gray[1:-1, 1:-1]
    codes = np.zeros(centers.shape, np.uint8)
    for bit, (dy, dx) in enumerate(_NEIGHBOR_OFFSETS):
        neighbors = gray[1 + dy : height - 1 + dy, 1 + dx : width - 1 + dx]
        codes |= (neighbors > centers).view(np.uint8) * np.uint8(1 << bit)
    counts = cv2.calcHist([codes], [0], None, [256], [0, 256]).ravel().astype(np.intp)
    uniform_counts = counts[_UNIFORM_CODES]
    return np.asarray(np.append(uniform_counts, counts.sum() - uniform_counts.sum()) / counts.sum())


def compute_lbp_fraction(bin_index: int, target: MeasurementTarget) -> float:
    """Return the fraction of the pixels of the projection `target` in LBP bin `bin_index`."""
    projection = f"{target.structure}_{target.region}"
    return float(_get_lbp_histogram(target.context, projection)[bin_index])


for _bin_index, _pattern in enumerate([*(f"{code:08b}" for code in _UNIFORM_CODES), "not uniform"]):
    register_biomarker(
        f"lbp_{_bin_index + 1}",
        f"The fraction of pixels whose local binary pattern is {_pattern}. A bit is set if that "
        "neighbour is strictly brighter; bits run clockwise from the least significant, at the "
        "upper left.",
        applies_to=make_applicability(["octa", "oct"], ["full", "ilm_opl", "opl_bm"], ["octa"]),
        family="texture",
        source=OCTA_PAPER,
    )(partial(compute_lbp_fraction, _bin_index))
