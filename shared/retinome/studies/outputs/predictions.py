"""The held-out prediction of every row of a study's tables, as CSV files."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from retinome.studies.cohort.loader import Cohort
from retinome.studies.fitting import FittedStudy
from retinome.studies.model_selection.trainer import FittedPipeline
from retinome.studies.outputs.csv_records import Record, encode_records
from retinome.types import FloatArray, IntArray

type Columns = Mapping[str, Sequence[Any]]
type ColumnBuilder = Callable[[FloatArray, FittedPipeline], Columns]
"""Returns the prediction columns for outputs (rows, scores), and the pipeline that gave them."""

_FELLOW_ROW_REASON = "being a further row of its subject"


def render_predictions(fitted: FittedStudy, build_columns: ColumnBuilder) -> dict[str, bytes]:
    """Return `predictions.csv` and, with an external cohort, `external_predictions.csv`.

    Each has every row of its table. One that is not in the metrics has the reason in `excluded`.
    """
    plan, cv_result = fitted.plan, fitted.cv_result
    cohort, fellow_rows = plan.cohort, plan.fellow_rows
    records = _list_source_records(cohort)
    folds = zip(cv_result.best_pipelines, cv_result.test_masks, strict=True)
    for fold_number, (pipeline, test_mask) in enumerate(folds, 1):
        # A fellow row is predicted by the model that did not see its subject.
        for part in filter(None, (cohort, fellow_rows)):
            rows = np.flatnonzero(np.isin(part.data.subjects, cohort.data.subjects[test_mask]))
            _add_columns(records, part.source_indices[rows], {"fold": [fold_number] * len(rows)})
            _add_predictions(records, part.select_rows(rows), pipeline, build_columns)
    for index in fellow_rows.source_indices if fellow_rows else []:
        records[index]["excluded"] = _FELLOW_ROW_REASON
    _add_columns(records, cohort.source_indices, dict(_iterate_covariate_columns(fitted)))
    files = {"predictions.csv": encode_records(records)}
    if plan.external:
        records = _list_source_records(plan.external)
        _add_predictions(records, plan.external, fitted.final_pipeline, build_columns)
        files["external_predictions.csv"] = encode_records(records)
    return files


def _list_source_records(cohort: Cohort) -> list[Record]:
    has_analysis_ids = any(row.analysis_id for row in cohort.source_rows)
    return [
        {
            "row": row.line_number,
            "file": row.file,
            **({"analysis_id": row.analysis_id} if has_analysis_ids else {}),
            "subject": row.subject,
            "label": row.label,
            "excluded": row.exclusion,
        }
        for row in cohort.source_rows
    ]


def _add_predictions(
    records: list[Record], cohort: Cohort, pipeline: FittedPipeline, build_columns: ColumnBuilder
) -> None:
    if not len(y := cohort.data.y):
        return
    names = cohort.classes.names
    observed = [names[label] for label in y] if names else y.tolist()
    columns = build_columns(pipeline.predict_outputs(cohort.data.x), pipeline)
    _add_columns(records, cohort.source_indices, {"observed": observed, **columns})


def _iterate_covariate_columns(fitted: FittedStudy) -> Iterator[tuple[str, list[float | None]]]:
    if not (predictions := fitted.covariate_predictions):
        return
    suffixes = [f"probability.{name}" for name in fitted.plan.cohort.classes.names] or ["predicted"]
    models = {"covariates": predictions.alone, "covariates_and_retina": predictions.with_retina}
    for prefix, values in models.items():
        for suffix, column in zip(suffixes, values.T.tolist(), strict=True):
            yield f"{prefix}.{suffix}", [None if np.isnan(value) else value for value in column]


def _add_columns(records: list[Record], indices: IntArray, columns: Columns) -> None:
    for name, values in columns.items():
        for index, value in zip(indices, values, strict=True):
            records[index][name] = value
