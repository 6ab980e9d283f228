"""Training crops for the network that segments the disc and the cup."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from retinome.geometry import get_bounding_box
from retinome.images.fov.detector import detect_fov
from retinome.runtime.threads import map_images
from retinome.segmentation.disc import BACKGROUND_SIGMA_FRACTION, INPUT_SIZE_PX, make_disc_crop
from retinome.segmentation.preprocessing import compute_local_contrast
from retinome.training import augmentations
from retinome.training.case import Case
from retinome.training.renderers import render_infrared
from retinome.training.samplers.base import Sample, Sampler, compute_sampling_weights
from retinome.types import Pixels, Point

_BATCH_SIZE = 16
# Crops are cached larger than the network's input, to leave a margin for augmentation.
_CACHED_SIZE_MULTIPLIER = 2


@dataclass(frozen=True)
class _CachedCrop:
    pixels: Pixels
    labels: NDArray[np.uint8]
    """Channels: field of view, disc, cup."""
    has_cup: bool
    is_slo: bool


def make_disc_sampler(cases: Sequence[Case]) -> Sampler:
    """Return a sampler of crops around the disc, with the targets disc and cup."""
    crops = map_images(_cache_crop, cases, description="preparing")
    weights = compute_sampling_weights(cases, [0.7 if crop.is_slo else 1.0 for crop in crops])
    return lambda rng: [
        _draw_sample(rng, crops[index]) for index in rng.choice(len(crops), _BATCH_SIZE, p=weights)
    ]


def _cache_crop(case: Case) -> _CachedCrop:
    pixels, disc, has_cup = case.read_pixels(), case.read_mask("disc"), case.has_label("cup")
    cup = case.read_mask("cup") if has_cup else np.zeros_like(disc)
    transform = make_disc_crop(get_bounding_box(disc), size_multiplier=_CACHED_SIZE_MULTIPLIER)
    masks = (detect_fov(pixels, case.modality), disc, cup)
    labels = np.dstack([transform.transform_mask_coverage(mask) for mask in masks])
    return _CachedCrop(transform.transform_image(pixels), labels, has_cup, case.modality == "slo")


def _draw_sample(rng: Generator, crop: _CachedCrop) -> Sample:
    size_px = INPUT_SIZE_PX
    center = Point(*(_CACHED_SIZE_MULTIPLIER * size_px / 2 + rng.normal(0, 0.045 * size_px, 2)))
    max_angle = 0.3 if rng.random() < 0.6 else np.pi
    scale_factor = augmentations.sample_log_uniform(rng, 0.78, 1.28)
    affine = augmentations.sample_affine(rng, center, size_px, scale_factor, max_angle)
    # A random aspect ratio keeps the network from assuming a circular disc.
    x_scale = np.exp(rng.normal(0, 0.05))
    affine[0] = x_scale * affine[0] + [0, 0, (1 - x_scale) * size_px / 2]
    pixels = augmentations.warp_image(crop.pixels, affine, size_px).astype(np.uint8)
    labels = augmentations.warp_image(crop.labels, affine, size_px) / 255
    fov_coverage, disc, cup = np.moveaxis(labels, 2, 0).copy()
    fov_mask = fov_coverage > 0.9
    if rng.random() < (0.35 if crop.is_slo else 0.15):
        fov_mask &= augmentations.sample_border_crop(rng, size_px, 0.66)
    is_rendered = crop.has_cup and not crop.is_slo and rng.random() < 0.12
    if is_rendered:
        pixels = render_infrared(rng, pixels, disc, cup)
    elif rng.random() < 0.3:
        pixels = np.minimum(pixels * np.float32(rng.uniform(0.6, 1.5)), 255).astype(np.uint8)

    contrast = compute_local_contrast(pixels, fov_mask, BACKGROUND_SIGMA_FRACTION)
    contrast += rng.uniform(0, 0.25) * augmentations.sample_smooth_noise(rng, size_px, 3)
    gray_probability = 1.0 if is_rendered or crop.is_slo else 0.06
    contrast = augmentations.jitter_colors(rng, contrast, gray_probability)
    contrast = augmentations.degrade_contrast(rng, contrast, max_noise=0.15) * fov_mask[..., None]
    weights = np.dstack([fov_mask, fov_mask & crop.has_cup]).astype(np.float32)
    return Sample(contrast, np.dstack([disc, cup]), weights)
