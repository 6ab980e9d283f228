"""Exported models reproduce their library's scores, and the SHAP values of the shap library."""

from itertools import combinations
from math import comb

import numpy as np
import pytest
import shap
import xgboost as xgb
from pydantic import TypeAdapter
from sklearn.svm import SVC

from retinome.classifiers.models import Model
from retinome.classifiers.models.shapley import compute_product_shapley
from retinome.classifiers.predictor import FeatureScaler
from retinome.studies.learners import LEARNERS, catboost, forest, lightgbm, xgboost
from retinome.studies.learners.tree_export import subtract_control_score
from retinome.studies.shap_background import limit_background
from retinome.studies.tree_shap import compute_tree_shap
from testkit.cohort_factory import make_dataset

BOOSTING_HYPERPARAMETERS = {"depth": 3, "learning_rate": 0.1}


def make_scaled_data(class_count, **dataset_options):
    data = make_dataset(class_count=class_count, **dataset_options)
    return FeatureScaler.fit(data.x).transform(data.x), data.y


# Each of these returns the library's model, the exported model, and the library's scores for `x`.
def fit_xgboost(x, y):
    booster = xgboost.train_model(x, y, BOOSTING_HYPERPARAMETERS)
    margins = booster.predict(xgb.DMatrix(x), output_margin=True)
    return booster, xgboost.export_model(booster, y.max() + 1), margins


def fit_forest(x, y):
    estimator = forest.train_model(x, y, {"random_splits": False, "leaf_rows": 2})
    return estimator, forest.export_model(estimator), estimator.predict_proba(x)


def fit_lightgbm(x, y):
    booster = lightgbm.train_model(x, y, BOOSTING_HYPERPARAMETERS)
    return booster, lightgbm.export_model(booster, y.max() + 1), booster.predict(x, raw_score=True)


def fit_catboost(x, y):
    model = catboost.train_model(x, y, BOOSTING_HYPERPARAMETERS)
    return model, catboost.export_model(model), model.predict(x, prediction_type="RawFormulaVal")


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize("fit_model", [fit_xgboost, fit_forest, fit_lightgbm, fit_catboost])
def test_tree_ensemble_matches_library_scores_and_tree_explainer(fit_model, class_count):
    x, y = make_scaled_data(class_count)
    library_model, model, library_scores = fit_model(x, y)
    expected_scores = subtract_control_score(library_scores.reshape(len(x), -1))
    assert model.predict_scores(x) == pytest.approx(expected_scores, abs=1e-4)
    rows = x[::15]
    library_shap = shap.TreeExplainer(library_model).shap_values(rows)
    expected_shap = subtract_control_score(np.reshape(library_shap, (*rows.shape, -1)))
    actual_shap = np.array([model.compute_shap_values(row) for row in rows])
    assert actual_shap == pytest.approx(expected_shap, abs=1e-4)
    assert compute_tree_shap(model, rows) == pytest.approx(actual_shap, abs=1e-6)


def test_svm_matches_scikit_learn_and_kernel_explainer():
    x, y = make_scaled_data(2)
    model = LEARNERS["svm"].fit(x, y, {"c": 3, "gamma": 1.2})
    library_model = SVC(C=3, gamma=0.2).fit(x, y)
    assert model.predict_scores(x)[:, 0] == pytest.approx(library_model.decision_function(x))
    explainer = shap.KernelExplainer(library_model.decision_function, model.background)
    expected = explainer.shap_values(x[0], l1_reg=False, silent=True)
    assert model.compute_shap_values(x[0])[:, 0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("c", "gamma"), [(1, 0.5), (10, 2), (100, 20)])
@pytest.mark.parametrize("class_count", [2, 3])
def test_svm_shap_is_within_one_percent_of_exact_values_on_all_rows(c, gamma, class_count):
    x, y = make_scaled_data(class_count, feature_count=20, subject_count=100, rows_per_subject=1)
    model = LEARNERS["svm"].fit(x, y, {"c": c, "gamma": gamma})

    def compute_factors(row):
        return np.exp(-model.gamma * (row - model.support) ** 2)

    for row in (x[0], x[1] + 0.5):
        kernel_values = [
            compute_product_shapley(compute_factors(row), compute_factors(other)) for other in x
        ]
        expected = np.mean(kernel_values, axis=0).T @ model.weights
        error = np.abs(model.compute_shap_values(row) - expected).sum()
        assert error < 0.01 * np.abs(expected).sum()


def test_limit_background_keeps_shap_values_within_five_percent():
    x, y = make_scaled_data(2, subject_count=400, rows_per_subject=1)
    model = LEARNERS["svm"].fit(x, y, {})
    expected = model.compute_shap_values(x[1])
    limited_model = limit_background(model, 100)
    actual = limited_model.compute_shap_values(x[1])
    assert len(limited_model.background) == 100
    assert np.abs(actual - expected).sum() < 0.05 * np.abs(expected).sum()
    assert limited_model.base_value + actual.sum() == pytest.approx(model.predict_scores(x)[1])


@pytest.mark.parametrize("learner_name", ["neural_net", "embed_net"])
def test_mlp_shap_estimate_is_close_to_exact_values(learner_name):
    x, y = make_scaled_data(2)
    model = LEARNERS[learner_name].fit(x, y, {})
    explainer = shap.KernelExplainer(
        lambda rows: model.predict_scores(rows)[:, 0], model.background
    )
    expected = explainer.shap_values(x[0], l1_reg=False, silent=True)
    tolerance = 0.03 * np.abs(expected).max()
    assert model.compute_shap_values(x[0])[:, 0] == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("class_count", [2, 4])
@pytest.mark.parametrize("learner_name", LEARNERS)
def test_model_is_accurate_and_additive_after_json_round_trip(learner_name, class_count):
    x, y = make_scaled_data(class_count, subject_count=160, effect_size=4, rows_per_subject=1)
    x_train, y_train, x_test, y_test = x[:120], y[:120], x[120:], y[120:]
    adapter = TypeAdapter(Model)
    model_json = adapter.dump_json(LEARNERS[learner_name].fit(x_train, y_train, {}))
    model = adapter.validate_json(model_json)
    scores = model.predict_scores(x_test)
    predicted_classes = np.pad(scores, ((0, 0), (1, 0))).argmax(1)
    assert np.mean(predicted_classes == y_test) > 0.8
    shap_sum = model.compute_shap_values(x_test[0]).sum(0)
    assert model.base_value + shap_sum == pytest.approx(scores[0], abs=1e-9)


@pytest.mark.parametrize("learner_name", LEARNERS)
def test_model_of_constant_features_has_zero_shap_values(learner_name):
    model = LEARNERS[learner_name].fit(np.zeros((8, 2)), np.arange(8) % 2, {})
    assert model.compute_shap_values(np.zeros(2)) == pytest.approx(0)


@pytest.mark.parametrize("factor_count", [1, 2, 7, 8])
def test_product_shapley_equals_enumeration_of_coalitions(factor_count):
    present, absent = np.random.default_rng(factor_count).uniform(0.1, 1, (2, factor_count))

    def evaluate_coalition(members):
        return np.where(np.isin(np.arange(factor_count), members), present, absent).prod()

    expected = [
        sum(
            (evaluate_coalition([*members, index]) - evaluate_coalition(members))
            / (factor_count * comb(factor_count - 1, size))
            for size in range(factor_count)
            for members in combinations(set(range(factor_count)) - {index}, size)
        )
        for index in range(factor_count)
    ]
    assert compute_product_shapley(present, absent) == pytest.approx(expected, abs=1e-14)


@pytest.mark.parametrize("min_factor", [0.99, 0.2])
def test_product_shapley_is_additive_for_hundreds_of_factors(min_factor):
    absent = np.random.default_rng(0).uniform(min_factor, 1, 452)
    actual = compute_product_shapley(np.ones(452), absent).sum()
    assert actual == pytest.approx(1 - absent.prod(), 1e-10)
