"""Random transforms of NumPy images that simulate other cameras and acquisitions."""

from typing import Any, SupportsInt

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from retinome.types import FloatArray, FloatImage, Mask, Pixels, Point


def sample_log_uniform(rng: Generator, low: float, high: float) -> float:
    """Return a value between `low` and `high` whose logarithm is uniformly distributed."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def sample_affine(
    rng: Generator, center: Point, size_px: int, scale_factor: float, max_angle: float = np.pi
) -> FloatArray:
    """Return a (2, 3) matrix that maps `center` to the middle of a square of `size_px`.

    It rotates by up to `max_angle` radians, and flips horizontally with probability 0.5.
    """
    angle = rng.uniform(-max_angle, max_angle)
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = scale_factor * rotation * [rng.choice([-1, 1]), 1]
    return np.column_stack([linear, (size_px - 1) / 2 - linear @ center])


def warp_image(
    image: NDArray[Any],
    affine: FloatArray,
    size_px: int,
    *,
    bicubic: bool = False,
    border_mode: int = cv2.BORDER_CONSTANT,
) -> FloatImage:
    """Return `image` under the (2, 3) matrix `affine`, of shape (size_px, size_px, channels)."""
    interpolation = cv2.INTER_CUBIC if bicubic else cv2.INTER_LINEAR
    warped = cv2.warpAffine(image, affine, (size_px, size_px), None, interpolation, border_mode)
    return warped.astype(np.float32).reshape(size_px, size_px, -1)


def sample_border_crop(rng: Generator, size_px: int, max_fraction: float) -> Mask:
    """Return a square mask that lacks a strip of up to `max_fraction` along one edge."""
    mask = np.ones((size_px, size_px), np.bool_)
    mask[:, : round(size_px * rng.uniform(0, max_fraction))] = False
    return np.rot90(mask, rng.choice(4, p=[0.4, 0.1, 0.4, 0.1])).copy()


def sample_smooth_noise(rng: Generator, size_px: int, cell_count: SupportsInt) -> FloatImage:
    """Return Gaussian noise on a grid of `cell_count` cells, resized to (size_px, size_px, 1)."""
    grid = rng.standard_normal((int(cell_count), int(cell_count)), np.float32)
    resized = cv2.resize(grid, (size_px, size_px), interpolation=cv2.INTER_CUBIC)
    return np.asarray(resized)[..., None]


def recompress_image(rng: Generator, pixels: Pixels, min_scale_factor: float = 0.6) -> Pixels:
    """Return the RGB `pixels` downscaled, with another exposure, after 4:2:0 JPEG compression."""
    scale_factor = rng.uniform(min_scale_factor, 0.95)
    small = cv2.resize(pixels, None, fx=scale_factor, fy=scale_factor, interpolation=cv2.INTER_AREA)
    small = cv2.convertScaleAbs(small[..., ::-1], alpha=sample_log_uniform(rng, 0.7, 1.25))
    _, jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(72, 93))])
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB), np.uint8)


def degrade_acquisition(rng: Generator, pixels: Pixels) -> Pixels:
    """Return the RGB `pixels` with defocus, haze, uneven light, another gamma and sensor noise."""
    height, width = pixels.shape[:2]

    def sample_noise(cell_count: int) -> FloatImage:
        return sample_smooth_noise(rng, max(height, width), cell_count)[:height, :width]

    intensities: FloatImage = pixels.astype(np.float32) / 255
    if rng.random() < 0.4:
        intensities = cv2.GaussianBlur(intensities, (0, 0), rng.uniform(0.5, 1.6))
    if rng.random() < 0.45:
        opacity = np.clip(rng.uniform(0.05, 0.45) + 0.1 * sample_noise(3), 0, 0.7)
        haze_color = intensities[height // 4 : -height // 4 : 8, width // 4 : -width // 4 : 8]
        intensities += opacity * (1.15 * haze_color.mean((0, 1)) - intensities)
    intensities *= np.exp(rng.uniform(0, 0.35) * sample_noise(4))
    intensities = np.asarray(cv2.pow(intensities, sample_log_uniform(rng, 0.75, 1.35)), np.float32)
    if rng.random() < 0.5:
        intensities += rng.uniform(0.002, 0.015) * sample_noise(max(height, width))
    return np.asarray(np.clip(255 * intensities + 0.5, 0, 255), np.uint8)


def sample_color_mixing(rng: Generator, *, is_gray: bool) -> FloatArray:
    """Return a (3, 3) matrix of channel gains and cross-talk, or one that mixes to grayscale."""
    if is_gray:
        mixing = np.tile(rng.dirichlet([1.0, 1.5, 0.2]), (3, 1)) * 1.2
    else:
        mixing = np.diag(np.exp(rng.normal(0, [0.25, 0.1, 0.35]))) + rng.normal(0, 0.04, (3, 3))
        if rng.random() < 0.4:
            # In some cameras the blue channel is noise, and in others it follows the green one.
            mixing[2] = rng.uniform(0, 0.8) * (mixing[2] + rng.uniform(0, 1.5) * mixing[1])
    return np.asarray(mixing * sample_log_uniform(rng, 0.7, 1.4))


def jitter_colors(rng: Generator, contrast: FloatImage, gray_probability: float) -> FloatImage:
    """Return `contrast`, of shape (height, width, 3), as another sensor would record it."""
    mixing = sample_color_mixing(rng, is_gray=rng.random() < gray_probability)
    return np.asarray(cv2.transform(contrast, mixing), np.float32)


def degrade_contrast(rng: Generator, contrast: FloatImage, max_noise: float) -> FloatImage:
    """Return the square `contrast`, randomly blurred, sharpened, hazy or noisy."""
    size_px = contrast.shape[0]
    focus_choice = rng.random()
    if focus_choice < 0.25:
        contrast = cv2.GaussianBlur(contrast, (0, 0), rng.uniform(0.5, 1.6))
    elif focus_choice < 0.35:
        contrast = 1.7 * contrast - 0.7 * cv2.GaussianBlur(contrast, (0, 0), 1.5)
    if rng.random() < 0.3:
        contrast = contrast * np.exp(0.3 * sample_smooth_noise(rng, size_px, 3))
    if rng.random() < 0.35:
        noise = sample_smooth_noise(rng, size_px, size_px / rng.uniform(1, 2.5))
        contrast = contrast + rng.uniform(0.05, max_noise) * noise
    return contrast.astype(np.float32, copy=False)


def add_lesions(rng: Generator, contrast: FloatImage) -> FloatImage:
    """Return the square RGB `contrast` with synthetic haemorrhages and exudates."""
    size_px = contrast.shape[0]
    lesions = np.zeros((size_px, size_px), np.float32)
    for x, y in rng.integers(size_px, size=(rng.integers(2, 12), 2)):
        radius = sample_log_uniform(rng, 1.5, 14)
        amplitude = rng.uniform(1, 3.5) * (-1 if rng.random() < 0.7 else 1)
        for dx, dy in rng.normal(0, radius / 2, (3, 2)):
            axes = [round(radius * rng.uniform(0.5, 1)) for _ in range(2)]
            center = (round(x + dx), round(y + dy))
            cv2.ellipse(lesions, center, axes, rng.uniform(0, 180), 0, 360, amplitude, cv2.FILLED)
    blurred = cv2.GaussianBlur(lesions, (0, 0), rng.uniform(0.8, 2.2))[..., None]
    return np.asarray(contrast + blurred * np.array([rng.uniform(0.15, 0.5), 1, 0.6]), np.float32)
