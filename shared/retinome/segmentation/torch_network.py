"""Inference in PyTorch, for a GPU or for bf16."""

from pathlib import Path

import numpy as np
import torch

from retinome.runtime.threads import apply_thread_count
from retinome.segmentation.networks.layers import ConvNorm
from retinome.segmentation.weight_files import load_network
from retinome.types import FloatImage


class TorchNetwork:
    """Maps (batch, height, width, channels) to logits (batch, outputs, height, width)."""

    def __init__(self, path: Path, device: str, *, bf16: bool) -> None:
        apply_thread_count()
        self._device, self._dtype = device, torch.bfloat16 if bf16 else torch.float32
        self._network, _ = load_network(path)
        for module in list(self._network.eval().modules()):
            if isinstance(module, ConvNorm):
                module.fuse_batch_norm()
        self._network.to(device, self._dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @torch.inference_mode()
    def __call__(self, batch: FloatImage) -> FloatImage:
        inputs = torch.from_numpy(batch).to(self._device, self._dtype).permute(0, 3, 1, 2)
        return np.asarray(self._network(inputs).contiguous().cpu().float().numpy())
