"""Recognize numeric columns that describe the subject, the visit or the framing, not the retina."""

import re
from contextlib import suppress
from datetime import datetime

import numpy as np

from retinome.tabular.table import Column, normalize_key
from retinome.types import FloatArray, IntArray

_ENTITY = (
    r"(pat|patient|subj|subject|participant|person|scan|image|img|record|case|study|series"
    r"|instance|accession|acquisition|content|exam|examination|visit|session|sample|chart|file"
    r"|birth|capture|order|encounter|enrol+(ment)?|screening|follow ?up|assessment|nhs)"
)
# Each alternative matches the words of a name, joined by spaces.
_METADATA_NAME = re.compile(
    rf"({_ENTITY}s? ?)?"
    r"(no|nr|num|number|index|idx|row|cent(re|er)|eye|laterality|split|fold|label|class|group"
    r"|quality( score)?|sharpness|signal strength|cent(red|ered|ring|ering)( on)?|id|age|sex"
    r"|uid|code|key|date|time|day|month|dt)( (code|no|nr|number|\d+))?"
    rf"|{_ENTITY}"
    r"|(.* )?(ids?|uid|uuid|eid|pid|identifier|pseudonym|mrn|accession|serial|barcode|age|sex"
    r"|gender|site|hospital|clinic|camera|device|scanner|operator|batch|visit|year|dates?|\w*datum"
    r"|fecha|naissance|nascita|nacimiento|nascimento|dateof\w+|\w*nummer|ptid|rid"
    r"|datetime|timestamp|birth|birthdate|birthday|dob|yob|diagnosis|grade|stage|edss)( .*)?"
    r"|.*offset( [xy])?|unnamed.*"
)
_MEASUREMENT_WORD = re.compile(
    r"\b(area|length|perimeter|volume|width|diameter|thickness|count|pixels?|px|[uμm]m)[23]?\b"
)
_WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z\d])|(?<=[A-Z])(?=[A-Z][a-z]{2}|\d)")
_MIN_ROWS_FOR_PATTERN = 10
_MIN_REPEATED_SUBJECTS = 5
_MIN_SERIAL_DIGITS = 9
_YEAR_RANGE = (1900, 2100)
_SERIAL_DATE_RANGE = (32_874, 51_136)
"""1990 to 2040, in the days since 1900 that a spreadsheet stores for a date."""
_MIN_DATE_FRACTION = 0.9
"""The other cells may be typing errors."""
_MAX_DATE_SAMPLE_SIZE = 100
_DATE_FORMATS = ("%Y%m%d", "%d%m%Y", "%m%d%Y", "%Y%m", "%y%m%d", "%d%m%y", "%m%d%y")


def has_metadata_name(column_name: str) -> bool:
    """Return True for a name such as `age`, `Pat_Nr` or `StudyDate`, in any naming convention."""
    return normalize_key(column_name).startswith("field.") or any(
        map(_METADATA_NAME.fullmatch, _list_spellings(column_name))
    )


def has_metadata_values(
    column: Column, values: FloatArray, labels: IntArray | None, subjects: IntArray
) -> bool:
    """Return True if the `values` of `column` are dates, ids or a recoding of `labels`.

    `values`, `labels` and `subjects` have shape (rows,). A column named like a measurement, such
    as `vessel_area_px`, is not a date or an id, although it may have the range or the order of one.
    """
    is_present = ~np.isnan(values)
    present = values[is_present]
    if len(present) < _MIN_ROWS_FOR_PATTERN or not np.ptp(present):
        return False
    if labels is not None and _is_recoding(present, labels[is_present]):
        return True
    if any(map(_MEASUREMENT_WORD.search, _list_spellings(column.name))):
        return False
    if _is_date_column(present):
        return True
    if (present != np.round(present)).any():
        return False
    return (
        _is_counter(present)
        or _is_subject_id(present, subjects[is_present])
        or _is_serial_number(present)
        or any(re.fullmatch(r"0\d+", cell) for cell in column.cells)
    )


def _list_spellings(column_name: str) -> list[str]:
    """Return the words of `column_name` joined by spaces, with and without splitting camel case."""
    return [
        " ".join(re.findall(r"[^\W_]+", normalize_key(spelling)))
        for spelling in (column_name, _WORD_BOUNDARY.sub(" ", column_name))
    ]


def _is_recoding(values: FloatArray, labels: IntArray) -> bool:
    """Return True if `values` are constant within each class of `labels`."""
    return not any(np.ptp(values[labels == label]) for label in np.unique(labels))


def _is_counter(integers: FloatArray) -> bool:
    """Return True if `integers` increase strictly, or are consecutive in any order."""
    is_consecutive = (np.diff(np.sort(integers)) == 1).all()
    return bool((np.diff(integers) > 0).all() or is_consecutive)


def _is_subject_id(integers: FloatArray, subjects: IntArray) -> bool:
    """Return True if `integers` and `subjects` correspond one to one, over repeated subjects."""
    row_counts = np.unique(subjects, return_counts=True)[1]
    pair_count = len(set(zip(integers, subjects, strict=True)))
    return bool(
        (row_counts > 1).sum() >= _MIN_REPEATED_SUBJECTS
        and pair_count == len(row_counts) == len(set(integers))
    )


def _is_serial_number(integers: FloatArray) -> bool:
    """Return True if `integers` are long numbers of one length."""
    return len(f"{integers.min():.0f}") == len(f"{integers.max():.0f}") >= _MIN_SERIAL_DIGITS


def _is_date_column(values: FloatArray) -> bool:
    """Return True for years, a spreadsheet's serial dates, and dates such as 20240131.

    Zero and negative numbers are ignored, as they are common codes for a missing date.
    """
    if values.max() < _YEAR_RANGE[0] or not np.ptp(values := values[values > 0]):
        return False
    for lower, upper in (_YEAR_RANGE, _SERIAL_DATE_RANGE):
        if ((lower <= values) & (values <= upper)).mean() >= _MIN_DATE_FRACTION:
            return True
    if (values % 1).any():
        return False
    texts = [f"{value:.0f}" for value in values[:: len(values) // _MAX_DATE_SAMPLE_SIZE + 1]]
    return any(
        np.mean([_is_date(text, date_format) for text in texts]) >= _MIN_DATE_FRACTION
        for date_format in _DATE_FORMATS
    )


def _is_date(digits: str, date_format: str) -> bool:
    """Return True if `digits` is a date in `date_format`, which may have lost one leading zero."""
    for text in (digits, f"0{digits}"):
        with suppress(ValueError):
            date = datetime.strptime(text, date_format)
            if date.strftime(date_format) == text and _YEAR_RANGE[0] <= date.year <= _YEAR_RANGE[1]:
                return True
    return False
