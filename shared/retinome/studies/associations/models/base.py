"""The inputs and outputs that the linear, logistic and Cox regressions share."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from retinome.types import BoolArray, FloatArray, IntArray

MAX_COLLINEAR_VARIANCE_FRACTION = 1e-9
"""A variable is collinear with others if they leave less than this of its variance."""
_CONFIDENCE_LEVEL = 0.95


class NotEstimableError(Exception):
    """The rows do not determine an effect. The message is the reason."""


class Estimate(NamedTuple):
    """A coefficient, whose error has a t distribution."""

    value: float
    standard_error: float
    degrees_of_freedom: float

    def compute_interval(self) -> tuple[float, float]:
        """Return the 95% confidence interval."""
        quantile = special.stdtrit(self.degrees_of_freedom, (1 + _CONFIDENCE_LEVEL) / 2)
        half_width = float(quantile) * self.standard_error
        return self.value - half_width, self.value + half_width

    def compute_p_value(self) -> float:
        """Return the two-sided p-value for a coefficient of zero."""
        statistic = abs(self.value) / self.standard_error
        return float(2 * special.stdtr(self.degrees_of_freedom, -statistic))


class Effects(NamedTuple):
    """The effect of a biomarker on the outcome, and that of the outcome on the biomarker."""

    on_outcome: Estimate
    on_biomarker: Estimate | None = None


@dataclass(frozen=True)
class Sample:
    """The rows of a regression, without a biomarker and without missing values."""

    outcome: FloatArray
    """Shape (rows,). In a logistic or Cox regression, 1 for an event and 0 otherwise."""
    covariates: FloatArray
    """Shape (terms, rows), standardized and linearly independent, without an intercept."""
    covariate_names: list[str]
    """The column that each term encodes."""
    subjects: IntArray
    """Shape (rows,): each row's subject index, from 0."""
    times: FloatArray | None = None
    """Shape (rows,): the time to the event or to censoring, ascending."""

    def select_rows(self, row_mask: BoolArray) -> Sample:
        """Return the rows of `row_mask`, without the terms that become collinear in them."""
        covariates = self.covariates.compress(row_mask, axis=1)
        term_indices = find_independent_terms(covariates)
        return Sample(
            self.outcome[row_mask],
            covariates[term_indices],
            [self.covariate_names[index] for index in term_indices],
            self.subjects[row_mask],
            None if self.times is None else self.times[row_mask],
        )

    def sum_by_subject(self, values: FloatArray) -> FloatArray:
        """Return the sums of `values`, shape (rows,), by subject index."""
        return np.bincount(self.subjects, values).astype(float, copy=False)

    @cached_property
    def basis(self) -> FloatArray:
        """An orthonormal basis of the intercept and the covariates, shape (1 + terms, rows)."""
        terms = np.vstack([np.ones(len(self.outcome)), self.covariates])
        return np.ascontiguousarray(np.linalg.qr(terms.T).Q.T)

    @cached_property
    def between_subject_term_count(self) -> float:
        """The degrees of freedom that the intercept and the covariates take from the subjects.

        A term that is constant within subjects counts 1, and one that varies within them less.
        """
        row_counts = np.maximum(np.bincount(self.subjects), 1)
        return float(
            sum((self.sum_by_subject(term) ** 2 / row_counts).sum() for term in self.basis)
        )


def find_independent_terms(terms: FloatArray) -> list[int]:
    """Return the indices of the `terms` that an intercept and earlier terms do not determine.

    `terms` has shape (terms, rows), and values of the order of 1.
    """
    centered = terms - terms.mean(axis=1, keepdims=True)
    covariance = centered @ centered.T / terms.shape[1]
    indices = []
    for index in range(len(terms)):  # A Cholesky elimination that skips zero pivots.
        if (variance := covariance[index, index]) > MAX_COLLINEAR_VARIANCE_FRACTION:
            covariance -= np.outer(covariance[index], covariance[index]) / variance
            indices.append(index)
    return indices
