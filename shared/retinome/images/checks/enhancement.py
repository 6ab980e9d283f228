"""Detection of CLAHE and similar contrast enhancement in a color photograph.

Enhancement amplifies fine contrast relative to coarse, and luma relative to color. A logistic
regression on such statistics detects it; `scripts/fit_enhancement_detector.py` fits it.
"""

import json
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from retinome.geometry import Box, CropTransform
from retinome.images.checks.thumbnail import Thumbnail
from retinome.images.conversion import LUMA_WEIGHTS
from retinome.images.sampling import find_grid_indices, sample_channels
from retinome.probabilities import compute_sigmoid
from retinome.types import FloatArray

MODEL_PATH = Path(__file__).with_name("enhancement.json")
MIN_ENHANCEMENT_PROBABILITY = 0.95

_SIZE_PX = 384
_BAND_KERNEL_SIZES_PX = (3, 7, 19, 45)
_SAMPLE_STRIDE_PX = 3
_MIN_SAMPLE_COUNT = 64
# Maps RGB to luma, red minus green, and green minus blue.
_OPPONENT_MATRIX = np.array([LUMA_WEIGHTS, [1, -1, 0], [0, 1, -1]], np.float32)
_CONTRAST_QUANTILES = (0.5, 0.95)
_EPSILON = 0.05


def is_enhanced(thumbnail: Thumbnail) -> bool:
    """Return True if the contrast of the RGB `thumbnail` was enhanced."""
    features = compute_contrast_features(thumbnail)
    if features is None:
        return False
    coefficients, intercept = _load_model()
    return bool(compute_sigmoid(features @ coefficients + intercept) > MIN_ENHANCEMENT_PROBABILITY)


def compute_contrast_features(thumbnail: Thumbnail) -> FloatArray | None:
    """Return the contrast and correlation of luma and color in each of four frequency bands.

    Returns None if the interior of the RGB `thumbnail` is too small.
    """
    height, width = thumbnail.interior_mask.shape
    transform = CropTransform.from_longer_side(Box(0, 0, width, height), _SIZE_PX)
    indices = find_grid_indices(
        transform.transform_mask(thumbnail.interior_mask), _SAMPLE_STRIDE_PX
    )
    if len(indices) < _MIN_SAMPLE_COUNT:
        return None
    pixels = transform.transform_image(thumbnail.pixels).astype(np.float32)
    channels = cv2.transform(pixels, _OPPONENT_MATRIX)
    finer = sample_channels(channels, indices).astype(np.float64)
    features, ranks = [], np.linspace(0, 1, len(indices))
    for size_px in _BAND_KERNEL_SIZES_PX:
        coarser = sample_channels(cv2.blur(channels, (size_px, size_px)), indices)
        band, finer = finer - coarser, coarser.astype(np.float64)
        # A SIMD sort is several times faster than the selection in `np.quantile`.
        contrasts = np.transpose(
            [np.interp(_CONTRAST_QUANTILES, ranks, row) for row in np.sort(np.abs(band))]
        )
        covariance = np.cov(band) + _EPSILON**2 * np.eye(3)
        deviations = np.sqrt(covariance.diagonal())
        correlations = (covariance / np.outer(deviations, deviations))[np.triu_indices(3, 1)]
        features += [np.log(contrasts + _EPSILON).ravel(), correlations]
    means = finer.mean(axis=1)
    brightness = means[:1] + 1
    features += [np.log(finer.std(axis=1) + _EPSILON), np.log(brightness), means[1:] / brightness]
    return np.concatenate(features)


@cache
def _load_model() -> tuple[FloatArray, float]:
    model = json.loads(MODEL_PATH.read_text())
    return np.array(model["coefficients"]), model["intercept"]
