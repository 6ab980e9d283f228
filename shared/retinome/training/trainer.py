"""The training loop: seeded, resumable, and the same for every network."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR
from tqdm import tqdm

from retinome.errors import InvalidInputError
from retinome.runtime.allocator import raise_malloc_thresholds
from retinome.runtime.atomic_write import write_atomically
from retinome.segmentation.weight_files import Architecture
from retinome.training.case import Case
from retinome.training.losses import TrainingLoss
from retinome.training.optimizer import make_optimizers
from retinome.training.samplers.base import BatchLoader

# Compilation takes about a minute, which only a long run on a GPU regains.
MIN_COMPILED_STEPS = 5000
_CHECKPOINT_INTERVAL_STEPS = 200
_WARM_UP_STEPS = 50
_DECAY_FRACTION = 0.7
# A batch has few images, so the running statistics must average over many batches.
_BATCH_NORM_MOMENTUM = 0.02


@dataclass(frozen=True)
class Run:
    """The settings that a run must share with a checkpoint to resume it, compared by `repr`."""

    architecture: Architecture
    datasets: tuple[str, ...]
    images: int
    steps: int
    draws: int
    """The batch size, as a multiple of the sampler's."""
    rate: float
    """The peak learning rate."""
    seed: int
    steady: bool


def compute_data_digest(cases: Iterable[Case]) -> str:
    """Return a SHA-256 of the images, mask files and manifest rows of `cases`."""
    digest = hashlib.sha256()
    for case in cases:
        digest.update(repr(sorted(case.row.items())).encode())
        mask_paths = (directory / f"{case.path.stem}.png" for directory in case.directory.iterdir())
        for path in (case.path, *sorted(filter(Path.is_file, mask_paths))):
            digest.update(path.parent.name.encode() + path.read_bytes())
    return digest.hexdigest()


def fit(
    network: nn.Module,
    load_batches: BatchLoader,
    run: Run,
    *,
    device: torch.device,
    checkpoint_path: Path,
    data_digest: str,
    channel_weights: Sequence[float] = (1.0,),
    optimizer_factory: Callable[[Any, float], list[Optimizer]] = make_optimizers,
    on_checkpoint: Callable[[], None] = lambda: None,
) -> None:
    """Train `network` in place for `run.steps` steps.

    It resumes from `checkpoint_path`, unless that was trained on data with another `data_digest`.
    `channel_weights` scale the loss of each target channel.
    """
    raise_malloc_thresholds()
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = _BATCH_NORM_MOMENTUM
            # Consistency is a fine calibration, which must hold with the statistics of inference.
            module.train(not run.steady)
    initial_network = deepcopy(network).eval().requires_grad_(False) if run.steady else None
    compute_loss = TrainingLoss(network, device, channel_weights, initial_network)
    if device.type == "cuda" and run.steps >= MIN_COMPILED_STEPS:
        compute_loss.compile(dynamic=False)
    optimizers = optimizer_factory(network, run.rate)
    schedulers = [
        LambdaLR(optimizer, lambda step: _compute_learning_rate_factor(step, run.steps))
        for optimizer in optimizers
    ]
    stateful_objects: list[Any] = [network, *optimizers, *schedulers]
    first_step = _load_checkpoint(checkpoint_path, run, data_digest, stateful_objects)
    batches = load_batches(range(first_step, run.steps))
    progress_bar = tqdm(batches, checkpoint_path.stem, run.steps, initial=first_step, mininterval=2)
    losses = []
    for step, batch in enumerate(progress_bar, first_step + 1):
        loss = compute_loss(batch)
        network.zero_grad()
        torch.autograd.backward(loss)
        for optimizer, scheduler in zip(optimizers, schedulers, strict=True):
            optimizer.step()
            scheduler.step()
        losses.append(loss.detach())
        if step % _CHECKPOINT_INTERVAL_STEPS == 0 or step == run.steps:
            progress_bar.set_postfix(loss=f"{torch.stack(losses).mean():.3f}", refresh=False)
            losses.clear()
            states = [item.state_dict() for item in stateful_objects]
            checkpoint = {"run": repr(run), "data": data_digest, "step": step, "parts": states}
            with write_atomically(checkpoint_path) as partial_path:
                torch.save(checkpoint, partial_path)
            on_checkpoint()


def _compute_learning_rate_factor(step: int, step_count: int) -> float:
    """Return the factor of a linear warm-up, a plateau, and a linear decay to zero."""
    warm_up = (step + 1) / min(_WARM_UP_STEPS, step_count)
    return min(1.0, warm_up, (step_count - step) / (_DECAY_FRACTION * step_count))


def _load_checkpoint(path: Path, run: Run, data_digest: str, stateful_objects: list[Any]) -> int:
    """Restore `stateful_objects` if the checkpoint applies, and return the completed steps."""
    if not path.exists():
        return 0
    checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    if checkpoint["run"] != repr(run):
        raise InvalidInputError(
            f"{path} belongs to a run with other settings: {checkpoint['run']}. "
            "Delete it or choose another --out."
        )
    if checkpoint.get("data") != data_digest:
        return 0
    for item, state in zip(stateful_objects, checkpoint["parts"], strict=True):
        item.load_state_dict(state)
    return int(checkpoint["step"])
