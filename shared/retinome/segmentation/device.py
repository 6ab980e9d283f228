"""Selection of the PyTorch device and precision."""

import logging

import torch

from retinome.runtime.gpus import list_problems, parse_gpu_index, select_gpus
from retinome.segmentation.cuda_probe import probe_cuda

logger = logging.getLogger(__name__)

_CPU_BF16_CAPABILITIES = ("avx512_bf16", "amx_bf16", "bf16")
_MIN_BF16_COMPUTE_CAPABILITY = (8, 0)


def select_device(name: str = "auto") -> torch.device:
    """Return the device for `name`: `cpu`, `cuda:N`, or the first GPU that works.

    Without one, `auto` returns the CPU, and `cuda` and `cuda:N` raise ConfigurationError.
    """
    if name == "cpu":
        return torch.device("cpu")
    report = probe_cuda(parse_gpu_index(name), stop_at_usable=True)
    if gpus := select_gpus(name, report):
        return torch.device(gpus[0].device)
    if report.gpus:
        problems = " ".join(list_problems(report))
        logger.warning("Using the CPU. %s", problems, extra={"event": "gpu_unusable"})
    return torch.device("cpu")


def supports_bf16(device: torch.device) -> bool:
    """Return True if `device` has native bf16 arithmetic. Emulated bf16 is slower than fp32."""
    if device.type == "cuda":
        # `torch.cuda.is_bf16_supported` examines the current device, which may be another one.
        return torch.cuda.get_device_capability(device) >= _MIN_BF16_COMPUTE_CAPABILITY
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in _CPU_BF16_CAPABILITIES)
