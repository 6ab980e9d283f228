"""A user's sheet with one row per image: its metadata, and columns to carry into the table."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from retinome.batch.fingerprints import hash_path
from retinome.batch.item import BatchItem
from retinome.errors import InvalidInputError
from retinome.exports.label_columns import assign_label_names, is_reserved_name
from retinome.images.io.reader import read_file
from retinome.request_metadata import ImageMetadataOverrides
from retinome.studies.cohort.labels import (
    KEY_COLUMNS,
    find_key_column,
    find_matching_files,
    read_label_table,
    resolve_matches,
)
from retinome.studies.cohort.provenance import is_retinome_table
from retinome.tabular.image_metadata import read_row_overrides
from retinome.tabular.table import Table, normalize_key
from retinome.text import format_list

# Clinical sheets code these in many ways, such as 1 and 2, and no measurement depends on them.
_OPTIONAL_FIELDS = ("age_years", "sex")


@dataclass(frozen=True)
class Manifest:
    """A manifest whose rows have been matched to the items of a batch."""

    items: list[BatchItem]
    """Every item, with its row if it has one."""
    matched_row_count: int
    unmatched_rows: dict[str, dict[str, str]]
    """The labels of each row that names no item, by that name."""
    location_digest: str
    warnings: list[str]


def read_manifest(path: Path, items: Sequence[BatchItem]) -> Manifest:
    """Return the manifest at `path`, matched to `items`.

    Raises InvalidInputError for invalid metadata, an ambiguous or duplicate row, or no match.
    """
    # The manifest often lies among the images.
    items = [item for item in items if not (item.path.is_file() and item.path.samefile(path))]
    known_names = [name for item in items for name in (item.name, _get_absolute_name(item.path))]
    table = _name_blank_rows(read_label_table(read_file(path), path.name, known_names))
    item_indices = _match_rows(table, items, path.parent)
    metadata, warnings = _read_metadata(table)
    exported_names = _name_columns(table)
    cells_by_name = {
        exported_names[column.name]: column.cells
        for column in table.columns
        if column.name in exported_names
    }
    labels = [
        {name: cells[row_index] for name, cells in cells_by_name.items()}
        for row_index in range(len(table))
    ]
    for row_index, index in item_indices.items():
        items[index] = replace(
            items[index], manifest_metadata=metadata[row_index], manifest_labels=labels[row_index]
        )
    warnings += [
        f"The column {name} is copied as {new_name}, because Retinome writes one of that name."
        for name, new_name in exported_names.items()
        if name != new_name and normalize_key(name) not in ImageMetadataOverrides.model_fields
    ]
    listed_indices = set(item_indices.values())
    if unlisted := [item.name for index, item in enumerate(items) if index not in listed_indices]:
        warnings.append(f"Inputs without a row in {path.name}: {format_list(unlisted)}.")
    unmatched_rows = {
        key: labels[row_index]
        for row_index, key in enumerate(find_key_column(table).cells)
        if row_index not in item_indices
    }
    if unmatched_rows:
        names = format_list(list(unmatched_rows))
        warnings.append(f"Rows of {path.name} without an image among the inputs: {names}.")
    return Manifest(items, len(item_indices), unmatched_rows, hash_path(path), warnings)


def _get_absolute_name(path: Path) -> str:
    # Unlike `Path.resolve`, this keeps two symbolic links to one file distinct.
    return os.path.abspath(path)  # noqa: PTH100


def _name_blank_rows(table: Table) -> Table:
    """Return `table` with a name such as `(row 7)` in each empty cell of its key column."""
    if (key_column := table.find_column(*KEY_COLUMNS)) is None:
        return table
    pairs = zip(key_column.cells, key_column.line_numbers, strict=True)
    named_column = replace(key_column, cells=[cell or f"(row {number})" for cell, number in pairs])
    columns = [named_column if column is key_column else column for column in table.columns]
    return replace(table, columns=columns)


def _match_rows(table: Table, items: Sequence[BatchItem], directory: Path) -> dict[int, int]:
    """Return the index in `items` by row index. `directory` is that of the manifest.

    A row may give an item's name, or else more of its path, or else its path from `directory`.
    """
    key_column = find_key_column(table)
    names = [item.name for item in items]
    files = [
        (index, _get_absolute_name(path))
        for index, item in enumerate(items)
        for path in (
            item.path,
            item.path.with_name(Path(item.name).name),
            *item.projections.values(),
        )
    ]
    paths = [path for _, path in files]
    resolved_keys = [
        _get_absolute_name(directory / key.replace("\\", "/")) for key in key_column.cells
    ]
    matches = {
        row_index: indices
        for row_index, (by_name, by_path, by_location) in enumerate(
            zip(
                find_matching_files(key_column.cells, names),
                find_matching_files(key_column.cells, paths),
                find_matching_files(resolved_keys, paths),
                strict=True,
            )
        )
        if (indices := by_name or sorted({files[index][0] for index in by_location or by_path}))
    }
    if not matches:
        raise InvalidInputError(
            f"No row of {table.name} names an input. Its column '{key_column.name}' has "
            f"{format_list(list(key_column.cells), 3)}, and the inputs are {format_list(names, 3)}."
        )
    matched_column = key_column.select_rows(list(matches))
    item_indices = resolve_matches(matched_column, list(matches.values()), names)
    return dict(zip(matches, item_indices, strict=True))


def _read_metadata(table: Table) -> tuple[list[ImageMetadataOverrides], list[str]]:
    """Return the metadata of each row, and a warning for each optional column that is invalid."""
    if is_retinome_table(table):
        # Its `um_per_px` is a result, which may already be corrected for the axial length.
        columns = [
            replace(column, name="um_per_px") if column.name == "labels.um_per_px" else column
            for column in table.columns
            if column.name != "um_per_px"
        ]
        table = replace(table, columns=columns)
    field_names, warnings = [], []
    for name in ImageMetadataOverrides.model_fields:
        try:
            if name in _OPTIONAL_FIELDS:
                read_row_overrides(table, [name])
            field_names.append(name)
        except InvalidInputError as error:
            warnings.append(f"The column {name} is copied, but not used as metadata. {error}")
    return read_row_overrides(table, field_names), warnings


def _name_columns(table: Table) -> dict[str, str]:
    """Return the exported name of each column to copy. An earlier export's results are omitted."""
    is_export = is_retinome_table(table)
    return assign_label_names(
        [
            name
            for name in table.column_names
            if normalize_key(name) != "file" and not (is_export and is_reserved_name(name))
        ]
    )
