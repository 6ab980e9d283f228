"""Segmentation of capillaries, large vessels and the foveal avascular zone (FAZ) in OCTA."""

import cv2
import numpy as np

from retinome.constants import Structure
from retinome.images.conversion import to_grayscale
from retinome.segmentation.model_runner import ModelRunner
from retinome.segmentation.postprocessing import (
    OUTSIDE_FOV_LOGIT,
    remove_distant_components,
    remove_small_components,
    select_strongest_component,
    suppress_other_components,
)
from retinome.segmentation.preprocessing import NetworkInput, compute_local_mean
from retinome.types import FloatImage, Mask, Pixels, Point

_LOCAL_MEAN_SIGMA_PX = 12.0
_LOCAL_VARIANCE_SIGMA_PX = 24.0
_GLOBAL_STD_EPSILON = 2
_LOCAL_VARIANCE_EPSILON = 0.05
_FAZ_SMOOTHING_SIGMA_PX = 2.0
_MIN_FAZ_AREA_PX = 80
_MAX_FAZ_ANCHOR_DISTANCE_FRACTION = 0.15
_CENTRAL_RADIUS_FRACTION = 0.3
_FAZ_BORDER_KERNEL_SIZE_PX = 9
_MIN_LARGE_VESSEL_AREA_PX = 25


def compute_flow_contrast(pixels: Pixels, fov_mask: Mask) -> FloatImage:
    """Return global and local z-scores of `pixels` within `fov_mask`, shape (height, width, 2)."""
    grayscale = to_grayscale(pixels)
    statistics = cv2.meanStdDev(grayscale, mask=fov_mask.view(np.uint8))
    mean, std = (float(statistic[0, 0]) for statistic in statistics)
    global_scores = (grayscale.astype(np.float32) - mean) / (std + _GLOBAL_STD_EPSILON) * fov_mask
    local_mean = compute_local_mean(global_scores, fov_mask, _LOCAL_MEAN_SIGMA_PX)
    residuals = (global_scores - local_mean) * fov_mask
    local_variance = compute_local_mean(residuals * residuals, fov_mask, _LOCAL_VARIANCE_SIGMA_PX)
    local_scores = residuals / np.sqrt(local_variance + _LOCAL_VARIANCE_EPSILON)
    return np.dstack([global_scores, local_scores]).astype(np.float32, copy=False)


def segment_octa(
    model_runner: ModelRunner,
    network_input: NetworkInput,
    fov_mask: Mask,
    faz_anchor: Point | None = None,
) -> dict[Structure, Mask]:
    """Return the OCTA masks for `network_input`, in the image coordinates of `fov_mask`.

    `capillaries`, `large_vessels` and `faz` are disjoint, and `vessels` is the first two combined.
    If `faz_anchor` is given, in image coordinates, only a FAZ near it is accepted.
    """
    contrast = compute_flow_contrast(network_input.pixels, network_input.fov_mask)
    vessel_logits, large_vessel_logits, faz_logits = np.where(
        network_input.fov_mask, _predict_with_rotation(model_runner, contrast), OUTSIDE_FOV_LOGIT
    )
    faz_logits = cv2.GaussianBlur(faz_logits, (0, 0), _FAZ_SMOOTHING_SIGMA_PX)
    anchor = faz_anchor and network_input.transform.transform_point(faz_anchor)
    faz_component = _select_faz(faz_logits, network_input.fov_mask, anchor)
    remove_small_components(large_vessel_logits, _MIN_LARGE_VESSEL_AREA_PX)
    vessel_mask, large_vessel_mask, faz_mask = (
        network_input.transform.inverse_transform_logits(logits, fov_mask.shape) & fov_mask
        for logits in (
            vessel_logits,
            large_vessel_logits,
            suppress_other_components(faz_component, faz_logits),
        )
    )
    large_vessel_mask &= ~faz_mask
    capillary_mask = vessel_mask & ~large_vessel_mask & ~faz_mask
    return {
        "vessels": capillary_mask | large_vessel_mask,
        "capillaries": capillary_mask,
        "large_vessels": large_vessel_mask,
        "faz": faz_mask,
    }


def _select_faz(logits: FloatImage, fov_mask: Mask, anchor: Point | None) -> Mask:
    """Return the FAZ among the components of `logits`; shadows at the periphery resemble it.

    It must be near `anchor`, if given. Otherwise it is central, or else wholly inside `fov_mask`.
    """
    height, width = logits.shape
    center = anchor or Point(width / 2, height / 2)
    fraction = _MAX_FAZ_ANCHOR_DISTANCE_FRACTION if anchor else _CENTRAL_RADIUS_FRACTION
    nearby_logits = remove_distant_components(logits, center, fraction * max(height, width))
    component = select_strongest_component(nearby_logits, _MIN_FAZ_AREA_PX)
    if anchor or component.any():
        return component
    component = select_strongest_component(logits, _MIN_FAZ_AREA_PX)
    kernel = np.ones((_FAZ_BORDER_KERNEL_SIZE_PX,) * 2, np.uint8)
    interior_mask = cv2.erode(fov_mask.view(np.uint8), kernel, borderValue=0) > 0
    return component if interior_mask[component].all() else np.zeros_like(component)


def _predict_with_rotation(model_runner: ModelRunner, contrast: FloatImage) -> FloatImage:
    """Return logits averaged over rotations of 0° and 90°, each with its horizontal flip."""
    logits = model_runner.predict("octa", contrast, average_with_flip=True)
    rotated_logits = model_runner.predict("octa", np.rot90(contrast).copy(), average_with_flip=True)
    return np.asarray((logits + np.rot90(rotated_logits, -1, (1, 2))) / 2, order="C")
