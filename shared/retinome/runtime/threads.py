"""Thread counts of the networks and OpenCV, and a thread pool for per-image work.

The networks import this module, so it imports only the numeric stack at the top level.
"""

import os
import sys
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import cv2

# Each thread holds a decoded image in memory.
_MAX_CONCURRENT_IMAGES = 4

_configured_thread_count: int | None = None


def map_images[Output](
    function: Callable[..., Output], *iterables: Iterable[Any], description: str
) -> list[Output]:
    """Map `function` over `iterables` in a thread pool. `description` labels the progress bar."""
    from tqdm.contrib.concurrent import thread_map

    thread_count = min(_count_available_cores(), _MAX_CONCURRENT_IMAGES)
    return list(thread_map(function, *iterables, desc=description, max_workers=thread_count))


def configure_threads(*, use_all_cores: bool) -> None:
    """Set the networks and OpenCV to all cores (lowest latency) or to one (least CPU time)."""
    global _configured_thread_count
    _configured_thread_count = _count_available_cores() if use_all_cores else 1
    apply_thread_count()


def apply_thread_count() -> None:
    """Pass the count of `configure_threads`, if any, to OpenCV and, if it is imported, PyTorch."""
    if _configured_thread_count is None:
        return
    if cv2.getNumThreads() != _configured_thread_count:
        cv2.setNumThreads(_configured_thread_count)
    torch = sys.modules.get("torch")
    if torch and torch.get_num_threads() != _configured_thread_count:
        torch.set_num_threads(_configured_thread_count)


def get_thread_count() -> int:
    """Return the number of threads that a compiled layer may use."""
    return _configured_thread_count or _count_allowed_threads()


@cache
def _count_allowed_threads() -> int:
    """Return the number of logical cores, or `OMP_NUM_THREADS` if that is lower."""
    setting = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    requested_count = int(setting) if setting.isdecimal() else 0
    return min(requested_count or sys.maxsize, cv2.getNumberOfCPUs())


@cache
def _count_available_cores() -> int:
    """Return the allowed threads, at most one per physical core and within a CPU quota."""
    from joblib import cpu_count

    return min(_count_allowed_threads(), int(cpu_count(only_physical_cores=True)))
