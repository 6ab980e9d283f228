"""Fit smooth sub-pixel centerlines, with widths and curvatures, to paths of skeleton pixels."""

import numpy as np

from retinome.biomarkers.graph.junctions import VesselPaths
from retinome.biomarkers.graph.skeleton import ByteArray
from retinome.biomarkers.graph.vessel_graph import MAX_POINTS_PER_FOV, VesselGraph
from retinome.biomarkers.graph.whittaker import (
    WORKSPACE_COLUMNS,
    WORKSPACE_PADDING_ROWS,
    smooth_points,
)
from retinome.runtime.jit import jit_cached
from retinome.types import FloatArray, IntArray, Mask

_MIN_SMOOTHING_POINTS = 2.2
_MAX_SMOOTHING_POINTS = 25.0
_SMOOTHING_GROWTH_FACTOR = 1.5
# Mean squared residuals. Rounding to whole pixels alone gives 1/12 px².
_ROUNDING_ERROR_PX2 = 0.09
_MAX_ADDED_ERROR_PX2 = 0.045
_MAX_ERROR_JUMP_PX2 = 0.008
_MIN_JUNCTION_WEIGHT = 0.003
# A vessel with this fraction of its points near junctions is part of a mesh.
_MIN_MESH_JUNCTION_FRACTION = 0.25
_RAY_STEP_PX = 0.5
# A mask value that rises again from below this level belongs to an adjacent vessel.
_MAX_GAP_LEVEL = 0.4
_MAX_ENDPOINT_TURN_RAD = 0.3
# At this lateral offset, as a fraction of the width, a round end is 1/3.5 of its radius shorter.
_CAP_PROBE_OFFSET_FRACTION = 0.35
_CAP_RADIUS_PER_SAGITTA = 3.5


def fit_centerlines(mask: Mask, paths: VesselPaths, fov_size_px: float) -> VesselGraph:
    """Return the graph of `paths`, centered in `mask`. Point spacing scales with `fov_size_px`."""
    byte_mask, spacing_px = mask.view(np.uint8), max(1.0, fov_size_px / MAX_POINTS_PER_FOV)
    points, path_indices, starts = _resample_paths(paths, spacing_px)
    point_count, vessel_count = len(points), len(starts) - 1
    curves, widths = np.empty((point_count, 2)), np.empty(point_count)
    workspace = np.empty((point_count + WORKSPACE_PADDING_ROWS, WORKSPACE_COLUMNS))
    radii = paths.radius[path_indices]
    _fit_curves(byte_mask, points, radii, starts, workspace, np.empty_like(curves), curves, widths)
    derivatives, endpoints = np.empty((point_count, 3)), np.empty((2 * vessel_count, 2))
    _differentiate_curves(byte_mask, curves, widths, starts, derivatives, endpoints)

    # Each vessel gains two endpoints, which copy all attributes but position from their neighbors.
    end_indices = np.column_stack([starts[:-1], starts[1:] - 1]).ravel()
    repeat_counts = np.ones(point_count, np.intp)
    repeat_counts[end_indices] = 2
    indices = np.repeat(np.arange(point_count), repeat_counts)
    x, y = curves[indices, 0], curves[indices, 1]
    endpoint_indices = end_indices + np.arange(1, 2 * vessel_count + 1) // 2 * 2
    x[endpoint_indices], y[endpoint_indices] = endpoints.T
    branch_ratio = np.zeros(len(indices))
    branch_pixels = np.flatnonzero(paths.branch_ratio)
    branch_points = np.searchsorted(path_indices[indices], branch_pixels)
    branch_ratio[branch_points] = paths.branch_ratio[branch_pixels]
    normal_x, normal_y, curvature = (derivatives[indices, column] for column in range(3))
    # A bend tighter than the smoothing scale is a mask artifact, and would dominate a mean square.
    max_curvature = 1 / (_MIN_SMOOTHING_POINTS * spacing_px)
    return VesselGraph(
        x=x,
        y=y,
        normal_x=normal_x,
        normal_y=normal_y,
        curvature=np.clip(curvature, -max_curvature, max_curvature),
        width=widths[indices],
        vessel_id=np.repeat(np.arange(vessel_count), np.diff(starts) + 2),
        branch_ratio=branch_ratio,
        junctions=paths.junctions,
    )


def _resample_paths(paths: VesselPaths, spacing_px: float) -> tuple[FloatArray, IntArray, IntArray]:
    """Resample each vessel of `paths` at intervals of about `spacing_px`.

    Returns the (n, 3) rows (x, y, weight 1), each row's nearest index in `paths`, and the first row
    of each vessel followed by n.
    """
    step_lengths = np.sqrt(np.diff(paths.x, prepend=0) ** 2 + np.diff(paths.y, prepend=0) ** 2)
    arc_positions = np.cumsum(step_lengths + 1e-6)
    arc_starts = arc_positions[paths.starts[:-1]]
    arc_lengths = arc_positions[paths.starts[1:] - 1] - arc_starts
    counts = np.maximum(3, np.rint(arc_lengths / spacing_px).astype(np.intp) + 1)
    starts = np.append(0, np.cumsum(counts))
    vessel_id = np.repeat(np.arange(len(counts)), counts)
    index_in_vessel = np.arange(starts[-1]) - starts[vessel_id]
    spacings = arc_lengths / (counts - 1)
    sample_positions = arc_starts[vessel_id] + index_in_vessel * spacings[vessel_id]
    x, y, path_indices = (
        np.interp(sample_positions, arc_positions, values)
        for values in (paths.x, paths.y, np.arange(len(arc_positions)))
    )
    return np.column_stack([x, y, np.ones_like(x)]), np.rint(path_indices).astype(np.intp), starts


@jit_cached(error_model="numpy")
def _fit_curves(
    mask: ByteArray,
    all_points: FloatArray,
    radii: FloatArray,
    starts: IntArray,
    workspace: FloatArray,
    trial_curve: FloatArray,
    curves: FloatArray,
    widths: FloatArray,
) -> None:
    """Move each point to the midpoint of its cross-section, and fill `curves` and `widths`."""
    for vessel_id in range(len(starts) - 1):
        first, count = starts[vessel_id], starts[vessel_id + 1] - starts[vessel_id]
        points, curve = all_points[first:], curves[first:]
        smooth_points(points, count, _MIN_SMOOTHING_POINTS, workspace, curve)
        junction_fraction = 0.0
        for i in range(count):
            x, y, max_distance = curve[i, 0], curve[i, 1], 3 * radii[first + i]
            tangent_x, tangent_y = _compute_tangent(curve, i, count)
            left = _cast_ray(mask, x, y, -tangent_y, tangent_x, max_distance)
            right = _cast_ray(mask, x, y, tangent_y, -tangent_x, max_distance)
            has_valid_width = left > 0 and right > 0
            shift = (left - right) / 2 * has_valid_width
            points[i, 0], points[i, 1] = x - shift * tangent_y, y + shift * tangent_x
            widths[first + i] = (left + right) * has_valid_width
            junction_fraction += (1 - has_valid_width) / count
        # The curve is interpolated across an isolated junction. In a mesh there are too few other
        # points, so the skeleton pixels near junctions keep more weight.
        for i in range(count):
            points[i, 2] = 1.0 if widths[first + i] else _MIN_JUNCTION_WEIGHT + junction_fraction**3
        if junction_fraction < _MIN_MESH_JUNCTION_FRACTION:
            _smooth_adaptively(points, count, workspace, trial_curve, curve)
        else:
            smooth_points(points, count, _MIN_SMOOTHING_POINTS, workspace, curve)


@jit_cached(error_model="numpy")
def _smooth_adaptively(
    points: FloatArray,
    count: int,
    workspace: FloatArray,
    trial_curve: FloatArray,
    curve: FloatArray,
) -> None:
    """Fill `curve` with the smoothest fit to `points` whose residual pixel rounding explains."""
    if (
        count > 2 * _MAX_SMOOTHING_POINTS
        and smooth_points(points, count, _MAX_SMOOTHING_POINTS, workspace, curve)
        < _ROUNDING_ERROR_PX2
    ):
        return
    scale = _MIN_SMOOTHING_POINTS
    initial_error = error = smooth_points(points, count, scale, workspace, curve)
    increase = 0.0
    while 12 * scale < count and scale < _MAX_SMOOTHING_POINTS:
        scale *= _SMOOTHING_GROWTH_FACTOR
        previous_increase = increase
        increase = smooth_points(points, count, scale, workspace, trial_curve) - error
        error += increase
        # Removing aliasing raises the error gradually. Flattening a real bend raises it abruptly.
        if (
            error > initial_error + _MAX_ADDED_ERROR_PX2
            or increase > 3 * previous_increase + _MAX_ERROR_JUMP_PX2
        ):
            return
        for i in range(count):
            curve[i, 0], curve[i, 1] = trial_curve[i, 0], trial_curve[i, 1]


@jit_cached(error_model="numpy")
def _differentiate_curves(
    mask: ByteArray,
    curves: FloatArray,
    widths: FloatArray,
    starts: IntArray,
    derivatives: FloatArray,
    endpoints: FloatArray,
) -> None:
    """Fill `derivatives` with (normal x, normal y, curvature), and two `endpoints` per vessel."""
    for vessel_id in range(len(starts) - 1):
        first, count = starts[vessel_id], starts[vessel_id + 1] - starts[vessel_id]
        curve = curves[first:]
        for i in range(count):
            tangent_x, tangent_y = _compute_tangent(curve, i, count)
            j = 1 if i == 0 else count - 2 if i == count - 1 else i
            back_dx, back_dy = curve[j, 0] - curve[j - 1, 0], curve[j, 1] - curve[j - 1, 1]
            next_dx, next_dy = curve[j + 1, 0] - curve[j, 0], curve[j + 1, 1] - curve[j, 1]
            speed = np.sqrt((back_dx + next_dx) ** 2 + (back_dy + next_dy) ** 2) / 2 + 1e-9
            curvature = (back_dx * next_dy - back_dy * next_dx) / speed**3
            derivatives[first + i, 0], derivatives[first + i, 1] = -tangent_y, tangent_x
            derivatives[first + i, 2] = curvature
            if i == 0 or i == count - 1:
                row, sign = (2 * vessel_id, -1.0) if i == 0 else (2 * vessel_id + 1, 1.0)
                x, y, dx, dy = curve[i, 0], curve[i, 1], sign * tangent_x, sign * tangent_y
                endpoints[row, 0], endpoints[row, 1] = _find_endpoint(
                    mask, x, y, dx, dy, sign * curvature, widths[first + i]
                )


@jit_cached(error_model="numpy")
def _find_endpoint(
    mask: ByteArray, x: float, y: float, dx: float, dy: float, curvature: float, width: float
) -> tuple[float, float]:
    """Extend a centerline from (`x`, `y`) along the unit vector (`dx`, `dy`), and return its end.

    That is the edge of a square cap, or the center of a round cap.
    """
    offset, max_distance = _CAP_PROBE_OFFSET_FRACTION * width, 3 * width
    # Advance to half a width from the end, then recenter, because the vessel may have curved.
    advance = max(0.0, _cast_ray(mask, x, y, dx, dy, max_distance) - width / 2)
    x, y = x + advance * dx, y + advance * dy
    left = _cast_ray(mask, x, y, -dy, dx, max_distance)
    right = _cast_ray(mask, x, y, dy, -dx, max_distance)
    shift = max(-advance / 4, min(advance / 4, (left - right) / 2))
    x, y = x - shift * dy, y + shift * dx
    turn = curvature * (advance + width / 4)
    heading = np.arctan2(dy, dx) + max(-_MAX_ENDPOINT_TURN_RAD, min(_MAX_ENDPOINT_TURN_RAD, turn))
    dx, dy = np.cos(heading), np.sin(heading)
    center_depth = _cast_ray(mask, x, y, dx, dy, max_distance)
    left_depth = _cast_ray(mask, x - offset * dy, y + offset * dx, dx, dy, max_distance)
    right_depth = _cast_ray(mask, x + offset * dy, y - offset * dx, dx, dy, max_distance)
    sagitta = center_depth - (left_depth + right_depth) / 2
    # Aliasing gives a square cap a small sagitta too, so the estimate is doubled, offset and
    # clipped, which moves it towards 0 or the full radius.
    cap_radius = max(0.0, min(width / 2, 2 * _CAP_RADIUS_PER_SAGITTA * sagitta - 0.35 * width))
    extension = max(0.0, center_depth - cap_radius)
    return x + extension * dx, y + extension * dy


@jit_cached(error_model="numpy")
def _compute_tangent(curve: FloatArray, i: int, count: int) -> tuple[float, float]:
    """Return the unit tangent at point `i` of a `curve` of `count` points."""
    before, after = i - (i > 0), i + (i < count - 1)
    dx, dy = curve[after, 0] - curve[before, 0], curve[after, 1] - curve[before, 1]
    norm = np.sqrt(dx * dx + dy * dy) + 1e-12
    return dx / norm, dy / norm


@jit_cached(error_model="numpy")
def _cast_ray(
    mask: ByteArray, x: float, y: float, dx: float, dy: float, max_distance: float
) -> float:
    """Return the distance from (`x`, `y`) along (`dx`, `dy`) to the edge; 0 past `max_distance`.

    The distance is the integral of the bilinearly interpolated `mask`. That preserves area, so it
    is unbiased at every angle and for the thinnest line.
    """
    if max_distance == 0:
        return 0.0
    height, width = mask.shape
    level_sum, previous_level, weight = 0.0, 1.0, 0.5
    while level_sum * _RAY_STEP_PX < max_distance:
        if not (0 <= x < width - 1 and 0 <= y < height - 1):
            return level_sum * _RAY_STEP_PX
        left, top = np.uintp(x), np.uintp(y)
        right, bottom = left + np.uintp(1), top + np.uintp(1)
        fraction_x, fraction_y = x - left, y - top
        top_level = mask[top, left] * (1 - fraction_x) + mask[top, right] * fraction_x
        bottom_level = mask[bottom, left] * (1 - fraction_x) + mask[bottom, right] * fraction_x
        level = top_level * (1 - fraction_y) + bottom_level * fraction_y
        if level == 0 or (previous_level < _MAX_GAP_LEVEL and level > previous_level):
            return level_sum * _RAY_STEP_PX
        level_sum += weight * level
        x, y = x + _RAY_STEP_PX * dx, y + _RAY_STEP_PX * dy
        previous_level, weight = level, 1.0
    return 0.0
