"""Table export of stored analyses, read one page at a time so that memory use is constant."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import batched
from typing import Any

from pydantic import Field
from sqlalchemy import Select, case, select
from sqlalchemy.orm import Session

from retinome.backend.analyses.repository import list_analyses
from retinome.backend.analyses.results import load_results
from retinome.backend.store import Store
from retinome.base_schema import Schema
from retinome.biomarkers.catalog import DEFINITIONS_VERSION
from retinome.biomarkers.versions import list_definitions_versions
from retinome.db.models.analyses import AnalysisRow, PredictionRow, ResultJsonRow
from retinome.exports.csv_table import generate_csv_lines
from retinome.exports.model_columns import ModelOutput, iter_model_outputs
from retinome.exports.result_columns import Cell
from retinome.exports.table_layout import ResultRow, ResultTable, TableColumn, TableLayout
from retinome.schemas import Estimate, Prediction, RangeComparison

_PAGE_SIZE = 100
_EXTRA_COLUMNS = ("id", "reference", "status", "superseded_by")


class _ModelOutcomes(Schema):
    """The part of a `Result` that determines its model columns."""

    predictions: list[Prediction]
    estimates: list[Estimate]
    reference_ranges: list[RangeComparison] = Field(default_factory=list)


def iter_analyses_csv(store: Store, query: Select[AnalysisRow]) -> Iterator[str]:
    """Return the lines of `open_analyses_table` as CSV."""
    return generate_csv_lines(*open_analyses_table(store, query))


def open_analyses_table(store: Store, query: Select[AnalysisRow]) -> ResultTable:
    """Return a table with one row per analysis of `query`, with or without a result."""

    def get_extra_cells(analysis: AnalysisRow) -> dict[str, Cell]:
        return {
            "id": analysis.id,
            "reference": analysis.reference,
            "status": analysis.job.status,
            "superseded_by": analysis.superseded_by,
        }

    with store.transaction() as session:
        layout = load_layout(session, query, list(map(TableColumn, _EXTRA_COLUMNS)))
    rows = iter_result_rows(store, partial(list_analyses, query=query), get_extra_cells)
    return ResultTable(layout, rows)


def load_layout(
    session: Session, query: Select[Any], extra_columns: Sequence[TableColumn] = ()
) -> TableLayout:
    """Return the layout for the results of `query`, which selects from or joins `AnalysisRow`."""
    modalities = session.scalars(query.with_only_columns(AnalysisRow.modality).distinct()).all()
    analysis_ids = session.scalars(query.with_only_columns(AnalysisRow.id)).all()
    versions, outputs = set[str](), set[ModelOutput]()
    # The JSON documents are searched in batches, to keep statements short.
    for batch in batched(analysis_ids, _PAGE_SIZE, strict=False):
        versions.update(_list_definitions_versions(session, batch))
        outputs.update(_iter_model_outputs(session, batch))
    return TableLayout(list(filter(None, modalities)), extra_columns, versions, outputs)


def _list_definitions_versions(session: Session, analysis_ids: Sequence[str]) -> Sequence[str]:
    conditions = [
        (ResultJsonRow.document.contains(f'"definitions":"{version}"'), version)
        for version in list_definitions_versions()
        if version != DEFINITIONS_VERSION
    ]
    query = select(case(*conditions, else_=DEFINITIONS_VERSION)).distinct()
    return session.scalars(query.where(ResultJsonRow.analysis_id.in_(analysis_ids))).all()


def _iter_model_outputs(session: Session, analysis_ids: Sequence[str]) -> Iterator[ModelOutput]:
    classes = select(PredictionRow.classifier, PredictionRow.label).distinct()
    for row in session.execute(classes.where(PredictionRow.analysis_id.in_(analysis_ids))):
        yield ModelOutput("probability", *row)
    # Only the documents record decisions, estimates and percentiles.
    document = ResultJsonRow.document
    documents = select(document).where(
        ResultJsonRow.analysis_id.in_(analysis_ids),
        document.contains('"decision":{')
        | document.contains('"estimates":[{')
        | document.contains('"reference_ranges":[{'),
    )
    for outcomes in map(_ModelOutcomes.model_validate_json, session.scalars(documents)):
        for output, _ in iter_model_outputs(
            outcomes.predictions, outcomes.estimates, outcomes.reference_ranges
        ):
            yield output


def iter_result_rows(
    store: Store,
    read_page: Callable[..., tuple[list[AnalysisRow], str | None]],
    get_extra_cells: Callable[[AnalysisRow], Mapping[str, Cell]],
    get_name: Callable[[AnalysisRow], str] = lambda row: row.file_name or "",
) -> Iterator[ResultRow]:
    """Yield an export row for each analysis, using one short transaction per page.

    `read_page(session, cursor=, limit=)` returns a page of analyses and the next cursor.
    `get_extra_cells` returns the cells that an export adds to the standard columns, and `get_name`
    the cell of the column `file`.
    """
    cursor = None
    while True:
        with store.transaction() as session:
            analyses, cursor = read_page(session, cursor=cursor, limit=_PAGE_SIZE)
            succeeded_ids = [row.id for row in analyses if row.job.status == "succeeded"]
            results = load_results(session, succeeded_ids)
        for row in analyses:
            yield ResultRow(
                get_name(row),
                results.get(row.id),
                row.job.error_detail,
                get_extra_cells(row),
                row.visit,
            )
        if cursor is None:
            return
