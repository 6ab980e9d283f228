"""Shapley values of a product of per-feature factors, by Gauss-Legendre quadrature."""

from functools import cache
from math import ceil

import numpy as np

from retinome.types import FloatArray

_APPROXIMATE_NODE_COUNTS = (8, 24)
_MAX_ADDITIVITY_ERROR = 1e-12


def compute_product_shapley(present: FloatArray, absent: FloatArray) -> FloatArray:
    """Return the Shapley values that sum to prod(`present`) - prod(`absent`), shape (..., d).

    `present` (a >= 0) and `absent` (b > 0), shape (..., d), hold each of the d factors with and
    without its feature. Factor i gets (a_i - b_i) times the integral over t from 0 to 1 of the
    product over j != i of (t a_j + (1 - t) b_j). That is a polynomial of degree d - 1, so
    ceil(d / 2) nodes are exact. With hundreds of factors, far fewer nodes usually reach rounding
    error, so those are tried first.
    """
    exact_node_count = ceil(present.shape[-1] / 2)
    for node_count in _APPROXIMATE_NODE_COUNTS:
        if 2 * node_count >= exact_node_count:
            break
        values = _integrate_factors(present, absent, node_count)
        error = np.abs(values.sum(-1) - present.prod(-1) + absent.prod(-1)).max()
        if error < _MAX_ADDITIVITY_ERROR:
            return values
    return _integrate_factors(present, absent, exact_node_count)


def _integrate_factors(present: FloatArray, absent: FloatArray, node_count: int) -> FloatArray:
    difference = present - absent
    integral = np.zeros_like(difference)
    for t, weight in get_quadrature_rule(node_count):
        factors = absent + t * difference
        integral += weight * factors.prod(-1, keepdims=True) / factors
    return integral * difference


@cache
def get_quadrature_rule(node_count: int) -> list[tuple[float, float]]:
    """Return the Gauss-Legendre (node, weight) pairs on the interval [0, 1]."""
    nodes, weights = np.polynomial.legendre.leggauss(node_count)
    return list(zip(((nodes + 1) / 2).tolist(), (weights / 2).tolist(), strict=True))
