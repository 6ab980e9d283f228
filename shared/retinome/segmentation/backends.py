"""The two runtimes of the networks: compiled kernels for fp32 on a CPU, and otherwise PyTorch.

Importing PyTorch takes longer than three analyses, so it is imported only if it may be used.
"""

import platform
from collections.abc import Callable
from pathlib import Path

from llvmlite.binding import get_host_cpu_features

from retinome.runtime.gpus import may_use_gpu
from retinome.segmentation.networks.compiled_network import CompiledNetwork
from retinome.segmentation.networks.graph import find_bundled_graph
from retinome.segmentation.weight_files import load_network, open_weights
from retinome.types import FloatImage

Network = Callable[[FloatImage], FloatImage]
"""Maps (batch, height, width, channels) to logits (batch, outputs, height, width)."""

_X86_MACHINES = ("x86_64", "AMD64")
_X86_BF16_FEATURES = ("avx512bf16", "amx-bf16")


def select_backend(device_setting: str, bf16: bool | None) -> tuple[str, bool]:
    """Return the device's name, and `bf16` or, if that is None, whether the device supports it."""
    if not may_use_gpu(device_setting) and (bf16 is not None or not _may_have_bf16_cpu()):
        return "cpu", bool(bf16)
    from retinome.segmentation.device import select_device, supports_bf16

    device = select_device(device_setting)
    return str(device), supports_bf16(device) if bf16 is None else bf16


def load_inference_network(path: Path, device: str, *, bf16: bool) -> Network:
    """Return the network stored at `path`, in the faster runtime, or raise ConfigurationError."""
    if bf16 or device != "cpu":
        from retinome.segmentation.torch_network import TorchNetwork

        return TorchNetwork(path, device, bf16=bf16)
    with open_weights(path) as (architecture, tensors):
        nodes = find_bundled_graph(architecture)
        if nodes is None:
            from retinome.segmentation.networks.tracing import trace_network

            nodes = trace_network(load_network(path)[0])
        return CompiledNetwork(nodes, tensors)


def _may_have_bf16_cpu() -> bool:
    if platform.machine() not in _X86_MACHINES:  # LLVM lists only some of their features.
        return True
    features = get_host_cpu_features()
    return any(features.get(name) for name in _X86_BF16_FEATURES)
