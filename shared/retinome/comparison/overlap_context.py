"""Measurement contexts that give two registered images the same retina, landmarks and scale.

Each image stays in its own pixel grid. Resampling one would smooth its masks and break its thin
vessels, which would then count as change; only the landmarks and the regions are transferred.
"""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from math import isclose
from typing import Self, override

import numpy as np

from retinome.biomarkers.centerline_points import get_fov_membership
from retinome.biomarkers.context import MeasurementContext, UnmeasurableError, cache_per_image
from retinome.biomarkers.ellipse import Ellipse, fit_ellipse
from retinome.biomarkers.graph.vessel_graph import VesselGraph
from retinome.biomarkers.regions import Region
from retinome.comparison.landmarks import Landmarks, select_landmarks
from retinome.comparison.registration.alignment import AlignedView, Alignment, has_pixels
from retinome.images.image import Spacing
from retinome.types import Mask, Pixels, Point

NO_PIXELS_REASON = "only the masks were given, without the image"
# The rim of the FAZ is defined by each image's own FAZ.
_OWN_REGIONS = ("whole", "faz_rim")
# The registration's graph is reused if it was smoothed for about the same field size.
_MAX_GRAPH_SIZE_ERROR_FRACTION = 0.05
_JUNCTION_FIELDS = ("x", "y", "is_crossing")
_POINT_FIELDS = ("x", "y", "normal_x", "normal_y", "curvature", "width", "branch_ratio")


class OverlapContext(MeasurementContext):
    """The context of `view`, restricted to the overlap, with `landmarks` in place of its own."""

    def __init__(self, view: AlignedView, landmarks: Landmarks) -> None:
        # The base class is not initialized: the grid and the masks of the whole field are reused.
        self.image, self.grid = view.context.image, view.context.grid
        self.fov_mask = view.overlap_mask
        self.notes, self.cache = [], {}
        self._segmentation = replace(view.context._segmentation, fovea=landmarks.fovea)
        self._graph_builder = view.context._graph_builder
        self._view, self._landmarks = view, landmarks
        self._masks: Mapping[str, Mask] = {"disc": landmarks.disc_mask}
        self._regions: dict[str, Region] = {}
        self._region_source: OverlapContext | None = None

    def replace_masks(self, masks: Mapping[str, Mask]) -> Self:
        """Return a copy of this context that has `masks`, which are in its grid, by structure.

        The two share their regions.
        """
        context = copy(self)
        context.cache, context._masks = {}, {**self._masks, **masks}
        return context

    def release_regions(self) -> None:
        """Remove the regions that `release_arrays` keeps for the other image and for copies."""
        self._regions.clear()

    @override
    @cache_per_image
    def get_pixels(self) -> Pixels:
        if not has_pixels(self._view):
            raise UnmeasurableError(NO_PIXELS_REASON)
        return self._view.context.grid.transform_image(self._view.context.image.pixels)

    @override
    @cache_per_image
    def get_mask(self, structure: str) -> Mask:
        if structure in self._masks:
            return self._masks[structure] & self.fov_mask
        mask = self._view.context.get_mask(structure) & self.fov_mask
        self._view.context.release_arrays()
        return mask

    @override
    @cache_per_image
    def get_graph(self, structure: str) -> VesselGraph:
        context, fov_size_px = self._view.context, self.grid.fov_size_px
        if isclose(fov_size_px, context.grid.fov_size_px, rel_tol=_MAX_GRAPH_SIZE_ERROR_FRACTION):
            graph = context.get_graph(structure)
        else:
            graph = self.build_graph(context.get_mask(structure), fov_size_px)
        context.release_arrays()
        return _clip_graph(graph, self)

    @override
    @cache_per_image
    def get_deep_context(self) -> MeasurementContext:
        context = self.replace_masks({})
        context._view = self._view._replace(context=self._view.context.get_deep_context())
        return context

    @override
    def find_ellipse(self, structure: str) -> Ellipse | None:
        return self._landmarks.disc if structure == "disc" else self._fit_cup()

    @override
    def get_fovea(self) -> Point:
        if self._landmarks.fovea is None:
            raise UnmeasurableError("no fovea was found")
        return self._landmarks.fovea

    @override
    def locate_region(self, name: str) -> Region:
        if name in _OWN_REGIONS:
            return super().locate_region(name)
        if name not in self._regions:
            source = self._region_source
            region = self._pull_region(source, name) if source else super().locate_region(name)
            self._regions[name] = region
        return self._regions[name]

    def _pull_region(self, source: OverlapContext, name: str) -> Region:
        """Return the region `name` of `source`, the other image, with the same coverage."""
        region, mapping = source.locate_region(name), self._view.mapping
        del source._regions[name]  # The other image is measured first, so this is its last use.
        mask, window = np.zeros(self.fov_mask.shape, np.bool_), mapping.find_window(region.mask)
        mask[window] = mapping.pull_mask(region.mask, window) & self.fov_mask[window]
        area = np.count_nonzero(mask[window])
        return Region(mask, area / region.coverage if area else region.full_area, window)

    @cache_per_image
    def _fit_cup(self) -> Ellipse | None:
        return fit_ellipse(self.get_mask("cup"), self.fov_mask)


def create_overlap_contexts(alignment: Alignment) -> tuple[OverlapContext, OverlapContext]:
    """Return the contexts of the baseline and the follow-up.

    Both have the baseline's scale, eye and field size; the follow-up's fill in what it lacks.
    """
    baseline_landmarks, follow_up_landmarks = select_landmarks(alignment)
    baseline = OverlapContext(alignment.baseline, baseline_landmarks)
    follow_up = OverlapContext(alignment.follow_up, follow_up_landmarks)
    follow_up._region_source = baseline
    # Smoothing, pruning and box sizes are fractions of the field size.
    fov_size_px = round(baseline.grid.fov_size_px * abs(alignment.similarity_factor))
    follow_up.grid = replace(follow_up.grid, fov_size_px=fov_size_px)
    eye, scale_factor = baseline.image.eye or follow_up.image.eye, alignment.image_scale_factor
    um_per_px = baseline.image.spacing and baseline.image.spacing.x
    um_per_px = um_per_px or (follow_up.image.spacing and follow_up.image.spacing.x * scale_factor)
    for context, divisor in ((baseline, 1), (follow_up, scale_factor)):
        width_um = um_per_px and um_per_px / divisor
        spacing = Spacing(width_um, width_um * context.image.aspect) if width_um else None
        context.image = replace(context.image, eye=eye, spacing=spacing)
    return baseline, follow_up


def _clip_graph(graph: VesselGraph, context: MeasurementContext) -> VesselGraph:
    """Return the part of `graph` in the field of view of `context`, with vessels split at gaps.

    The half-edges are kept, because the path to the disc may leave the field of view.
    """
    junctions = graph.junctions
    is_inside = get_fov_membership(context, junctions.x, junctions.y)
    junctions = replace(
        junctions, **{name: getattr(junctions, name)[is_inside] for name in _JUNCTION_FIELDS}
    )
    indices = np.flatnonzero(get_fov_membership(context, graph.x, graph.y))
    starts_vessel = np.diff(indices + graph.vessel_id[indices], prepend=-2) > 1
    arrays = {name: getattr(graph, name)[indices] for name in _POINT_FIELDS}
    return replace(graph, vessel_id=np.cumsum(starts_vessel) - 1, junctions=junctions, **arrays)
