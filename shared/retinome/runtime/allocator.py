"""Process-wide tuning of glibc's `malloc`. With another C library these functions do nothing.

Only entry points call them, so that using Retinome as a library leaves the allocator unchanged.
"""

import ctypes
import os
import platform
import sys

# Parameter numbers of `mallopt`, from <malloc.h>.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
# Applied in order: older glibc releases reject the second value and keep the first.
_MMAP_THRESHOLDS_BYTES = (32 << 20, 64 << 20)
_TRIM_THRESHOLD_BYTES = 512 << 20
_TCACHE_TUNABLE = "glibc.malloc.tcache_count"


def raise_malloc_thresholds() -> None:
    """Make `malloc` reuse freed arrays instead of returning their pages to the kernel.

    Page faults for each layer's output otherwise take a fifth of an analysis. The thresholds cover
    the largest array (mmap) and the working set (trim) of a 12-megapixel image.
    """
    if _is_glibc():
        libc = ctypes.CDLL(None)
        for threshold_bytes in _MMAP_THRESHOLDS_BYTES:
            libc.mallopt(_M_MMAP_THRESHOLD, threshold_bytes)
        libc.mallopt(_M_TRIM_THRESHOLD, _TRIM_THRESHOLD_BYTES)


def release_free_memory() -> None:
    """Return the free pages of every thread's heap to the kernel."""
    if _is_glibc():
        ctypes.CDLL(None).malloc_trim(0)


def disable_tcache_for_subprocesses() -> bool:
    """Disable glibc's thread cache in `GLIBC_TUNABLES`, and return True if that changed it.

    Aligned tensor allocations leave small adjacent chunks. When cached, these stop freed tensors
    from coalescing, and the heap grows by hundreds of megabytes. glibc reads the variable only at
    program startup. A value that is already set is kept.
    """
    tunables = os.environ.get("GLIBC_TUNABLES", "")
    if _TCACHE_TUNABLE in tunables or not _is_glibc():
        return False
    os.environ["GLIBC_TUNABLES"] = f"{tunables}:{_TCACHE_TUNABLE}=0".lstrip(":")
    return True


def reexec_without_tcache() -> None:
    """Re-execute this process, with the same PID, so that forked children have no thread cache."""
    if disable_tcache_for_subprocesses():
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])


def _is_glibc() -> bool:
    return platform.libc_ver()[0] == "glibc"
