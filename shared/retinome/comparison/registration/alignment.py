"""Two registered images: the mapping between their grids, and the retina that both show."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from retinome.annotations.vessel_segments import to_image_points
from retinome.biomarkers.context import MeasurementContext
from retinome.biomarkers.graph.vessel_graph import ComplexArray
from retinome.biomarkers.measurement_grid import MeasurementGrid
from retinome.comparison.registration.grid_mapping import GridMapping
from retinome.comparison.registration.search import Candidate
from retinome.comparison.registration.shadows import find_shadows
from retinome.comparison.registration.transform import QuadraticTransform
from retinome.comparison.registration.verification import Agreement, compute_match_tolerance
from retinome.types import Mask

_SAMPLE_POINTS = np.add.outer(np.linspace(-0.5, 0.5, 4), np.linspace(-0.5j, 0.5j, 4)).ravel()


class AlignedView(NamedTuple):
    """One image of a registered pair, in its own measurement grid."""

    context: MeasurementContext
    """Of the whole field of view."""
    mapping: GridMapping
    """To the grid of the other image."""
    overlap_mask: Mask
    tolerance_px: float
    """The largest distance between two positions of one structure."""


@dataclass(frozen=True)
class Alignment:
    """A verified registration."""

    baseline: AlignedView
    follow_up: AlignedView
    transform: QuadraticTransform
    """From the baseline's grid to the follow-up's."""
    similarity_factor: complex
    """The mean scale factor (modulus) and rotation (argument) of `transform` in the overlap."""
    agreement: Agreement

    @classmethod
    def from_candidate(cls, candidate: Candidate) -> Self:
        """Return the alignment of the grids of `candidate`, whose source is the baseline."""
        normalized_transform, source, target, agreement = candidate
        transform = QuadraticTransform.fit(
            source.denormalize_points(_SAMPLE_POINTS),
            target.denormalize_points(normalized_transform.map_points(_SAMPLE_POINTS)),
        )
        is_shared = target.contains_points(
            normalized_transform.map_points(source.centerlines.position)
        )
        shared_points = source.graph.position[is_shared]
        factor = complex(transform.compute_similarity_factors(shared_points).mean())
        tolerance_px = target.context.grid.fov_size_px * compute_match_tolerance(
            normalized_transform, source, target
        )
        baseline, follow_up = source.context, target.context
        baseline.release_arrays()
        follow_up.release_arrays()
        forward = GridMapping(transform.map_points, (baseline.grid.height, baseline.grid.width))
        backward = GridMapping(
            partial(transform.invert_points, origin=shared_points.mean()),
            (follow_up.grid.height, follow_up.grid.width),
        )
        return cls(
            _create_view(baseline, follow_up, forward, tolerance_px / abs(factor)),
            _create_view(follow_up, baseline, backward, tolerance_px),
            transform,
            factor,
            agreement,
        )

    @cached_property
    def overlap_fraction(self) -> float:
        """The overlap's area over that of the larger field of view."""
        return min(
            np.count_nonzero(view.overlap_mask) / np.count_nonzero(view.context.fov_mask)
            for view in (self.baseline, self.follow_up)
        )

    @property
    def image_scale_factor(self) -> float:
        """Pixel widths of the follow-up's file per pixel width of the baseline's."""
        grid_ratio = (
            self.baseline.context.grid.scale_factor / self.follow_up.context.grid.scale_factor
        )
        return abs(self.similarity_factor) * grid_ratio

    @property
    def rotation_degrees(self) -> float:
        """The follow-up's rotation relative to the baseline, clockwise as displayed."""
        return float(np.angle(self.similarity_factor, deg=True))

    def compute_image_transform(self) -> QuadraticTransform:
        """Return `transform` between the pixels of the two files."""
        baseline_grid, follow_up_grid = self.baseline.context.grid, self.follow_up.context.grid
        points = (_SAMPLE_POINTS + 0.5 + 0.5j) * baseline_grid.fov_size_px
        return QuadraticTransform.fit(
            _to_image_points(baseline_grid, points),
            _to_image_points(follow_up_grid, self.transform.map_points(points)),
        )


def has_pixels(*views: AlignedView) -> bool:
    """Return False if the image of one of `views` is a placeholder, as when only masks are read."""
    return not any(_is_placeholder(view.context) for view in views)


def _is_placeholder(context: MeasurementContext) -> bool:
    return not any(context.image.pixels.strides)


def _create_view(
    context: MeasurementContext,
    other_context: MeasurementContext,
    mapping: GridMapping,
    tolerance_px: float,
) -> AlignedView:
    overlap_mask = context.fov_mask & mapping.pull_mask(other_context.fov_mask)
    has_placeholder = _is_placeholder(context) or _is_placeholder(other_context)
    if context.image.modality == "fundus" and not has_placeholder:
        overlap_mask &= ~find_shadows(context, other_context, mapping)
    return AlignedView(context, mapping, overlap_mask, tolerance_px)


def _to_image_points(grid: MeasurementGrid, points: ComplexArray) -> ComplexArray:
    return np.asarray(to_image_points(grid, points.real, points.imag) @ [1, 1j])
