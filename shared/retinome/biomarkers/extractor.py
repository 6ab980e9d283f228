"""Compute the biomarkers of an image from its segmentation."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from math import isfinite
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from retinome.biomarkers.catalog import BIOMARKER_SPECS, BiomarkerSpec
from retinome.biomarkers.context import (
    MeasurementContext,
    MeasurementTarget,
    UnmeasurableError,
    cache_per_image,
)
from retinome.biomarkers.graph.builder import build_vessel_graph
from retinome.constants import DEEP_STRUCTURES
from retinome.images.image import Image
from retinome.types import Segmentation

_STRUCTURES_BY_DEEP_NAME = {str(deep_name): name for name, deep_name in DEEP_STRUCTURES.items()}


class DiscLandmark(NamedTuple):
    """The optic disc's center in image pixels, and its diameter in image pixel widths."""

    x: float
    y: float
    diameter_px: float


@dataclass(frozen=True)
class Measurements:
    """The biomarker values of one image, by name."""

    values: dict[str, float | None]
    unavailable: dict[str, str]
    """The reason for each value that is None."""
    notes: list[str]
    disc: DiscLandmark | None
    context: MeasurementContext = field(compare=False, repr=False)


def extract_biomarkers(
    image: Image, segmentation: Segmentation, specs: Iterable[BiomarkerSpec] = BIOMARKER_SPECS
) -> Measurements:
    """Return the values of those `specs` that apply to the modality of `image`.

    The masks of `segmentation` have the shape of `image`.
    """
    context = MeasurementContext(image, segmentation, build_vessel_graph)
    measurements: Measurements = measure_context(context, specs)
    return measurements


# The dot products are too short to gain from more BLAS threads, which would only busy-wait.
@ThreadpoolController().wrap(limits=1, user_api="blas")
def measure_context(context: MeasurementContext, specs: Iterable[BiomarkerSpec]) -> Measurements:
    """Return the values of those `specs` that apply to the modality of `context`."""
    values: dict[str, float | None] = {}
    unavailable = {}
    for spec in specs:
        if context.image.modality in spec.modalities:
            try:
                values[spec.name] = _compute_value(context, spec)
            except UnmeasurableError as error:
                values[spec.name], unavailable[spec.name] = None, str(error)
    return Measurements(values, unavailable, context.notes, _find_disc_landmark(context), context)


def warm_up() -> None:
    """Load the Numba kernels, compiling them if they are not cached yet."""
    diagonal = np.eye(64, dtype=np.bool_)
    build_vessel_graph(diagonal | diagonal[::-1], fov_size_px=64, max_hole_area_px=1)


def _compute_value(context: MeasurementContext, spec: BiomarkerSpec) -> float:
    structure = spec.structure
    if structure in _STRUCTURES_BY_DEEP_NAME:
        context, structure = context.get_deep_context(), _STRUCTURES_BY_DEEP_NAME[structure]
    grid_value = _evaluate_formula(context, spec.measure.formula, structure, spec.region)
    if not isfinite(grid_value):
        raise UnmeasurableError("the definition has no value for this mask")
    return spec.unit.convert_value(grid_value, context)


@cache_per_image
def _evaluate_formula(
    context: MeasurementContext,
    formula: Callable[[MeasurementTarget], float],
    structure: str,
    region: str,
) -> float:
    """Return the value in grid pixels. It is cached because a measure has several units."""
    return float(formula(MeasurementTarget(context, structure, region)))


def _find_disc_landmark(context: MeasurementContext) -> DiscLandmark | None:
    disc = context.find_ellipse("disc")
    if disc is None:
        return None
    center = context.grid.inverse_transform_point(disc.center)
    return DiscLandmark(*center, disc.diameter / context.grid.scale_factor)
