"""Storage in a local directory, with one subdirectory per prefix."""

import errno
import os
import shutil
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from retinome.errors import NotFoundError
from retinome.storage.base import MISSING_FILE_MESSAGE

_MIN_FREE_BYTES = 100_000_000
"""The space that uploads leave free: a database on the same disk needs some even to delete."""
_FSYNC_THREAD_COUNT = 16


class LocalStorage:
    """A `Storage` under `root`. It owns a thread pool, so it is not fork-safe after a write."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._fsync_executor = ThreadPoolExecutor(_FSYNC_THREAD_COUNT)
        root.mkdir(mode=0o700, parents=True, exist_ok=True)

    def write(self, prefix: str, files: Mapping[str, bytes]) -> None:
        directory = self._root / prefix
        directory.mkdir(mode=0o700, exist_ok=True)
        for name, data in files.items():
            (directory / name).write_bytes(data)
        self._sync_files(directory, list(files))

    def copy(self, source_prefix: str, prefix: str, names: Sequence[str]) -> None:
        directory = self._root / prefix
        directory.mkdir(mode=0o700, exist_ok=True)
        for name in names:
            try:
                (directory / name).hardlink_to(self._root / source_prefix / name)
            except OSError:  # The file system has no hard links, or the source is missing.
                (directory / name).write_bytes(self.read(source_prefix, name))
        self._sync_files(directory, names)

    def read(self, prefix: str, name: str) -> bytes:
        try:
            return (self._root / prefix / name).read_bytes()
        except FileNotFoundError as error:
            raise NotFoundError(MISSING_FILE_MESSAGE) from error

    def list_names(self, prefix: str) -> list[str]:
        return [path.name for path in (self._root / prefix).glob("*")]

    def remove(self, prefix: str) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self._root / prefix)

    def check(self) -> None:
        self._root.stat()

    def _sync_files(self, directory: Path, names: Sequence[str]) -> None:
        # Concurrent fsync calls take little longer than a single one.
        paths = [*(directory / name for name in names), directory, self._root]
        list(self._fsync_executor.map(_fsync_path, paths))
        usage = shutil.disk_usage(self._root)
        # On a small disk, the reserve is a tenth of the capacity.
        if usage.free < min(_MIN_FREE_BYTES, usage.total // 10):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def _fsync_path(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
