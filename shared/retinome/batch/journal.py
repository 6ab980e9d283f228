"""The rows of an output directory, kept across runs in an append-only file."""

import csv
import fcntl
import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from itertools import takewhile
from pathlib import Path

from retinome.batch.output_directory import DIRECTORY_COLUMN, TABLE_FILE_NAME
from retinome.biomarkers.catalog import CATALOG
from retinome.constants import MODEL_COLUMN_PREFIXES
from retinome.errors import InvalidInputError
from retinome.exports.label_columns import assign_label_names, is_reserved_name
from retinome.exports.result_columns import RESULT_COLUMNS, VISIT_COLUMNS
from retinome.runtime.atomic_write import write_atomically
from retinome.tabular.csv_writer import escape_formula

_JOURNAL_FILE_NAME = ".journal.jsonl"
_BIOMARKER_NAME_DOT_COUNT = 2
_BIOMARKER_PREFIXES = {name.partition(".")[0] for name in CATALOG}
# In a table of 0.1.0, a column such as `notes` is one that the user added.
_FIRST_RELEASE_COLUMNS = frozenset(
    {"modality", "eye", "width", "height", "um_per_px", "gradable", "quality_reasons"}
    | {"predictions", "unavailable", "code_version", "weights_version", "definitions_version"}
)


@dataclass(frozen=True)
class RowRecord:
    """One row of the table. Unless `error` is set, its result is in `directory_name`."""

    name: str
    """The value of the `file` column."""
    directory_name: str
    error: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    """The values of the columns that a data set or the user added."""
    location_digest: str | None = None
    """Like the other digests, None in a row that only the table records."""
    content_digest: str | None = None
    options_digest: str | None = None
    manifest_digest: str | None = None
    """That of the path of the manifest that last listed the row."""
    manifest_columns: Sequence[str] = ()
    """The `labels` that came from that manifest."""


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Wait until no other run writes to `directory`, and exclude others during the block."""
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network file systems cannot lock a directory.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def read_records(output_directory: Path) -> list[RowRecord]:
    """Return the rows of the earlier runs into `output_directory`, in order.

    The table supplies the columns that the user added, and the rows that the journal lacks. A row
    that was deleted from the table, together with its directory, is dropped.
    Raises InvalidInputError if it is not a table that a run wrote.
    """
    records = {_to_cell(record.name): record for record in _read_journal(output_directory)}
    rows = {_to_cell(row.name): row for row in _read_table(output_directory / TABLE_FILE_NAME)}
    for name, row in rows.items():
        records[name] = replace(records.get(name, row), labels=row.labels)
    return [
        record
        for name, record in records.items()
        if name in rows
        or (record.directory_name and (output_directory / record.directory_name).is_dir())
    ]


def write_records(output_directory: Path, records: Iterable[RowRecord]) -> None:
    """Replace the journal of `output_directory` with `records`."""
    with write_atomically(output_directory / _JOURNAL_FILE_NAME) as path:
        path.write_text("".join(map(_format_line, records)), "ascii")


def append_record(output_directory: Path, record: RowRecord) -> None:
    """Add `record` to the journal, where it supersedes any earlier record of the same name."""
    with (output_directory / _JOURNAL_FILE_NAME).open("a", encoding="ascii") as file:
        file.write(_format_line(record))


def _format_line(record: RowRecord) -> str:
    return json.dumps(asdict(record)) + "\n"


def _to_cell(name: str) -> str:
    return escape_formula(name).encode(errors="replace").decode()


def _from_cell(cell: str) -> str:
    return cell[1:] if escape_formula(cell[1:]) == cell else cell


@contextmanager
def _translate_encoding_error(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise InvalidInputError(
            f"{path} would be overwritten, but is not valid UTF-8. Save it as 'CSV UTF-8', or "
            "choose another --out."
        ) from None


def _read_journal(output_directory: Path) -> Iterator[RowRecord]:
    with suppress(FileNotFoundError), (output_directory / _JOURNAL_FILE_NAME).open("rb") as file:
        for line in file:
            with suppress(ValueError):  # A killed run may leave half a line.
                yield RowRecord(**json.loads(line))


def _read_table(path: Path) -> Iterator[RowRecord]:
    if not path.is_file():
        return
    with _translate_encoding_error(path), path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.DictReader(file, restval="")
        columns = reader.fieldnames or []
        if columns and not {"file", DIRECTORY_COLUMN, "error"} <= set(columns):
            raise InvalidInputError(
                f"{path} would be overwritten, but lacks the comma-separated columns file, "
                f"{DIRECTORY_COLUMN} and error. Move it, or choose another --out."
            )
        label_columns = _find_label_columns(columns)
        for row in reader:
            labels = {
                _from_cell(name): _from_cell(row[column]) for column, name in label_columns.items()
            }
            directory_name = Path(_from_cell(row[DIRECTORY_COLUMN])).name
            if row["file"]:
                yield RowRecord(
                    _from_cell(row["file"]), directory_name, row["error"] or None, labels
                )


def _find_label_columns(columns: Sequence[str]) -> dict[str, str]:
    """Return those of a table's `columns` that Retinome did not write, with their next names."""
    is_first_release = "abstentions" not in columns
    user_positions = set(takewhile(lambda name: name != "error", columns))
    duplicate_names = {name for name, count in Counter(columns).items() if count > 1}

    def is_label(name: str) -> bool:
        if name in duplicate_names:  # The user appended it, and the reader takes the last one.
            return True
        if name in VISIT_COLUMNS:
            return is_first_release or name in user_positions
        if is_first_release and name in RESULT_COLUMNS:
            return name not in _FIRST_RELEASE_COLUMNS
        # An earlier version's biomarker may no longer be in the catalog.
        is_biomarker = (
            name.count(".") == _BIOMARKER_NAME_DOT_COUNT
            and name.partition(".")[0] in _BIOMARKER_PREFIXES
        )
        is_own_spelling = name == name.lower() or name.startswith(MODEL_COLUMN_PREFIXES)
        return not (is_biomarker or (is_own_spelling and is_reserved_name(name)))

    return assign_label_names(dict.fromkeys(filter(is_label, columns)))
