"""Standard errors that are clustered by subject, and corrected for few subjects.

The correction is CR2 with Satterthwaite degrees of freedom (Bell and McCaffrey), applied to the
biomarker's partial leverage. It then needs two sums per subject, and no matrix.
"""

import math

from retinome.studies.associations.models.base import Estimate, NotEstimableError
from retinome.types import FloatArray

MIN_RESIDUAL_SUBJECT_COUNT = 3
"""The subjects that must remain after one for each coefficient."""
_MAX_LEVERAGE = 0.9


def build_estimate(
    value: float,
    scores: FloatArray,
    information: FloatArray,
    subject_count: int,
    term_count: float,
) -> Estimate:
    """Return the coefficient `value` with its standard error and degrees of freedom.

    `scores` and `information` hold each subject's contributions for the coefficient, after the
    covariates are partialled out. Those and the intercept take `term_count` degrees of freedom
    from `subject_count` subjects.
    """
    residual_count = subject_count - 1 - term_count
    if round(residual_count) < MIN_RESIDUAL_SUBJECT_COUNT:
        raise NotEstimableError(f"too few subjects: {subject_count} for this number of covariates")
    total_information = information.sum()
    leverages = information / total_information
    if leverages.max() > _MAX_LEVERAGE:
        raise NotEstimableError(f"one subject has over {_MAX_LEVERAGE:.0%} of its variance")
    inflation = 1 / (1 - leverages)
    covariate_inflation = (subject_count - 1) / residual_count
    variance = (scores * inflation) @ scores * covariate_inflation / total_information**2
    if not variance > 0:
        raise NotEstimableError("it and the covariates determine the outcome exactly")
    cross_terms = leverages * leverages * inflation
    inverse_degrees = leverages @ leverages + cross_terms.sum() ** 2 - cross_terms @ cross_terms
    degrees_of_freedom = max(1.0, float(1 / (inverse_degrees * covariate_inflation)))
    return Estimate(float(value), math.sqrt(variance), degrees_of_freedom)
