"""Remove the covariate terms that others determine, and name them."""

import numpy as np

from retinome.studies.associations.models.base import find_independent_terms
from retinome.text import format_list
from retinome.types import FloatArray

_MAX_VARIANCE_INFLATION = 100
_MIN_LISTED_COEFFICIENT = 1e-4


def screen_terms(terms: FloatArray, names: list[str]) -> tuple[list[int], list[str]]:
    """Return the indices of the independent `terms`, and a warning for each collinearity.

    `terms` has shape (terms, rows), and each is standardized or all zero.
    """
    indices = find_independent_terms(terms)
    warnings = []
    for index, name in enumerate(names):
        if index in indices:
            continue
        coefficients = np.linalg.lstsq(terms[indices].T, terms[index])[0]
        sources = [
            f"'{names[source]}'"
            for source, coefficient in zip(indices, coefficients, strict=True)
            if abs(coefficient) > _MIN_LISTED_COEFFICIENT
        ]
        problem = f"collinear with {format_list(sources)}" if sources else "constant"
        warnings.append(f"The covariate '{name}' is {problem}, so it was left out.")
    covariance = terms[indices] @ terms[indices].T / terms.shape[1]
    inflations = np.linalg.inv(covariance).diagonal()
    if inflated := [
        f"'{names[indices[i]]}'" for i in np.flatnonzero(inflations > _MAX_VARIANCE_INFLATION)
    ]:
        warnings.append(
            f"The covariates {format_list(inflated)} are nearly collinear (variance inflation over "
            f"{_MAX_VARIANCE_INFLATION}). All were kept; check that none repeats another."
        )
    return indices, warnings
