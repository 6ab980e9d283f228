"""The columns of a table of results, and the cells of its rows, in any file format."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from retinome.constants import Modality
from retinome.exports.biomarker_columns import BiomarkerColumn, list_biomarker_columns
from retinome.exports.model_columns import ModelOutput, iter_model_outputs
from retinome.exports.result_columns import RESULT_COLUMNS, VISIT_COLUMNS, Cell, CellType
from retinome.request_metadata import Visit
from retinome.schemas import Result
from retinome.tabular.table import normalize_key


@dataclass(frozen=True)
class ResultRow:
    """An input file with its result, or with the error that rejected it."""

    file: str
    result: Result | None
    error: str | None = None
    extra: Mapping[str, Cell] = field(default_factory=dict)
    """The values of the caller's own columns, by column name."""
    visit: Visit | None = None
    """By default that of `result`. The server's can change after the result is stored."""


class TableColumn(NamedTuple):
    """A column's type, and its entry in the data dictionary."""

    name: str
    definition: str = ""
    cell_type: CellType = str
    unit: str | None = None
    source: str | None = None
    version: int | None = None


@dataclass(frozen=True)
class TableLayout:
    """The columns: `file`, `extra_columns`, metadata, `model_outputs`, then the biomarkers."""

    modalities: Collection[Modality]
    extra_columns: Collection[TableColumn] = ()
    definitions_versions: Collection[str] = ()
    """Those of the table's results; by default, the current one."""
    model_outputs: Collection[ModelOutput] = ()

    @cached_property
    def columns(self) -> list[TableColumn]:
        columns = [
            TableColumn("file", "The input's name"),
            *self.extra_columns,
            TableColumn("error", "Why the input was refused; empty if it has a result"),
            *(TableColumn(name, VISIT_COLUMNS[name]) for name in self._visit_names),
            *(
                TableColumn(name, column.definition, column.cell_type)
                for name, column in RESULT_COLUMNS.items()
            ),
            *(
                TableColumn(output.column_name, output.definition, output.cell_type)
                for output in self._outputs_by_key.values()
            ),
        ]
        for column in self._biomarker_columns:
            unit, definition, source = column.describe()
            columns.append(
                TableColumn(column.name, definition, float, unit, source, column.version)
            )
        return columns

    def get_cells(self, row: ResultRow) -> list[Cell]:
        """Return the cell of `row` in each of `columns`."""
        result = row.result
        visit = row.visit or (result.image if result else None)
        visit_cells = {name: getattr(visit, name, None) for name in VISIT_COLUMNS}
        cells: list[Cell] = [row.file]
        for column, key in zip(self.extra_columns, self._extra_keys, strict=True):
            cell = row.extra.get(column.name)
            cells.append(visit_cells.get(key, cell) if cell in ("", None) else cell)
        cells += [row.error, *map(visit_cells.get, self._visit_names)]
        if result is None:
            return cells + [None] * (len(self.columns) - len(cells))
        outputs = iter_model_outputs(result.predictions, result.estimates, result.reference_ranges)
        values_by_key = {output.key: value for output, value in outputs}
        return [
            *cells,
            *(column.get_value(result) for column in RESULT_COLUMNS.values()),
            *map(values_by_key.get, self._outputs_by_key),
            *(column.get_value(result) for column in self._biomarker_columns),
        ]

    @cached_property
    def _extra_keys(self) -> list[str]:
        return [normalize_key(column.name) for column in self.extra_columns]

    @cached_property
    def _visit_names(self) -> list[str]:
        return [name for name in VISIT_COLUMNS if name not in self._extra_keys]

    @cached_property
    def _outputs_by_key(self) -> dict[str, ModelOutput]:
        outputs = sorted(self.model_outputs, key=lambda output: (output.classifier, output))
        return {output.key: output for output in outputs}

    @cached_property
    def _biomarker_columns(self) -> list[BiomarkerColumn]:
        return list_biomarker_columns(self.modalities, self.definitions_versions)


class ResultTable(NamedTuple):
    """A layout and its rows, which may be read only once."""

    layout: TableLayout
    rows: Iterable[ResultRow]
