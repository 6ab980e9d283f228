"""The patient's age and sex, and the camera's name, in a DICOM header."""

import re
from datetime import date

from pydicom import Dataset
from pydicom.valuerep import DA

from retinome.constants import SEXES
from retinome.images.image import Demographics
from retinome.images.io.dicom.attributes import get_sanitized_value, to_long_string
from retinome.images.io.dicom.elements import get_text
from retinome.images.io.dicom.visit import parse_visit
from retinome.images.validation import translate_decode_errors
from retinome.request_metadata import MAX_AGE_YEARS

_DAYS_PER_YEAR = 365.25
_YEARS_PER_UNIT = {"D": 1 / _DAYS_PER_YEAR, "W": 7 / _DAYS_PER_YEAR, "M": 1 / 12, "Y": 1}
_AGE_STRING = re.compile(r"([0-9]{1,3})([DWMY])")
_LAST_PLACEHOLDER_BIRTH_YEAR = 1901


def parse_demographics(header: Dataset) -> Demographics:
    """Return the age and the sex in `header`, where they are valid.

    Patient's Age is preferred, since de-identification keeps it but replaces the birth date.
    """
    with translate_decode_errors("DICOM"):
        age_years = _read_age(header) or _compute_age(header)
        sex = get_sanitized_value(header, "PatientSex")
    return Demographics(
        round(age_years, 1) if 0 < age_years <= MAX_AGE_YEARS else None,
        next((valid_sex for valid_sex in SEXES if valid_sex == sex), None),
    )


def parse_camera(header: Dataset) -> str | None:
    """Return the manufacturer and the model in `header`; None unless it has the model."""
    with translate_decode_errors("DICOM"):
        manufacturer = get_text(header, "Manufacturer")
        model = get_text(header, "ManufacturerModelName")
    name = "".join(filter(str.isprintable, f"{manufacturer} {model}"))
    return to_long_string(name) if model else None


def _read_age(header: Dataset) -> float:
    match = _AGE_STRING.fullmatch(get_sanitized_value(header, "PatientAge").strip())
    return int(match[1]) * _YEARS_PER_UNIT[match[2]] if match else 0


def _compute_age(header: Dataset) -> float:
    birth_text = get_sanitized_value(header, "PatientBirthDate")
    if not birth_text or not (acquired_at := parse_visit(header).acquired_at):
        return 0
    birth_date = DA(birth_text)
    if birth_date.year <= _LAST_PLACEHOLDER_BIRTH_YEAR:
        return 0
    return (date.fromisoformat(acquired_at[:10]) - birth_date).days / _DAYS_PER_YEAR
