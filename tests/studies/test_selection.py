"""Feature selection, its SVM solver, and hyperparameter search."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.svm import SVC

from retinome.studies.feature_selection.importance_filter import compute_importance_fractions
from retinome.studies.feature_selection.marine_predators import minimize_cost
from retinome.studies.feature_selection.selector import select_features
from retinome.studies.feature_selection.smo_solver import (
    compute_out_of_fold_scores,
    compute_rbf_kernel,
)
from retinome.studies.learners import LEARNERS
from retinome.studies.model_selection.hyperparameters import count_trials, search_hyperparameters
from retinome.studies.model_selection.trainer import fit_pipelines
from retinome.studies.splits import make_stratified_folds
from testkit.cohort_factory import FAST_RECIPE, make_dataset


def test_p_value_selection_keeps_signal_and_drops_most_noise():
    dataset = make_dataset(feature_count=200, rows_per_subject=5)
    feature_indices = select_features(dataset, FAST_RECIPE).feature_indices
    assert 0 in feature_indices
    assert len(feature_indices) < 20


def test_importance_filter_repeats_for_each_model_until_no_feature_is_unimportant():
    dataset = make_dataset(feature_count=300, effect_size=4, rows_per_subject=1)
    dataset.x[:, :20] += 2 * dataset.y[:, None]
    recipe = replace(FAST_RECIPE, learners=("svm", "xgboost"), selection=("importance",))
    pipelines = fit_pipelines(dataset, recipe, on_step=lambda: None)
    for pipeline in pipelines:
        x_scaled = pipeline.selection.transform(dataset.x)
        assert compute_importance_fractions(pipeline.predictor.model, x_scaled).min() >= 0.001
        assert 0 in pipeline.selection.feature_indices
    svm_count, xgboost_count = (len(item.selection.feature_indices) for item in pipelines)
    assert xgboost_count < 30 < svm_count < 300


@pytest.mark.parametrize("class_count", [2, 3])
def test_marine_predators_selection_keeps_signal_and_tunes_svm(class_count):
    dataset = make_dataset(
        120, feature_count=19, class_count=class_count, effect_size=3, rows_per_subject=1
    )
    selection = select_features(dataset, replace(FAST_RECIPE, selection=("marine_predators",)))
    assert set(range(class_count - 1)) <= set(selection.feature_indices)
    assert len(selection.feature_indices) < 12
    assert set(selection.hyperparameters) == {"c", "gamma"}


def test_minimize_cost_finds_minimum_within_evaluation_budget():
    expected_position, evaluated_positions = np.array([0.2, 0.9, 0.4]), []

    def compute_cost(position):
        evaluated_positions.append(position)
        return np.sum((position - expected_position) ** 2)

    best_position, _ = minimize_cost(
        compute_cost, dimension_count=3, population_size=20, iteration_count=50, seed=0
    )
    assert best_position == pytest.approx(expected_position, abs=0.02)
    assert len(evaluated_positions) == 20 * 51


@pytest.mark.parametrize(("c", "gamma"), [(0.25, 0.01), (1, 0.2), (64, 0.05), (64, 2)])
def test_smo_solver_matches_scikit_learn(c, gamma):
    dataset = make_dataset(effect_size=1)
    test_masks = np.array(make_stratified_folds(dataset.y, dataset.subjects, 5, seed=0))
    kernel = compute_rbf_kernel(dataset.x.astype(np.float32), gamma)
    scores = compute_out_of_fold_scores(kernel, 2.0 * dataset.y - 1, test_masks, float(c))
    for test_mask in test_masks:
        reference_svm = SVC(C=c, gamma=gamma).fit(dataset.x[~test_mask], dataset.y[~test_mask])
        expected_scores = reference_svm.decision_function(dataset.x[test_mask])
        assert scores[test_mask] == pytest.approx(expected_scores, abs=0.05)


@pytest.mark.parametrize("method", ["grid", "optuna"])
def test_search_hyperparameters_covers_learner_range(method):
    candidates = []

    def compute_loss(hyperparameters):
        candidates.append(hyperparameters)
        return -hyperparameters["c"]

    search_hyperparameters(LEARNERS["svm"], method, compute_loss)
    assert len(candidates) == count_trials(LEARNERS["svm"], method)
    assert 5 < max(candidate["c"] for candidate in candidates) <= 10
