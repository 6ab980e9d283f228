"""The tables of an output directory: the biomarkers, their dictionary and the contact sheet."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from retinome.batch.contact_sheet import Card, make_card, render_contact_sheet
from retinome.batch.journal import RowRecord
from retinome.batch.output_directory import (
    CONTACT_SHEET_FILE_NAME,
    DICTIONARY_FILE_NAME,
    DIRECTORY_COLUMN,
    PARQUET_FILE_NAME,
    TABLE_FILE_NAME,
    read_result,
)
from retinome.constants import Modality
from retinome.exports.csv_table import generate_csv_lines, generate_dictionary_lines
from retinome.exports.label_columns import describe_label_column
from retinome.exports.model_columns import ModelOutput, iter_model_outputs
from retinome.exports.table_layout import ResultRow, TableColumn, TableLayout
from retinome.runtime.atomic_write import write_atomically
from retinome.tabular.table import normalize_key

_DIRECTORY_DEFINITION = "The folder, beside this table, that holds the result and the masks"
_LABEL_DEFINITION = "From the manifest, the data set's own labels, or an edit of this table"


def write_tables(records: Sequence[RowRecord], output_directory: Path) -> None:
    """Write the tables. Results are read back one at a time, so memory use stays constant."""
    # Imported here so that the worker processes do not load pyarrow.
    from retinome.exports.parquet_table import generate_parquet_chunks

    cards: list[Card] = []

    def iter_rows_and_collect_cards() -> Iterator[ResultRow]:
        for row in _iter_rows(records, output_directory):
            cards.append(make_card(row, output_directory))
            yield row

    records = _unify_label_names(records)
    layout = _make_layout(records, output_directory)
    csv_lines = generate_csv_lines(layout, _iter_rows(records, output_directory))
    _write_text(output_directory / TABLE_FILE_NAME, csv_lines)
    _write_text(output_directory / DICTIONARY_FILE_NAME, generate_dictionary_lines(layout))
    with write_atomically(output_directory / PARQUET_FILE_NAME) as path, path.open("wb") as file:
        file.writelines(generate_parquet_chunks(layout, iter_rows_and_collect_cards()))
    _write_text(output_directory / CONTACT_SHEET_FILE_NAME, render_contact_sheet(cards))


def _iter_rows(records: Iterable[RowRecord], output_directory: Path) -> Iterator[ResultRow]:
    return (_make_row(record, output_directory) for record in records)


def _write_text(destination: Path, chunks: Iterable[str]) -> None:
    with (
        write_atomically(destination) as path,
        path.open("w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        file.writelines(chunks)


def _unify_label_names(records: Sequence[RowRecord]) -> list[RowRecord]:
    """Return `records` with one spelling of each label, since `Age` and `age` are one column."""
    names = dict.fromkeys(name for record in records for name in record.labels)
    names_by_key = {normalize_key(name): name for name in names}
    spellings = {name: names_by_key[normalize_key(name)] for name in names}
    return [
        replace(record, labels={spellings[name]: cell for name, cell in record.labels.items()})
        for record in records
    ]


def _make_layout(records: Sequence[RowRecord], output_directory: Path) -> TableLayout:
    modalities, versions, outputs = set[Modality](), set[str](), set[ModelOutput]()
    for row in _iter_rows(records, output_directory):
        if result := row.result:
            modalities.add(result.image.modality)
            versions.add(result.provenance.definitions)
            outputs.update(
                dict(
                    iter_model_outputs(
                        result.predictions, result.estimates, result.reference_ranges
                    )
                )
            )
    label_columns = [
        describe_label_column(
            name, _LABEL_DEFINITION, (record.labels.get(name, "") for record in records)
        )
        for name in dict.fromkeys(name for record in records for name in record.labels)
    ]
    extra_columns = [TableColumn(DIRECTORY_COLUMN, _DIRECTORY_DEFINITION), *label_columns]
    return TableLayout(modalities, extra_columns, versions, outputs)


def _make_row(record: RowRecord, output_directory: Path) -> ResultRow:
    if record.error:
        return ResultRow(record.name, None, record.error, record.labels)
    try:
        result = read_result(output_directory / record.directory_name)
    except OSError, ValueError:
        error = "The result was deleted or damaged. Analyse the input again."
        return ResultRow(record.name, None, error, record.labels)
    extra_values = {DIRECTORY_COLUMN: record.directory_name, **record.labels}
    return ResultRow(record.name, result, None, extra_values)
