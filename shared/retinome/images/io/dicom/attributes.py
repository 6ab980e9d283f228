"""Reading of the attributes of a source header, and conversion of text to valid DICOM values."""

from contextlib import suppress

from pydicom import Dataset, config
from pydicom.datadict import dictionary_VR
from pydicom.multival import MultiValue
from pydicom.valuerep import DA, DT, TM, validate_value

_MAX_LONG_STRING_BYTES = 64
_TEMPORAL_TYPES = {"DA": DA, "DT": DT, "TM": TM}


def to_long_string(text: str) -> str:
    """Return `text` as a valid DICOM LO: a single value of at most 64 bytes."""
    single_value = " ".join(text.replace("\\", "/").split())
    return single_value.encode()[:_MAX_LONG_STRING_BYTES].decode(errors="ignore")


def get_sanitized_value(source: Dataset, keyword: str) -> str:
    """Return the attribute `keyword` of `source` as text; "" for a malformed date, time or sex.

    Names and identifiers are never altered, because they must match the source.
    """
    vr = dictionary_VR(keyword)
    with suppress(ValueError):
        value = source.get(keyword) or ""
        # pydicom splits an identifier that contains a backslash into multiple values.
        text = "\\".join(map(str, value)) if isinstance(value, MultiValue) else str(value)
        if keyword == "StudyDescription":
            return to_long_string(text)
        if vr in _TEMPORAL_TYPES:
            text = text.replace(".", "").replace("-", "") if vr == "DA" else text.replace(":", "")
            validate_value(vr, text, config.RAISE)
            _TEMPORAL_TYPES[vr](text)  # Raises ValueError for a value such as February 30.
        return text if keyword != "PatientSex" or text in ("F", "M", "O") else ""
    return ""
