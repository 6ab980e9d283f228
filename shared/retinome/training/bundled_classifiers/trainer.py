"""Fit a bundled classifier: an ordinal regression that never decreases with the lesion load.

A tree ensemble would jump at a threshold when resampling adds or removes one small lesion.
The grade thresholds share their weights, so a higher grade is never the more probable.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from retinome.classifiers.classifier import Classifier
from retinome.classifiers.models.additive import AdditiveModel
from retinome.classifiers.predictor import Calibration, FeatureScaler, Predictor
from retinome.exports.csv_table import build_results_table
from retinome.exports.table_layout import ResultRow
from retinome.studies.classifier_builder import make_features, make_origin
from retinome.studies.cohort.columns import Design
from retinome.studies.cohort.loader import Cohort, load_cohort
from retinome.training.bundled_classifiers.result_cache import LabeledResult
from retinome.training.bundled_classifiers.specifications import GRADE_COLUMN, ClassifierSpec
from retinome.types import BoolArray, FloatArray, IntArray

# L2 penalties on the mean log loss. Vessel features differ more between cameras than between
# grades, so their penalty is larger.
_LESION_PENALTY = 0.06
_VESSEL_PENALTY = 5.0
_GRADE_FRACTIONS = (0.55, 0.05, 0.4)
"""The prevalences that the probabilities assume: of grade 0, grade 1, and grades 2 to 4."""


def train_classifier(spec: ClassifierSpec, examples: Sequence[LabeledResult]) -> Classifier:
    """Return the classifier of `spec`, fitted to the gradable `examples`, without validations."""
    examples = [item for item in examples if item.result and item.result.quality.gradable]
    cohort = build_cohort(spec, examples)
    scaler = FeatureScaler.fit(cohort.data.x)
    x = scaler.transform(cohort.data.x)
    scales = np.array([spec.lesion_scales.get(name, np.nan) for name in cohort.features])
    is_lesion = ~np.isnan(scales)
    origin = np.where(is_lesion, -scaler.median / scaler.deviation, 0)
    gain = np.where(is_lesion, scaler.deviation / scales, 1)
    compressed = np.arcsinh(gain * (x - origin))
    mean = compressed.mean(0)
    grades = np.array([int(example.case.row[GRADE_COLUMN]) for example in examples])
    grades = np.minimum(grades, len(_GRADE_FRACTIONS) - 1)
    weights, intercepts = _fit_ordinal_regression(
        compressed - mean, grades, _compute_row_weights(examples, grades), is_lesion
    )
    model = AdditiveModel(
        kind="additive",
        origin=origin,
        gain=gain,
        mean=mean,
        weights=weights[:, None],
        base_value=intercepts[[spec.min_grade - 1]],
    )
    importance = np.abs((compressed - mean) * weights).mean(0)
    # A vessel feature has little weight, so a photograph without a macula is scored without it.
    features = [
        feature.model_copy(update={"required": feature.saturates})
        for feature in make_features(cohort, np.arange(len(weights)), importance)
    ]
    return Classifier(
        format="retinome-classifier/1",
        name=spec.name,
        algorithm="Ordinal logistic regression",
        classes=list(spec.classes),
        origin=make_origin(cohort, features),
        validation=[],
        features=features,
        predictor=Predictor(
            scaling=scaler, model=model, calibration=Calibration(slope=1, intercept=np.zeros(1))
        ),
    )


def build_cohort(spec: ClassifierSpec, examples: Sequence[LabeledResult]) -> Cohort:
    """Return `examples` as a study would read them from a table, with the biomarkers of `spec`."""
    design = Design(label="label", subject="subject", control=spec.classes[0])
    rows = [
        ResultRow(str(case.path), result, extra={"label": label, "subject": subject})
        for case, subject, label, result in examples
    ]
    table = build_results_table(rows, ["fundus"], design.columns, table_name=spec.name)
    return load_cohort(table, design, [*spec.lesion_scales, *spec.vessel_biomarkers])


def _compute_row_weights(examples: Sequence[LabeledResult], grades: IntArray) -> FloatArray:
    """Return weights that sum to 1, and give every dataset the prevalences _GRADE_FRACTIONS.

    The camera then says nothing about the grade.
    """
    groups = list(zip((example.case.dataset for example in examples), grades, strict=True))
    group_sizes = Counter(groups)
    weights = np.take(_GRADE_FRACTIONS, grades) / [group_sizes[group] for group in groups]
    return np.asarray(weights / weights.sum())


def _fit_ordinal_regression(
    x: FloatArray, grades: IntArray, row_weights: FloatArray, is_lesion: BoolArray
) -> tuple[FloatArray, FloatArray]:
    """Return the shared weights, and the intercepts for grade >= 1 and for grade >= 2.

    The weights at `is_lesion` are not negative.
    """
    targets = grades[:, None] >= np.arange(1, len(_GRADE_FRACTIONS))
    feature_count, threshold_count = x.shape[1], targets.shape[1]
    penalties = np.where(is_lesion, _LESION_PENALTY, _VESSEL_PENALTY)

    def compute_loss_and_gradient(parameters: FloatArray) -> tuple[float, FloatArray]:
        weights, intercepts = np.split(parameters, [feature_count])
        scores = (x @ weights)[:, None] + intercepts
        loss = row_weights @ (np.logaddexp(0, scores) - targets * scores).mean(1)
        residuals = row_weights[:, None] * (expit(scores) - targets) / threshold_count
        gradient = np.append(residuals.sum(1) @ x + penalties * weights, residuals.sum(0))
        return float(loss + penalties @ weights**2 / 2), gradient

    is_bounded = np.pad(is_lesion, (0, threshold_count))
    bounds = [(0 if has_bound else None, None) for has_bound in is_bounded]
    solution = minimize(
        compute_loss_and_gradient, np.zeros(len(bounds)), jac=True, bounds=bounds, method="L-BFGS-B"
    ).x
    return solution[:feature_count], solution[feature_count:]
