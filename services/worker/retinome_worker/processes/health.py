"""Warm-up and self-test of an image process, which exits instead of failing jobs."""

import faulthandler
import logging
import os
import time
from importlib import import_module
from typing import Any, NoReturn

from retinome.backend.log_config import describe_error
from retinome.runtime.allocator import raise_malloc_thresholds
from retinome.runtime.gpus import is_fatal_cuda_error, is_out_of_memory_error
from retinome.settings import Settings
from retinome_worker.attempt import STDERR_FD
from retinome_worker.processes.slot import ProcessSlot
from retinome_worker.tasks.registry import load_task

logger = logging.getLogger(__name__)

WARM_UP_TIMEOUT_S = 1800
"""The first start on a machine compiles the Numba kernels."""
_MAX_BACKOFF_EXPONENT = 6


def prepare_image_process(slot: ProcessSlot, settings: Settings) -> None:
    """Load the networks on the device of `slot` and analyse a sample, or exit if that fails."""
    # After a fault, the slot remains failed until a warm-up succeeds.
    slot.set_status("failed" if slot.describe_process().status == "failed" else "starting")
    slot.set_job_id("")
    time.sleep(compute_restart_delay(slot.fault_count, settings))
    os.environ["RETINOME_DEVICE"] = slot.device
    faulthandler.dump_traceback_later(WARM_UP_TIMEOUT_S, exit=True, file=STDERR_FD)
    try:
        runtime = load_pipeline()
    except Exception as error:
        exit_after_fault(slot, error, "warm_up_failed")
    faulthandler.cancel_dump_traceback_later()
    slot.set_status("ready", error=None, **runtime)
    logger.info("ready for images", extra={"event": "worker_ready", **runtime})


def load_pipeline() -> dict[str, Any]:
    """Configure this process for images and warm up the pipeline. Return its runtime's fields."""
    from threadpoolctl import threadpool_limits

    from retinome import pipeline
    from retinome.runtime.threads import configure_threads

    raise_malloc_thresholds()
    import_module("scipy.linalg")  # It has its own BLAS, and only a loaded library can be limited.
    # The matrices are too small to benefit from more BLAS threads.
    threadpool_limits(1, user_api="blas")
    configure_threads(use_all_cores=False)  # The other processes warm up at the same time.
    load_task("analysis")
    pipeline.warm_up()
    return pipeline.describe_runtime()


def compute_restart_delay(fault_count: int, settings: Settings) -> float:
    """Return the seconds that a process waits after `fault_count` consecutive faults."""
    if fault_count < 2:
        return 0
    return settings.retry_backoff_s * 2.0 ** min(fault_count - 1, _MAX_BACKOFF_EXPONENT)


def run_self_test() -> Exception | None:
    """Analyse the sample image, and return the exception if that fails."""
    from retinome import pipeline

    try:
        pipeline.warm_up()
    except Exception as error:
        return error
    return None


def exit_after_fault(slot: ProcessSlot, error: Exception, event: str) -> NoReturn:
    """Log `error` as `event`, record it in `slot` and exit. The parent starts a replacement."""
    # CUDA's messages describe the device, and never the image.
    is_cuda_error = is_fatal_cuda_error(error) or is_out_of_memory_error(error)
    reason = str(error).partition("\n")[0] if is_cuda_error else describe_error(error)
    slot.record_fault(reason)
    fields = {"event": event, "device": slot.device, "reason": reason}
    logger.error("worker process failed", extra=fields, exc_info=error)
    # Python's shutdown would call into CUDA, which may hang.
    os._exit(1)
