"""Images and labels for the vessel networks, cached on the training device."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from skimage.morphology import skeletonize
from torch import Tensor

from retinome.constants import Modality
from retinome.geometry import resize_image
from retinome.images.fov.detector import detect_fov
from retinome.runtime.threads import map_images
from retinome.segmentation.preprocessing import NetworkInput, compute_local_contrast
from retinome.training.augmentations import degrade_acquisition, recompress_image
from retinome.training.case import Case
from retinome.types import FloatArray, Mask

# Contrast and labels are cached as int8, so that a large data set fits in memory.
CONTRAST_SCALE = 15
LABEL_SCALE = 127
_DEGRADED_COPY_COUNT = 3
_LESION_CELL_SIZE_PX = 16


class LabelChannel(IntEnum):
    """The channels of `LabelledImage.labels`."""

    ARTERY = 0
    VEIN = 1
    RED_LESIONS = 2
    BRIGHT_LESIONS = 3
    TYPE_WEIGHT = 4
    """Where the vessel type is labelled. ARTERY and VEIN are premultiplied by it."""
    CENTERLINE = 5
    FOV = 6


@dataclass
class LabelledImage:
    """A case at the vessel network's resolution. All tensors are int8."""

    case: Case
    is_slo: bool
    contrasts: Tensor
    """Shape (copies, 3, height, width): the original image, then its degraded copies."""
    labels: Tensor
    """Shape (LabelChannel, height, width)."""
    vessel_masks: dict[int, Tensor]
    """Shape (height, width), by the index of the network output that each supervises."""
    has_lesion_labels: bool
    lesion_points: FloatArray
    """Shape (points, 2): the (x, y) of each grid cell with a lesion or a false positive."""
    is_coarse: bool
    has_true_lesions: bool
    """Whether `lesion_points` are labelled lesions."""


def cache_images(
    cases: Sequence[Case], default_modality: Modality, device: torch.device
) -> list[LabelledImage]:
    """Return `cases` on `device`. A case without a modality has `default_modality`."""
    cache_image = partial(_cache_image, default_modality=default_modality, device=device)
    return map_images(cache_image, cases, range(len(cases)), description="preparing")


def compute_centerline(vessel_mask: Tensor) -> Tensor:
    """Return the skeleton of an int8 `vessel_mask` of shape (height, width), as int8."""
    skeleton = skeletonize(vessel_mask.cpu().numpy() > 0.4 * LABEL_SCALE)
    return torch.from_numpy(skeleton * np.int8(LABEL_SCALE)).to(vessel_mask.device)


def find_lesion_points(lesion_mask: Mask) -> FloatArray:
    """Return the (x, y) of the center of each grid cell that `lesion_mask` overlaps."""
    cells = np.unique(np.argwhere(lesion_mask) // _LESION_CELL_SIZE_PX, axis=0)
    return np.asarray((cells[:, ::-1] + 0.5) * _LESION_CELL_SIZE_PX)


def _cache_image(
    case: Case, seed: int, default_modality: Modality, device: torch.device
) -> LabelledImage:
    modality, pixels = case.modality or default_modality, case.read_pixels()
    network_input = NetworkInput.for_vessel_network(pixels, detect_fov(pixels, modality), modality)
    transform, fov_mask = network_input.transform, network_input.fov_mask

    def read_coverage(structure: str) -> NDArray[np.int8]:
        if not case.has_label(structure):
            return np.zeros(fov_mask.shape, np.int8)
        return (transform.transform_mask_coverage(case.read_mask(structure)) // 2).astype(np.int8)

    rng = np.random.default_rng(seed)
    # Upsampling first would hide what compression does at the file's own resolution.
    source = min(network_input.pixels, pixels[transform.box.slices], key=np.size)
    min_scale_factor = min(0.9, 500 / max(source.shape))
    copies = [network_input.pixels, recompress_image(rng, source)]
    for _ in range(_DEGRADED_COPY_COUNT - 1):
        copies.append(recompress_image(rng, degrade_acquisition(rng, source), min_scale_factor))
    contrasts = [
        compute_local_contrast(resize_image(copy, transform.width, transform.height), fov_mask)
        for copy in copies
    ]
    quantized = np.stack([np.rint(CONTRAST_SCALE * array).astype(np.int8) for array in contrasts])

    vessels = torch.from_numpy(read_coverage("vessels"))
    artery, vein, *lesions = map(read_coverage, ("artery", "vein", "red_lesions", "bright_lesions"))
    centerline, fov = compute_centerline(vessels).numpy(), fov_mask * np.int8(LABEL_SCALE)
    labels = np.stack([artery, vein, *lesions, np.maximum(artery, vein), centerline, fov])
    lesion_points = find_lesion_points(np.maximum(*lesions) > LABEL_SCALE / 2)
    return LabelledImage(
        case,
        is_slo=modality == "slo",
        contrasts=torch.from_numpy(quantized).to(device).permute(0, 3, 1, 2),
        labels=torch.from_numpy(labels).to(device),
        vessel_masks={0: vessels.to(device)} if case.has_label("vessels") else {},
        has_lesion_labels=case.has_lesion_masks or case.is_lesion_free,
        lesion_points=lesion_points,
        is_coarse=case.is_coarse,
        has_true_lesions=len(lesion_points) > 0,
    )
