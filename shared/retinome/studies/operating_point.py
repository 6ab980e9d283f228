"""Select a classifier's decision threshold, and adjust its probabilities to a prevalence.

Both apply to the summed probability of the non-control classes.
"""

import re
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from retinome.errors import InvalidInputError
from retinome.types import FloatArray, IntArray

_RULE = re.compile(
    r"youden|(?P<metric>sensitivity|specificity) ?= ?(?P<target>0?\.\d*[1-9]\d*|1(\.0*)?)"
)


class ThresholdRule(NamedTuple):
    """Maximize Youden's index, or reach `target` in `metric` and maximize the other metric."""

    metric: str = "youden"
    target: float | None = None

    def __str__(self) -> str:
        return self.metric if self.target is None else f"{self.metric}={self.target:g}"


def parse_threshold_rule(text: str) -> ThresholdRule:
    """Return the rule in `text`, such as `sensitivity=0.9`; raise InvalidInputError for another."""
    if not (match := _RULE.fullmatch(text.strip().casefold())):
        raise InvalidInputError(
            f"operating_point is '{text}'. Give youden, sensitivity=X or specificity=X, with X "
            "above 0 and at most 1, such as sensitivity=0.9."
        )
    if not match["metric"]:
        return ThresholdRule()
    return ThresholdRule(match["metric"], float(match["target"]))


def select_threshold(probabilities: FloatArray, labels: IntArray, rule: ThresholdRule) -> float:
    """Return the threshold that meets `rule` on out-of-fold `probabilities` (rows, classes).

    It lies midway between two observed probabilities.
    """
    scores = probabilities[:, 1:].sum(1)
    edges = np.unique([0, *scores, 1])
    thresholds = (edges[:-1] + edges[1:]) / 2
    cases, controls = np.sort(scores[labels > 0]), np.sort(scores[labels == 0])
    sensitivities = (len(cases) - np.searchsorted(cases, thresholds)) / len(cases)
    specificities = np.searchsorted(controls, thresholds) / len(controls)
    youden_indices = sensitivities + specificities - 1
    if rule.target is not None:
        metric = sensitivities if rule.metric == "sensitivity" else specificities
        # Of those that reach the target, the one that is best in the other metric.
        is_eligible = metric >= min(rule.target, metric.max())
        other_metric = np.where(is_eligible, youden_indices - metric, -np.inf)
        youden_indices[~np.isclose(other_metric, other_metric.max())] = -np.inf
    return float(thresholds[youden_indices.argmax()])


def compute_prevalence_shift(labels: IntArray, prevalence: float | None) -> float:
    """Return the log odds that move probabilities from the prevalence in `labels` to another."""
    return 0.0 if prevalence is None else float(logit(prevalence) - logit(np.mean(labels > 0)))


def shift_threshold(threshold: float, log_odds_shift: float) -> float:
    """Return the threshold that gives the same decisions after a shift of the log odds."""
    return float(expit(logit(threshold) + log_odds_shift))
