"""The checks of stability and of severe disease that a classifier must pass to be bundled."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from retinome.classifiers.classifier import Classifier
from retinome.schemas import Prediction, Result

MAX_PROBABILITY_CHANGE = 0.15
MIN_SEVERE_SENSITIVITY = 0.9
_EXTREME_LOAD_FACTOR = 10


class Check(NamedTuple):
    """The outcome of one check, with the measured figure in `description`."""

    description: str
    passed: bool


def predict_case_probability(classifier: Classifier, result: Result | None) -> float:
    """Return the probability of the last class of `classifier`; NaN if there is no prediction."""
    outcome = classifier.predict(result) if result else None
    if not isinstance(outcome, Prediction):
        return np.nan
    return outcome.probabilities[classifier.classes[-1]]


def check_stability(
    classifier: Classifier,
    perturbation: str,
    originals: Sequence[Result | None],
    perturbed: Sequence[Result | None],
) -> Check:
    """Check that no probability differs by over MAX_PROBABILITY_CHANGE between paired results.

    An abstention is no change, but most pairs must have two predictions.
    """
    before, after = (
        np.array([predict_case_probability(classifier, result) for result in results])
        for results in (originals, perturbed)
    )
    changes = np.abs(after - before)[~np.isnan(after - before)]
    max_change = changes.max(initial=0)
    return Check(
        f"{perturbation} changes the probability by at most {max_change:.2f} "
        f"in {len(changes)} of {len(originals)} images with two predictions",
        bool(max_change <= MAX_PROBABILITY_CHANGE and 2 * len(changes) > len(originals)),
    )


def check_severe_disease(classifier: Classifier, results: Sequence[Result | None]) -> Check:
    """Check that the gradable `results`, all of severe disease, are assigned to the last class.

    `results` is empty if no class covers severe disease, which fails. An abstention is an error.
    """
    detections = [
        predict_case_probability(classifier, result) >= 0.5
        for result in results
        if result and result.quality.gradable
    ]
    return Check(
        f"{sum(detections)} of {len(detections)} gradable images of severe disease are detected",
        bool(detections) and sum(detections) >= MIN_SEVERE_SENSITIVITY * len(detections),
    )


def check_extreme_load(classifier: Classifier, healthy_result: Result) -> Check:
    """Check that `healthy_result` becomes a case if its lesions far exceed the training range."""
    loads = {
        feature.name: _EXTREME_LOAD_FACTOR * feature.high
        for feature in classifier.features
        if feature.saturates
    }
    result = healthy_result.model_copy(update={"biomarkers": healthy_result.biomarkers | loads})
    probability = predict_case_probability(classifier, result)
    return Check(
        f"{_EXTREME_LOAD_FACTOR} times the largest lesion load gives {probability:.2f}",
        probability >= 0.5,
    )
