"""Examination of the CUDA driver and the GPUs through PyTorch.

It initializes CUDA, after which a forked child of this process cannot use a GPU.
"""

import warnings

import torch

from retinome.runtime.gpus import (
    CudaReport,
    Gpu,
    explain_driver_error,
    explain_kernel_error,
    is_out_of_memory_error,
)


def probe_cuda(index: int | None = None, *, stop_at_usable: bool = False) -> CudaReport:
    """Run a kernel on the GPU `index`, or on every GPU, and return the outcomes.

    Each examined GPU keeps a CUDA context until this process exits. With `stop_at_usable`, those
    after the first one that works and has free memory are not examined.
    """
    with warnings.catch_warnings():
        # PyTorch warns of an old driver and of unsupported cards; the report has both.
        warnings.simplefilter("ignore")
        try:
            torch.cuda.init()
        except (AssertionError, RuntimeError, torch.cuda.DeferredCudaCallError) as error:
            return CudaReport(problem=explain_driver_error(torch.version.cuda, str(error)))
        gpus = []
        for gpu_index in range(torch.cuda.device_count()):
            if index in (None, gpu_index):
                gpus.append(_probe_gpu(gpu_index))
                if stop_at_usable and gpus[-1].process_capacity:
                    break
        return CudaReport(gpus)


def _probe_gpu(index: int) -> Gpu:
    properties = torch.cuda.get_device_properties(index)
    try:
        # Kernels are asynchronous: `item` waits for them, and raises their error.
        torch.ones(1, device=f"cuda:{index}").add(1).item()
        free_bytes, _ = torch.cuda.mem_get_info(index)
    except RuntimeError as error:
        if is_out_of_memory_error(error):
            return Gpu(index, properties.name, 0)
        capability = (properties.major, properties.minor)
        problem = explain_kernel_error(capability, torch.cuda.get_arch_list(), str(error))
        return Gpu(index, properties.name, 0, problem)
    return Gpu(index, properties.name, free_bytes)
