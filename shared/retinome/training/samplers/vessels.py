"""Training patches for the vessel networks of fundus photographs and IR-SLO."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from retinome.training.augmentations import sample_affine, sample_color_mixing, sample_log_uniform
from retinome.training.patch_augmentations import PatchAugmenter
from retinome.training.samplers.base import Batch
from retinome.training.vessel_labels import CONTRAST_SCALE, LABEL_SCALE, LabelledImage
from retinome.types import FloatArray, Point

CHANNEL_LOSS_WEIGHTS = (2.0, 0.7, 0.7, 0.7, 0.7)
"""Of the targets: vessels, artery, vein, red lesions, bright lesions."""
_CENTERLINE_WEIGHT = 1.0
_ORIGINAL_COPY_PROBABILITY = 0.45
_INTERPOLATION_MARGIN_PX = 3
_LESION_CHANNELS = slice(3, 5)
_LESION_CENTERED_PROBABILITY = 0.7
_LESION_PASTING_PROBABILITY = 0.5


@dataclass(frozen=True)
class VesselPatchLoader:
    """A `BatchLoader` of augmented patches of `images`, drawn by `sampling_weights`."""

    images: Sequence[LabelledImage]
    sampling_weights: FloatArray
    batch_size: int
    patch_size_px: int
    seed: int
    gray_probability: float
    """How often a photograph is rendered as IR-SLO."""
    target_count: int = len(CHANNEL_LOSS_WEIGHTS)
    """3 for a network without lesion outputs."""
    with_degraded_views: bool = False

    def __call__(self, steps: range) -> Iterator[Batch]:
        for step in steps:
            yield self._draw_batch(np.random.default_rng([self.seed, step]))

    def _draw_batch(self, rng: Generator) -> Batch:
        indices = rng.choice(len(self.images), self.batch_size, p=self.sampling_weights)
        images = [self.images[index] for index in indices]
        vessel_outputs = [int(rng.choice(list(image.vessel_masks) or [0])) for image in images]
        views, labels = self._crop_patches(rng, images, vessel_outputs)
        fov_mask = (labels[:, -1:] > 0.5).float()
        labels = labels[:, :-1] * fov_mask

        is_gray = [image.is_slo or rng.random() < self.gray_probability for image in images]
        mixing = _to_device([sample_color_mixing(rng, is_gray=flag) for flag in is_gray], labels)
        flags = [
            (
                gray and not image.is_slo,
                image.is_coarse,
                bool(image.vessel_masks),
                image.has_lesion_labels and not gray,
            )
            for image, gray in zip(images, is_gray, strict=True)
        ]
        is_rendered, is_coarse, has_vessels, has_lesions = _to_device(flags, labels).T[
            ..., None, None, None
        ]
        self._paste_lesions(rng, views, labels, fov_mask, [flag[3] for flag in flags])
        # Both views get the same lesions, occlusion and camera.
        seed = int(rng.integers(2**32))
        inputs = []
        for index, view in enumerate(views):
            augmenter = PatchAugmenter(seed, fov_mask)
            contrast, has_no_synthetic_lesions = augmenter.add_lesions(view)
            contrast, is_visible = augmenter.add_occlusion(contrast)
            contrast = torch.einsum("sij,sjyx->siyx", mixing, augmenter.add_aperture_rim(contrast))
            vessels, centerline = labels[:, :1] * is_visible, labels[:, -1:] * is_visible
            contrast = augmenter.add_central_reflex(contrast, vessels, centerline, is_rendered)
            if index == len(views) - 1:
                contrast = augmenter.degrade_contrast(contrast)
            inputs.append(augmenter.crop_to_fov(contrast))

        targets, weights = _make_targets(
            labels * is_visible, is_coarse, has_vessels, has_lesions * has_no_synthetic_lesions
        )
        output_indices = [[output, *range(1, self.target_count)] for output in vessel_outputs]
        return Batch(
            inputs[0],
            targets[:, : self.target_count],
            weights[:, : self.target_count],
            inputs[1] if self.with_degraded_views else None,
            _to_device(output_indices, labels).long(),
        )

    def _paste_lesions(
        self,
        rng: Generator,
        views: Sequence[Tensor],
        labels: Tensor,
        fov_mask: Tensor,
        has_lesion_labels: Sequence[bool],
    ) -> None:
        """Copy labelled lesions into some of the patches, in place.

        Lesion masks come from few cameras, and all other cameras show only healthy eyes. Without
        this, a network learns that those have no lesions.
        """
        donors = [image for image in self.images if image.has_true_lesions]
        indices = [
            index
            for index, is_labelled in enumerate(has_lesion_labels)
            if donors and is_labelled and rng.random() < _LESION_PASTING_PROBABILITY
        ]
        if not indices:
            return
        donors = [donors[index] for index in rng.integers(len(donors), size=len(indices))]
        donor_views, donor_labels = self._crop_patches(rng, donors, [0] * len(donors))
        lesions = donor_labels[:, _LESION_CHANNELS] * fov_mask[indices]
        labels[indices, _LESION_CHANNELS] = labels[indices, _LESION_CHANNELS].maximum(lesions)
        seed = int(rng.integers(2**32))
        for view, donor_view in zip(views, donor_views, strict=True):
            augmenter = PatchAugmenter(seed, fov_mask[indices])
            view[indices] = augmenter.paste_lesions(view[indices], donor_view, lesions)

    def _crop_patches(
        self, rng: Generator, images: Sequence[LabelledImage], vessel_outputs: Sequence[int]
    ) -> tuple[list[Tensor], Tensor]:
        """Return the contrast of each view, and the labels: vessels, then `LabelChannel`."""
        windows, grid_matrices = [], []
        for image, vessel_output in zip(images, vessel_outputs, strict=True):
            copy_indices = [int(rng.integers(1, len(image.contrasts)))]
            if self.with_degraded_views:
                copy_indices.insert(0, 0)
            elif rng.random() < _ORIGINAL_COPY_PROBABILITY:
                copy_indices = [0]
            vessels = image.vessel_masks.get(vessel_output, image.labels[0])
            tensors = [*(image.contrasts[i] for i in copy_indices), vessels[None], image.labels]
            rows, columns, matrix = _sample_window(rng, image, self.patch_size_px)
            windows.append(torch.cat([tensor[:, rows, columns] for tensor in tensors]))
            grid_matrices.append(matrix)
        shape = [len(images), 1, self.patch_size_px, self.patch_size_px]
        grids = functional.affine_grid(_to_device(grid_matrices, windows[0]), shape, False)
        patches = torch.cat(
            [
                functional.grid_sample(window[None].float(), grid[None], "bicubic", "zeros", False)
                for window, grid in zip(windows, grids, strict=True)
            ]
        )
        *views, labels = patches.split([3] * (1 + self.with_degraded_views) + [8], dim=1)
        return [view / CONTRAST_SCALE for view in views], (labels / LABEL_SCALE).clamp_(0, 1)


def _sample_window(
    rng: Generator, image: LabelledImage, patch_size_px: int
) -> tuple[slice, slice, FloatArray]:
    """Return the rows and columns under a random patch, and its (2, 3) `affine_grid` matrix."""
    image_size = np.array(image.labels[0].shape[::-1])
    margin = np.minimum(0.3 * patch_size_px, image_size / 2)
    center = rng.uniform(margin, image_size - margin)
    if len(image.lesion_points) and rng.random() < _LESION_CENTERED_PROBABILITY:
        center = rng.choice(image.lesion_points) + patch_size_px * rng.uniform(-0.3, 0.3, 2)
        center = center.clip(margin, image_size - margin)
    if rng.random() < 0.25:
        # Aligned with the pixel grid, so that not every patch is blurred by interpolation.
        affine = sample_affine(rng, Point(*(np.round(center) - 0.5)), patch_size_px, 1.0, 0)
    else:
        scale_factor = sample_log_uniform(rng, 0.75, 1.35)
        affine = sample_affine(rng, Point(*center), patch_size_px, scale_factor)
    inverse = np.asarray(cv2.invertAffineTransform(affine), np.float64)
    center = inverse @ [(patch_size_px - 1) / 2, (patch_size_px - 1) / 2, 1]
    linear = inverse[:, :2] * patch_size_px / 2
    radius = np.abs(linear).sum(axis=1) + _INTERPOLATION_MARGIN_PX
    start = np.maximum(center - radius, 0).astype(int)
    stop = np.minimum(center + radius + 1, image_size).astype(int)
    half_size = (stop - start) / 2
    matrix = np.column_stack([linear, center + 0.5 - start - half_size]) / half_size[:, None]
    return slice(start[1], stop[1]), slice(start[0], stop[0]), matrix


def _make_targets(
    labels: Tensor, is_coarse: Tensor, has_vessels: Tensor, has_lesions: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the targets and the loss weights, each of shape (samples, 5, size, size)."""
    vessels, types, lesions, type_weight, centerline = labels.split([1, 2, 2, 1, 1], dim=1)
    # A coarse tracing gives the course of a vessel, but not its edges.
    core = (centerline > 0.3).float()
    coarse_weight = 0.5 * torch.maximum(1 - functional.max_pool2d(vessels, 3, 1, 1), core)
    centerline_weight = 1 + _CENTERLINE_WEIGHT * centerline
    # Small lesions get more weight, or large haemorrhages would dominate.
    is_small = (1 - 2 * functional.avg_pool2d(lesions, 15, 1, 7)).clamp_(min=0) * lesions
    targets = [
        vessels.lerp(core, is_coarse),
        (types / type_weight.clamp(min=1e-3)).clamp_(max=1),
        lesions,
    ]
    weights = [
        has_vessels * centerline_weight.lerp(coarse_weight, is_coarse),
        (type_weight * (1 + 2 * centerline)).expand(-1, 2, -1, -1),
        has_lesions * (1 + 2 * is_small),
    ]
    return torch.cat(targets, 1), torch.cat(weights, 1)


def _to_device(values: object, reference: Tensor) -> Tensor:
    """Return `values` as float32 on the device of `reference`, without blocking on a GPU."""
    tensor = torch.from_numpy(np.asarray(values, np.float32))
    if reference.is_cuda:
        tensor = tensor.pin_memory()
    return tensor.to(reference.device, non_blocking=True)
