"""Encode an image as JPEG, for display."""

import numpy as np
import simplejpeg

from retinome.types import Pixels

_QUALITY = 92


def encode_jpeg(pixels: Pixels, quality: int = _QUALITY) -> bytes:
    """Return `pixels`, gray or RGB, as a JPEG file without chroma subsampling."""
    color_space = "RGB" if pixels.ndim == 3 else "GRAY"
    channels = np.ascontiguousarray(np.atleast_3d(pixels))
    return bytes(simplejpeg.encode_jpeg(channels, quality, color_space))
