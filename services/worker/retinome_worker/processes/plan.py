"""The number of image processes of a worker, and the device of each."""

import logging
import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from retinome.runtime.gpus import CudaReport, Gpu, list_problems, may_use_gpu, select_gpus
from retinome.runtime.resources import measure_available_memory
from retinome.settings import Settings

logger = logging.getLogger(__name__)

_CPU_PROCESS_MEMORY_BYTES = 1500 * 10**6
_GPU_PROCESS_MEMORY_BYTES = 2500 * 10**6
"""Host memory. The part for the CUDA context and its libraries is an estimate."""
_RESERVED_MEMORY_BYTES = 1000 * 10**6
"""For the other lanes, and for an unusually large image."""
_PROBE_TIMEOUT_S = 300


def plan_processes(settings: Settings) -> list[str]:
    """Return the device of each image process for this machine, and log the plan.

    Raises ConfigurationError if `settings.device` requires a GPU and none works.
    """
    report = probe_cuda_in_subprocess() if may_use_gpu(settings.device) else CudaReport()
    gpus = select_gpus(settings.device, report)
    for problem in list_problems(report):
        logger.warning(problem, extra={"event": "gpu_unusable"})
    core_count, memory_bytes = measure_host()
    process_count = settings.concurrency or compute_process_count(core_count, memory_bytes, gpus)
    devices = assign_devices(process_count, gpus)
    fields = {
        "event": "processes_planned",
        "devices": devices,
        "core_count": core_count,
        "available_memory_mb": memory_bytes // 10**6,
        "gpus": {gpu.device: gpu.name for gpu in gpus},
    }
    logger.info("image processes planned", extra=fields)
    return devices


def compute_process_count(core_count: int, memory_bytes: int, gpus: Sequence[Gpu]) -> int:
    """Return one process per core, or fewer if `memory_bytes` or the memory of `gpus` is short."""
    process_bytes = _GPU_PROCESS_MEMORY_BYTES if gpus else _CPU_PROCESS_MEMORY_BYTES
    limits = [core_count, (memory_bytes - _RESERVED_MEMORY_BYTES) // process_bytes]
    if gpus:
        limits.append(sum(gpu.process_capacity for gpu in gpus))
    return max(1, min(limits))


def assign_devices(process_count: int, gpus: Sequence[Gpu]) -> list[str]:
    """Return the device of each process: `gpus` in turn, skipping the full ones, or the CPU."""
    if not gpus:
        return ["cpu"] * process_count
    counts = dict.fromkeys(gpus, 0)
    devices = []
    for _ in range(process_count):
        gpu = min(gpus, key=lambda gpu: (counts[gpu] >= gpu.process_capacity, counts[gpu]))
        counts[gpu] += 1
        devices.append(gpu.device)
    return devices


def measure_host() -> tuple[int, int]:
    """Return the usable cores and the available bytes of memory, within a container's limits."""
    from joblib import cpu_count

    return int(cpu_count()), measure_available_memory()


def probe_cuda_in_subprocess() -> CudaReport:
    """Examine every GPU in a new process, so that this one stays safe to fork and holds no GPU."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        try:
            return executor.submit(_probe_cuda).result(_PROBE_TIMEOUT_S)
        except BrokenProcessPool, TimeoutError:
            executor.kill_workers()
            return CudaReport(
                problem=f"Initializing CUDA crashed, or took over {_PROBE_TIMEOUT_S} s. "
                "Check the driver with `nvidia-smi`."
            )


def _probe_cuda() -> CudaReport:
    from retinome.segmentation.cuda_probe import probe_cuda

    return probe_cuda()
