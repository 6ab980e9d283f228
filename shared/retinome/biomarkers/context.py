"""The per-image inputs of the measures, computed on first use and cached."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import update_wrapper
from math import dist
from typing import Any, NamedTuple, cast

import numpy as np

from retinome.biomarkers import regions
from retinome.biomarkers.ellipse import (
    Ellipse,
    FilledComponent,
    find_largest_component,
    fit_ellipse,
)
from retinome.biomarkers.graph.vessel_graph import VesselGraph
from retinome.biomarkers.measurement_grid import MeasurementGrid
from retinome.biomarkers.regions import Region
from retinome.constants import DEEP_STRUCTURES, Eye, Structure
from retinome.images.checks import anatomy
from retinome.images.image import Image
from retinome.types import Mask, Pixels, Point, Segmentation

NO_SCALE_REASON = "the image has no scale"
NO_EYE_REASON = "it is not known which eye this is"

_TYPICAL_DISC_FOVEA_DISTANCE_MM = 4.76
_TYPICAL_DISC_DIAMETER_MM = 1.8
# In disc diameters; about twice the typical value. Beyond it, the visible part of a truncated disc
# was segmented too small, and its ellipse is not the disc's.
_MAX_DISC_FOVEA_DISTANCE_DD = 5
_MIN_COVERAGE_FRACTION = 0.1
# Quadrants are compared with each other, and vessels thin out with the distance from the disc.
_MIN_QUADRANT_COVERAGE_FRACTION = 0.5
# An angiogram has about 400 px against a fundus image's 1000, so it is smoothed over a larger
# fraction of its field of view.
_OCTA_SMOOTHING_FACTOR = 2.5
# The side of the largest hole that is filled, as a fraction of the field of view. A capillary mesh
# has real holes of this size, so none is filled on OCTA.
_MAX_HOLE_SIZE_FRACTION = 1 / 200
_MAX_RETAINED_GRID_AREA_PX = 1024 * 1024


class UnmeasurableError(Exception):
    """A biomarker has no value. The message is published as the reason in `unavailable`."""


def cache_per_image[Context: "MeasurementContext", *Arguments, Value](
    function: Callable[[Context, *Arguments], Value],
) -> Callable[[Context, *Arguments], Value]:
    """Return `function` memoized in its context's cache, so that no value outlives its image."""

    def get_cached_value(context: Context, *arguments: *Arguments) -> Value:
        key = function, arguments
        if key not in context.cache:
            context.cache[key] = function(context, *arguments)
        value: Value = context.cache[key]
        return value

    return update_wrapper(get_cached_value, function)


class MeasurementContext:
    """The masks, graphs, landmarks and regions of one image.

    Masks, lengths and positions are in pixels of `grid`. A `get_` method raises UnmeasurableError
    if the image lacks what it returns.
    """

    def __init__(
        self,
        image: Image,
        segmentation: Segmentation,
        graph_builder: Callable[[Mask, float, int], VesselGraph],
    ) -> None:
        """`graph_builder` is injected so that importing the catalog does not load Numba."""
        self.image = image
        self.grid = MeasurementGrid.from_fov_mask(segmentation.aperture_mask, image.aspect)
        self.fov_mask = np.ascontiguousarray(self.grid.transform_mask(segmentation.fov_mask))
        self.notes: list[str] = []
        self.cache: dict[Hashable, Any] = {}
        self._segmentation = segmentation
        self._graph_builder = graph_builder

    def release_arrays(self) -> None:
        """Uncache the pixels, masks and regions of a large grid. The next use recomputes them."""
        if self.fov_mask.size <= _MAX_RETAINED_GRID_AREA_PX:
            return
        shape = self.fov_mask.shape
        for key, value in list(self.cache.items()):
            if isinstance(value, Region) or getattr(value, "shape", ())[:2] == shape:
                del self.cache[key]

    @cache_per_image
    def get_pixels(self) -> Pixels:
        """Return the image, of shape (grid.height, grid.width[, 3])."""
        return self.grid.transform_image(self.image.pixels)

    def has_mask(self, structure: str) -> bool:
        """Return True if `structure` was segmented or supplied, even if its mask is empty."""
        return structure in self._segmentation.masks

    @cache_per_image
    def get_mask(self, structure: str) -> Mask:
        """Return the mask of `structure` within the field of view; empty if there is none."""
        if reason := self._segmentation.skip_reasons.get(cast(Structure, structure)):
            raise UnmeasurableError(reason)
        mask = self._segmentation.masks.get(cast(Structure, structure))
        if mask is None:
            return np.zeros_like(self.fov_mask)
        return self.grid.transform_mask(mask) & self.fov_mask

    @cache_per_image
    def get_deep_context(self) -> "MeasurementContext":
        """Return the context of the deep plexus, whose masks are named `vessels` and `faz`."""
        if "octa_deep" not in self.image.projections:
            raise UnmeasurableError("the projection octa_deep was not given")
        masks, skip_reasons = self._segmentation.masks, self._segmentation.skip_reasons
        if reason := skip_reasons.get("deep_vessels"):
            raise UnmeasurableError(reason)
        deep_masks = {name: masks[deep] for name, deep in DEEP_STRUCTURES.items() if deep in masks}
        return MeasurementContext(
            replace(self.image, pixels=self.image.projections["octa_deep"]),
            Segmentation(self._segmentation.fov_mask, deep_masks),
            self._graph_builder,
        )

    @cache_per_image
    def get_graph(self, structure: str) -> VesselGraph:
        """Return the vessel graph of `structure`."""
        return self.build_graph(self.get_mask(structure), self.grid.fov_size_px)

    def build_graph(self, mask: Mask, fov_size_px: int) -> VesselGraph:
        """Return the vessel graph of `mask`; `fov_size_px` is in the pixels of `mask`."""
        if self.image.modality == "octa":
            return self._graph_builder(mask, _OCTA_SMOOTHING_FACTOR * fov_size_px, 0)
        max_hole_area_px = round((_MAX_HOLE_SIZE_FRACTION * fov_size_px) ** 2)
        return self._graph_builder(mask, fov_size_px, max_hole_area_px)

    @cache_per_image
    def find_ellipse(self, structure: str) -> Ellipse | None:
        """Return the ellipse of `structure` ("disc" or "cup"), or None if none can be fitted."""
        ellipse = fit_ellipse(self.get_mask(structure), self.fov_mask)
        if ellipse and ellipse.is_truncated:
            if structure == "disc" and self._segmentation.fovea:
                distance_dd = dist(ellipse.center, self.get_fovea()) / ellipse.diameter
                if distance_dd > _MAX_DISC_FOVEA_DISTANCE_DD:
                    return None
            self.notes.append(
                f"The border cuts the {structure}, so it is measured on the ellipse fitted to "
                "its visible arc."
            )
        return ellipse

    @cache_per_image
    def get_ellipse(self, structure: str) -> Ellipse:
        """Return the ellipse of `structure` ("disc" or "cup")."""
        ellipse = self.find_ellipse(structure)
        if ellipse is None:
            raise UnmeasurableError(f"no optic {structure} was found")
        return ellipse

    @cache_per_image
    def get_faz(self) -> FilledComponent:
        """Return the largest component of the FAZ mask."""
        faz = find_largest_component(self.get_mask("faz"))
        if faz is None:
            raise UnmeasurableError("no FAZ was found")
        return faz

    @cache_per_image
    def get_fovea(self) -> Point:
        """Return the fovea's position; on OCTA, the centroid of the FAZ."""
        # If only the deep plexus was segmented, the segmentation's fovea is the center of its FAZ.
        is_deep_only = "faz" in self._segmentation.skip_reasons and self._segmentation.fovea
        if self.image.modality == "octa" and not (
            is_deep_only or self._segmentation.is_fovea_supplied
        ):
            return self.get_faz().compute_moment_ellipse().center
        if self._segmentation.fovea is None:
            raise UnmeasurableError("no fovea was found")
        return self.grid.transform_point(self._segmentation.fovea)

    def get_quadrant_eye(self, quadrant: str) -> Eye | None:
        """Return the eye that orients `quadrant`; None for the superior and inferior ones.

        The fovea is temporal to the disc even in a mirrored or mistagged image, so their layout
        takes precedence over the declared eye.
        """
        if quadrant not in ("nasal", "temporal"):
            return None
        eye = self.image.eye
        if self._segmentation.fovea and (ellipse := self.find_ellipse("disc")):
            disc = anatomy.Disc(ellipse.center, ellipse.diameter)
            eye = anatomy.find_observed_eye(disc, self.get_fovea(), aspect=1) or eye
        if eye is None:
            raise UnmeasurableError(NO_EYE_REASON)
        return eye

    def require_true_color(self) -> None:
        """Raise UnmeasurableError if the image's channels are not its true red, green and blue."""
        if self.image.false_color_reason:
            raise UnmeasurableError(self.image.false_color_reason)

    def get_disc_fovea_distance(self) -> float:
        """Return the distance from the disc's center to the fovea."""
        disc = self.get_ellipse("disc")
        distance = dist(disc.center, self.get_fovea())
        if distance < disc.diameter / 2:
            raise UnmeasurableError("the fovea was found inside the optic disc")
        return distance

    def get_px_per_mm(self) -> float:
        """Return the grid pixels per millimeter, from the image's pixel spacing."""
        if self.image.spacing is None:
            raise UnmeasurableError(NO_SCALE_REASON)
        return 1000 / self.image.spacing.x * self.grid.scale_factor

    @cache_per_image
    def get_nominal_px_per_mm(self) -> float:
        """Return the grid pixels per millimeter, estimated from a typical eye if there is no scale.

        The estimate is accurate enough to position regions, but not to report lengths.
        """
        if self.image.spacing or self.image.modality == "octa":
            return self.get_px_per_mm()
        if self.find_ellipse("disc") is None:
            raise UnmeasurableError("the image has no scale, and no optic disc was found")
        try:
            px_per_mm = self.get_disc_fovea_distance() / _TYPICAL_DISC_FOVEA_DISTANCE_MM
            assumption = f"a disc-to-fovea distance of {_TYPICAL_DISC_FOVEA_DISTANCE_MM} mm"
        except UnmeasurableError:
            px_per_mm = self.get_ellipse("disc").diameter / _TYPICAL_DISC_DIAMETER_MM
            assumption = f"a disc of {_TYPICAL_DISC_DIAMETER_MM} mm"
        self.notes.append(
            "The image has no scale, so the ETDRS grid and the split of main from micro vessels "
            f"assume {assumption}."
        )
        return px_per_mm

    @cache_per_image
    def locate_region(self, name: str) -> Region:
        """Return the region `name`, however small its coverage."""
        if name == "whole":
            return Region(self.fov_mask, int(np.count_nonzero(self.fov_mask)))
        if name in regions.ZONE_BOUNDS_DISC_RADII:
            disc = self.get_ellipse("disc")
            radii = (bound * disc.diameter / 2 for bound in regions.ZONE_BOUNDS_DISC_RADII[name])
            return regions.make_ring(self.fov_mask, disc.center, *radii)
        if name in regions.QUADRANTS:
            zone, center = self.locate_region("zone_c"), self.get_ellipse("disc").center
            return regions.make_sector(zone, center, name, self.get_quadrant_eye(name))
        if name in regions.ETDRS_RADII_MM:
            fovea, px_per_mm = self.get_fovea(), self.get_nominal_px_per_mm()
            radii = (radius_mm * px_per_mm for radius_mm in regions.ETDRS_RADII_MM[name])
            return regions.make_ring(self.fov_mask, fovea, *radii)
        if name in regions.ETDRS_SECTORS:
            ring_name, quadrant = regions.ETDRS_SECTORS[name]
            eye = self.get_quadrant_eye(quadrant)
            ring = self.locate_region(ring_name)
            return regions.make_sector(ring, self.get_fovea(), quadrant, eye)
        # The only other region is "faz_rim".
        faz = self.get_faz()
        return regions.make_rim(self.fov_mask, faz, regions.FAZ_RIM_WIDTH_MM * self.get_px_per_mm())

    @cache_per_image
    def get_region(self, name: str) -> Region:
        """Return the region `name`, if enough of it lies in the field of view to be measured."""
        region = self.locate_region(name)
        is_quadrant = name in regions.QUADRANTS
        min_coverage = _MIN_QUADRANT_COVERAGE_FRACTION if is_quadrant else _MIN_COVERAGE_FRACTION
        if region.coverage < min_coverage:
            raise UnmeasurableError(f"under {min_coverage:.0%} of the region is in view")
        return region


class MeasurementTarget(NamedTuple):
    """The argument of a formula: the `<structure>.<region>` of a biomarker's name, in one image."""

    context: MeasurementContext
    structure: str
    region: str

    @property
    def graph(self) -> VesselGraph:
        """The vessel graph of `structure`, over the whole field of view."""
        return self.context.get_graph(self.structure)
