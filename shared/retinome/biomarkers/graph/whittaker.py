"""The Whittaker smoother with a third-order difference penalty (Eilers 2003).

Unlike a Gaussian filter, it neither flattens bends nor shortens a curve at its ends, and it
interpolates across points of zero weight.
"""

from retinome.runtime.jit import jit_cached
from retinome.types import FloatArray

# Row i + 3 of the workspace belongs to point i. Its columns are D, the three subdiagonals of L,
# and the solution for x and y.
WORKSPACE_COLUMNS = 6
WORKSPACE_PADDING_ROWS = 6


@jit_cached(error_model="numpy")
def smooth_points(
    points: FloatArray, count: int, scale: float, workspace: FloatArray, curve: FloatArray
) -> float:
    """Smooth the first `count` rows (x, y, weight) of `points` into the rows (x, y) of `curve`.

    Returns the weighted mean squared residual in px². Wavelengths under 2 pi `scale` points are
    removed. `workspace`, of at least `count + WORKSPACE_PADDING_ROWS` rows, holds the LDL'
    factorization of the banded system.
    """
    penalty = scale**6
    for i in range(3):
        for column in range(WORKSPACE_COLUMNS):
            workspace[i, column] = 0.0
    for i in range(count):
        # pK is the penalty of the third difference (1, -3, 3, -1) that starts K points earlier,
        # or 0 if it extends past the curve.
        p0, p1 = penalty * (i + 3 < count), penalty * (i >= 1 and i + 2 < count)
        p2, p3 = penalty * (i >= 2 and i + 1 < count), penalty * (i >= 3)
        # lagK is the row of point i - K, and uK is L[i, i - K] * D[i - K].
        row, lag1, lag2, lag3 = i + 3, i + 2, i + 1, i
        u1 = workspace[lag1, 1] * workspace[lag1, 0]
        u2 = workspace[lag2, 2] * workspace[lag2, 0]
        u3 = workspace[lag3, 3] * workspace[lag3, 0]
        weight = points[i, 2]
        pivot = weight + p0 + 9 * (p1 + p2) + p3
        pivot -= u1 * workspace[lag1, 1] + u2 * workspace[lag2, 2] + u3 * workspace[lag3, 3]
        inverse_pivot = 1 / pivot
        workspace[row, 0] = pivot
        workspace[row, 1] = (
            -3 * (p0 + p2) - 9 * p1 - u1 * workspace[lag1, 2] - u2 * workspace[lag2, 3]
        ) * inverse_pivot
        workspace[row, 2] = (3 * (p0 + p1) - u1 * workspace[lag1, 3]) * inverse_pivot
        workspace[row, 3] = -p0 * inverse_pivot
        for axis in range(2):
            column = 4 + axis
            forward_sum = (
                u1 * workspace[lag1, column]
                + u2 * workspace[lag2, column]
                + u3 * workspace[lag3, column]
            )
            right_side = weight * (points[i, axis] - points[0, axis])
            workspace[row, column] = (right_side - forward_sum) * inverse_pivot
    squared_error = total_weight = 0.0
    for i in range(count + 3, count + 6):
        workspace[i, 4] = workspace[i, 5] = 0.0
    for i in range(count - 1, -1, -1):
        row = i + 3
        total_weight += points[i, 2]
        for axis in range(2):
            column = 4 + axis
            workspace[row, column] -= (
                workspace[row, 1] * workspace[row + 1, column]
                + workspace[row, 2] * workspace[row + 2, column]
                + workspace[row, 3] * workspace[row + 3, column]
            )
            curve[i, axis] = workspace[row, column] + points[0, axis]
            squared_error += points[i, 2] * (curve[i, axis] - points[i, axis]) ** 2
    return squared_error / total_weight
