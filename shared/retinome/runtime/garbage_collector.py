"""Control of the cyclic garbage collector, for entry points that import large libraries."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def freeze_new_objects() -> Iterator[None]:
    """Suspend the collector in the block, and exclude what is then alive from later collections.

    Importing PyTorch and Numba creates a million objects that live as long as the process.
    Traversing them takes 0.4 s during the imports, and 0.1 s in each later full collection.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()
