"""Seeded perturbations that simulate a second image of a retina.

Each returns a JPEG file that is by default `SCALE_FACTOR` times the size of its input.
"""

import cv2
import numpy as np

from retinome.types import Mask, Pixels

SCALE_FACTOR = 0.75


def perturb_image(pixels: Pixels, _fov_mask: Mask, seed: int) -> bytes:
    """Rotate and translate `pixels` together with the aperture, and change their brightness."""
    rng = np.random.default_rng(seed)
    warped = _warp_image(pixels, 7 * rng.choice([-1, 1]), 0.02 * rng.choice([-1, 1], size=2))
    gain = rng.choice((0.85, 1.15))
    return _encode_jpeg(cv2.convertScaleAbs(_downscale_image(warped), alpha=gain), quality=85)


def simulate_retake(
    pixels: Pixels, fov_mask: Mask, seed: int, scale_factor: float = SCALE_FACTOR
) -> bytes:
    """Move the retina within a fixed `fov_mask`, and vary focus, haze, lighting, tint and gamma."""
    rng = np.random.default_rng(seed)
    height, width = fov_mask.shape
    motion = rng.uniform(-4, 4), rng.uniform(-0.03, 0.03, 2)
    visible_mask = fov_mask & (_warp_image(fov_mask.view(np.uint8), *motion) > 0)
    intensities = _warp_image(pixels, *motion).astype(np.float32) / 255
    blur_sigma_px = rng.uniform(0.3, 1.2) * width / 1024
    intensities = cv2.GaussianBlur(intensities, (0, 0), blur_sigma_px).reshape(height, width, -1)
    log_illumination = cv2.resize(
        rng.normal(0, 0.2, (3, 3)), (width, height), interpolation=cv2.INTER_CUBIC
    )
    haze_fraction = rng.uniform(0, 0.2)
    intensities += haze_fraction * (intensities[visible_mask].mean(axis=0) - intensities)
    log_tint = rng.normal(0, 0.07, intensities.shape[2])
    intensities *= np.exp(log_illumination[..., None] + log_tint) * rng.uniform(0.7, 1.15)
    gamma = rng.uniform(0.85, 1.2)
    intensities = intensities.clip(0, 1) ** gamma + rng.normal(0, 0.005, intensities.shape)
    retake = cv2.convertScaleAbs(255 * intensities.clip(0) * visible_mask[..., None])
    return _encode_jpeg(_downscale_image(retake, scale_factor), quality=92)


def simulate_rescan(
    pixels: Pixels, fov_mask: Mask, seed: int, scale_factor: float, max_speckle: float
) -> bytes:
    """Return a retake of a scan that also has new speckle, and the line shifts of eye movements.

    `max_speckle` is the largest standard deviation of the speckle's log gain.
    """
    rng = np.random.default_rng([seed, 1])
    height, width = fov_mask.shape
    y, x = np.indices((height, width), np.float32)
    has_saccade = rng.random(height) < 4 / height
    x += np.cumsum(has_saccade * rng.normal(0, width / 400, height), dtype=np.float32)[:, None]
    shifted = cv2.remap(pixels, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    speckle = cv2.GaussianBlur(rng.standard_normal((height, width)), (0, 0), 0.7)
    gain = np.exp(speckle / speckle.std() * rng.uniform(0.2, 1) * max_speckle)
    scan = cv2.convertScaleAbs(np.atleast_3d(shifted) * gain[..., None])
    return simulate_retake(scan, fov_mask, seed, scale_factor)


def _warp_image(pixels: Pixels, angle_degrees: float, shift_fractions: np.ndarray) -> Pixels:
    """Rotate `pixels` about the center, and translate by (x, y) `shift_fractions` of the width."""
    height, width = pixels.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), angle_degrees, 1)
    matrix[:, 2] += width * shift_fractions
    return cv2.warpAffine(pixels, matrix, (width, height), flags=cv2.INTER_CUBIC)


def _downscale_image(pixels: Pixels, scale_factor: float = SCALE_FACTOR) -> Pixels:
    return cv2.resize(pixels, None, fx=scale_factor, fy=scale_factor, interpolation=cv2.INTER_AREA)


def _encode_jpeg(pixels: Pixels, quality: int) -> bytes:
    bgr_pixels = pixels[..., ::-1] if pixels.ndim == 3 else pixels
    return cv2.imencode(".jpg", bgr_pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
