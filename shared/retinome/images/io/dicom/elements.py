"""Access to DICOM elements that may be absent, empty, multi-valued or coded."""

from collections.abc import Mapping
from typing import Any

from pydicom import Dataset
from pydicom.multival import MultiValue


def get_text(dataset: Dataset, keyword: str) -> str:
    """Return the value of the element `keyword` as text; empty if it is absent."""
    return str(dataset.get(keyword) or "")


def get_values(dataset: Dataset, keyword: str) -> list[Any]:
    """Return the values of the element `keyword`; empty if it is absent."""
    value = dataset.get(keyword)
    if isinstance(value, MultiValue):
        return list(value)
    return [value] if value else []


def get_first_item(dataset: Dataset, keyword: str) -> Dataset:
    """Return the first item of the sequence `keyword`; an empty dataset if it has none."""
    return next(iter(dataset.get(keyword) or []), Dataset())


def get_code_meanings(
    dataset: Dataset, keyword: str, meanings_by_code: Mapping[str, str] | None = None
) -> list[str]:
    """Return the lowercase meaning of each item of the code sequence `keyword`.

    `meanings_by_code` takes precedence over CodeMeaning, which may be missing or translated.
    """
    return [
        (meanings_by_code or {}).get(get_text(item, "CodeValue"))
        or get_text(item, "CodeMeaning").lower()
        for item in dataset.get(keyword) or []
    ]
