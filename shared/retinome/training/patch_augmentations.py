"""Random transforms of a batch of vessel patches, computed on the training device."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from retinome.segmentation.preprocessing import MAX_CONTRAST

_BLUR_RADIUS_PX = 4


class PatchAugmenter:
    """Transforms of local contrast with the shape (samples, 3, size, size).

    `fov_mask` has the shape (samples, 1, size, size). Equal seeds give equal transforms.
    """

    def __init__(self, seed: int, fov_mask: Tensor) -> None:
        self._fov_mask = fov_mask
        self._sample_count, _, self._size_px, _ = fov_mask.shape
        self._generator = torch.Generator(fov_mask.device).manual_seed(seed)

    def paste_lesions(self, contrast: Tensor, donor_contrast: Tensor, lesions: Tensor) -> Tensor:
        """Add `donor_contrast` on and around its `lesions`, of shape (samples, 2, size, size)."""
        dilated = functional.max_pool2d(lesions.amax(1, keepdim=True), 5, 1, 2)
        opacity = self._blur(dilated, self._sample_uniform(1, 2.5))
        return contrast + self._sample_uniform(0.7, 1.2) * opacity * donor_contrast

    def add_lesions(self, contrast: Tensor) -> tuple[Tensor, Tensor]:
        """Add synthetic haemorrhages and exudates. Also return which samples are unchanged."""
        noise = self._sample_noise(self._size_px // 16) + 0.3 * self._sample_noise(
            self._size_px // 5
        )
        lesions = torch.sigmoid(
            (noise - self._sample_uniform(1.9, 2.7)) * self._sample_uniform(4, 12)
        )
        amplitude = self._sample_uniform(1, 3.5, probability=0.1)
        lesions *= amplitude * (self._sample_uniform(-0.7, 0.3)).sign()
        red_gain = self._sample_uniform(0.15, 0.5)
        return contrast + torch.cat([red_gain * lesions, lesions, 0.6 * lesions], 1), amplitude == 0

    def add_occlusion(self, contrast: Tensor) -> tuple[Tensor, Tensor]:
        """Cover one side as an eyelid or a film margin does. Also return the visible region."""
        angle = self._sample_uniform(0, 2 * math.pi)
        axis = torch.arange(self._size_px, device=contrast.device) - self._size_px / 2
        edge_offset_px = self._sample_uniform(0.28, 0.48) * self._size_px
        distance_px = angle.cos() * axis + angle.sin() * axis[:, None] - edge_offset_px
        amplitude = self._sample_uniform(2, 12, probability=0.12)
        is_visible = (distance_px < 0) | (amplitude == 0)
        # Local contrast is a high-pass filter, which turns a step into a bright and a dark band.
        edge = -torch.tanh(distance_px / 2.5) * torch.exp(-distance_px.abs() / 18)
        return contrast * is_visible + amplitude * edge, is_visible

    def add_aperture_rim(self, contrast: Tensor) -> Tensor:
        """Add the dark rim of a field of view that was fitted slightly too wide."""
        rim = self._blur(1 - self._fov_mask, self._sample_uniform(0.8, 4))
        return contrast - self._sample_uniform(1, 7, probability=0.35) * (2 * rim).clamp(max=1)

    def add_central_reflex(
        self, contrast: Tensor, vessels: Tensor, centerline: Tensor, is_enabled: Tensor
    ) -> Tensor:
        """Add the bright stripe that infrared light gives a wide vessel, where `is_enabled`."""
        is_wide = (4 * self._blur(vessels, self._sample_uniform(2, 2.6)) - 2.4).clamp(0, 1)
        stripe = is_wide * self._blur(centerline, self._sample_uniform(0.8, 1.3))
        return contrast + is_enabled * self._sample_uniform(0, 7, probability=0.8) * stripe

    def degrade_contrast(self, contrast: Tensor) -> Tensor:
        """Blur or sharpen, vary the gain, and add noise, each on some of the samples."""
        blurred = self._blur(contrast, self._sample_uniform(0.6, 1.6))
        contrast = contrast.lerp(blurred, self._sample_uniform(-0.8, 1, probability=0.3))
        log_gain = self._sample_uniform(0.1, 0.35, probability=0.3) * self._sample_noise(4)
        noise = self._sample_noise(self._size_px * 2 // 3)
        return contrast * log_gain.exp() + self._sample_uniform(0.05, 0.45, probability=0.3) * noise

    def crop_to_fov(self, contrast: Tensor) -> Tensor:
        """Return the network's input: clipped, and 0 outside the field of view."""
        inputs = (contrast * self._fov_mask).clamp(-MAX_CONTRAST, MAX_CONTRAST)
        return inputs.contiguous(memory_format=torch.channels_last)

    def _sample_uniform(self, low: float, high: float, probability: float = 1.0) -> Tensor:
        """Return one value per sample, which is 0 with `1 - probability`."""
        shape = (2, self._sample_count, 1, 1, 1)
        values, gate = torch.rand(shape, generator=self._generator, device=self._fov_mask.device)
        scaled: Tensor = low + (high - low) * values
        return scaled if probability == 1 else torch.where(gate < probability, scaled, 0)

    def _sample_noise(self, cell_count: int) -> Tensor:
        shape = (self._sample_count, 1, cell_count, cell_count)
        grid = torch.randn(shape, generator=self._generator, device=self._fov_mask.device)
        noise: Tensor = functional.interpolate(grid, self._size_px, mode="bicubic")
        return noise

    def _blur(self, images: Tensor, sigma_px: Tensor) -> Tensor:
        """Return a Gaussian blur with one sigma per sample."""
        offsets = torch.arange(-_BLUR_RADIUS_PX, _BLUR_RADIUS_PX + 1, device=images.device)
        kernels = torch.softmax(-0.5 * (offsets / sigma_px) ** 2, -1)
        kernels = kernels.repeat_interleave(images.shape[1], 0)
        channels = images.reshape(1, -1, self._size_px, self._size_px)
        for kernel in (kernels, kernels.transpose(2, 3)):
            channels = functional.conv2d(channels, kernel, padding="same", groups=len(kernel))
        return channels.reshape(images.shape)
