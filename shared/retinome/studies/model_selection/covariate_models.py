"""Predict from covariates alone, and from covariates and the retina, in the same outer folds.

Both models are the same penalized regression. The second has the retinal model's output as a
further term, which a few covariates could not outweigh among hundreds of raw features.
"""

from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from retinome.classifiers.predictor import FeatureScaler
from retinome.errors import InvalidInputError
from retinome.studies.dataset import Targets, count_scores, is_continuous
from retinome.studies.model_selection.nested_cv import NestedCVResult
from retinome.types import BoolArray, FloatArray

_MIN_DISTINCT_VALUES_FOR_SQUARE = 3
_MAX_SOLVER_ITERATIONS = 1000


class CovariatePredictions(NamedTuple):
    """Out-of-fold probabilities (rows, classes) or estimates (rows, 1); NaN outside `row_mask`."""

    row_mask: BoolArray
    """The rows that have every covariate."""
    alone: FloatArray
    with_retina: FloatArray


def predict_with_covariates(cv_result: NestedCVResult, terms: FloatArray) -> CovariatePredictions:
    """Return the predictions from the covariate `terms` (rows, terms), with and without the retina.

    A row with a NaN term is omitted: after imputation, the retina would gain by predicting it.
    """
    y = cv_result.dataset.y
    row_mask = ~np.isnan(terms).any(1)
    output_count = 1 if is_continuous(y) else count_scores(y) + 1
    alone, with_retina = np.full((2, len(y), output_count), np.nan)
    for pipeline, test_mask in zip(cv_result.best_pipelines, cv_result.test_masks, strict=True):
        train_rows, test_rows = row_mask & ~test_mask, row_mask & test_mask
        if not test_rows.any():
            continue
        if not train_rows.any() or (
            not is_continuous(y) and len(set(y[train_rows])) < output_count
        ):
            raise InvalidInputError(
                "Too few rows have every column of `adjust`: the training rows of a fold lack a "
                "class. Fill in the covariates, or adjust for fewer."
            )
        # The training rows' outputs come from the inner folds, so they are out-of-fold too.
        retinal_outputs = cv_result.outputs.copy()
        retinal_outputs[~test_mask] = pipeline.validation_outputs
        covariates = _add_squares(terms, train_rows)
        for predictions, x in (
            (alone, covariates),
            (with_retina, np.hstack([covariates, retinal_outputs])),
        ):
            predictions[test_rows] = _fit_and_predict(x, y, train_rows, test_rows)
    return CovariatePredictions(row_mask, alone, with_retina)


def _add_squares(terms: FloatArray, train_rows: BoolArray) -> FloatArray:
    """Add the squares of numeric terms, so that a curved effect is not credited to the retina."""
    scaled = FeatureScaler.fit(terms[train_rows]).transform(terms)
    is_numeric = [
        len(np.unique(values)) >= _MIN_DISTINCT_VALUES_FOR_SQUARE for values in terms[train_rows].T
    ]
    return np.hstack([scaled, scaled[:, is_numeric] ** 2])


def _fit_and_predict(
    x: FloatArray, y: Targets, train_rows: BoolArray, test_rows: BoolArray
) -> FloatArray:
    x = FeatureScaler.fit(x[train_rows]).transform(x)
    if is_continuous(y):
        return np.asarray(Ridge().fit(x[train_rows], y[train_rows]).predict(x[test_rows]))[:, None]
    model = LogisticRegression(max_iter=_MAX_SOLVER_ITERATIONS).fit(x[train_rows], y[train_rows])
    return np.asarray(model.predict_proba(x[test_rows]))
