"""Cropping, resizing and contrast normalization of network inputs."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from retinome.constants import Modality
from retinome.geometry import CropTransform, get_bounding_box
from retinome.images.conversion import to_rgb
from retinome.runtime.jit import jit_cached
from retinome.types import BoolArray, FloatImage, Mask, Pixels

# These sizes give about 12 µm per pixel, and 7.5 or 15 µm on a 3 or 6 mm OCTA scan.
INPUT_SIZE_PX_BY_MODALITY: dict[Modality, int] = {"fundus": 1024, "slo": 768, "octa": 400}
_MAX_FUNDUS_SCALE_FACTOR = 1.3

# The offset of 12 bounds the amplification of sensor noise in dark regions.
_LOG_LOOKUP_TABLE = np.log(np.arange(256, dtype=np.float32) + 12)
_TARGET_MEAN_CONTRAST = 0.7
_CONTRAST_EPSILON = 0.008
MAX_CONTRAST = 8.0


@dataclass(frozen=True)
class NetworkInput:
    """`pixels` and `fov_mask` cropped to the field of view and resized by `transform`."""

    transform: CropTransform
    pixels: Pixels
    fov_mask: Mask

    @classmethod
    def from_fov(cls, pixels: Pixels, fov_mask: Mask, size_px: int, aspect: float = 1.0) -> Self:
        """Crop to `fov_mask` and resize the longer side to `size_px`.

        `aspect` is the height of a source pixel divided by its width.
        """
        transform = CropTransform.from_longer_side(get_bounding_box(fov_mask), size_px, aspect)
        return cls(transform, transform.transform_image(pixels), transform.transform_mask(fov_mask))

    @classmethod
    def for_vessel_network(
        cls, pixels: Pixels, fov_mask: Mask, modality: Modality, aspect: float = 1.0
    ) -> Self:
        """Apply `from_fov` at the input size of the vessel network for `modality`.

        A fundus image whose top and bottom are cropped is upscaled, which recovers thin vessels.
        """
        box = get_bounding_box(fov_mask)
        short_side, long_side = sorted((box.width, box.height * aspect))
        scale_factor = (
            min(long_side / short_side, _MAX_FUNDUS_SCALE_FACTOR) if modality == "fundus" else 1
        )
        size_px = round(INPUT_SIZE_PX_BY_MODALITY[modality] * scale_factor)
        return cls.from_fov(pixels, fov_mask, size_px, aspect)

    def downsample(self, size_px: int) -> "NetworkInput":
        """Return the same crop with a longer side of `size_px`, resampled from `self.pixels`."""
        resized = NetworkInput.from_fov(self.pixels, self.fov_mask, size_px)
        width, height = resized.transform.width, resized.transform.height
        transform = CropTransform(self.transform.box, width, height)
        return NetworkInput(transform, resized.pixels, resized.fov_mask)


def compute_local_contrast(
    pixels: Pixels, fov_mask: Mask, background_sigma_fraction: float = 0.025
) -> FloatImage:
    """Return log intensity minus its local mean: shape (height, width, 3), 0 outside `fov_mask`.

    This removes exposure, color cast and uneven illumination. `background_sigma_fraction` is the
    local mean's sigma as a fraction of the longer side. All channels share one gain, which
    preserves the red-to-green ratio that distinguishes arteries from veins.
    """
    # One array type, so that the kernel is compiled once. It has no bounds checks.
    pixels = np.require(to_rgb(pixels), np.uint8, ("C", "W"))
    fov_mask = np.require(fov_mask, np.bool_, ("C", "W"))
    assert pixels.shape == (*fov_mask.shape, 3)
    contrast = np.empty(pixels.shape, np.float32)
    _look_up_logarithms(pixels.ravel(), fov_mask.ravel(), _LOG_LOOKUP_TABLE, contrast.ravel())
    mean = compute_local_mean(contrast, fov_mask, background_sigma_fraction * max(fov_mask.shape))
    green_contrast = (contrast[::4, ::4, 1] - mean[::4, ::4, 1]) * fov_mask[::4, ::4]
    sample_count = max(1, int(np.count_nonzero(fov_mask[::4, ::4])))
    mean_green_contrast = cv2.norm(green_contrast, cv2.NORM_L1) / sample_count
    gain = np.float32(_TARGET_MEAN_CONTRAST / (mean_green_contrast + _CONTRAST_EPSILON))
    _normalize_contrast(contrast.ravel(), mean.ravel(), gain)
    return contrast


@jit_cached(nogil=True)
def _look_up_logarithms(
    pixels: Pixels, fov_mask: BoolArray, table: FloatImage, logarithms: FloatImage
) -> None:
    """Fill `logarithms` with `table[pixels]`, and 0 outside `fov_mask`. All are flattened."""
    for pixel in range(len(fov_mask)):
        weight = np.float32(1 if fov_mask[pixel] else 0)
        for channel in range(3):
            index = np.uintp(3 * pixel + channel)
            logarithms[index] = weight * table[pixels[index]]


@jit_cached(nogil=True)
def _normalize_contrast(logarithms: FloatImage, means: FloatImage, gain: np.float32) -> None:
    """Turn the flattened `logarithms` into contrast in place. They are 0 only outside the FOV."""
    limit = np.float32(MAX_CONTRAST)
    for index in range(len(logarithms)):
        contrast = max(-limit, min(limit, (logarithms[index] - means[index]) * gain))
        logarithms[index] = contrast if logarithms[index] else np.float32(0)


def compute_local_mean(image: FloatImage, fov_mask: Mask, sigma_px: float) -> FloatImage:
    """Return the Gaussian-weighted mean of `image` over `fov_mask`, with the shape of `image`.

    `image` must be 0 outside `fov_mask`. The blur of `sigma_px` runs on a downsampled copy.
    """
    height, width = fov_mask.shape
    cell_size_px = max(1, int(sigma_px / 3))
    column_count, row_count = max(1, width // cell_size_px), max(1, height // cell_size_px)

    def downsample_and_blur(values: FloatImage) -> cv2.typing.MatLike:
        cropped = values[: row_count * cell_size_px, : column_count * cell_size_px]
        downsampled = cv2.resize(cropped, (column_count, row_count), interpolation=cv2.INTER_AREA)
        return cv2.GaussianBlur(downsampled, (0, 0), sigma_px / cell_size_px)

    weights = downsample_and_blur(fov_mask.astype(np.float32)) + 1e-6
    mean = downsample_and_blur(image) / (weights[..., None] if image.ndim == 3 else weights)
    return np.asarray(cv2.resize(mean, (width, height)), np.float32)
