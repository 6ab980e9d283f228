"""The interface of a storage backend."""

from collections.abc import Mapping, Sequence
from typing import Protocol

MISSING_FILE_MESSAGE = "The uploaded file is no longer in the storage."


class Storage(Protocol):
    """Files grouped by prefix. Each job has one prefix, which is its id.

    Prefixes and file names are not sanitized, so they must never come from a client.
    """

    def write(self, prefix: str, files: Mapping[str, bytes]) -> None:
        """Store `files`, by name, under `prefix`. They are durable when this returns."""

    def copy(self, source_prefix: str, prefix: str, names: Sequence[str]) -> None:
        """Store the files `names` of `source_prefix` under `prefix` too, or raise NotFoundError.

        The copies outlive their sources. Neither may be overwritten afterwards.
        """

    def read(self, prefix: str, name: str) -> bytes:
        """Return the contents of the file `name` under `prefix`, or raise NotFoundError."""

    def list_names(self, prefix: str) -> list[str]:
        """Return the names of the files under `prefix`."""

    def remove(self, prefix: str) -> None:
        """Delete all files under `prefix`, if there are any."""

    def check(self) -> None:
        """Raise if the storage is unavailable."""
