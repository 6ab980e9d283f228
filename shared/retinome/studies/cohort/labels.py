"""Match the rows of a label table to image files, and join the labels to the biomarkers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from retinome.errors import InvalidInputError
from retinome.request_metadata import Visit
from retinome.studies.cohort.provenance import is_retinome_table
from retinome.tabular.reader import get_only_table, read_tables
from retinome.tabular.table import Column, Table, normalize_key, require_unique
from retinome.text import format_list

KEY_COLUMNS = ("file", "filename", "file_name", "image", "image_id", "id")
"""The names of the column that identifies a row's image, in order of preference."""
ANALYSIS_ID_COLUMN = "analysis_id"
"""The optional column that distinguishes images with the same name."""
_IDENTITY_COLUMNS = ("file", "eye", *Visit.model_fields)


def read_label_sheets(data: bytes, file_name: str) -> list[Table]:
    """Return the table of the CSV file `data`, or each of its worksheets with a key column."""
    return read_tables(data, file_name, KEY_COLUMNS, sufficient_name_count=1)


def read_label_table(data: bytes, file_name: str, image_names: Sequence[str]) -> Table:
    """Return the label table in `data`: of a workbook, the sheet that lists any of `image_names`.

    Raises InvalidInputError if several sheets do.
    """
    tables = read_label_sheets(data, file_name)
    matching_tables = [
        table
        for table in tables
        if (key_column := table.find_column(*KEY_COLUMNS))
        and any(find_matching_files(key_column.cells, image_names))
    ]
    return get_only_table(matching_tables or tables[:1])


def find_key_column(labels: Table) -> Column:
    """Return the first of KEY_COLUMNS that `labels` has.

    Raises InvalidInputError if it is absent, or has an empty or duplicate cell.
    """
    key_column = labels.find_column(*KEY_COLUMNS)
    if key_column is None:
        raise InvalidInputError(
            f"{labels.name} needs a column 'file' that names each row's image. "
            f"Its columns are {format_list(labels.column_names)}."
        )
    if "" in key_column.cells:
        row_index = key_column.cells.index("")
        raise key_column.make_cell_error(row_index, "it is empty. Enter the image's file name.")
    require_unique_images(labels, key_column)
    return key_column


def require_unique_images(table: Table, key_column: Column) -> None:
    """Raise InvalidInputError if two rows of `table` have the same key and analysis id."""
    if id_column := table.find_column(ANALYSIS_ID_COLUMN):
        pairs = zip(key_column.cells, id_column.cells, strict=True)
        key_column = replace(key_column, cells=[key and f"{key} {id}".strip() for key, id in pairs])
    require_unique(key_column)


def find_matching_files(keys: Sequence[str], file_names: Sequence[str]) -> list[list[int]]:
    """Return, for each of `keys`, the indices of the `file_names` that it can denote.

    A key may omit leading directories and the extension, unless it is some file's whole name.
    """
    indices_by_path: dict[str, set[int]] = defaultdict(set)
    indices_by_alias: dict[str, set[int]] = defaultdict(set)
    for file_index, file_name in enumerate(file_names):
        path = _normalize_path(file_name)
        indices_by_path[str(path)].add(file_index)
        for alias in _generate_aliases(path):
            indices_by_alias[alias].add(file_index)
    paths = (str(_normalize_path(key)) for key in keys)
    return [sorted(indices_by_path[path] or indices_by_alias[path]) for path in paths]


def match_files(
    labels: Table, file_names: Sequence[str], analysis_ids: Sequence[str] = ()
) -> list[int]:
    """Return, for each row of `labels`, the index of its file in `file_names`.

    `analysis_ids`, one per file, resolve a name that several files have. Raises InvalidInputError
    unless every row matches exactly one file, and no two rows match the same file.
    """
    key_column = find_key_column(labels)
    cells = key_column.cells
    matches = find_matching_files(cells, file_names)
    if analysis_ids and (id_column := labels.find_column(ANALYSIS_ID_COLUMN)):
        matches = [
            [index for index in indices if analysis_ids[index] == normalize_key(row_id)] or indices
            for indices, row_id in zip(matches, id_column.cells, strict=True)
        ]
    if unmatched := [cell for cell, indices in zip(cells, matches, strict=True) if not indices]:
        raise InvalidInputError(
            f"{key_column.table_name} has labels without images: {format_list(unmatched)}. "
            "Add the images, or remove their rows."
        )
    return resolve_matches(key_column, matches, file_names, analysis_ids)


def resolve_matches(
    key_column: Column,
    matches: Sequence[Sequence[int]],
    file_names: Sequence[str],
    analysis_ids: Sequence[str] = (),
) -> list[int]:
    """Return the only index in each of `matches`, which lists the files of a cell of `key_column`.

    Raises InvalidInputError if a row matches several `file_names`, or two rows match one.
    """
    cells = key_column.cells
    row_by_file: dict[int, int] = {}
    for row_index, file_indices in enumerate(matches):
        if len(file_indices) > 1:
            names = [file_names[index] for index in file_indices]
            instruction = "Enter the full name."
            if analysis_ids and len(set(names)) < len(names):
                names = [f"{file_names[index]} ({analysis_ids[index]})" for index in file_indices]
                instruction = f"Enter one of these ids in a column '{ANALYSIS_ID_COLUMN}'."
            raise key_column.make_cell_error(
                row_index,
                f"'{cells[row_index]}' matches several images: {format_list(names)}. {instruction}",
            )
        file_index = file_indices[0]
        if (first_row_index := row_by_file.setdefault(file_index, row_index)) != row_index:
            line_number = key_column.line_numbers[first_row_index]
            raise key_column.make_cell_error(
                row_index, f"it is a duplicate of row {line_number}: {file_names[file_index]}."
            )
    return list(row_by_file)


def join_labels(biomarkers: Table, labels: Table) -> Table:
    """Return one row per row of `labels`, joined to its image's row of `biomarkers`.

    Unlabeled images are excluded, and listed in the notes. Of a column in both tables, `file`,
    `eye` and the visit's come from `labels`. Any other is taken from `biomarkers`, and the label
    column is renamed `labels.<name>`, or dropped if `labels` is an earlier export of the results.
    """
    file_names = biomarkers["file"].cells
    id_column = biomarkers.find_column(ANALYSIS_ID_COLUMN)
    row_indices = match_files(labels, file_names, id_column.cells if id_column else ())
    label_columns = []
    for column in labels.columns:
        if (
            not biomarkers.find_column(column.name)
            or normalize_key(column.name) in _IDENTITY_COLUMNS
        ):
            label_columns.append(column)
        elif not is_retinome_table(labels) and normalize_key(column.name) != ANALYSIS_ID_COLUMN:
            label_columns.append(replace(column, name=f"labels.{column.name}"))
    label_keys = {normalize_key(column.name) for column in label_columns}
    biomarker_columns = [
        column
        for column in biomarkers.select_rows(row_indices).columns
        if normalize_key(column.name) not in label_keys
    ]
    unlabeled_indices = sorted(set(range(len(file_names))) - set(row_indices))
    unlabeled = [file_names[index] for index in unlabeled_indices]
    notes = [f"Left out, having no label: {format_list(unlabeled)}."] if unlabeled else []
    return Table(labels.name, [*label_columns, *biomarker_columns], [*labels.notes, *notes])


def is_file_name_alias(key: str, file_name: str) -> bool:
    """Return True if `key` is `file_name`, possibly without leading directories or extension."""
    # 0.1.0 read a workbook's numbers without the leading zeros of their format.
    keys = {str(_normalize_path(spelling)) for spelling in (key, key.lstrip("0") or "0")}
    return not keys.isdisjoint(_generate_aliases(_normalize_path(file_name)))


def _normalize_path(file_name: str) -> PurePosixPath:
    return PurePosixPath(normalize_key(file_name).replace("\\", "/"))


def _generate_aliases(path: PurePosixPath) -> Iterator[str]:
    """Yield each trailing subpath of `path`, with and without its extension."""
    for start in range(len(path.parts)):
        subpath = "/".join(path.parts[start:])
        yield subpath
        yield subpath.removesuffix(path.suffix)
