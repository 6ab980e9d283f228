"""The one optic disc and fovea with which both images of a registered pair are measured."""

from contextlib import suppress
from dataclasses import replace
from math import dist
from typing import NamedTuple

import numpy as np

from retinome.biomarkers.context import UnmeasurableError
from retinome.biomarkers.ellipse import Ellipse
from retinome.biomarkers.regions import make_ring
from retinome.comparison.registration.alignment import AlignedView, Alignment
from retinome.comparison.registration.grid_mapping import GridMapping
from retinome.types import Mask, Point

# Two discs are one structure if their centers are closer than this, in disc diameters.
_MAX_DISC_OFFSET_DD = 0.25
_MAX_DISC_DIAMETER_RATIO = 1.3


class Landmarks(NamedTuple):
    """In the grid of one image. A landmark may lie outside its field of view."""

    disc: Ellipse | None
    disc_mask: Mask
    fovea: Point | None


def select_landmarks(alignment: Alignment) -> tuple[Landmarks, Landmarks]:
    """Return the same landmarks in the baseline's grid, then in the follow-up's.

    They are the baseline's, unless it lacks one or the follow-up shows it better.
    """
    views = alignment.baseline, alignment.follow_up
    disc_view = _select_disc_view(alignment)
    # The fovea's position is least certain near the rim of the field of view.
    fovea_view = min(views, key=_compute_fovea_eccentricity)
    disc, disc_mask = disc_view.context.find_ellipse("disc"), disc_view.context.get_mask("disc")
    fovea = find_fovea(fovea_view)

    def transfer_landmarks(view: AlignedView) -> Landmarks:
        landmarks = Landmarks(disc, disc_mask, fovea)
        if view is not disc_view and disc:
            landmarks = landmarks._replace(
                disc=_map_ellipse(disc, disc_view.mapping),
                disc_mask=view.mapping.pull_mask(disc_mask),
            )
        elif view is not disc_view:
            landmarks = landmarks._replace(disc_mask=view.context.get_mask("disc"))
        if view is not fovea_view and fovea:
            landmarks = landmarks._replace(fovea=_map_point(fovea, fovea_view.mapping))
        return landmarks

    return transfer_landmarks(views[0]), transfer_landmarks(views[1])


def have_same_disc(alignment: Alignment) -> bool:
    """Return True if both images have a disc, at one position and of about one size."""
    disc = alignment.follow_up.context.find_ellipse("disc")
    baseline_disc = alignment.baseline.context.find_ellipse("disc")
    if disc is None or baseline_disc is None:
        return False
    mapped_disc = _map_ellipse(baseline_disc, alignment.baseline.mapping)
    smaller, larger = sorted((disc.diameter, mapped_disc.diameter))
    is_concentric = dist(disc.center, mapped_disc.center) < _MAX_DISC_OFFSET_DD * larger
    return is_concentric and larger < _MAX_DISC_DIAMETER_RATIO * smaller


def find_fovea(view: AlignedView) -> Point | None:
    """Return the fovea that the image of `view` has by itself, in its grid, or None."""
    with suppress(UnmeasurableError):
        return view.context.get_fovea()
    return None


def _select_disc_view(alignment: Alignment) -> AlignedView:
    is_same_disc = have_same_disc(alignment)

    def rank_disc(view: AlignedView) -> float:
        context = view.context
        disc = context.find_ellipse("disc")
        if disc is None:
            return -1
        if is_same_disc:
            return not disc.is_truncated
        # Glare can be mistaken for the disc, but the vessels converge only on the true one.
        region = make_ring(context.fov_mask, disc.center, 0, disc.diameter)
        return region.count_overlap(context.get_mask("vessels")) / region.full_area

    return max(alignment.baseline, alignment.follow_up, key=rank_disc)


def _compute_fovea_eccentricity(view: AlignedView) -> float:
    """Return the fovea's distance from the grid's center in quarters of the field, rounded down."""
    fovea, grid = find_fovea(view), view.context.grid
    if fovea is None:
        return np.inf
    return 4 * dist(fovea, (grid.width / 2, grid.height / 2)) // grid.fov_size_px


def _map_point(point: Point, mapping: GridMapping) -> Point:
    mapped = mapping.map_point(complex(*point))
    return Point(mapped.real, mapped.imag)


def _map_ellipse(ellipse: Ellipse, mapping: GridMapping) -> Ellipse:
    jacobian = mapping.compute_jacobian(complex(*ellipse.center))
    moments = [[ellipse.variance_x, ellipse.covariance], [ellipse.covariance, ellipse.variance_y]]
    (variance_x, covariance), (_, variance_y) = (jacobian @ moments @ jacobian.T).tolist()
    return replace(
        ellipse,
        center=_map_point(ellipse.center, mapping),
        variance_x=variance_x,
        variance_y=variance_y,
        covariance=covariance,
    )
