"""The label table of a cohort, and the size limit of uploaded tables."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from sqlalchemy import bindparam, select, update
from sqlalchemy.orm import Session, lazyload

from retinome.backend import audit
from retinome.backend.cohorts.repository import get_cohort, list_inputs, touch_cohort
from retinome.backend.cohorts.sheet_metadata import read_sheet_overrides, update_visits
from retinome.backend.store import Store
from retinome.db.models.cohorts import LabelsRow, MemberRow
from retinome.errors import ConflictError, RequestError, TooLargeError, prefix_errors
from retinome.inputs.uploads import Upload, get_uncompressed_size
from retinome.request_metadata import ImageMetadataOverrides
from retinome.studies.cohort.labels import (
    ANALYSIS_ID_COLUMN,
    KEY_COLUMNS,
    find_key_column,
    is_file_name_alias,
    match_files,
    read_label_sheets,
    read_label_table,
)
from retinome.tabular.csv_writer import format_csv_line
from retinome.tabular.reader import is_parquet
from retinome.tabular.table import Table, normalize_cell, normalize_key

MAX_INLINE_TABLE_MB = 16
"""The largest uncompressed table that the API process parses itself."""
_ASSIGN_LABEL = (
    update(MemberRow)
    .where(MemberRow.cohort_id == bindparam("cohort"), MemberRow.input_id == bindparam("id"))
    .values(label_index=bindparam("index"))
)


def check_table_size(upload: Upload, max_size_mb: float) -> float:
    """Return the uncompressed size of `upload` in MB. Raises TooLargeError over `max_size_mb`."""
    size_mb = get_uncompressed_size(upload) / 1e6
    if size_mb <= max_size_mb and is_parquet(data := upload.read()):
        from retinome.tabular.parquet_file import estimate_parquet_size  # Slow to import.

        size_mb = estimate_parquet_size(data, upload.name) / 1e6
    if size_mb > max_size_mb:
        raise TooLargeError(
            f"{upload.name} has {size_mb:.1f} MB uncompressed, more than the limit of "
            f"{max_size_mb:g} MB. Remove what the study does not need, and save it as CSV."
        )
    return size_mb


def replace_labels(
    store: Store, cohort_id: str, upload: Upload, actor: audit.Actor
) -> dict[str, ImageMetadataOverrides]:
    """Store `upload` as the labels of `cohort_id`, and assign each of its rows to one analysis.

    Returns the metadata of each row by analysis id; the patient and the date are already set.
    Raises InvalidInputError unless each row matches a different input of the cohort.
    """
    with store.transaction() as session:
        get_cohort(session, cohort_id)
        inputs = list_inputs(session, cohort_id)
    check_table_size(upload, MAX_INLINE_TABLE_MB)
    data = upload.read()
    input_names = [item.name for item in inputs]
    table = read_label_table(data, upload.name, input_names)
    input_indices = match_files(table, input_names, [item.analysis_id for item in inputs])
    analysis_ids = [inputs[index].analysis_id for index in input_indices]
    overrides_by_id = dict(zip(analysis_ids, read_sheet_overrides(table), strict=True))
    labels = LabelsRow(
        cohort_id=cohort_id,
        file_name=upload.name,
        columns=table.column_names,
        rows=len(table),
        images=[input_names[index] for index in input_indices],
        data=data,
    )
    assignments = [
        {"cohort": cohort_id, "id": inputs[input_index].input_id, "index": row_index}
        for row_index, input_index in enumerate(input_indices)
    ]
    with store.transaction() as session:
        touch_cohort(session, cohort_id)
        session.merge(labels)
        session.execute(update(MemberRow).filter_by(cohort_id=cohort_id).values(label_index=None))
        session.connection().execute(_ASSIGN_LABEL, assignments)
        update_visits(session, overrides_by_id)
        audit.record_event(session, actor, "label_cohort", cohort_id)
    return overrides_by_id


def load_sheet_overrides(store: Store, cohort_id: str) -> dict[int, ImageMetadataOverrides]:
    """Return the metadata in the labels of `cohort_id` by row index; empty if they are invalid."""
    # Version 0.1.0 stored a sheet without validating these columns.
    with store.transaction() as session, suppress(RequestError):
        if labels := session.get(LabelsRow, cohort_id):
            return dict(enumerate(read_sheet_overrides(read_stored_table(labels))))
    return {}


def read_labels(session: Session, cohort_id: str) -> Table | None:
    """Return the label rows of the current analyses of `cohort_id`; None if it has no labels.

    The columns `file` and `analysis_id` hold the full name and the id of each row's analysis.
    """
    labels = get_cohort(session, cohort_id).labels
    if labels is None:
        return None
    table = read_stored_table(labels)
    names_by_index = dict(enumerate(labels.images))
    inputs_by_index = {
        item.label_index: item
        for item in list_inputs(session, cohort_id)
        # The names differ if the labels were replaced during the upload of this input.
        if item.label_index is not None and names_by_index.get(item.label_index) == item.name
    }
    row_indices = sorted(index for index, item in inputs_by_index.items() if not item.is_excluded)
    inputs = [inputs_by_index[index] for index in row_indices]
    table = table.select_rows(row_indices)
    key_column = find_key_column(table)
    identity_columns = {
        "file": [normalize_cell(item.name) for item in inputs],
        ANALYSIS_ID_COLUMN: [item.analysis_id for item in inputs],
    }
    columns = [
        *(replace(key_column, name=name, cells=cells) for name, cells in identity_columns.items()),
        *(column for column in table.columns if normalize_key(column.name) not in identity_columns),
    ]
    omitted_counts = {
        "deleted": labels.rows - len(inputs_by_index),
        "excluded": len(inputs_by_index) - len(inputs),
    }
    notes = [
        f"Label rows left out, as their images were {cause}: {count:,}."
        for cause, count in omitted_counts.items()
        if count
    ]
    return Table(table.name, columns, notes)


def retain_label_rows(
    session: Session, labels: LabelsRow, table: Table, row_indices: Sequence[int]
) -> None:
    """Replace the file of `labels` by a CSV file with only the `row_indices` of its `table`."""
    rows = zip(*(column.cells for column in table.select_rows(row_indices).columns), strict=True)
    labels.data = "".join(map(format_csv_line, [table.column_names, *rows])).encode()
    labels.images = [labels.images[index] for index in row_indices]
    labels.rows = len(row_indices)
    new_indices = {old_index: index for index, old_index in enumerate(row_indices)}
    query = select(MemberRow).filter_by(cohort_id=labels.cohort_id).options(lazyload("*"))
    for member in session.scalars(query):
        if member.label_index is not None:
            member.label_index = new_indices.get(member.label_index)
    if not row_indices:
        session.delete(labels)


def read_stored_table(labels: LabelsRow) -> Table:
    """Return the sheet of `labels.data` whose rows were matched to `labels.images`.

    Raises an input error if an earlier release accepted the file but misread it.
    """
    with prefix_errors("Upload the cohort's labels again. "):
        for table in read_label_sheets(labels.data, labels.file_name):
            key_column = table.find_column(*KEY_COLUMNS)
            keys = key_column.cells if key_column else []
            are_aliases = map(is_file_name_alias, keys, labels.images, strict=True)
            if len(keys) == labels.rows and all(are_aliases):
                return table
        raise ConflictError(f"They were read from a hidden sheet of {labels.file_name}.")
