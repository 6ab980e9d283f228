"""Flatten nested results into the records of a CSV file."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel

from retinome.tabular.csv_writer import format_csv_line

type Record = dict[str, Any]


def make_record(*parts: BaseModel | Mapping[str, Any] | None) -> Record:
    """Return the scalar fields of `parts` as one record; nested models and mappings are omitted.

    An interval, in a field `X_interval` or in `intervals`, becomes `X_low` and `X_high`.
    """
    record: Record = {}
    for part in filter(None, parts):
        fields = dict(part)
        for name, value in fields.items():
            if name.endswith("interval") or isinstance(value, BaseModel | Mapping | list):
                continue
            record[name] = value
            if interval := fields.get(f"{name}_interval") or fields.get("intervals", {}).get(name):
                record[f"{name}_low"], record[f"{name}_high"] = interval
    return record


def encode_records(records: Iterable[Record]) -> bytes:
    """Return `records` as UTF-8 CSV, with a column for every key that any of them has."""
    records = list(records)
    names = list(dict.fromkeys(name for record in records for name in record))
    rows = (names, *(map(record.get, names) for record in records))
    return "".join(map(format_csv_line, rows)).encode()
