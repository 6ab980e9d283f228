"""Batches of training samples, drawn in worker processes if a GPU trains."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from joblib import cpu_count
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, default_collate

from retinome.runtime.threads import configure_threads
from retinome.training.samplers.base import Batch, Sampler

MAX_LOADER_WORKERS = 16


@dataclass(frozen=True)
class SamplerLoader(Dataset[list[Tensor]]):
    """A `BatchLoader` that calls `sampler` `batch_multiplier` times for each step."""

    sampler: Sampler
    batch_multiplier: int
    seed: int
    device: torch.device
    num_workers: int | None = None
    """By default 0 on a CPU, and the spare cores if `device` is a GPU."""

    def __getitem__(self, step: int) -> list[Tensor]:
        rng = np.random.default_rng([self.seed, step])
        samples = [sample for _ in range(self.batch_multiplier) for sample in self.sampler(rng)]
        # float16 is more precise than the networks' bf16, and halves the transfer.
        return [
            default_collate([torch.from_numpy(array).half() for array in arrays])
            for arrays in zip(*samples, strict=True)
            if arrays[0] is not None
        ]

    def __call__(self, steps: range) -> Iterator[Batch]:
        is_cuda = self.device.type == "cuda"
        num_workers = self.num_workers
        if num_workers is None:
            num_workers = min(cpu_count() - 1, MAX_LOADER_WORKERS) if is_cuda else 0
        # Forked workers inherit the thread count.
        configure_threads(use_all_cores=not num_workers)
        loader = DataLoader(
            self,
            batch_size=None,
            sampler=steps,
            num_workers=num_workers,
            pin_memory=is_cuda,
            # The cached images are large, and a fork shares them.
            multiprocessing_context="fork" if num_workers else None,
        )
        for tensors in loader:
            on_device = (tensor.to(self.device, non_blocking=True) for tensor in tensors)
            yield Batch(*(tensor.float().permute(0, 3, 1, 2) for tensor in on_device))
