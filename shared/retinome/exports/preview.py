"""Reduced JPEG copies of an image, for lists and contact sheets."""

import cv2
import numpy as np

from retinome.exports.jpeg import encode_jpeg
from retinome.images.image import Image

_THUMBNAIL_SIZE_PX = 256
_JPEG_QUALITY = 75
_OVERSAMPLING_FACTOR = 2
"""Sampling at this multiple of the output size makes the time independent of the image's size."""


def encode_preview(image: Image, max_size_px: int = _THUMBNAIL_SIZE_PX) -> bytes:
    """Return `image` as a JPEG file with square pixels, at most `max_size_px` wide and high."""
    height, width = image.shape
    lengths = np.array([width, height * image.aspect])
    size = np.maximum(1, (lengths * min(1, max_size_px / lengths.max())).round().astype(int))
    samples = cv2.resize(image.pixels, (_OVERSAMPLING_FACTOR * size).tolist())
    pixels = cv2.resize(samples, size.tolist(), interpolation=cv2.INTER_AREA)
    return encode_jpeg(np.asarray(pixels, np.uint8), _JPEG_QUALITY)
