"""Decision thresholds, and probabilities at a stated prevalence."""

import numpy as np
import pytest
from scipy.special import logit

from retinome.classifiers.loader import parse_trained_model
from retinome.errors import InvalidInputError
from retinome.studies.operating_point import parse_threshold_rule, select_threshold
from retinome.studies.runner import run_study
from testkit.analysis_factory import make_analysis
from testkit.cohort_factory import make_dataset, make_plan, make_rows, read_csv_records

FEATURE_NAMES = ["vessels.whole.density", "vessels.whole.width_um"]
PROVENANCE = {"modality": "fundus", "weights_version": "net=ab12", "definitions_version": "1"}
PREVALENCE = 0.02


@pytest.fixture(scope="module")
def artifacts():
    """A study of balanced classes at a sensitivity of 0.9, with two confounders."""
    dataset = make_dataset(150, feature_count=2, effect_size=1.5)
    columns = {name: [value] * 300 for name, value in PROVENANCE.items()}
    ages, weights = np.random.default_rng(1).normal(size=(2, 150)).repeat(2, 1) + 1.5 * dataset.y
    rows = make_rows(dataset, feature_names=FEATURE_NAMES, age=ages, bmi=weights, **columns)
    plan = make_plan(rows, operating_point="sensitivity=0.9", prevalence=PREVALENCE, adjust=["age"])
    return run_study(plan, "screening")


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("youden", 0.45),
        ("sensitivity=1", 0.25),
        ("Sensitivity = .75", 0.45),
        ("specificity=1", 0.75),
    ],
)
def test_select_threshold_meets_rule(rule, expected):
    scores = np.array([0.1, 0.2, 0.35, 0.4, 0.7, 0.3, 0.5, 0.8, 0.9])
    probabilities, labels = np.column_stack([1 - scores, scores]), np.repeat([0, 1], [5, 4])
    assert select_threshold(probabilities, labels, parse_threshold_rule(rule)) == pytest.approx(
        expected
    )


@pytest.mark.parametrize("rule", ["best", "sensitivity=90", "specificity=0.0", "sensitivity"])
def test_plan_study_rejects_invalid_rule(rule):
    with pytest.raises(InvalidInputError, match=f"operating_point is '{rule}'"):
        make_plan(make_rows(make_dataset()), operating_point=rule)


def test_run_study_evaluates_each_fold_at_its_own_threshold(artifacts):
    point = artifacts.study.operating_point
    rows = read_csv_records(artifacts.files["predictions.csv"])
    for row in rows:
        threshold = point.fold_thresholds[int(row["fold"]) - 1]
        assert (row["decision"] == "case") == (float(row["adjusted_probability.case"]) >= threshold)
        shift = logit(float(row["adjusted_probability.case"])) - logit(
            float(row["probability.case"])
        )
        assert shift == pytest.approx(logit(PREVALENCE))
    sensitivity = np.mean([row["decision"] == "case" for row in rows if row["observed"] == "case"])
    assert len(set(point.fold_thresholds)) == 5
    assert point.sensitivity == pytest.approx(sensitivity) == pytest.approx(0.9, abs=0.05)
    assert artifacts.classifier.validation[0].sensitivity == pytest.approx(sensitivity)
    assert PREVALENCE < point.positive_predictive_value < 0.1


@pytest.mark.parametrize(("density", "expected_label"), [(-0.8, "control"), (1.2, "case")])
def test_classifier_applies_threshold_with_additive_explanation(artifacts, density, expected_label):
    classifier = parse_trained_model(artifacts.classifier.to_bytes())
    result = make_analysis(biomarkers=dict(zip(FEATURE_NAMES, (density, 0), strict=True))).result
    prediction = classifier.predict(result)
    explanation, probability = prediction.explanation, prediction.probabilities["case"]
    assert probability < 0.2
    assert (prediction.decision.label, prediction.prevalence) == (expected_label, PREVALENCE)
    assert prediction.decision.threshold == artifacts.study.operating_point.threshold
    shap_sum = sum(item.shap for item in explanation.contributions)
    assert explanation.base_value + shap_sum == pytest.approx(logit(probability))


def test_confounder_warning_gives_gain_or_points_to_adjust(artifacts):
    warnings = {warning.split("'")[1]: warning for warning in artifacts.study.warnings}
    assert f"{artifacts.study.covariates.gains['auroc'].value:+.3f}" in warnings["age"]
    assert "--adjust" in warnings["bmi"]
