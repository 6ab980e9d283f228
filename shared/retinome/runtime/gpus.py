"""Decisions about GPUs, from a description of the CUDA installation. It imports no torch."""

import ctypes
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from retinome.errors import ConfigurationError

GPU_MEMORY_PER_PROCESS_BYTES = 1500 * 10**6
"""An estimate for a CUDA context, the libraries' kernels, the networks and their activations."""

# The device files of NVIDIA's driver, of WSL, of Jetson and of ROCm.
_DRIVER_PATHS = ("/dev/nvidiactl", "/dev/dxg", "/dev/nvmap", "/dev/kfd")
_DRIVER_LIBRARY = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
_MIN_DRIVER_BY_CUDA_MAJOR = {"12": 525, "13": 580}
# PyTorch's errors have the first fragment. The status codes of cuDNN and cuBLAS have the second.
_OUT_OF_MEMORY_FRAGMENTS = ("out of memory", "_ALLOC")
_CUDA_ERROR_FRAGMENTS = ("CUDA error", "CUDA driver error", "CUBLAS_STATUS", "CUDNN_STATUS")


@dataclass(frozen=True)
class Gpu:
    """One GPU that the driver lists."""

    index: int
    name: str
    free_bytes: int
    problem: str | None = None
    """Why a test kernel failed on it, and what to change; None if the kernel ran."""

    @property
    def device(self) -> str:
        """PyTorch's name of this GPU."""
        return f"cuda:{self.index}"

    @property
    def process_capacity(self) -> int:
        """The number of worker processes that fit in the free memory."""
        return self.free_bytes // GPU_MEMORY_PER_PROCESS_BYTES


@dataclass(frozen=True)
class CudaReport:
    """The GPUs that were examined, or the `problem` that hides all of them."""

    gpus: Sequence[Gpu] = ()
    problem: str | None = None


def may_use_gpu(setting: str) -> bool:
    """Return False if the device `setting` is `cpu`, or is `auto` and no GPU driver exists."""
    if setting != "auto":
        return setting != "cpu"
    if any(Path(path).exists() for path in _DRIVER_PATHS):
        return True
    # A host without a display may have no device files until CUDA is first initialized.
    try:
        ctypes.CDLL(_DRIVER_LIBRARY)
    except OSError:
        return False
    return True


def select_gpus(setting: str, report: CudaReport) -> list[Gpu]:
    """Return the working GPUs that the device `setting` allows; an empty list means the CPU.

    GPUs without memory for one process are returned only if CUDA is required and all are full.
    Raises ConfigurationError if `setting` is `cuda` or `cuda:N` and no such GPU works.
    """
    if setting == "cpu":
        return []
    index = parse_gpu_index(setting)
    candidates = [gpu for gpu in report.gpus if index in (None, gpu.index)]
    working_gpus = [gpu for gpu in candidates if gpu.problem is None]
    free_gpus = [gpu for gpu in working_gpus if gpu.process_capacity]
    if setting == "auto":
        return free_gpus
    if working_gpus:
        return free_gpus or working_gpus
    problems = list_problems(CudaReport(candidates, report.problem)) or [
        f"There is no GPU with index {index}. Indices start at 0, and count only the GPUs in "
        "CUDA_VISIBLE_DEVICES; `retinome doctor` lists them."
    ]
    raise ConfigurationError(
        f"The device is set to {setting}, but no such GPU works. {' '.join(problems)} "
        "To use what works, set RETINOME_DEVICE=auto."
    )


def parse_gpu_index(setting: str) -> int | None:
    """Return N of the device `setting` `cuda:N`, and None for any other."""
    index_text = setting.partition(":")[2]
    return int(index_text) if index_text else None


def list_problems(report: CudaReport) -> list[str]:
    """Return a sentence for the problem of `report`, and for each GPU that is broken or full."""
    problems = [report.problem] if report.problem else []
    for gpu in report.gpus:
        if gpu.problem:
            problems.append(f"{gpu.device} ({gpu.name}): {gpu.problem}")
        elif not gpu.process_capacity:
            problems.append(
                f"{gpu.device} ({gpu.name}) has {gpu.free_bytes / 1e9:.1f} GB free, and a process "
                f"needs {GPU_MEMORY_PER_PROCESS_BYTES / 1e9:g} GB. Stop other programs on it."
            )
    return problems


def explain_driver_error(cuda_version: str | None, message: str) -> str:
    """Return what to change if a PyTorch built for `cuda_version` cannot initialize CUDA."""
    if cuda_version is None:
        return "This build of PyTorch has no CUDA support. Install the build from PyPI."
    driver_version = _MIN_DRIVER_BY_CUDA_MAJOR.get(cuda_version.partition(".")[0])
    requirement = f"{driver_version} or newer" if driver_version else "of that version or newer"
    return (
        f"PyTorch is built for CUDA {cuda_version}, which needs an NVIDIA driver {requirement} "
        "and, in a container, the NVIDIA Container Toolkit; check `nvidia-smi`. "
        f"PyTorch reports: {_get_first_sentence(message)}."
    )


def explain_kernel_error(
    capability: tuple[int, int], architectures: Sequence[str], message: str
) -> str:
    """Return what to change if a kernel failed with `message` on a GPU of `capability`.

    `architectures` is PyTorch's list, such as `sm_75`. Such code runs on the same major version
    from that minor version on, and `compute_75` on every capability from 7.5 on.
    """
    for architecture in architectures:
        kind, _, number = architecture.partition("_")
        version = divmod(int(number.rstrip("af") or 0), 10)
        if version <= capability and (kind == "compute" or version[0] == capability[0]):
            return f"{_get_first_sentence(message)}. Check the card with `nvidia-smi`."
    return (
        f"It has compute capability {capability[0]}.{capability[1]}, and PyTorch is built for "
        f"{', '.join(architectures)}. Install a build for this card (CUDA 12.6 for 5.0 to 7.0)."
    )


def is_out_of_memory_error(error: BaseException) -> bool:
    """Return True if `error` says that the GPU's memory is exhausted."""
    return isinstance(error, RuntimeError) and any(
        fragment in str(error) for fragment in _OUT_OF_MEMORY_FRAGMENTS
    )


def is_fatal_cuda_error(error: BaseException) -> bool:
    """Return True if `error` may have corrupted the CUDA context, which only an exit resets."""
    if not isinstance(error, RuntimeError) or is_out_of_memory_error(error):
        return False
    return type(error).__name__ == "AcceleratorError" or any(
        fragment in str(error) for fragment in _CUDA_ERROR_FRAGMENTS
    )


def _get_first_sentence(message: str) -> str:
    return message.strip().partition("\n")[0].partition(". ")[0].rstrip(".")
