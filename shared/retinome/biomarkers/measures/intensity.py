"""Vessel intensity and optical density relative to the adjacent background, in unmodified color."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from retinome.biomarkers.centerline_points import (
    NO_VESSEL_REASON,
    get_pixel_indices,
    get_points_in_region,
    get_points_outside_disc,
)
from retinome.biomarkers.context import (
    MeasurementContext,
    MeasurementTarget,
    UnmeasurableError,
    cache_per_image,
)
from retinome.biomarkers.registry import (
    FUNDUS_PAPER,
    SLO_PAPER,
    TREE_STRUCTURES,
    TREES_IN_REGIONS,
    make_applicability,
    register_biomarker,
)
from retinome.images.conversion import LUMA_WEIGHTS
from retinome.types import FloatArray, IntArray

_MIN_MAIN_VESSEL_WIDTH_MM = 0.076
# The background is sampled at least this fraction of the field of view beyond the vessel's edge,
# outside its blur.
_MIN_BACKGROUND_GAP_FRACTION = 1 / 120
_MIN_BACKGROUND_GAP_PX = 2
# A vessel pixel farther from the centerline than this fraction of the width, plus this margin,
# belongs to another vessel.
_MAX_VESSEL_OFFSET_FRACTION = 0.6
_VESSEL_OFFSET_MARGIN_PX = 1.4
# Narrower than 0 to 255, because JPEG compression spreads clipped values to nearby intensities.
_MIN_UNSATURATED_INTENSITY = 3
_MAX_UNSATURATED_INTENSITY = 250
_MIN_MEAN_OPTICAL_DENSITY = 0.001
_MIN_PROFILE_COUNT = 5
_SAMPLES_PER_PROFILE = 13
_PROFILE_STRIDE_POINTS = 2


class _Profiles(NamedTuple):
    """Intensity profiles across the vessels, at the centerline points `point_indices`."""

    point_indices: IntArray
    intensities: NDArray[np.float32]
    """Shape (samples, profiles, channels). The first and last samples are background."""


@register_biomarker(
    "intensity",
    "Mean intensity on the centrelines over that of the adjacent background.",
    applies_to=TREES_IN_REGIONS,
    family="brightness",
    source=SLO_PAPER,
)
def compute_relative_intensity(target: MeasurementTarget) -> float:
    point_indices, intensities = _sample_profiles(target.context, target.structure)
    is_in_region = get_points_in_region(*target)[point_indices]
    if not is_in_region.any():
        raise UnmeasurableError(NO_VESSEL_REASON)
    channel_weights = LUMA_WEIGHTS if intensities.shape[2] == 3 else np.ones(1)
    left, center, right = (
        is_in_region.astype(np.float32) @ intensities[sample_index] @ channel_weights
        for sample_index in (0, _SAMPLES_PER_PROFILE // 2, -1)
    )
    if left + right == 0:
        raise UnmeasurableError("the background is black")
    return float(2 * center / (left + right))


@register_biomarker(
    "odr",
    "Optical density ratio: log(background/vessel) integrated across the vessels in the red "
    "channel, over that in the green channel. Saturated pixels and the disc are excluded.",
    applies_to=make_applicability(
        [*TREE_STRUCTURES, "main_vessels", "micro_vessels"], modalities=["fundus"]
    ),
    family="oximetry",
    source=FUNDUS_PAPER,
)
def compute_optical_density_ratio(target: MeasurementTarget) -> float:
    context = target.context
    context.require_true_color()
    mask_structure = target.structure if target.structure in TREE_STRUCTURES else "vessels"
    widths, red, green = _get_optical_densities(context, mask_structure)
    if target.structure != mask_structure:
        is_main = widths >= _MIN_MAIN_VESSEL_WIDTH_MM * context.get_nominal_px_per_mm()
        is_selected = is_main == (target.structure == "main_vessels")
        widths, red, green = widths[is_selected], red[is_selected], green[is_selected]
    if len(green) < _MIN_PROFILE_COUNT:
        raise UnmeasurableError("too few cross-sections of these vessels are unsaturated")
    if green.sum() < _MIN_MEAN_OPTICAL_DENSITY * widths.sum():
        raise UnmeasurableError("the vessels are no darker than their background")
    return float(red.sum() / green.sum())


@cache_per_image
def _get_optical_densities(
    context: MeasurementContext, structure: str
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return each valid profile's vessel width and integrated optical density in red and green."""
    point_indices, intensities = _sample_profiles(context, structure)
    if len(point_indices) == 0:
        raise UnmeasurableError(NO_VESSEL_REASON)
    if intensities.shape[2] == 1 or np.array_equal(intensities[..., 0], intensities[..., 1]):
        raise UnmeasurableError("the image has no colour")
    channels = np.array([intensities[..., 0], intensities[..., 1]])
    is_valid = (
        (channels.min(axis=(0, 1)) >= _MIN_UNSATURATED_INTENSITY)
        & (channels.max(axis=(0, 1)) <= _MAX_UNSATURATED_INTENSITY)
        & get_points_outside_disc(context, structure)[point_indices]
    )
    log_intensities = np.log(channels[:, :, is_valid])
    log_background = (log_intensities[:, 0] + log_intensities[:, -1]) / 2
    mean_densities = log_background - log_intensities[:, 1:-1].mean(axis=1)
    widths = context.get_graph(structure).width[point_indices[is_valid]]
    red, green = mean_densities * _compute_profile_radii(context, widths)
    return widths, red, green


def _compute_profile_radii(context: MeasurementContext, widths: FloatArray) -> FloatArray:
    """Return the distance from the centerline to the background sample, for each of `widths`."""
    gap_px = max(_MIN_BACKGROUND_GAP_PX, _MIN_BACKGROUND_GAP_FRACTION * context.grid.fov_size_px)
    return widths / 2 + np.maximum(widths / 4, gap_px)


@cache_per_image
def _sample_profiles(context: MeasurementContext, structure: str) -> _Profiles:
    """Return the profiles of `structure` that stay in view and cross no other vessel."""
    graph = context.get_graph(structure)
    indices = np.flatnonzero(graph.width)[::_PROFILE_STRIDE_POINTS]
    widths = graph.width[indices]
    radii = _compute_profile_radii(context, widths)
    offsets = np.linspace(-1, 1, _SAMPLES_PER_PROFILE)[:, None] * radii
    pixel_indices = get_pixel_indices(
        context,
        graph.x[indices] + offsets * graph.normal_x[indices],
        graph.y[indices] + offsets * graph.normal_y[indices],
    )
    is_vessel = context.get_mask("vessels").take(pixel_indices)
    is_vessel |= context.get_mask(structure).take(pixel_indices)
    max_offsets = _MAX_VESSEL_OFFSET_FRACTION * widths + _VESSEL_OFFSET_MARGIN_PX
    is_other_vessel = is_vessel & (np.abs(offsets) > max_offsets)
    is_valid = (context.fov_mask.take(pixel_indices) & ~is_other_vessel).all(axis=0)
    pixels = context.get_pixels().reshape(context.fov_mask.size, -1)
    intensities = pixels.take(pixel_indices[:, is_valid], axis=0).astype(np.float32)
    return _Profiles(indices[is_valid], intensities)
