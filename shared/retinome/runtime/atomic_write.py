"""Atomic replacement of a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, and rename it to `path` unless the block raises."""
    partial_path = path.with_name(f"{path.name}.partial")
    yield partial_path
    partial_path.replace(path)
