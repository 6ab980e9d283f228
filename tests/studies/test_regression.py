"""Studies of a continuous outcome, and their regressor's estimates."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import mean_absolute_error, r2_score

from retinome.classifiers.loader import parse_trained_model
from retinome.errors import InvalidInputError
from retinome.studies.dataset import Dataset
from retinome.studies.learners import LEARNERS
from retinome.studies.model_selection.nested_cv import run_nested_cv
from retinome.studies.regression_schemas import RegressionStudy
from retinome.studies.runner import run_study
from retinome.studies.splits import make_stratified_folds
from retinome.studies.statistics.confounders import screen_outcome_confounders
from retinome.studies.statistics.hypothesis_tests import correlate_features
from testkit.analysis_factory import make_analysis
from testkit.cohort_factory import FAST_RECIPE, make_dataset, make_plan, make_rows, read_csv_records

FEATURE_NAMES = [
    "vessels.whole.density",
    "vessels.whole.width_um",
    "vessels.whole.fractal_dimension",
]
PROVENANCE = {"modality": "fundus", "weights_version": "net=ab12", "definitions_version": "1"}


def make_outcome_rows(subject_count=100, seed=0, subject_prefix="p", **columns):
    """Return rows whose `sbp` is 130 + 10 x feature 0 + 6 x standardized age + noise of SD 4."""
    dataset = make_dataset(subject_count, feature_count=3, effect_size=0, seed=seed)
    age, noise = np.random.default_rng(seed + 10).normal(size=(2, subject_count)).repeat(2, 1)
    values = {"sbp": 130 + 10 * dataset.x[:, 0] + 6 * age + 4 * noise, "age": 60 + 8 * age}
    values |= {name: [value] * len(age) for name, value in PROVENANCE.items()}
    return make_rows(
        dataset, feature_names=FEATURE_NAMES, subject_prefix=subject_prefix, **values | columns
    )


def make_result(density):
    biomarkers = dict(zip(FEATURE_NAMES, (density, 0, 0), strict=True))
    return make_analysis(biomarkers=biomarkers).result


@pytest.fixture(scope="module")
def artifacts():
    rows = make_outcome_rows()
    rows[1][rows[0].index("sbp")] = "n/a"
    rows[2][rows[0].index("age")] = ""
    external_rows = make_outcome_rows(200, seed=1, subject_prefix="q")
    return run_study(make_plan(rows, external=external_rows, label="sbp", adjust=["age"]), "bp")


def test_run_study_metrics_match_held_out_predictions(artifacts):
    study = artifacts.study
    excluded, *rows = read_csv_records(artifacts.files["predictions.csv"])
    assert (excluded["excluded"], excluded["predicted"]) == ("having no label", "")
    assert len(rows) == study.performance.rows == 199
    assert len({(row["subject"], row["fold"]) for row in rows}) == 100
    observed, predicted = ([float(row[name]) for row in rows] for name in ("observed", "predicted"))
    assert study.performance.r2 == pytest.approx(r2_score(observed, predicted))
    assert study.performance.mae == pytest.approx(mean_absolute_error(observed, predicted))
    low, high = study.performance.intervals["r2"]
    assert 0.4 < low < 100 / 152 < high < 0.85
    assert study.external.r2 == pytest.approx(100 / 152, abs=0.1)
    assert study.importance.ranking[0].feature == study.statistics[0].feature == FEATURE_NAMES[0]
    assert RegressionStudy.model_validate_json(study.model_dump_json()) == study


def test_run_study_reports_gain_over_covariates_on_complete_rows(artifacts):
    covariates = artifacts.study.covariates
    gain = covariates.gains["r2"]
    assert covariates.alone.rows == covariates.with_retina.rows == 198
    assert covariates.with_retina.r2 == pytest.approx(136 / 152, abs=0.06)
    assert gain.value == pytest.approx(covariates.with_retina.r2 - covariates.alone.r2)
    assert 0.3 < gain.interval[0] < gain.value < gain.interval[1]
    assert covariates.gains["mae"].interval[1] < 0
    assert "What the retina adds to age" in artifacts.report_html


def test_regressor_estimate_adds_up_after_serialization(artifacts):
    regressor = parse_trained_model(artifacts.classifier.to_bytes())
    estimate = regressor.predict(make_result(1))
    explanation = estimate.explanation
    assert regressor.version == artifacts.study.classifier.version
    assert (estimate.outcome, estimate.value) == ("sbp", pytest.approx(140, abs=3))
    shap_sum = sum(item.shap for item in explanation.contributions)
    assert explanation.base_value + shap_sum == pytest.approx(estimate.value)


def test_regressor_interval_covers_new_subjects(artifacts):
    low, high = artifacts.classifier.residual_interval
    rows = read_csv_records(artifacts.files["external_predictions.csv"])
    residuals = np.array([float(row["observed"]) - float(row["predicted"]) for row in rows])
    assert 0.88 < np.mean((low <= residuals) & (residuals <= high)) < 0.995


@pytest.mark.parametrize(("density", "reason"), [(None, "are missing"), (40, "lies outside")])
def test_regressor_abstains_like_classifier(artifacts, density, reason):
    assert reason in artifacts.classifier.predict(make_result(density)).reason


def test_parse_trained_model_rejects_regressor_with_wrong_shape(artifacts):
    document = json.loads(artifacts.classifier.to_bytes())
    document["predictor"]["calibration"]["intercept"] = [0, 1]
    with pytest.raises(InvalidInputError, match="has shape"):
        parse_trained_model(json.dumps(document).encode())


@pytest.mark.parametrize("learner_name", LEARNERS)
def test_learner_fits_outcome_with_additive_shap_values(learner_name):
    x = np.random.default_rng(0).normal(size=(160, 3)).astype(np.float32).astype(float)
    y = 5000 + 900 * x[:, 0]
    model = LEARNERS[learner_name].fit(x[:120], y[:120], {})
    scores = model.predict_scores(x[120:])
    assert np.corrcoef(scores[:, 0], y[120:])[0, 1] > 0.85
    assert model.base_value + model.compute_shap_values(x[120]).sum(0) == pytest.approx(scores[0])


def test_nested_cv_scores_noise_with_repeated_subjects_at_zero():
    dataset = make_dataset(60, feature_count=100, effect_size=0, rows_per_subject=3)
    dataset = replace(dataset, y=np.random.default_rng(1).normal(size=60).repeat(3))
    masks = make_stratified_folds(dataset.strata, dataset.subjects, 5, seed=0)
    result = run_nested_cv(dataset, masks, FAST_RECIPE.make_regression_recipe(), lambda: None)
    assert -0.3 < result.to_regression_comparison("").chosen.r2 < 0.05


def test_screen_outcome_confounders_flags_only_predictive_column():
    cohort = make_plan(make_outcome_rows(seed=1), label="sbp").cohort
    masks = make_stratified_folds(cohort.data.strata, cohort.data.subjects, 5, seed=0)
    flags = {item.name: item.flagged for item in screen_outcome_confounders(cohort, masks)}
    assert flags == {"age": True, "diagnosis": False}


def test_correlate_features_matches_scipy_with_ties_and_missing_values():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(30, 3)).round(1), rng.normal(size=30).round(1)
    x[::4, 1], x[:, 2] = np.nan, 1
    actual = correlate_features(Dataset(x, y, np.arange(30)))
    for index in (0, 1):
        expected = spearmanr(x[:, index], y, nan_policy="omit")
        assert (actual.coefficients[index], actual.p_values[index]) == pytest.approx(
            tuple(expected)
        )
    assert actual.p_values[2] == 1


def test_plan_study_excludes_outcome_in_another_unit():
    dataset = make_dataset(30)
    sbp = 130 + 10 * dataset.x[:, 0] + np.arange(60) % 7
    cohort = make_plan(make_rows(dataset, sbp=sbp, kpa=sbp / 7.5), label="sbp").cohort
    assert cohort.features == [f"feature_{index}" for index in range(6)]


def test_plan_study_treats_few_numbers_as_outcome_only_on_request():
    rows = make_outcome_rows(30, grade=np.arange(60) // 2 % 3)
    assert make_plan(rows, label="grade").cohort.classes.names == ["0", "1", "2"]
    assert make_plan(rows, label="grade", task="regression").cohort.data.y.dtype == float


@pytest.mark.parametrize(
    ("subject_count", "options", "expected_message"),
    [
        (19, {}, "too few subjects: 19"),
        (30, {"prevalence": 0.1}, "do not apply: prevalence"),
        (30, {"adjust": ["SBP"]}, "adjust has 'SBP', which is the label"),
        (30, {"adjust": ["bmi"]}, "no column 'bmi'"),
        (30, {"task": "classification"}, "The limit is 12 classes"),
        (30, {"label": "diagnosis", "task": "regression"}, "cell C2.*not a number"),
    ],
)
def test_plan_study_rejects_invalid_regression(subject_count, options, expected_message):
    with pytest.raises(InvalidInputError, match=expected_message):
        make_plan(make_outcome_rows(subject_count), **{"label": "sbp"} | options)
