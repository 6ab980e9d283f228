"""Training images for the network that locates the disc and the fovea, and infers the eye."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from retinome.geometry import CropTransform, get_bounding_box
from retinome.images.fov.detector import detect_fov
from retinome.runtime.threads import map_images
from retinome.segmentation.landmarks import BACKGROUND_SIGMA_FRACTION, INPUT_SIZE_PX
from retinome.segmentation.preprocessing import compute_local_contrast
from retinome.training import augmentations
from retinome.training.case import Case
from retinome.training.renderers import render_infrared
from retinome.training.samplers.base import Sample, Sampler, compute_sampling_weights
from retinome.types import FloatArray, FloatImage, Pixels, Point

_CACHED_SIZE_PX = 288
_BATCH_SIZE = 10
_DISC_RADIUS_PER_FOVEA_DISTANCE = 0.185
_FOVEA_SIGMA_PX = 5.0
_Y_GRID, _X_GRID = np.mgrid[:INPUT_SIZE_PX, :INPUT_SIZE_PX].astype(np.float32)


@dataclass(frozen=True)
class _CachedImage:
    pixels: Pixels
    labels: NDArray[np.uint8]
    """Channels: field of view, disc, and the loss weight of the disc."""
    fovea: Point | None
    disc_center: Point | None
    eye: str | None
    is_slo: bool


def make_locator_sampler(cases: Sequence[Case]) -> Sampler:
    """Return a sampler of whole fields, with the targets disc, fovea heat map and right eye."""
    images = map_images(_cache_image, cases, description="preparing")
    importances = [
        2.5 if image.is_slo or image.fovea else 1.0 if image.labels[..., 1].any() else 0.7
        for image in images
    ]
    weights = compute_sampling_weights(cases, importances)
    return lambda rng: [
        _draw_sample(rng, images[index])
        for index in rng.choice(len(images), _BATCH_SIZE, p=weights)
    ]


def _cache_image(case: Case) -> _CachedImage:
    pixels = case.read_pixels()
    fov_mask = detect_fov(pixels, case.modality)
    transform = CropTransform.from_longer_side(get_bounding_box(fov_mask), _CACHED_SIZE_PX)
    disc_center, fovea = (
        point and transform.transform_point(point)
        for point in (case.get_point("disc"), case.get_point("fovea"))
    )
    disc, disc_weight = np.zeros((2, transform.height, transform.width), np.uint8)
    if case.has_label("disc"):
        disc = transform.transform_mask_coverage(case.read_mask("disc"))
        disc_weight += 255
    elif disc_center and fovea:
        # Only the center is labelled, so a band around the estimated edge has no weight.
        radius = _DISC_RADIUS_PER_FOVEA_DISTANCE * np.hypot(*np.subtract(disc_center, fovea))
        rows, columns = np.ogrid[: transform.height, : transform.width]
        distance = np.hypot(columns - disc_center.x, rows - disc_center.y) / radius
        disc = (distance < 1) * np.uint8(255)
        disc_weight = (np.abs(distance - 1) > 0.2) * np.uint8(255)
    return _CachedImage(
        transform.transform_image(pixels),
        np.dstack([transform.transform_mask_coverage(fov_mask), disc, disc_weight]),
        fovea,
        disc_center,
        case.row.get("eye"),
        case.modality == "slo",
    )


def _draw_sample(rng: Generator, image: _CachedImage) -> Sample:
    size_px = INPUT_SIZE_PX
    is_rendered = image.fovea is not None and not image.is_slo and rng.random() < 0.3
    is_upright = rng.random() < 0.92
    affine = _sample_framing(rng, image, is_rendered, max_angle=0.25 if is_upright else np.pi)
    pixels = augmentations.warp_image(image.pixels, affine, size_px).astype(np.uint8)
    labels = augmentations.warp_image(image.labels, affine, size_px) / 255
    fov_coverage, disc, disc_weight = np.moveaxis(labels, 2, 0).copy()
    fov_mask = fov_coverage > 0.9
    if is_rendered:
        pixels = render_infrared(rng, pixels, disc, _estimate_cup(pixels, disc))
    if rng.random() < 0.3:
        fov_mask &= augmentations.sample_border_crop(rng, size_px, 0.35)
    is_gray = is_rendered or image.is_slo
    if rng.random() < (0.15 if is_gray else 0.5):
        radius_px = size_px * rng.uniform(0.48, 0.6)
        fov_mask &= np.hypot(_X_GRID - size_px / 2, _Y_GRID - size_px / 2) < radius_px

    contrast = compute_local_contrast(pixels, fov_mask, BACKGROUND_SIGMA_FRACTION)
    if rng.random() < 0.25:
        contrast = augmentations.add_lesions(rng, contrast)
    shading = augmentations.sample_smooth_noise(rng, size_px, rng.integers(3, 9))
    contrast += rng.uniform(0, 0.5) * shading
    contrast = augmentations.jitter_colors(rng, contrast, 1.0 if is_gray else 0.08)
    contrast = augmentations.degrade_contrast(rng, contrast, max_noise=0.25) * fov_mask[..., None]

    fovea_heat_map = np.zeros_like(disc)
    if image.fovea:
        x, y = affine @ (*image.fovea, 1)
        distance = np.hypot(_X_GRID - float(x), _Y_GRID - float(y))
        fovea_heat_map = np.exp(-0.5 * np.minimum(distance / _FOVEA_SIGMA_PX, 8) ** 2)
    is_right_eye = (image.eye == "R") != (np.linalg.det(affine[:, :2]) < 0)
    has_eye_label = is_upright and image.eye in ("L", "R")
    targets = [disc * fov_mask, fovea_heat_map * fov_mask, np.full_like(disc, is_right_eye)]
    fovea_weight = np.full_like(disc, image.fovea is not None)
    weights = [disc_weight, fovea_weight, fov_mask * np.float32(has_eye_label)]
    return Sample(contrast, np.dstack(targets), np.dstack(weights))


def _sample_framing(
    rng: Generator, image: _CachedImage, is_rendered: bool, max_angle: float
) -> FloatArray:
    """Return the affine matrix of the whole field, or of a narrower one between fovea and disc."""
    height, width = image.pixels.shape[:2]
    center = np.array([width / 2, height / 2])
    scale_range = (0.85, 1.1)
    if image.fovea and (is_rendered or rng.random() < 0.45):
        disc_fraction = rng.choice([0, 1, rng.random()])
        disc_offset = np.subtract(image.disc_center or image.fovea, image.fovea)
        center = image.fovea + disc_fraction * disc_offset
        scale_range = (0.9, 1.2) if image.is_slo else (1.1, 1.8)
    center += rng.normal(0, 0.04 * _CACHED_SIZE_PX, 2)
    scale_factor = augmentations.sample_log_uniform(rng, *scale_range)
    scale_factor *= INPUT_SIZE_PX / _CACHED_SIZE_PX
    return augmentations.sample_affine(rng, Point(*center), INPUT_SIZE_PX, scale_factor, max_angle)


def _estimate_cup(pixels: Pixels, disc: FloatImage) -> FloatImage:
    """Return the brightest 30% of `disc`, by the green channel."""
    green = pixels[..., 1]
    disc_intensities = green[disc > 0.5]
    threshold = np.quantile(disc_intensities, 0.7) if len(disc_intensities) else 255
    return np.asarray(disc * (green > threshold))
