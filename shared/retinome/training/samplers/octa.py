"""Training patches for the OCTA network, from data sets that each label only some structures."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from retinome.geometry import resize_image
from retinome.images.conversion import to_rgb
from retinome.segmentation.octa import compute_flow_contrast
from retinome.segmentation.preprocessing import INPUT_SIZE_PX_BY_MODALITY, NetworkInput
from retinome.training.augmentations import (
    recompress_image,
    sample_affine,
    sample_log_uniform,
    sample_smooth_noise,
    warp_image,
)
from retinome.training.case import Case
from retinome.training.samplers.base import Sample, Sampler, compute_sampling_weights
from retinome.types import FloatImage, Pixels, Point

_SCAN_SIZE_PX = INPUT_SIZE_PX_BY_MODALITY["octa"]
_PATCH_SIZE_PX = 224
_BATCH_SIZE = 6


@dataclass(frozen=True)
class _CachedScan:
    pixels: Pixels
    targets: NDArray[np.uint8]
    weights: NDArray[np.uint8]
    """Channels of `targets` and `weights`: vessels, large vessels, FAZ."""
    fov_mm: float


def make_octa_sampler(cases: Sequence[Case], *, with_degraded_views: bool = False) -> Sampler:
    """Return a sampler of patches, with the targets vessels, large vessels and FAZ.

    If `with_degraded_views`, each sample has the unaltered patch and a degraded view of it.
    """
    scans = [_cache_scan(case) for case in cases]
    importances = [
        1.0 if case.has_label("faz") else 1.7 if case.has_label("vessels") else 4.0
        for case in cases
    ]
    weights = compute_sampling_weights(cases, importances)
    return lambda rng: [
        _draw_sample(rng, scans[index], with_degraded_views)
        for index in rng.choice(len(scans), _BATCH_SIZE, p=weights)
    ]


def _cache_scan(case: Case) -> _CachedScan:
    fov_mask = np.ones(case.shape, np.bool_)
    network_input = NetworkInput.from_fov(case.read_pixels()[..., 1], fov_mask, _SCAN_SIZE_PX)
    zeros = np.zeros(network_input.fov_mask.shape, np.uint8)
    vessels, large_vessels, faz = (
        network_input.transform.transform_mask_coverage(case.read_mask(structure))
        if case.has_label(structure)
        else zeros
        for structure in ("vessels", "large_vessels", "faz")
    )
    # Other labels constrain an unlabelled structure: a large vessel is a vessel, and none is in the
    # FAZ. Capillaries get no weight in the FAZ, or they would be suppressed around it too.
    vessel_weight = zeros + 255 if case.has_label("vessels") else large_vessels // 2
    # A simulator's threshold between large and small vessels differs from a grader's.
    label_weight = 70 if case.row.get("synthetic") == "1" else 255
    large_vessel_weight = zeros + label_weight if case.has_label("large_vessels") else faz // 2
    faz_weight = zeros + 255
    if not case.has_label("faz") and case.row.get("centred_on") not in ("disc", "periphery"):
        center = (faz.shape[1] // 2, faz.shape[0] // 2)
        cv2.circle(faz_weight, center, _SCAN_SIZE_PX // 4, 0, cv2.FILLED)
    return _CachedScan(
        network_input.pixels,
        np.dstack([np.maximum(vessels, large_vessels), large_vessels, faz]),
        np.dstack([vessel_weight, large_vessel_weight, faz_weight]),
        float(case.row.get("fov_mm") or 0),
    )


def _draw_sample(rng: Generator, scan: _CachedScan, with_degraded_view: bool) -> Sample:
    # The scan is rescaled to be part of one that is 2.3 to 7 mm wide, mostly near its own width.
    scale_factor = sample_log_uniform(rng, 0.8, 1.2)
    if scan.fov_mm and rng.random() < 0.45:
        scale_factor = min(1.7, scan.fov_mm / sample_log_uniform(rng, 2.3, 7))
    height, width = scan.pixels.shape
    affine = sample_affine(rng, Point(width / 2, height / 2), _SCAN_SIZE_PX, scale_factor)
    # Reflection fills the frame, so that the distance to an edge does not predict the FAZ.
    border_mode = cv2.BORDER_REFLECT if rng.random() < 0.6 else cv2.BORDER_CONSTANT
    flow, targets, weights, coverage = (
        warp_image(
            array, affine, _SCAN_SIZE_PX, border_mode=border_mode, bicubic=array is scan.pixels
        )
        for array in (scan.pixels, scan.targets, scan.weights, np.ones_like(scan.pixels))
    )
    views = [_degrade_scan(rng, flow)]
    if with_degraded_view:
        views = [np.asarray(cv2.convertScaleAbs(flow), np.uint8), _downsample_scan(rng, *views)]

    max_offset_px = 0.5 * min(scale_factor, 1) * _SCAN_SIZE_PX - 0.15 * _PATCH_SIZE_PX
    offset = rng.uniform(-max_offset_px, max_offset_px, 2) * rng.choice([0.5, 1])
    max_corner = _SCAN_SIZE_PX - _PATCH_SIZE_PX
    top, left = np.clip(max_corner / 2 + offset, 0, max_corner).astype(int)
    patch = np.s_[top : top + _PATCH_SIZE_PX, left : left + _PATCH_SIZE_PX]
    fov_mask = coverage[..., 0] > 0.9
    inputs, *degraded_inputs = (compute_flow_contrast(view, fov_mask)[patch] for view in views)
    return Sample(inputs, targets[patch] / 255, weights[patch] / 255, *degraded_inputs)


def _downsample_scan(rng: Generator, pixels: Pixels) -> Pixels:
    """With probability 0.5, recompress at a device's resolution, which is below the network's."""
    if rng.random() < 0.5:
        return pixels
    size_px = int(rng.integers(240, _SCAN_SIZE_PX))
    recompressed = recompress_image(rng, to_rgb(resize_image(pixels, size_px, size_px)))
    return resize_image(recompressed, _SCAN_SIZE_PX, _SCAN_SIZE_PX)


def _degrade_scan(rng: Generator, flow: FloatImage) -> Pixels:
    """Apply a random gamma, defocus, shadows, motion artifacts and noise."""
    size_px = _SCAN_SIZE_PX
    flow = (flow / 255) ** sample_log_uniform(rng, 0.65, 1.5)
    if rng.random() < 0.3:
        flow = np.asarray(cv2.GaussianBlur(flow, (0, 0), rng.uniform(0.5, 1.4)))[..., None]
    if rng.random() < 0.4:
        shadow = np.maximum(sample_smooth_noise(rng, size_px, rng.integers(4, 10)), 0)
        flow = flow * np.exp(-rng.uniform(0.2, 0.7) * shadow)
    if rng.random() < 0.2:
        flow[rng.integers(size_px, size=rng.integers(1, 8))] += rng.uniform(0.1, 0.4)
    if rng.random() < 0.4:
        noise = sample_smooth_noise(rng, size_px, rng.integers(size_px // 3, size_px))
        flow = flow + rng.uniform(0.01, 0.07) * noise
    return np.asarray(cv2.convertScaleAbs(flow, alpha=255 * rng.uniform(0.8, 1.2)), np.uint8)
