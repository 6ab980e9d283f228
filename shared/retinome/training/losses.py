"""The supervised loss, and the consistency loss of `--steady`."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from retinome.segmentation.device import supports_bf16
from retinome.training.samplers.base import Batch

# Scales the logits towards a step function, since biomarkers are measured on binary masks.
_THRESHOLD_STEEPNESS = 3.0
_SIZE_LOSS_WEIGHT = 6.0
_OVERLAP_LOSS_WEIGHT = 0.5
# By target channel; the last two are lesions. Many patches have none, and there an unsmoothed Dice
# loss drives the logits so low that its gradient vanishes on every other patch too.
_CROSS_ENTROPY_FACTORS = (1.0, 1.0, 1.0, 8.0, 8.0)
_DICE_SMOOTHING_AREAS_PX = (1.0, 1.0, 1.0, 600.0, 600.0)


class TrainingLoss(nn.Module):
    """Maps a `Batch` to the scalar loss of `network` on it.

    `channel_weights` scale the target channels' losses. `initial_network` is the frozen network
    from before this run, which only batches with degraded inputs need.
    """

    def __init__(
        self,
        network: nn.Module,
        device: torch.device,
        channel_weights: Sequence[float] = (1.0,),
        initial_network: nn.Module | None = None,
    ) -> None:
        super().__init__()
        self.network = network
        self.initial_network = initial_network or network
        self.channel_weights = torch.tensor(channel_weights, device=device)
        channels = slice(len(channel_weights))
        self.cross_entropy_factors = torch.tensor(_CROSS_ENTROPY_FACTORS[channels], device=device)
        self.smoothing_areas_px = torch.tensor(_DICE_SMOOTHING_AREAS_PX[channels], device=device)
        self.use_bf16 = supports_bf16(device)

    def forward(self, batch: Batch) -> Tensor:
        logits = self._predict(self.network, batch.inputs)
        loss = self._compute_supervised_loss(logits, batch)
        if batch.degraded_inputs is None:
            return loss
        # Rotated by 180 degrees, so that the two views also differ in orientation.
        degraded_logits = self._predict(self.network, batch.degraded_inputs.flip(2, 3)).flip(2, 3)
        initial_logits = self._predict(self.initial_network, batch.inputs)
        consistency_loss = compute_consistency_loss(
            logits[:, :3], degraded_logits[:, :3], initial_logits[:, :3]
        )
        return (loss + self._compute_supervised_loss(degraded_logits, batch)) / 2 + consistency_loss

    def _predict(self, network: nn.Module, inputs: Tensor) -> Tensor:
        with torch.autocast(inputs.device.type, torch.bfloat16, enabled=self.use_bf16):
            logits: Tensor = network(inputs)
        return logits

    def _compute_supervised_loss(self, logits: Tensor, batch: Batch) -> Tensor:
        """Return weighted cross-entropy plus soft Dice, summed over the target channels."""
        targets, weights, axes = batch.targets, batch.weights, (0, 2, 3)
        if batch.output_indices is not None:
            # A product with a one-hot matrix, whose gradient is faster than that of `gather`.
            selection = functional.one_hot(batch.output_indices, logits.shape[1]).to(logits.dtype)
            logits = (selection[..., None, None] * logits[:, None]).sum(2)
        # A network of an earlier release may lack the last outputs.
        logits, output_count = logits.float(), logits.shape[1]
        targets, weights = targets[:, :output_count], weights[:, :output_count]
        cross_entropy = functional.binary_cross_entropy_with_logits(
            logits, targets, weights, reduction="none"
        ).sum(axes) / (weights.sum(axes) + 1)
        probabilities = logits.sigmoid()
        squared_error = (weights * (probabilities - targets).square()).sum(axes)
        squared_total = (weights * (probabilities.square() + targets.square())).sum(axes)
        dice_loss = squared_error / (squared_total + self.smoothing_areas_px)
        losses = self.cross_entropy_factors * cross_entropy + dice_loss
        return (self.channel_weights * losses).sum()


def compute_consistency_loss(
    logits: Tensor, degraded_logits: Tensor, initial_logits: Tensor
) -> Tensor:
    """Return a penalty on masks that differ between an image and its degraded view.

    Trained on labels alone, a network finds fewer and wider vessels in the degraded view, and the
    biomarkers then depend on image quality. `initial_logits` are those of the original image before
    this run; without them, dropping the faint vessels from both views would minimize the penalty.
    All have the shape (samples, outputs, height, width).
    """
    sizes = _measure_mask_sizes(logits)
    size_loss = sum(
        _compute_size_error(sizes, _measure_mask_sizes(other_logits))
        for other_logits in (degraded_logits, initial_logits)
    )
    masks, degraded_masks = _to_soft_masks(logits), _to_soft_masks(degraded_logits)
    squared_error = (masks - degraded_masks).square().mean(dim=(0, 2, 3))
    squared_total = (masks.square() + degraded_masks.square()).mean(dim=(0, 2, 3))
    overlap_loss = (squared_error / (squared_total + 0.01)).sum()
    return _OVERLAP_LOSS_WEIGHT * overlap_loss + _SIZE_LOSS_WEIGHT * size_loss


def _to_soft_masks(logits: Tensor) -> Tensor:
    """Return probabilities, with the later outputs (arteries, veins) limited to the first."""
    masks = logits.float().contiguous().sigmoid()
    return torch.cat([masks[:, :1], masks[:, :1] * masks[:, 1:]], dim=1)


def _measure_mask_sizes(logits: Tensor) -> Tensor:
    """Return each mask's area and perimeter (twice its length), shape (2, samples, outputs)."""
    masks = _to_soft_masks(_THRESHOLD_STEEPNESS * logits)
    edges = masks.diff(dim=2)[..., 1:].abs() + masks.diff(dim=3)[:, :, 1:].abs()
    return torch.stack([masks.mean(dim=(2, 3)), edges.mean(dim=(2, 3))])


def _compute_size_error(sizes: Tensor, other_sizes: Tensor) -> Tensor:
    mean_sizes = ((sizes + other_sizes) / 2).detach().mean(dim=1, keepdim=True) + 0.005
    errors = ((sizes - other_sizes) / mean_sizes).square().sum(dim=0).mean(dim=0)
    return errors[0] + errors[1:].mean() / 4
