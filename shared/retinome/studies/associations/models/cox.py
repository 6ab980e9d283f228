"""The partial likelihood of a Cox regression, with Efron's method for tied times."""

import numpy as np

from retinome.studies.associations.models.base import Sample
from retinome.studies.associations.models.maximum_likelihood import Derivatives
from retinome.types import FloatArray


class CoxLikelihood:
    """The `Likelihood` of the events of `sample`, in time linear in its rows.

    Each event has a risk set: the rows with its time or a later one. For the k-th of d tied events,
    counted from 0, the tied rows belong to it with the weight 1 - k / d.
    """

    has_intercept = False

    def __init__(self, sample: Sample) -> None:
        times = sample.times
        assert times is not None
        self._event_rows = np.flatnonzero(sample.outcome)
        event_times = times[self._event_rows]
        _, self._tie_starts, self._tie_indices, self._tie_sizes = np.unique(
            event_times, return_index=True, return_inverse=True, return_counts=True
        )
        ranks_in_tie = np.arange(len(event_times)) - self._tie_starts[self._tie_indices]
        self._tie_fractions = ranks_in_tie / self._tie_sizes[self._tie_indices]
        self._first_rows_at_risk = np.searchsorted(times, event_times)
        self._elapsed_event_counts = np.searchsorted(event_times, times, side="right")

    def differentiate(self, terms: FloatArray, predictor: FloatArray) -> Derivatives:
        """Return the derivatives by the coefficients of `terms`, shape (terms, rows)."""
        predictor = predictor - predictor.max()
        hazards = np.exp(predictor)
        totals = self._sum_over_rows(hazards)
        means = self._sum_over_rows(terms * hazards) / totals
        expected_events = hazards * self._sum_over_risk_sets(1 / totals)
        return Derivatives(
            (predictor[self._event_rows] - np.log(totals)).sum(),
            (terms[:, self._event_rows] - means).sum(axis=1),
            (terms * expected_events) @ terms.T - means @ means.T,
        )

    def decompose(self, term: FloatArray, predictor: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return each row's contribution to the score and to the information of `term`."""
        hazards = np.exp(predictor - predictor.max())
        totals = self._sum_over_rows(hazards)
        means = self._sum_over_rows(term * hazards) / totals
        expected_events, first_moments, second_moments = (
            hazards * self._sum_over_risk_sets(means**power / totals) for power in range(3)
        )
        scores = first_moments - term * expected_events
        tie_means = self._sum_over_ties(means) / self._tie_sizes[self._tie_indices]
        scores[self._event_rows] += term[self._event_rows] - tie_means
        return scores, term * (term * expected_events - 2 * first_moments) + second_moments

    def _sum_over_rows(self, values: FloatArray) -> FloatArray:
        """Return the sum of `values` (..., rows) over each risk set, shape (..., events)."""
        suffix_sums = np.cumsum(values[..., ::-1], axis=-1)[..., ::-1]
        tie_sums = self._sum_over_ties(values[..., self._event_rows])
        return suffix_sums[..., self._first_rows_at_risk] - self._tie_fractions * tie_sums

    def _sum_over_risk_sets(self, values: FloatArray) -> FloatArray:
        """Return the sum of `values` (events,) over the risk sets of each row, shape (rows,)."""
        sums = np.append(0.0, np.cumsum(values))[self._elapsed_event_counts]
        sums[self._event_rows] -= self._sum_over_ties(self._tie_fractions * values)
        return sums

    def _sum_over_ties(self, values: FloatArray) -> FloatArray:
        """Return for each event the sum of `values` (..., events) over the events at its time."""
        return np.add.reduceat(values, self._tie_starts, axis=-1)[..., self._tie_indices]
