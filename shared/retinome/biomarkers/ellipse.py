"""Ellipse fitting for the optic disc, the cup and the FAZ."""

from dataclasses import dataclass
from math import atan2, degrees, pi, sqrt

import cv2
import numpy as np

from retinome.geometry import fill_largest_component, get_bounding_box
from retinome.types import BoolArray, FloatArray, Mask, Point

_MIN_PIXEL_COUNT = 12
_PATCH_MARGIN_PX = 4
# A component is truncated if more of its outline than this lies on the field of view's border.
_MAX_BORDER_OUTLINE_FRACTION = 0.05
# Half an outline constrains the disc's width poorly, so the fit is regularized towards a typical
# disc, a tenth longer than wide. The weight grows with the arc's residual beyond pixel rounding.
_PRIOR_ELONGATION = 0.1
_MIN_PRIOR_WEIGHT = 1e-4
_PRIOR_WEIGHT_PER_RESIDUAL = 3000
_ROUNDING_RESIDUAL_PX2 = 0.09
# No disc is flatter. A flatter fit has followed a defect in the arc, so the prior is enforced.
_MIN_AXIS_RATIO = 0.65
_ENFORCED_PRIOR_WEIGHT = 1e6
# An arc whose mean distance from its ellipse exceeds this fraction of the radius is not a disc.
_MAX_RADIAL_ERROR_FRACTION = 0.05
_MAX_FITTED_AREA_RATIO = 8
# The diameter is typically a fifth too small if the visible area is under both this fraction of
# the ellipse and a square with this fraction of the field of view's side.
_MIN_VISIBLE_AREA_FRACTION = 0.3
_MIN_VISIBLE_SIZE_FRACTION = 0.06


@dataclass(frozen=True)
class Ellipse:
    """A center and the second central moments of the filled shape, in pixels."""

    center: Point
    variance_x: float
    variance_y: float
    covariance: float
    is_truncated: bool = False

    @property
    def width(self) -> float:
        return 4 * sqrt(self.variance_x)

    @property
    def height(self) -> float:
        return 4 * sqrt(self.variance_y)

    @property
    def area(self) -> float:
        return 4 * pi * sqrt(self.variance_x * self.variance_y - self.covariance**2)

    @property
    def diameter(self) -> float:
        """The diameter of the circle with the same area."""
        return 2 * sqrt(self.area / pi)

    @property
    def axis_ratio(self) -> float:
        """The minor axis over the major axis."""
        mean_eigenvalue = (self.variance_x + self.variance_y) / 2
        half_gap = sqrt((self.variance_x - self.variance_y) ** 2 / 4 + self.covariance**2)
        return sqrt((mean_eigenvalue - half_gap) / (mean_eigenvalue + half_gap))

    @property
    def angle(self) -> float:
        """Degrees from the horizontal to the major axis, counterclockwise as displayed."""
        return degrees(atan2(-2 * self.covariance, self.variance_x - self.variance_y) / 2)


@dataclass(frozen=True)
class FilledComponent:
    """A connected component without holes, in a zero-padded `patch` located at (`left`, `top`)."""

    patch: Mask
    left: int
    top: int

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.patch))

    def compute_moment_ellipse(self) -> Ellipse:
        """Return the ellipse with the component's centroid and second moments."""
        moments = cv2.moments(self.patch.view(np.uint8), binaryImage=True)
        area = moments["m00"]
        center = Point(moments["m10"] / area + self.left, moments["m01"] / area + self.top)
        pixel_variance = 1 / 12  # A pixel is a unit square, not a point.
        return Ellipse(
            center,
            moments["mu20"] / area + pixel_variance,
            moments["mu02"] / area + pixel_variance,
            moments["mu11"] / area,
        )

    def is_truncated_by(self, fov_mask: Mask) -> bool:
        """Return True if the border of `fov_mask` forms a significant part of the outline."""
        height, width = self.patch.shape
        fov_patch = fov_mask[
            max(self.top, 0) : self.top + height, max(self.left, 0) : self.left + width
        ]
        if fov_patch.shape == self.patch.shape and fov_patch.all():
            return False
        _, is_interior = self.find_outline(fov_mask)
        return bool(is_interior.mean() < 1 - _MAX_BORDER_OUTLINE_FRACTION)

    def find_outline(self, fov_mask: Mask) -> tuple[FloatArray, BoolArray]:
        """Return the outline's (n, 2) points, and whether each is off the border of `fov_mask`."""
        edges = []
        for dy, dx in ((0, 1), (0, -1), (1, 0), (-1, 0)):
            y, x = np.nonzero(self.patch & ~np.roll(self.patch, (-dy, -dx), axis=(0, 1)))
            edges.append(np.broadcast_arrays(x + self.left, y + self.top, dx, dy))
        x, y, dx, dy = np.concatenate(edges, axis=1)
        # Two pixels outward, because a truncated mask may end one pixel before the border.
        outer_x, outer_y = x + 2 * dx, y + 2 * dy
        height, width = fov_mask.shape
        is_interior = (outer_x >= 0) & (outer_x < width) & (outer_y >= 0) & (outer_y < height)
        is_interior[is_interior] = fov_mask[outer_y[is_interior], outer_x[is_interior]]
        return np.column_stack([x + dx / 2, y + dy / 2]), is_interior


def find_largest_component(mask: Mask) -> FilledComponent | None:
    """Return the largest component of `mask` with its holes filled; None if it is too small."""
    box = get_bounding_box(mask)
    if box.width * box.height < _MIN_PIXEL_COUNT:
        return None
    patch = fill_largest_component(np.pad(mask[box.slices], _PATCH_MARGIN_PX))
    component = FilledComponent(patch, box.left - _PATCH_MARGIN_PX, box.top - _PATCH_MARGIN_PX)
    return component if component.area >= _MIN_PIXEL_COUNT else None


def fit_ellipse(mask: Mask, fov_mask: Mask) -> Ellipse | None:
    """Return the ellipse of the largest component of `mask`; None if no fit is plausible.

    It is fitted by moments, or to the visible arc if `fov_mask` truncates the component.
    """
    component = find_largest_component(mask)
    if component is None:
        return None
    if not component.is_truncated_by(fov_mask):
        return component.compute_moment_ellipse()
    outline, is_interior = component.find_outline(fov_mask)
    arc = outline[is_interior]
    if len(arc) < _MIN_PIXEL_COUNT:
        return None
    # A disc is taller than wide and is truncated nasally, so its major axis follows the border.
    border = outline[~is_interior] @ [1, 1j]
    prior = _PRIOR_ELONGATION * np.exp(1j * np.angle(((border - border.mean()) ** 2).sum()))
    ellipse = _fit_ellipse_to_arc(arc, prior, _MIN_PRIOR_WEIGHT)
    if ellipse is None or ellipse.axis_ratio < _MIN_AXIS_RATIO:
        ellipse = _fit_ellipse_to_arc(arc, prior, _ENFORCED_PRIOR_WEIGHT)
    if (
        ellipse is None
        or ellipse.area > _MAX_FITTED_AREA_RATIO * component.area
        or _compute_radial_error(ellipse, arc) > _MAX_RADIAL_ERROR_FRACTION
    ):
        return None
    min_visible_area = min(
        _MIN_VISIBLE_AREA_FRACTION * ellipse.area,
        (_MIN_VISIBLE_SIZE_FRACTION * max(fov_mask.shape)) ** 2,
    )
    return None if component.area < min_visible_area else ellipse


def _compute_radial_error(ellipse: Ellipse, arc: FloatArray) -> float:
    """Return the mean distance of `arc` from `ellipse`, as a fraction of the radius."""
    precision = np.linalg.inv(
        [[ellipse.variance_x, ellipse.covariance], [ellipse.covariance, ellipse.variance_y]]
    )
    offsets = arc - ellipse.center
    return float(np.abs(np.sqrt((offsets @ precision * offsets).sum(axis=1)) / 2 - 1).mean())


def _fit_ellipse_to_arc(arc: FloatArray, prior: complex, prior_weight: float) -> Ellipse | None:
    """Fit a conic to the (n, 2) points of `arc` by ridge regression; None if it is no ellipse.

    The modulus of `prior` is the expected elongation, and its argument is twice the expected angle
    of the major axis.
    """
    origin, scale = arc.mean(axis=0), float(np.ptp(arc, axis=0).max()) / 2
    x, y = ((arc - origin) / scale).T
    design = np.column_stack([x * x - y * y, 2 * x * y, 2 * x, 2 * y, np.ones_like(x)])
    gram_matrix, target = design.T @ design / len(x), x * x + y * y

    def solve_ridge(weight: float) -> FloatArray:
        ridge = np.diag([weight, weight, 1e-12, 1e-12, 1e-12])
        prior_term = ridge @ [prior.real, prior.imag, 0, 0, 0]
        right_side = design.T @ target / len(x) + prior_term
        return np.asarray(np.linalg.solve(gram_matrix + ridge, right_side))

    unregularized = solve_ridge(1e-9)
    elongation, shear, linear_x, linear_y, _ = unregularized
    gradient_norm = 2 * np.hypot(
        x * (1 - elongation) - y * shear - linear_x, y * (1 + elongation) - x * shear - linear_y
    )
    distances = scale * (design @ unregularized - target) / (gradient_norm + 1e-9)
    excess_residual = max(0.0, float(np.mean(distances**2)) - _ROUNDING_RESIDUAL_PX2)
    prior_weight += _PRIOR_WEIGHT_PER_RESIDUAL * excess_residual / scale**2

    elongation, shear, *linear, constant = solve_ridge(prior_weight)
    if elongation**2 + shear**2 >= 1:
        return None
    inverse = np.linalg.inv([[1 - elongation, -shear], [-shear, 1 + elongation]])
    normalized_center = inverse @ linear
    moments = inverse * (constant + normalized_center @ linear) * scale**2 / 4
    if moments[0, 0] <= 0:
        return None
    center = Point(*(origin + scale * normalized_center).tolist())
    return Ellipse(center, moments[0, 0], moments[1, 1], moments[0, 1], is_truncated=True)
