"""The examination time of a source instance, and the UTC offset of the results that refer to it."""

import math
import re
from contextlib import suppress
from datetime import date, datetime, timedelta, timezone, tzinfo

from pydicom import Dataset
from pydicom.valuerep import DA, DT, TM

from retinome.images.io.dicom.attributes import get_sanitized_value
from retinome.timestamps import PLAUSIBLE_YEARS

_MAX_UTC_OFFSET = timedelta(hours=14)
_UTC_OFFSET_STEP = timedelta(minutes=30)
_MAX_CLOCK_SKEW = timedelta(minutes=5)
_DATE_LENGTH = 8
_UTC_OFFSET_PATTERN = re.compile(r"[+-]\d\d:?\d\d|Z")


def read_acquisition_time(source: Dataset) -> date | datetime | None:
    """Return the acquisition time of `source`, or else its study, series or content time.

    The value is a date without a time of day, and naive without a UTC offset.
    """
    value = next(iter(_list_local_times(source)), None)
    return value.replace(tzinfo=_read_timezone(source)) if isinstance(value, datetime) else value


def read_examination_time(source: Dataset) -> date | datetime | None:
    """Return `read_acquisition_time` of `source`, as a date unless it has a UTC offset."""
    value = read_acquisition_time(source)
    return value.date() if isinstance(value, datetime) and not value.tzinfo else value


def to_source_timezone(timestamp: datetime, source: Dataset) -> datetime:
    """Return `timestamp` in the time zone of the dates and times of `source`.

    If `source` declares no offset, this is the local time zone. If the examination would then be
    in the future, it is the nearest offset at which it is not.
    """
    if zone := _read_timezone(source):
        return timestamp.astimezone(zone)
    local_timestamp = timestamp.astimezone()
    source_times = [
        value if isinstance(value, datetime) else datetime.combine(value, datetime.min.time())
        for value in _list_local_times(source)
    ]
    wall_time = local_timestamp.replace(tzinfo=None)
    lead = max([wall_time, *source_times]) - wall_time
    if lead <= _MAX_CLOCK_SKEW:
        return local_timestamp
    step_count = math.ceil((lead - _MAX_CLOCK_SKEW) / _UTC_OFFSET_STEP)
    offset = (local_timestamp.utcoffset() or timedelta()) + step_count * _UTC_OFFSET_STEP
    return timestamp.astimezone(timezone(offset)) if offset <= _MAX_UTC_OFFSET else local_timestamp


def _read_timezone(source: Dataset) -> tzinfo | None:
    """Return the zone of Timezone Offset From UTC, or else of Acquisition DateTime, or None."""
    offsets = (
        get_sanitized_value(source, "TimezoneOffsetFromUTC"),
        get_sanitized_value(source, "AcquisitionDateTime")[-len("+0000") :],
    )
    for offset in filter(_UTC_OFFSET_PATTERN.fullmatch, map(str.strip, offsets)):
        with suppress(ValueError):
            parsed = datetime.strptime(offset, "%z")
            if abs(parsed.utcoffset() or timedelta()) <= _MAX_UTC_OFFSET:
                return parsed.tzinfo
    return None


def _list_local_times(source: Dataset) -> list[date | datetime]:
    """Return the plausible times of `source`, in order of preference, without a zone."""
    values: list[date | datetime] = []
    text = get_sanitized_value(source, "AcquisitionDateTime")
    digit_count = len(text) - len(text.lstrip("0123456789"))
    if digit_count >= _DATE_LENGTH and int(text[:4]) in PLAUSIBLE_YEARS:
        acquired_at = DT(text)
        if acquired_at.tzinfo:  # Its own offset takes precedence over Timezone Offset From UTC.
            acquired_at = acquired_at.astimezone(_read_timezone(source))
        local_time = datetime.combine(acquired_at.date(), acquired_at.time())
        values.append(local_time if digit_count > _DATE_LENGTH else local_time.date())
    for prefix in ("Acquisition", "Study", "Series", "Content"):
        day = DA(get_sanitized_value(source, f"{prefix}Date"))
        if day and day.year in PLAUSIBLE_YEARS:
            time_of_day = TM(get_sanitized_value(source, f"{prefix}Time"))
            values.append(datetime.combine(day, time_of_day) if time_of_day else day)
    return values
