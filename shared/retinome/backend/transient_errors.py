"""Translation of database and storage exceptions into Retinome's errors."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from retinome.errors import ConfigurationError, StorageFullError, UnavailableError

TRANSIENT_ERROR_TYPES = (OSError, OperationalError, PoolTimeoutError)
_DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_DISK_FULL_SQLSTATE = "53100"


def to_transient_error(error: BaseException) -> UnavailableError | None:
    """Return `error` as an UnavailableError if a retry may succeed, and None otherwise."""
    if isinstance(error, UnavailableError):
        return error
    if _is_disk_full_error(error):
        return StorageFullError("The disk is full. Delete analyses or enlarge the disk.")
    if isinstance(error, OperationalError | PoolTimeoutError):
        return UnavailableError("The database is temporarily unavailable. Retry later.")
    if isinstance(error, OSError):
        return UnavailableError(f"The file storage cannot be used: {error.strerror}.")
    return None


@contextmanager
def translate_backend_errors() -> Iterator[None]:
    """Re-raise database and OS errors as ConfigurationError, which the CLI prints in one line."""
    try:
        yield
    except OperationalError as error:
        raise ConfigurationError(f"The database cannot be used: {error.orig}") from error
    except OSError as error:
        raise ConfigurationError(f"A file or directory cannot be used: {error}") from error


def _is_disk_full_error(error: BaseException) -> bool:
    cause = getattr(error, "orig", error)
    return (
        getattr(cause, "errno", None) in _DISK_FULL_ERRNOS
        or getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        or getattr(cause, "sqlstate", None) == _DISK_FULL_SQLSTATE
    )
