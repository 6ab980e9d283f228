"""Numba compilation with an on-disk cache."""

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any, cast

from numba import njit


def jit_cached[Function: Callable[..., Any]](**options: Any) -> Callable[[Function], Function]:
    """Return an `njit(**options)` decorator that caches the machine code on disk if it can.

    The cache is in `NUMBA_CACHE_DIR`, next to the source file or in the user's cache directory.
    """

    def compile_function(function: Function) -> Function:
        try:
            return cast(Function, njit(cache=True, **options)(function))
        except RuntimeError:  # No cache directory is writable, so every process recompiles.
            return cast(Function, njit(**options)(function))

    return compile_function


def jit_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` for inlining into other kernels. Python cannot call it."""
    return jit_cached(forceinline=True, error_model="numpy", no_cpython_wrapper=True)(function)


def skip_blas_probe() -> None:
    """Keep Numba from importing `scipy.linalg` (0.15 s) when it loads its first kernel.

    A compiled `np.convolve` or `np.correlate` then uses a loop instead of BLAS in this process,
    so only entry points call this.
    """
    if "scipy.linalg" not in sys.modules:
        sys.modules["scipy.linalg"] = None  # type: ignore[assignment]  # Importing it now fails.
        try:
            import_module("numba.np.arraymath")
        finally:
            del sys.modules["scipy.linalg"]
