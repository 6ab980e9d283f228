"""Least squares for one biomarker at a time, on the residuals from the covariates."""

from contextlib import suppress

import numpy as np

from retinome.studies.associations.models.base import (
    MAX_COLLINEAR_VARIANCE_FRACTION,
    Effects,
    NotEstimableError,
    Sample,
)
from retinome.studies.associations.models.cluster_variance import build_estimate
from retinome.types import FloatArray, IntArray

_MIN_RESIDUAL_FRACTION = 1e-14


class LinearModel:
    """Regresses the outcome of `sample` on a biomarker, and the biomarker on the outcome.

    The covariates are factorized once. A biomarker's missing rows are subtracted from that
    factorization, so that a fit costs a few passes over the rows.
    """

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._outcome_residuals = sample.outcome - (sample.basis @ sample.outcome) @ sample.basis
        self._outcome_sum_of_squares = sample.outcome.var() * len(sample.outcome)

    def fit(self, biomarker: FloatArray, subject_count: int) -> Effects:
        """Return both effects for `biomarker`, shape (rows,), standardized and NaN if missing.

        `subject_count` subjects have a value. Raises NotEstimableError.
        """
        sample = self._sample
        missing_indices = np.flatnonzero(np.isnan(biomarker))
        x, y = self._partial_out_covariates(biomarker, missing_indices)
        xx, xy, yy = map(sample.sum_by_subject, (x * x, x * y, y * y))
        xx_sum, xy_sum, yy_sum = xx.sum(), xy.sum(), yy.sum()
        if xx_sum <= MAX_COLLINEAR_VARIANCE_FRACTION * (len(x) - len(missing_indices)):
            raise NotEstimableError("it is collinear with the covariates")
        if yy_sum <= _MIN_RESIDUAL_FRACTION * self._outcome_sum_of_squares:
            raise NotEstimableError("the covariates determine the outcome in its rows")
        if xy_sum**2 >= (1 - _MIN_RESIDUAL_FRACTION) * xx_sum * yy_sum:
            raise NotEstimableError("it and the covariates determine the outcome exactly")
        counts = subject_count, sample.between_subject_term_count
        slope, reverse_slope = xy_sum / xx_sum, xy_sum / yy_sum
        on_outcome = build_estimate(slope, xy - slope * xx, xx, *counts)
        with suppress(NotEstimableError):
            on_biomarker = build_estimate(reverse_slope, xy - reverse_slope * yy, yy, *counts)
            return Effects(on_outcome, on_biomarker)
        return Effects(on_outcome)

    def _partial_out_covariates(
        self, biomarker: FloatArray, missing_indices: IntArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the residuals of `biomarker` and of the outcome, with 0 at `missing_indices`."""
        basis, outcome = self._sample.basis, self._outcome_residuals
        if not len(missing_indices):
            return biomarker - (basis @ biomarker) @ basis, outcome
        missing_basis = basis[:, missing_indices]
        gram = np.eye(len(basis)) - missing_basis @ missing_basis.T
        residuals = np.stack([biomarker, outcome])
        residuals[:, missing_indices] = 0
        # The outcome's residuals are orthogonal to the basis, over all rows.
        projections = np.stack([basis @ residuals[0], -missing_basis @ outcome[missing_indices]])
        inverse = np.linalg.pinv(gram, MAX_COLLINEAR_VARIANCE_FRACTION, hermitian=True)
        residuals -= projections @ inverse @ basis
        residuals[:, missing_indices] = 0
        return residuals[0], residuals[1]
