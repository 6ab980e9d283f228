"""Export of a cohort's labels and biomarkers, with the rows in submission order."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from sqlalchemy.orm import Session

from retinome.backend.analyses.csv_export import iter_result_rows, load_layout
from retinome.backend.chains import get_chain_ids
from retinome.backend.cohorts.labels import read_labels
from retinome.backend.cohorts.repository import get_cohort, list_members, select_members
from retinome.backend.store import Store
from retinome.db.models.analyses import AnalysisRow
from retinome.db.models.cohorts import MemberRow
from retinome.exports.csv_table import (
    build_results_table,
    generate_csv_lines,
    generate_dictionary_lines,
)
from retinome.exports.label_columns import assign_label_names, describe_label_column
from retinome.exports.result_columns import Cell
from retinome.exports.table_layout import ResultRow, ResultTable, TableColumn, TableLayout
from retinome.studies.cohort.labels import ANALYSIS_ID_COLUMN
from retinome.tabular.table import Column, Table, normalize_key

_ANALYSIS_COLUMNS = (
    TableColumn(ANALYSIS_ID_COLUMN, "The id of the row's analysis"),
    TableColumn("analysis_status", "queued, running, succeeded, failed or canceled"),
)


def iter_cohort_csv(store: Store, cohort_id: str) -> Iterator[str]:
    """Return the lines of `open_cohort_table` as CSV."""
    return generate_csv_lines(*open_cohort_table(store, cohort_id))


def open_cohort_table(store: Store, cohort_id: str) -> ResultTable:
    """Return a table with one row per input and its labels, with or without a result."""
    with store.transaction() as session:
        label_columns, analysis_ids = _load_label_columns(session, cohort_id)
        extra_columns = [
            describe_label_column(name, "From the sheet of labels", column.cells)
            for name, column in label_columns.items()
        ]
        layout = _load_layout(session, cohort_id, [*extra_columns, *_ANALYSIS_COLUMNS])
        # A revision may replace a row's analysis while the table is being read.
        chain_ids = get_chain_ids(session, analysis_ids)
    row_indices = {chain_ids.get(row_id): index for index, row_id in enumerate(analysis_ids)}

    def get_extra_cells(analysis: AnalysisRow) -> dict[str, Cell]:
        cells: dict[str, Cell] = {}
        if (row_index := row_indices.get(analysis.chain_id)) is not None:
            cells = {name: column.cells[row_index] for name, column in label_columns.items()}
        return cells | {ANALYSIS_ID_COLUMN: analysis.id, "analysis_status": analysis.job.status}

    return ResultTable(layout, _iter_cohort_rows(store, cohort_id, get_extra_cells))


def iter_dictionary_csv(store: Store, cohort_id: str) -> Iterator[str]:
    """Return the lines of the data dictionary for the columns of `open_cohort_table`."""
    return generate_dictionary_lines(open_cohort_table(store, cohort_id).layout)


def build_biomarker_table(store: Store, cohort_id: str) -> Table:
    """Return the results of `cohort_id` without labels, with a column `analysis_id`."""
    with store.transaction() as session:
        layout = _load_layout(session, cohort_id)
    rows = _iter_cohort_rows(
        store, cohort_id, get_extra_cells=lambda row: {ANALYSIS_ID_COLUMN: row.id}
    )
    modalities, versions = layout.modalities, layout.definitions_versions
    return build_results_table(
        rows, modalities, [ANALYSIS_ID_COLUMN], versions, table_name="The cohort"
    )


def _load_label_columns(session: Session, cohort_id: str) -> tuple[dict[str, Column], list[str]]:
    """Return the label columns by their exported names, and the analysis id of each label row."""
    if (table := read_labels(session, cohort_id)) is None:
        return {}, []
    names = [
        name
        for name in table.column_names
        if normalize_key(name) not in ("file", ANALYSIS_ID_COLUMN)
    ]
    exported_names = assign_label_names(names, [column.name for column in _ANALYSIS_COLUMNS])
    columns = {
        exported_names[column.name]: column
        for column in table.columns
        if column.name in exported_names
    }
    return columns, list(table[ANALYSIS_ID_COLUMN].cells)


def _load_layout(
    session: Session, cohort_id: str, extra_columns: Sequence[TableColumn] = ()
) -> TableLayout:
    return load_layout(session, select_members(cohort_id).join(MemberRow.analysis), extra_columns)


def _iter_cohort_rows(
    store: Store, cohort_id: str, get_extra_cells: Callable[[AnalysisRow], Mapping[str, Cell]]
) -> Iterator[ResultRow]:
    names_by_id: dict[str, str] = {}

    def read_page(
        session: Session, cursor: str | None, limit: int
    ) -> tuple[list[AnalysisRow], str | None]:
        members, cursor = list_members(
            session, cohort_id, cursor=cursor, limit=limit, oldest_first=True
        )
        names_by_id.update({member.analysis_id: member.name for member in members})
        return [member.analysis for member in members], cursor

    yield from iter_result_rows(
        store, read_page, get_extra_cells, lambda row: names_by_id.pop(row.id)
    )
    # A concurrent deletion must abort the stream, so that a partial export cannot look complete.
    with store.transaction() as session:
        get_cohort(session, cohort_id)
