"""The width of the neuroretinal rim, between the optic cup and the disc's margin."""

from functools import partial
from math import ceil

import cv2
import numpy as np

from retinome.biomarkers import units
from retinome.biomarkers.centerline_points import get_fov_membership
from retinome.biomarkers.context import (
    MeasurementContext,
    MeasurementTarget,
    UnmeasurableError,
    cache_per_image,
)
from retinome.biomarkers.ellipse import FilledComponent, find_largest_component
from retinome.biomarkers.graph.vessel_graph import ComplexArray
from retinome.biomarkers.registry import make_applicability, register_biomarker
from retinome.types import FloatArray

# In a right eye, as x + iy with y downwards; in the order of the ISNT rule.
_DIRECTIONS = {"inferior": 1j, "superior": -1j, "nasal": 1, "temporal": -1}
_MAX_RAY_ANGLE_DEG = 5
_RAY_DIRECTIONS = np.exp(1j * np.radians(np.linspace(-1, 1, 9) * _MAX_RAY_ANGLE_DEG))[:, None]
_STEP_PX = 0.5
# A truncated mask may end one pixel before the border.
_BORDER_MARGIN_PX = 2


def compute_rim_width(quadrant: str, target: MeasurementTarget) -> float:
    """Return the rim's width on the meridian of `quadrant`, in grid pixels."""
    context = target.context
    ellipse = context.get_ellipse("disc")
    disc, cup = _get_component(context, "disc"), _get_component(context, "cup")
    direction = _DIRECTIONS[quadrant] * (-1 if context.get_quadrant_eye(quadrant) == "L" else 1)
    distances = (np.arange(ceil(ellipse.diameter / _STEP_PX)) + 0.5) * _STEP_PX
    points = complex(*ellipse.center) + direction * _RAY_DIRECTIONS * distances
    disc_samples = _sample_component(disc, points)
    disc_radii = disc_samples.sum(axis=1, keepdims=True) * _STEP_PX
    required_points = points[distances <= disc_radii + _BORDER_MARGIN_PX]
    if not get_fov_membership(context, required_points.real, required_points.imag).all():
        raise UnmeasurableError(f"the border cuts the {quadrant} rim of the optic disc")
    rim_samples = np.maximum(disc_samples - _sample_component(cup, points), 0)
    return float(rim_samples.sum(axis=1).mean() * _STEP_PX)


for _quadrant in _DIRECTIONS:
    register_biomarker(
        f"rim_width_{_quadrant}",
        f"Width of the {_quadrant} neuroretinal rim: the length inside the disc and outside the "
        f"cup, averaged over rays from the disc's centre within {_MAX_RAY_ANGLE_DEG}° of the "
        f"{_quadrant} meridian.",
        applies_to=make_applicability(["disc"]),
        family="disc",
        source="clinical use",
        units=units.LENGTH,
    )(partial(compute_rim_width, _quadrant))


@cache_per_image
def _get_component(context: MeasurementContext, structure: str) -> FilledComponent:
    """Return the outline itself, since its ellipse would smooth away a notch in the rim."""
    component = find_largest_component(context.get_mask(structure))
    if component is None:
        raise UnmeasurableError(f"no optic {structure} was found")
    return component


def _sample_component(component: FilledComponent, points: ComplexArray) -> FloatArray:
    """Return the mask of `component`, from 0 to 1, interpolated bilinearly at `points`."""
    offsets = points - complex(component.left, component.top)
    x, y = offsets.real.astype(np.float32), offsets.imag.astype(np.float32)
    samples = cv2.remap(component.patch.astype(np.float32), x, y, cv2.INTER_LINEAR)
    return np.asarray(samples, np.float64)
