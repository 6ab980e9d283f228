"""Pseudo-labels: a trained network supplies the labels that a training image lacks."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from retinome.segmentation.device import supports_bf16
from retinome.training.vessel_labels import (
    CONTRAST_SCALE,
    LABEL_SCALE,
    LabelChannel,
    LabelledImage,
    compute_centerline,
)

# A coarse multiple leaves few distinct shapes, each of which costs a GPU a kernel search.
_PADDING_MULTIPLE_PX = 128
# Above 1, it sharpens the probabilities that averaging over flips has softened.
_LOGIT_SCALE = 1.25
_TYPE_CHANNELS = slice(LabelChannel.ARTERY, LabelChannel.VEIN + 1)
_LESION_CHANNELS = slice(LabelChannel.RED_LESIONS, LabelChannel.BRIGHT_LESIONS + 1)


@torch.no_grad()
def predict_probabilities(network: nn.Module, image: LabelledImage, flip_count: int = 4) -> Tensor:
    """Return the mean prediction over up to four flips, shape (outputs, height, width).

    The outputs are vessels, artery, vein, and optionally two lesions and more vessel styles.
    """
    inputs = image.contrasts[:1].float() / CONTRAST_SCALE
    height, width = inputs.shape[2:]
    padding = (0, -width % _PADDING_MULTIPLE_PX, 0, -height % _PADDING_MULTIPLE_PX)
    inputs = functional.pad(inputs, padding)
    flips = [(), (2,), (3,), (2, 3)][:flip_count]
    batch = torch.cat([inputs.flip(axes) for axes in flips])
    with torch.autocast(batch.device.type, torch.bfloat16, enabled=supports_bf16(batch.device)):
        outputs = network(batch.contiguous(memory_format=torch.channels_last)).float()
    aligned = [logits[None].flip(axes) for logits, axes in zip(outputs, flips, strict=True)]
    logits = torch.cat(aligned).mean(0)[:, :height, :width]
    return (_LOGIT_SCALE * logits).sigmoid() * (image.labels[LabelChannel.FOV] > 0)


def set_vessel_labels(
    image: LabelledImage, probabilities: Tensor, output_indices: Sequence[int]
) -> None:
    """Replace the vessel masks of `image` by the outputs `output_indices` of `probabilities`."""
    image.vessel_masks = {index: _quantize(probabilities[index]) for index in output_indices}
    mean_mask = _quantize(probabilities[list(output_indices)].mean(0))
    image.labels[LabelChannel.CENTERLINE] = compute_centerline(mean_mask)
    image.is_coarse = False


def fill_type_labels(image: LabelledImage, probabilities: Tensor) -> None:
    """Label artery and vein on the vessels of `image` whose type is not labelled."""
    labels = image.labels
    vessels = torch.stack(list(image.vessel_masks.values())).amax(0)
    unlabelled_weight = (vessels - labels[LabelChannel.TYPE_WEIGHT]).clamp(min=0)
    labels[_TYPE_CHANNELS] += (probabilities[1:3] * unlabelled_weight).to(torch.int8)
    labels[LabelChannel.TYPE_WEIGHT] += unlabelled_weight


def fill_lesion_labels(image: LabelledImage, probabilities: Tensor) -> None:
    """Label the lesions of a photograph that has no lesion labels."""
    if not (image.has_lesion_labels or image.is_slo):
        image.labels[_LESION_CHANNELS] = _quantize(probabilities[3:5])
        image.has_lesion_labels = True


def _quantize(probabilities: Tensor) -> Tensor:
    return (probabilities * LABEL_SCALE).round().to(torch.int8)
