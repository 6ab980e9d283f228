"""Structured logging as JSON lines, which contain ids and never patient data.

An exception's or a third-party logger's message may quote a file's contents, so it is redacted
unless its source is on an allowlist. Retinome's loggers add fields through `extra`; by convention
`extra={"event": ...}` gives a stable name that programs can match instead of the message.
"""

import json
import logging
import re
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from types import MappingProxyType

from sqlalchemy.exc import OperationalError

from retinome.errors import ConfigurationError, UnavailableError

_RETINOME_LOGGERS = ("retinome", "retinome_api", "retinome_worker")
_TRUSTED_LOGGERS = (*_RETINOME_LOGGERS, "uvicorn", "celery", "kombu", "alembic")
_TRUSTED_ERRORS = (ConfigurationError, UnavailableError, ImportError)
_WARNING_LOCATION_PATTERN = re.compile(r".*?:\d+: \w+")
_STANDARD_RECORD_ATTRIBUTES = {*vars(logging.makeLogRecord({})), "message"}
_MAX_STACK_FRAMES = 12

_log_context: ContextVar[Mapping[str, str | None]] = ContextVar(
    "log_context", default=MappingProxyType({})
)


def configure_logging(level: str) -> None:
    """Log JSON lines to stderr: Retinome's from `level`, and other libraries' from WARNING."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for name in _RETINOME_LOGGERS:
        logging.getLogger(name).setLevel(level)


@contextmanager
def bind_log_context(**fields: str | None) -> Iterator[None]:
    """Add `fields` to every line that is logged inside the block."""
    token = _log_context.set({**_log_context.get(), **fields})
    try:
        yield
    finally:
        _log_context.reset(token)


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        package = record.name.partition(".")[0]
        is_trusted = package in _TRUSTED_LOGGERS
        fields: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage() if is_trusted else _redact_message(record),
            **_log_context.get(),
        }
        if package in _RETINOME_LOGGERS:
            fields |= {
                name: value
                for name, value in vars(record).items()
                if name not in _STANDARD_RECORD_ATTRIBUTES
            }
        if record.exc_info and (error := record.exc_info[1]):
            fields["error"] = describe_error(error)
            frames = traceback.extract_tb(error.__traceback__)[-_MAX_STACK_FRAMES:]
            fields["stack"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        return json.dumps(fields, default=str)


def _redact_message(record: logging.LogRecord) -> str:
    """Return a replacement message that gives only the source location of `record`."""
    match = record.name == "py.warnings" and _WARNING_LOCATION_PATTERN.match(record.getMessage())
    location = match[0] if match else f"{record.pathname}:{record.lineno}"
    return f"text withheld, from {location}"


def describe_error(error: BaseException) -> str:
    """Return the type name of `error`, with any part of its message that is safe to log."""
    type_name = type(error).__name__
    if isinstance(error, _TRUSTED_ERRORS):
        return f"{type_name}: {error}"
    if isinstance(error, OperationalError):
        return f"{type_name}: {error.orig}"
    return f"{type_name}: {error.strerror}" if isinstance(error, OSError) else type_name
