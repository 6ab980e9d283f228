"""The gain of the retina over covariates."""

from dataclasses import replace

import numpy as np
import pytest

from retinome.studies.model_selection.covariate_models import predict_with_covariates
from retinome.studies.model_selection.nested_cv import run_nested_cv
from retinome.studies.splits import make_stratified_folds
from retinome.studies.statistics.metrics import compute_auroc_gain
from testkit.cohort_factory import FAST_RECIPE, make_dataset


def compute_gain(dataset, ages):
    masks = make_stratified_folds(dataset.y, dataset.subjects, 5, seed=0)
    cv_result = run_nested_cv(dataset, masks, FAST_RECIPE, on_step=lambda: None)
    assert cv_result.to_comparison("", []).chosen.auroc > 0.7
    _, alone, with_retina = predict_with_covariates(cv_result, ages[:, None])
    return compute_auroc_gain(alone, with_retina, dataset.y, dataset.subjects)


@pytest.mark.parametrize("is_curved", [False, True])
def test_gain_is_absent_if_retina_only_shows_age(is_curved):
    dataset, rng = make_dataset(200, effect_size=0), np.random.default_rng(1)
    ages = rng.normal(size=200)
    risks = ages**2 if is_curved else ages
    labels = risks + 0.3 * rng.normal(size=200) > np.median(risks)
    dataset.x[:, 0] = (risks + 0.2 * rng.normal(size=200)).repeat(2)
    gain = compute_gain(replace(dataset, y=labels.astype(int).repeat(2)), ages.repeat(2))
    assert gain.interval[0] < 0
    assert abs(gain.value) < 0.02


def test_gain_is_positive_if_retina_has_independent_signal():
    dataset = make_dataset(200, effect_size=1.2)
    ages = np.random.default_rng(1).normal(size=200).repeat(2) + dataset.y
    gain = compute_gain(dataset, ages)
    assert 0 < gain.interval[0] < gain.value < gain.interval[1] < 0.25
