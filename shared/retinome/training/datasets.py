"""Reader of a data set: `images/`, a directory of masks per structure, and `manifest.csv`."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import cast, get_args

import numpy as np

from retinome.errors import InvalidInputError
from retinome.request_metadata import normalize_choice
from retinome.studies.cohort.subjects import make_subject_key
from retinome.tabular.number_parser import NumberParser
from retinome.tabular.reader import read_table_file
from retinome.tabular.table import Column, Table, normalize_key, require_unique
from retinome.training.case import Case, Split

_VALIDATION_SUBJECT_INTERVAL = 8
_NUMERIC_COLUMN_SUFFIXES = ("_x", "_y", "_width", "_height", "_mm")
# Labels that the public sets lack. They are model-labelled: see the model card.
_MODEL_LABELS_PATH = Path(__file__).with_name("model_labels.csv")


def read_cases(directories: Iterable[Path], split: Split) -> list[Case]:
    """Return the cases of `split` in the data sets at `directories`.

    An image that is a `test` row under another name (the column `same_as`) is in no other split.
    """
    cases = [case for directory in directories for case in _read_dataset(directory.resolve())]
    excluded_names = set() if split == "test" else _find_test_duplicates(cases)
    return [case for case in cases if case.split == split and _get_name(case) not in excluded_names]


def _get_name(case: Case) -> str:
    return normalize_key(f"{case.dataset}/{case.row['id']}")


def _find_test_duplicates(cases: Sequence[Case]) -> set[str]:
    """Return the names of all cases that `same_as` links to a test row."""
    test_names = {_get_name(case) for case in cases if case.split == "test"}
    groups = (
        {_get_name(case), *map(normalize_key, case.row["same_as"].replace(";", " ").split())}
        for case in cases
        if case.row.get("same_as")
    )
    return {name for group in groups if group & test_names for name in group}


def _read_dataset(directory: Path) -> list[Case]:
    """Read all splits. Without `validation` rows, every eighth training subject is held out."""
    manifest_path = directory / "manifest.csv"
    if not manifest_path.exists():
        raise InvalidInputError(
            f"{directory} has no manifest.csv. It needs the columns id and split."
        )
    image_paths = {path.stem: path for path in (directory / "images").glob("[!.]*")}
    table = read_table_file(manifest_path, ["id", "split"])
    require_unique(table["id"])
    model_labels = {
        row["id"]: row
        for row in _parse_rows(read_table_file(_MODEL_LABELS_PATH))
        if row["dataset"] == normalize_key(directory.name)
    }
    rows = [model_labels.get(row["id"], {}) | row for row in _parse_rows(table)]
    subjects_by_key: dict[str, str] = {}
    for row in rows:
        if subject := row.get("subject"):
            row["subject"] = subjects_by_key.setdefault(make_subject_key(subject), subject)
    splits_by_subject: dict[str, str] = {}
    for index, row in enumerate(rows):
        if row.get("split", "") not in get_args(Split):
            raise table["split"].make_cell_error(index, "it must say train, validation or test.")
        if row["id"] not in image_paths:
            raise table["id"].make_cell_error(index, f"no file in images/ is named {row['id']}.")
        subject = _get_subject(row)
        if splits_by_subject.setdefault(subject, row["split"]) != row["split"]:
            raise table["split"].make_cell_error(
                index,
                f"the subject '{subject}' is in both {splits_by_subject[subject]} and "
                f"{row['split']}. Put all images of a subject in one split.",
            )
    if "validation" not in splits_by_subject.values():
        subjects = sorted(name for name, split in splits_by_subject.items() if split == "train")
        interval = _VALIDATION_SUBJECT_INTERVAL
        splits_by_subject |= dict.fromkeys(subjects[interval // 2 :: interval], "validation")
    return [
        Case(
            directory,
            image_paths[row["id"]],
            cast("Split", splits_by_subject[_get_subject(row)]),
            row,
        )
        for row in rows
    ]


def _get_subject(row: Mapping[str, str]) -> str:
    return row.get("subject") or row["id"]


def _parse_rows(table: Table) -> list[dict[str, str]]:
    """Return each row by column name, with numbers and keywords in a canonical spelling."""
    number_parser = NumberParser(table)

    def parse_cells(name: str, column: Column) -> Sequence[str]:
        if name.endswith(_NUMERIC_COLUMN_SUFFIXES):
            values = number_parser.parse_column(column)
            return ["" if np.isnan(value) else str(value) for value in values]
        if name in ("id", "same_as"):
            return column.cells
        if name in ("eye", "modality"):
            return [normalize_choice(normalize_key(cell)) for cell in column.cells]
        return [normalize_key(cell) for cell in column.cells]

    columns = {normalize_key(column.name).replace(" ", "_"): column for column in table.columns}
    cells = [parse_cells(name, column) for name, column in columns.items()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]
