"""Fit a recipe to one training set: select features, tune, calibrate, and select a learner.

Only the given rows are used, so an evaluation on any other subjects is free of data leakage.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from retinome.classifiers.predictor import Calibration, Predictor
from retinome.studies.dataset import Dataset, Targets, count_scores, is_continuous
from retinome.studies.feature_selection.importance_filter import fit_with_importance_filter
from retinome.studies.feature_selection.selector import FeatureSelection, select_features
from retinome.studies.learners import LEARNERS, Hyperparameters, Learner
from retinome.studies.model_selection.calibration import fit_calibration, fit_outcome_calibration
from retinome.studies.model_selection.hyperparameters import count_trials, search_hyperparameters
from retinome.studies.progress import StepCallback
from retinome.studies.recipes import StudyRecipe, TuningMethod
from retinome.studies.splits import make_stratified_folds
from retinome.types import BoolArray, FloatArray


@dataclass(frozen=True)
class FittedPipeline:
    """A feature selection and a calibrated model, fitted to one training set."""

    learner: Learner
    hyperparameters: Hyperparameters
    selection: FeatureSelection
    predictor: Predictor
    validation_loss: float
    """The calibrated log loss, or mean squared error, in the inner folds."""
    validation_outputs: FloatArray
    """The calibrated out-of-fold outputs of the training rows, shape (rows, scores)."""
    training_targets: Targets

    def predict_outputs(self, x: FloatArray) -> FloatArray:
        """Return log odds or estimates (rows, scores) for raw `x` (rows, all features)."""
        return self.predictor.predict_outputs(x[:, self.selection.feature_indices])


class _InnerFold(NamedTuple):
    validation_mask: BoolArray
    selection: FeatureSelection


class _Trial(NamedTuple):
    hyperparameters: Hyperparameters
    scores: FloatArray
    calibration: Calibration
    loss: float


def count_training_steps(recipe: StudyRecipe) -> int:
    """Return the maximum number of times that fitting `recipe` calls `on_step`."""
    trial_count = sum(count_trials(LEARNERS[name], recipe.tuning) for name in recipe.learners)
    return recipe.inner_fold_count + trial_count


def fit_pipelines(
    dataset: Dataset, recipe: StudyRecipe, on_step: StepCallback
) -> list[FittedPipeline]:
    """Return a tuned pipeline, fitted to `dataset`, for each of `recipe.learners`.

    `on_step` is called after each inner fold's feature selection and after each trial.
    """
    inner_folds = []
    masks = make_stratified_folds(dataset.strata, dataset.subjects, recipe.inner_fold_count, seed=1)
    for mask in masks:
        # Selecting features outside the fold would leak its labels, making the validation scores
        # optimistic and the calibration overconfident.
        inner_folds.append(_InnerFold(mask, select_features(dataset.select_rows(~mask), recipe)))
        on_step()
    selection = select_features(dataset, recipe)
    pipelines = []
    for learner_name in recipe.learners:
        learner = LEARNERS[learner_name]
        trial = _find_best_trial(dataset, learner, recipe.tuning, inner_folds, on_step)
        hyperparameters = {**learner.defaults, **selection.hyperparameters, **trial.hyperparameters}
        fit_model = partial(learner.fit, y=dataset.y, hyperparameters=hyperparameters)
        if "importance" in recipe.selection:
            subset, model = fit_with_importance_filter(dataset.x, selection, fit_model)
        else:
            subset, model = selection, fit_model(selection.transform(dataset.x))
        predictor = Predictor(scaling=subset.scaler, model=model, calibration=trial.calibration)
        outputs = trial.calibration.to_outputs(trial.scores)
        pipelines.append(
            FittedPipeline(
                learner, hyperparameters, subset, predictor, trial.loss, outputs, dataset.y
            )
        )
    return pipelines


def select_best_pipeline(pipelines: Sequence[FittedPipeline]) -> FittedPipeline:
    """Return the one of `pipelines` with the lowest validation loss."""
    return min(pipelines, key=lambda pipeline: pipeline.validation_loss)


def fit_best_pipeline(
    dataset: Dataset, recipe: StudyRecipe, on_step: StepCallback = lambda: None
) -> FittedPipeline:
    """Return the best pipeline of `fit_pipelines(dataset, recipe, on_step)`."""
    return select_best_pipeline(fit_pipelines(dataset, recipe, on_step))


def _find_best_trial(
    dataset: Dataset,
    learner: Learner,
    method: TuningMethod,
    inner_folds: Sequence[_InnerFold],
    on_step: StepCallback,
) -> _Trial:
    """Return the trial with the lowest calibrated loss in `inner_folds`."""
    trials: list[_Trial] = []

    def compute_loss(hyperparameters: Hyperparameters) -> float:
        # Optuna may propose the same integer values twice.
        trial = next((trial for trial in trials if trial.hyperparameters == hyperparameters), None)
        if trial is None:
            trial = _run_trial(dataset, learner, hyperparameters, inner_folds)
            trials.append(trial)
        on_step()
        return trial.loss

    search_hyperparameters(learner, method, compute_loss)
    return min(trials, key=lambda trial: trial.loss)


def _run_trial(
    dataset: Dataset,
    learner: Learner,
    hyperparameters: Hyperparameters,
    inner_folds: Sequence[_InnerFold],
) -> _Trial:
    scores = np.zeros((len(dataset.y), count_scores(dataset.y)))
    for validation_mask, selection in inner_folds:
        x, train_mask = selection.transform(dataset.x), ~validation_mask
        fold_hyperparameters = {**selection.hyperparameters, **hyperparameters}
        model = learner.fit(x[train_mask], dataset.y[train_mask], fold_hyperparameters)
        scores[validation_mask] = model.predict_scores(x[validation_mask])
    calibrate = fit_outcome_calibration if is_continuous(dataset.y) else fit_calibration
    return _Trial(hyperparameters, scores, *calibrate(scores, dataset.y))
