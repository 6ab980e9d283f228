"""Newton's method for the logistic and Cox regressions, with detection of separation."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from retinome.studies.associations.models.base import Estimate, NotEstimableError, Sample
from retinome.studies.associations.models.cluster_variance import build_estimate
from retinome.types import BoolArray, FloatArray

_MAX_ITERATIONS = 100
_MAX_STEP = 5.0
_TOLERANCE = 1e-9
# The likelihood converges under separation too, but the coefficient still takes long steps.
_MIN_DIVERGING_STEP = 1e-3
_MIN_UNSEPARATED_DEVIANCE = 1e-3


class Derivatives(NamedTuple):
    """A log-likelihood, with its gradient (terms,) and its negated Hessian (terms, terms)."""

    log_likelihood: float
    gradient: FloatArray
    information: FloatArray


class Likelihood(Protocol):
    """The likelihood of a sample's outcome. `predictor` is the linear predictor of each row."""

    has_intercept: bool

    def differentiate(self, terms: FloatArray, predictor: FloatArray) -> Derivatives:
        """Return the derivatives by the coefficients of `terms`, shape (terms, rows)."""

    def decompose(self, term: FloatArray, predictor: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return each row's contribution to the score and to the information of `term`."""


class Maximum(NamedTuple):
    """The coefficients that maximize a likelihood, and which of them are in truth infinite."""

    coefficients: FloatArray
    derivatives: Derivatives
    is_diverging: BoolArray

    @property
    def is_complete_separation(self) -> bool:
        """Whether the terms predict every outcome exactly."""
        return -2 * self.derivatives.log_likelihood < _MIN_UNSEPARATED_DEVIANCE


class LikelihoodModel:
    """Regresses the events of `sample` on a biomarker, by the likelihood of `make_likelihood`."""

    def __init__(self, sample: Sample, make_likelihood: Callable[[Sample], Likelihood]) -> None:
        self._sample = sample
        self._make_likelihood = make_likelihood
        self._likelihood = make_likelihood(sample)
        self.baseline = _maximize(self._likelihood, _stack_terms(sample, self._likelihood))
        """The fit of the covariates alone."""

    def list_separating_covariates(self) -> list[str]:
        """Return the covariates with a value or a level at which only one outcome occurs."""
        is_diverging = self.baseline.is_diverging[int(self._likelihood.has_intercept) :]
        names = self._sample.covariate_names
        return list(dict.fromkeys(names[index] for index in np.flatnonzero(is_diverging)))

    def fit(self, biomarker: FloatArray, subject_count: int) -> Estimate:
        """Return the log ratio for `biomarker`, shape (rows,), standardized and NaN if missing.

        `subject_count` subjects have a value. Raises NotEstimableError.
        """
        sample, likelihood = self._sample, self._likelihood
        if not (is_present := ~np.isnan(biomarker)).all():
            sample = sample.select_rows(is_present)
            likelihood = self._make_likelihood(sample)
        terms = np.vstack([_stack_terms(sample, likelihood), biomarker[is_present]])
        start = np.append(self.baseline.coefficients, 0)
        is_start_valid = len(start) == len(terms) and not self.baseline.is_diverging.any()
        maximum = _maximize(likelihood, terms, start if is_start_valid else None)
        if maximum.is_diverging[-1] or maximum.is_complete_separation:
            raise NotEstimableError(
                "separation: it predicts the outcome exactly in some or all rows"
            )
        # The biomarker's residual from the covariates, weighted as in the likelihood.
        information = maximum.derivatives.information
        slopes = np.linalg.lstsq(information[:-1, :-1], information[:-1, -1])[0]
        residuals = terms[-1] - slopes @ terms[:-1]
        contributions = likelihood.decompose(residuals, maximum.coefficients @ terms)
        scores, subject_information = map(sample.sum_by_subject, contributions)
        return build_estimate(
            maximum.coefficients[-1],
            scores,
            subject_information,
            subject_count,
            self._sample.between_subject_term_count,
        )


def _stack_terms(sample: Sample, likelihood: Likelihood) -> FloatArray:
    intercept = np.ones((int(likelihood.has_intercept), len(sample.outcome)))
    return np.vstack([intercept, sample.covariates])


def _maximize(
    likelihood: Likelihood, terms: FloatArray, start: FloatArray | None = None
) -> Maximum:
    """Return the maximum over the coefficients of `terms`, shape (terms, rows), from `start`."""
    coefficients = np.zeros(len(terms)) if start is None else start
    current = likelihood.differentiate(terms, coefficients @ terms)
    for _ in range(_MAX_ITERATIONS):
        step = np.linalg.lstsq(current.information, current.gradient, rcond=1e-15)[0]
        if step @ current.gradient < _TOLERANCE:
            return Maximum(coefficients, current, np.abs(step) > _MIN_DIVERGING_STEP)
        step /= max(1, np.abs(step).max() / (_MAX_STEP + np.abs(coefficients).max()))
        min_log_likelihood = current.log_likelihood * (1 + _TOLERANCE)
        for _ in range(_MAX_ITERATIONS):
            with np.errstate(all="ignore"):
                candidate = likelihood.differentiate(terms, (coefficients + step) @ terms)
            is_finite = np.isfinite(candidate.information).all()
            if is_finite and candidate.log_likelihood >= min_log_likelihood:
                break
            step /= 2
        coefficients, current = coefficients + step, candidate
    return Maximum(coefficients, current, np.ones(len(terms), bool))
