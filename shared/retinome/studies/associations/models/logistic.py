"""The likelihood of a logistic regression."""

from scipy.special import expit, log_expit

from retinome.studies.associations.models.base import Sample
from retinome.studies.associations.models.maximum_likelihood import Derivatives
from retinome.types import FloatArray


class LogisticLikelihood:
    """The `Likelihood` of the binary outcome of `sample`."""

    has_intercept = True

    def __init__(self, sample: Sample) -> None:
        self._signs = 2 * sample.outcome - 1

    def differentiate(self, terms: FloatArray, predictor: FloatArray) -> Derivatives:
        """Return the derivatives by the coefficients of `terms`, shape (terms, rows)."""
        residuals, weights = self._compute_residuals_and_weights(predictor)
        log_likelihood = log_expit(self._signs * predictor).sum()
        return Derivatives(log_likelihood, terms @ residuals, (terms * weights) @ terms.T)

    def decompose(self, term: FloatArray, predictor: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return each row's contribution to the score and to the information of `term`."""
        residuals, weights = self._compute_residuals_and_weights(predictor)
        return term * residuals, term * term * weights

    def _compute_residuals_and_weights(
        self, predictor: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        errors = expit(-self._signs * predictor)
        return self._signs * errors, errors * (1 - errors)
