"""The errors that users see. Each message names the cause and says how to correct it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar


class RetinomeError(Exception):
    """Base class of every expected error."""

    code: ClassVar[str] = "error"
    """A stable identifier for programs."""
    title: ClassVar[str] = "Error"
    status: ClassVar[int] = 500
    """The HTTP status that the API responds with. No other layer reads it."""
    is_input_error: ClassVar[bool] = False
    """Whether the request is the cause, so that other inputs can still be processed."""
    retryable: ClassVar[bool] = False
    """Whether the cause is transient, so that a job is retried without using an attempt."""


class RequestError(RetinomeError):
    """Base class of the errors that the request causes, as opposed to the system."""

    is_input_error = True


class InvalidInputError(RequestError):
    code = "invalid_input"
    status = 422
    title = "Invalid input"


class UnreadableImageError(RequestError):
    code = "unreadable_image"
    status = 422
    title = "The file cannot be read as an image"


class UnsupportedImageError(RequestError):
    code = "unsupported_image"
    status = 422
    title = "Retinome does not analyse this kind of image"


class TooLargeError(RequestError):
    code = "too_large"
    status = 413
    title = "The input is too large"


class NotFoundError(RequestError):
    code = "not_found"
    status = 404
    title = "Not found"


class ConflictError(RequestError):
    code = "conflict"
    status = 409
    title = "Not possible in the present state"


class QueueFullError(RequestError):
    code = "queue_full"
    status = 429
    title = "The queue is full"


class ConfigurationError(RetinomeError):
    code = "configuration"
    title = "Retinome is not set up correctly"


class UnavailableError(RetinomeError):
    """A transient failure of a dependency, such as the database or the storage."""

    code = "unavailable"
    status = 503
    title = "Unavailable for now"
    retryable = True


class StorageFullError(UnavailableError):
    code = "storage_full"
    status = 507
    title = "The storage is full"


@contextmanager
def prefix_errors(prefix: str) -> Iterator[None]:
    """Re-raise a RetinomeError as the same type, with `prefix` before its message."""
    try:
        yield
    except RetinomeError as error:
        raise type(error)(f"{prefix}{error}") from error
