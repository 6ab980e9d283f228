"""The distribution of one biomarker in controls, as a function of age and sex."""

from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, PositiveFloat, model_validator

from retinome.classifiers.serialization import FrozenModel
from retinome.constants import Sex
from retinome.types import FloatArray

LIMIT_PERCENTILES = (2.5, 97.5)
_AGE_CENTER_YEARS = 50
_AGE_UNIT_YEARS = 20

type AgeSpans = dict[Sex, tuple[float, float]]
"""The youngest and the oldest age in years, for each sex with enough controls."""
_Coefficients = Annotated[list[float], Field(min_length=1, max_length=6)]


def build_terms(ages_years: ArrayLike, sexes: ArrayLike) -> FloatArray:
    """Return 1, male, age, age², age by male and age³ along the last axis, with age scaled."""
    age, is_male = np.broadcast_arrays(
        (np.asarray(ages_years, float) - _AGE_CENTER_YEARS) / _AGE_UNIT_YEARS,
        np.asarray(sexes) == "M",
    )
    return np.stack([np.ones_like(age), is_male, age, age**2, age * is_male, age**3], axis=-1)


class Curve(FrozenModel):
    """A location-scale model of `asinh((value - center) / width)`, with empirical residuals.

    Its methods take `terms` from `build_terms`; a list of coefficients covers the first of them.
    """

    center: float
    width: PositiveFloat
    location: _Coefficients
    log_scale: _Coefficients
    percentiles: list[float]
    """Ascending, and no more extreme than the number of controls resolves."""
    residuals: list[float]
    """The standardized residual at each of `percentiles`."""
    age_spans: AgeSpans

    @model_validator(mode="after")
    def _check_quantiles(self) -> Self:
        is_ascending = all(
            values == sorted(values) for values in (self.percentiles, self.residuals)
        )
        if not is_ascending or not len(self.percentiles) == len(self.residuals) > 1:
            raise ValueError("percentiles and residuals must be ascending lists of equal length")
        return self

    def compute_percentiles(self, values: ArrayLike, terms: FloatArray) -> FloatArray:
        """Return the percentile of each of `values`, limited to the range of `percentiles`."""
        location, scale = self._predict_distribution(terms)
        transformed = np.arcsinh((np.asarray(values) - self.center) / self.width)
        return np.asarray(
            np.interp((transformed - location) / scale, self.residuals, self.percentiles)
        )

    def compute_values(self, percentile: float, terms: FloatArray) -> FloatArray:
        """Return the value of the biomarker at `percentile`, for each row of `terms`."""
        location, scale = self._predict_distribution(terms)
        residual = np.interp(percentile, self.percentiles, self.residuals)
        return np.asarray(self.center + self.width * np.sinh(location + scale * residual))

    def _predict_distribution(self, terms: FloatArray) -> tuple[FloatArray, FloatArray]:
        location, log_scale = (
            terms[..., : len(coefficients)] @ coefficients
            for coefficients in (self.location, self.log_scale)
        )
        return location, np.exp(log_scale)
