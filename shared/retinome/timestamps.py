"""Acquisition times: ISO 8601 text that keeps its precision and its UTC offset."""

from contextlib import suppress
from datetime import UTC, date, datetime

PLAUSIBLE_YEARS = range(1901, 2200)
"""Devices write 00010101, 19000101 or 99991231 for a date that is not set."""


def normalize_timestamp(value: object) -> str:
    """Return the date, datetime or ISO 8601 text `value` in the extended ISO 8601 format.

    A date stays a date, and a time keeps its UTC offset or has none. Raises ValueError otherwise.
    """
    parsed = _parse_iso_text(value.strip()) if isinstance(value, str) else value
    if not isinstance(parsed, date):
        raise ValueError("it must be in ISO 8601, such as 2026-03-31 or 2026-03-31T09:30:00+02:00")
    if parsed.year not in PLAUSIBLE_YEARS:
        raise ValueError(f"its year must be from {PLAUSIBLE_YEARS[0]} to {PLAUSIBLE_YEARS[-1]}")
    return parsed.isoformat().replace("+00:00", "Z")


def to_utc(timestamp: str) -> datetime:
    """Return the instant of a normalized `timestamp`, for ordering. No offset counts as UTC."""
    instant = datetime.fromisoformat(timestamp)
    return instant.astimezone(UTC) if instant.tzinfo else instant.replace(tzinfo=UTC)


def get_local_date(timestamp: str) -> date:
    """Return the calendar date of a normalized `timestamp`, in its own time zone."""
    return datetime.fromisoformat(timestamp).date()


def _parse_iso_text(text: str) -> date | None:
    for parse in (date.fromisoformat, datetime.fromisoformat):
        with suppress(ValueError):
            return parse(text)
    return None
