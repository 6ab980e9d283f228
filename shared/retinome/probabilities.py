"""Conversion of logits to probabilities. Importing `scipy.special` for it would take 0.15 s."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def compute_sigmoid(logits: ArrayLike) -> NDArray[Any]:
    """Return the logistic function of `logits`, in their shape and floating-point precision."""
    with np.errstate(over="ignore"):  # An infinite denominator correctly gives 0.
        return np.asarray(1 / (1 + np.exp(np.negative(logits))))


def compute_softmax(logits: NDArray[Any]) -> NDArray[Any]:
    """Return probabilities in the shape of `logits` that sum to 1 along the last axis."""
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))
