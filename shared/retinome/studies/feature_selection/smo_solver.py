"""A compiled SVM solver that cross-validates on one kernel matrix in under a millisecond.

It is sequential minimal optimization (SMO) with LIBSVM's second-order working set selection
(Fan, Chen and Lin, 2005). `i` and `j` are the working pair, as in that paper.
"""

import numpy as np
from numpy.typing import NDArray

from retinome.runtime.jit import jit_cached
from retinome.types import BoolArray, FloatArray

_Float32Array = NDArray[np.float32]

_KKT_TOLERANCE = 1e-2
_MAX_ITERATIONS_PER_ROW = 200


def compute_rbf_kernel(x: _Float32Array, gamma: float) -> _Float32Array:
    """Return exp(-`gamma` * squared distance) for each pair of rows of `x` (rows, features)."""
    kernel = (x * np.float32(2 * gamma)) @ x.T
    scaled_squared_norms = kernel.diagonal() / 2
    kernel -= scaled_squared_norms
    kernel -= scaled_squared_norms[:, None]
    return np.exp(kernel, out=kernel)


@jit_cached(fastmath=True, error_model="numpy", nogil=True)
def compute_out_of_fold_scores(
    kernel: _Float32Array, signs: FloatArray, test_masks: BoolArray, c: float
) -> FloatArray:
    """Return each row's decision value from the SVM of the fold in which it is a test row.

    `kernel` is an RBF kernel (rows, rows), `signs` holds +1 or -1 for each row, `test_masks` has
    shape (folds, rows), and `c` is the SVM's C. A test row stays in the problem with its dual
    coefficient fixed at 0, so its residual gives its decision value at no extra cost.
    """
    row_count = len(signs)
    scores = np.empty(row_count)
    gains = np.empty(row_count, np.float32)
    # Non-negative floats have the same order as their bit patterns, and the compiler vectorizes an
    # integer maximum but not a float one.
    gain_bits = gains.view(np.int32)
    zero, one, two = np.float32(0), np.float32(1), np.float32(2)
    epsilon, infinity = np.float32(1e-6), np.float32(1e30)  # Finite, as fastmath requires.
    for test_mask in test_masks:
        residuals = signs.astype(np.float32)
        # How far each signed dual coefficient may increase or decrease within its bounds.
        slack_up = (c * ((signs > 0) & ~test_mask)).astype(np.float32)
        slack_down = (c * ((signs < 0) & ~test_mask)).astype(np.float32)
        i = int(np.argmax(slack_up))
        for _ in range(_MAX_ITERATIONS_PER_ROW * row_count):
            max_residual, kernel_i = residuals[i], kernel[i]
            for k in range(row_count):
                gains[k] = max(max_residual - residuals[k], zero) if slack_down[k] > 0 else zero
            max_violation_index = _find_argmax(gain_bits)
            min_residual = residuals[max_violation_index]
            if gains[max_violation_index] < _KKT_TOLERANCE:
                break
            for k in range(row_count):
                gains[k] = gains[k] * gains[k] / max(one - kernel_i[k], epsilon)
            j = _find_argmax(gain_bits)
            step = (max_residual - residuals[j]) / (two * max(one - kernel_i[j], epsilon))
            step = min(step, slack_up[i], slack_down[j])
            slack_up[i] -= step
            slack_down[i] += step
            slack_up[j] += step
            slack_down[j] -= step
            kernel_j = kernel[j]
            for k in range(row_count):
                residuals[k] -= step * (kernel_i[k] - kernel_j[k])
                gains[k] = max(residuals[k] - min_residual, zero) if slack_up[k] > 0 else zero
            i = _find_argmax(gain_bits)
            if gains[i] == 0:
                break
        # The intercept is the midpoint of the two extreme residuals.
        max_residual, min_residual = -infinity, infinity
        for k in range(row_count):
            max_residual = max(max_residual, residuals[k]) if slack_up[k] > 0 else max_residual
            min_residual = min(min_residual, residuals[k]) if slack_down[k] > 0 else min_residual
        for k in range(row_count):
            if test_mask[k]:
                scores[k] = signs[k] - residuals[k] + (max_residual + min_residual) / 2
    return scores


@jit_cached(inline="always")
def _find_argmax(values: NDArray[np.int32]) -> int:
    """Return the index of the maximum of non-negative `values`, as one vectorizable reduction."""
    max_packed = 0  # The value in the high 32 bits, and its index in the low 32 bits.
    for index in range(len(values)):
        max_packed = max(max_packed, (int(np.int64(values[index])) << 32) | index)
    return max_packed & 0xFFFFFFFF
