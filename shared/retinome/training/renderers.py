"""Render a fundus photograph as an image of another type, for which real examples are scarce."""

import cv2
import numpy as np
from numpy.random import Generator

from retinome.images.conversion import to_rgb
from retinome.segmentation.preprocessing import compute_local_contrast
from retinome.training.augmentations import sample_smooth_noise
from retinome.types import FloatImage, Pixels


def render_infrared(rng: Generator, pixels: Pixels, disc: FloatImage, cup: FloatImage) -> Pixels:
    """Return the square RGB `pixels` as IR-SLO: gray and speckled, with a dark rim around the cup.

    `disc` and `cup` are masks from 0 to 1, of shape (size, size).
    """
    size_px = pixels.shape[0]
    red_weight = rng.uniform(0.2, 0.8)
    gray = cv2.transform(pixels.astype(np.float32), np.array([[red_weight, 1 - red_weight, 0]]))
    sigma_px = max(0.5, np.sqrt(disc.sum()) * rng.uniform(0.01, 0.05))
    rim: FloatImage = cv2.GaussianBlur(disc, (0, 0), sigma_px)
    rim -= rng.uniform(0.3, 1.1) * cv2.GaussianBlur(cup, (0, 0), 2 * sigma_px)
    rim_density = rng.uniform(0.8, 1.7) * np.exp(0.25 * _sample_noise(rng, size_px, 8))
    speckle = rng.uniform(0, 0.035) * _sample_noise(rng, size_px, size_px // 3)
    gray = gray * np.exp(speckle - rim_density * rim)
    return _to_pixels(gray * 110 / (np.median(gray) + 20))


def render_fluorescein(rng: Generator, pixels: Pixels, disc: FloatImage) -> Pixels:
    """Return the square RGB `pixels` as a dye angiogram: bright vessels on a mottled choroid."""
    size_px = pixels.shape[0]
    fov_mask = pixels.max(axis=2) > 12
    vessels = np.clip(-compute_local_contrast(pixels, fov_mask, 0.02)[..., 1] - 0.5, 0, 3) / 3
    choroid = np.exp(
        0.2 * _sample_noise(rng, size_px, 5) + 0.08 * _sample_noise(rng, size_px, size_px // 3)
    )
    gray = rng.uniform(40, 110) * choroid + rng.uniform(90, 190) * vessels
    return _to_pixels(fov_mask * gray * (1 + rng.uniform(-0.2, 0.6) * disc))


def render_autofluorescence(
    rng: Generator, pixels: Pixels, disc: FloatImage, fovea_distance: FloatImage
) -> Pixels:
    """Return the square RGB `pixels` as autofluorescence: black vessels, disc and macular pigment.

    `fovea_distance` is each pixel's distance from the fovea, as a fraction of the image's size.
    """
    size_px = pixels.shape[0]
    fov_mask = pixels.max(axis=2) > 12
    vessels = np.clip(-compute_local_contrast(pixels, fov_mask, 0.02)[..., 1] - 0.6, 0, 3)
    macula = np.exp(-((fovea_distance / rng.uniform(0.045, 0.09)) ** 2))
    atrophy = _sample_noise(rng, size_px, rng.integers(8, 24)) > 0.3 + 8 * fovea_distance
    density = (
        rng.uniform(0.35, 0.6) * vessels
        + rng.uniform(1.0, 2.0) * macula
        + rng.uniform(1.8, 3) * cv2.GaussianBlur(disc, (0, 0), 1.5)
        + rng.choice([0, 0, 2]) * cv2.GaussianBlur(atrophy.astype(np.float32), (0, 0), 1)
        + rng.uniform(0, 2.5) * fovea_distance**2
    )
    noise = rng.uniform(2, 12) * _sample_noise(rng, size_px, size_px)
    return _to_pixels(fov_mask * (rng.uniform(110, 200) * np.exp(-density) + 10 + noise))


def _sample_noise(rng: Generator, size_px: int, cell_count: int | np.integer) -> FloatImage:
    return sample_smooth_noise(rng, size_px, cell_count)[..., 0]


def _to_pixels(gray: FloatImage) -> Pixels:
    return to_rgb(np.clip(gray + 0.5, 0, 255).astype(np.uint8))
