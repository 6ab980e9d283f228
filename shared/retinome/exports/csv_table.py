"""A table of results as CSV, and the data dictionary of its columns."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from retinome.constants import Modality
from retinome.exports.table_layout import ResultRow, TableColumn, TableLayout
from retinome.tabular.csv_writer import format_csv_line
from retinome.tabular.table import Column, Table, normalize_cell


def generate_csv_lines(layout: TableLayout, rows: Iterable[ResultRow]) -> Iterator[str]:
    """Yield the CSV header of `layout`, then one line for each of `rows`."""
    yield format_csv_line(column.name for column in layout.columns)
    for row in rows:
        yield format_csv_line(layout.get_cells(row))


def build_results_table(
    rows: Iterable[ResultRow],
    modalities: Collection[Modality],
    extra_columns: Sequence[str] = (),
    definitions_versions: Collection[str] = (),
    *,
    table_name: str,
) -> Table:
    """Return the `Table` that reading the CSV of `rows`, without model outputs, would give.

    Error messages refer to the table as `table_name`.
    """
    layout = TableLayout(modalities, list(map(TableColumn, extra_columns)), definitions_versions)
    records = [
        [column.name for column in layout.columns],
        *(
            ["" if cell is None else normalize_cell(str(cell)) for cell in layout.get_cells(row)]
            for row in rows
        ),
    ]
    line_numbers = list(range(2, len(records) + 1))  # Line 1 is the header.
    columns = [
        Column(name, cells, table_name, index, line_numbers)
        for index, (name, *cells) in enumerate(zip(*records, strict=True))
    ]
    return Table(table_name, columns)


def generate_dictionary_lines(layout: TableLayout) -> Iterator[str]:
    """Yield the CSV lines of the data dictionary of `layout`."""
    yield format_csv_line(["column", "unit", "definition", "source", "version"])
    for column in layout.columns:
        yield format_csv_line(
            [column.name, column.unit, column.definition, column.source, column.version]
        )
