"""Conversion of DICOM color samples to RGB, even if PhotometricInterpretation is stale.

Converters often decompress or transcode pixels without updating that tag. The two color spaces
occupy almost disjoint values in retinal images, so the pixels override a tag that they contradict.
"""

import numpy as np
from numpy.typing import NDArray
from pydicom.pixels.processing import convert_color_space

from retinome.types import Pixels

_THUMBNAIL_SIZE_PX = 96
_NEUTRAL_CHROMA = 128
# Chroma subsampling and lossy compression move valid YCbCr values this far out of the RGB gamut.
_GAMUT_TOLERANCE = 24
_CHROMA_TOLERANCE = 12
_MAX_OUTLIER_FRACTION = 0.03
# Rows are red, green and blue; columns are Y, Cb and Cr (PS3.3 C.7.6.3.1.2).
_YBR_TO_RGB = np.array([[1, 0, 1.402], [1, -0.344136, -0.714136], [1, 1.772, 0]])


def convert_to_rgb(pixels: Pixels, *, is_tagged_ybr: bool) -> Pixels:
    """Return the grayscale, RGB or YCbCr `pixels` as grayscale or RGB."""
    if pixels.ndim == 2:
        return pixels
    is_ybr = not is_evidently_rgb(pixels) if is_tagged_ybr else _is_evidently_ybr(pixels)
    return np.asarray(convert_color_space(pixels, "YBR_FULL", "RGB")) if is_ybr else pixels


def is_evidently_rgb(pixels: Pixels) -> bool:
    """Return True if `pixels`, of shape (height, width, 3), cannot be a retinal image in YCbCr."""
    first, second, third = _sample_channels(pixels)
    rgb = _YBR_TO_RGB @ [first, second - _NEUTRAL_CHROMA, third - _NEUTRAL_CHROMA]
    is_out_of_gamut = ((rgb < -_GAMUT_TOLERANCE) | (rgb > 255 + _GAMUT_TOLERANCE)).any(axis=0)
    # Red >= green >= blue would be green in YCbCr.
    is_descending = (first >= second - _CHROMA_TOLERANCE) & (second >= third - _CHROMA_TOLERANCE)
    is_green = is_descending & (third < _NEUTRAL_CHROMA - _CHROMA_TOLERANCE)
    return bool(is_out_of_gamut.mean() > _MAX_OUTLIER_FRACTION or is_green.mean() > 0.5)


def _is_evidently_ybr(pixels: Pixels) -> bool:
    """Return True if `pixels` is gray to red as YCbCr, which is blue or magenta as RGB."""
    luma, blue_chroma, red_chroma = _sample_channels(pixels)
    is_warm = red_chroma > np.maximum(blue_chroma, _NEUTRAL_CHROMA) - _CHROMA_TOLERANCE
    # Bright gray in RGB is also warm, but there the second channel follows the first.
    is_gray = np.abs(luma - blue_chroma) <= _CHROMA_TOLERANCE
    return bool(
        is_warm.mean() > 1 - _MAX_OUTLIER_FRACTION
        and not is_gray.all()
        and np.median(blue_chroma) < _NEUTRAL_CHROMA + _CHROMA_TOLERANCE
        and not is_evidently_rgb(pixels)
    )


def _sample_channels(pixels: Pixels) -> NDArray[np.int16]:
    """Return a regular sample of `pixels`, of shape (3, n)."""
    stride = max(1, min(pixels.shape[:2]) // _THUMBNAIL_SIZE_PX)
    return pixels[::stride, ::stride].reshape(-1, 3).T.astype(np.int16)
