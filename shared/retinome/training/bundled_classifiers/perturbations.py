"""Edits that a photograph undergoes between cameras and archives, and that change no diagnosis."""

from collections.abc import Callable

import cv2
import numpy as np

from retinome.types import Pixels

_RESAMPLING_FACTOR = 0.75
_BLUR_SIGMA_WIDTH_FRACTION = 1 / 1024
_JPEG_QUALITY = 70


def resample_image(pixels: Pixels) -> Pixels:
    """Return `pixels` at _RESAMPLING_FACTOR times their size."""
    factor = _RESAMPLING_FACTOR
    resized = cv2.resize(pixels, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
    return np.asarray(resized, np.uint8)


def blur_image(pixels: Pixels) -> Pixels:
    """Return `pixels` after a Gaussian blur that is proportional to their width."""
    sigma_px = _BLUR_SIGMA_WIDTH_FRACTION * pixels.shape[1]
    return np.asarray(cv2.GaussianBlur(pixels, (0, 0), sigma_px), np.uint8)


def recompress_image(pixels: Pixels) -> Pixels:
    """Return the RGB `pixels` after a JPEG round trip at _JPEG_QUALITY."""
    _, data = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])
    return np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR_RGB), np.uint8)


PERTURBATIONS: dict[str, Callable[[Pixels], Pixels]] = {
    "resampling": resample_image,
    "blur": blur_image,
    "JPEG": recompress_image,
}
