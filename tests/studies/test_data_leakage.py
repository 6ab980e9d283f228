"""Nested cross-validation learns nothing from its test rows, and confounders are flagged."""

from dataclasses import replace

import numpy as np
import pytest

from retinome.studies.model_selection.nested_cv import run_nested_cv
from retinome.studies.recipes import RECIPES
from retinome.studies.splits import make_stratified_folds
from retinome.studies.statistics.confounders import MISSING_COUNT_COVARIATE, screen_confounders
from testkit.cohort_factory import FAST_RECIPE, make_dataset, make_plan, make_rows


def cross_validate(dataset, recipe, test_masks=None):
    test_masks = test_masks or make_stratified_folds(dataset.y, dataset.subjects, 5, seed=0)
    return run_nested_cv(dataset, test_masks, recipe, on_step=lambda: None)


def get_auroc(cv_result):
    return cv_result.to_comparison("", []).chosen.auroc


@pytest.mark.parametrize(
    ("recipe", "feature_count"),
    [(replace(FAST_RECIPE, tuning="grid"), 150), (RECIPES["fundus-npdr"], 19)],
    ids=["p-value and grid", "marine predators"],
)
def test_nested_cv_scores_noise_with_repeated_subjects_at_chance(recipe, feature_count):
    datasets = [
        make_dataset(40, feature_count, effect_size=0, rows_per_subject=3, seed=seed)
        for seed in range(4)
    ]
    cv_results = [cross_validate(dataset, recipe) for dataset in datasets]
    assert np.mean(list(map(get_auroc, cv_results))) == pytest.approx(0.5, abs=0.1)
    assert np.mean([np.abs(result.probabilities - 0.5).mean() for result in cv_results]) < 0.12


def test_nested_cv_scores_noise_highly_without_subject_grouping():
    dataset = make_dataset(40, 150, effect_size=0, rows_per_subject=3)
    ungrouped_dataset = replace(dataset, subjects=np.arange(120))
    assert get_auroc(cross_validate(ungrouped_dataset, FAST_RECIPE)) > 0.9


def test_nested_cv_fits_same_predictor_when_test_rows_change():
    recipe = replace(
        FAST_RECIPE, learners=("svm", "xgboost"), selection=("p_value", "marine_predators")
    )
    dataset = make_dataset(effect_size=1)
    dataset.x[::7, 0] = np.nan
    test_mask = make_stratified_folds(dataset.y, dataset.subjects, 5, seed=0)[0]
    corrupted_dataset = replace(
        dataset, x=np.where(test_mask[:, None], 99, dataset.x), y=np.where(test_mask, 1, dataset.y)
    )
    [expected] = cross_validate(dataset, recipe, [test_mask]).best_pipelines
    [actual] = cross_validate(corrupted_dataset, recipe, [test_mask]).best_pipelines
    assert actual.predictor.model_dump() == expected.predictor.model_dump()


def test_screen_confounders_flags_only_covariates_that_predict_label():
    dataset = make_dataset(subject_count=100)
    subject_labels = dataset.y[::2]
    rng = np.random.default_rng(0)
    dataset.x[(dataset.y == 1) & (rng.random(200) < 0.6), 5] = np.nan
    sites = np.where(rng.random(100) < 0.85, subject_labels, 1 - subject_labels).repeat(2)
    ages = (rng.normal(50, 8, 100) + 12 * subject_labels).repeat(2)
    subject_names = dataset.subjects.astype(str) + "x"
    rows = make_rows(dataset, site=sites, age=ages, eye=["L", "R"] * 100, name=subject_names)
    cohort = make_plan(rows).cohort
    cv_result = cross_validate(cohort.data, FAST_RECIPE)

    confounders = screen_confounders(cohort, cv_result.test_masks, cv_result.probabilities)

    flagged = {confounder.name: confounder for confounder in confounders if confounder.flagged}
    assert set(flagged) == {"site", "age", MISSING_COUNT_COVARIATE}
    assert flagged["site"].auroc == pytest.approx(np.mean(sites == dataset.y))
    assert all(level.classifier.auroc > 0.8 for level in flagged["site"].levels)
