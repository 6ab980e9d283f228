"""The sigmoid and softmax functions against SciPy's."""

import numpy as np
import pytest
from scipy import special

from retinome.probabilities import compute_sigmoid, compute_softmax


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_probabilities_match_scipy_for_extreme_logits(dtype):
    logits = np.array([[-1000, -30, 0], [0.5, 30, 1000]], dtype)
    tolerances = {"rtol": 1e-6, "strict": True}
    np.testing.assert_allclose(compute_sigmoid(logits), special.expit(logits), **tolerances)
    np.testing.assert_allclose(compute_softmax(logits), special.softmax(logits, 1), **tolerances)
