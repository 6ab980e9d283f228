"""The vessel segments and junctions of geometry.json."""

from collections.abc import Iterator
from math import dist

import numpy as np
import shapely
from numpy.typing import NDArray

from retinome.annotations.features import VALUE_DECIMALS, Feature, convert_to_um, make_feature
from retinome.annotations.polygons import COORDINATE_DECIMALS
from retinome.annotations.styles import STRUCTURE_COLORS
from retinome.annotations.vessel_segments import (
    VesselSegment,
    get_segment_graph,
    get_vessel_masks,
    get_vessel_segments,
    to_image_points,
)
from retinome.biomarkers.context import MeasurementContext, UnmeasurableError
from retinome.biomarkers.regions import ZONE_BOUNDS_DISC_RADII
from retinome.biomarkers.trunks import find_trunk_points
from retinome.constants import Structure
from retinome.schemas import Result
from retinome.types import BoolArray

_EQUIVALENT_NAMES: dict[Structure, str] = {"artery": "crae", "vein": "crve"}
_TORTUOSITY_DECIMALS = 5
# A line string is simplified by at most this fraction of the field size: 0.05 px at 1000 px.
_SIMPLIFICATION_TOLERANCE_FRACTION = 1 / 20_000
# Intersections that are closer than this fraction of the field size are one oblique crossing.
_MIN_CROSSING_DISTANCE_FRACTION = 1 / 100


def iter_segment_features(context: MeasurementContext, result: Result) -> Iterator[Feature]:
    """Yield a line string for each vessel segment, marked if it is a trunk of a CRAE or CRVE."""
    segments = get_vessel_segments(context)
    if not segments:
        return
    trunk_points = {name: _find_trunks(context, name, result) for name in _EQUIVALENT_NAMES}
    tolerance_px = _SIMPLIFICATION_TOLERANCE_FRACTION * context.grid.fov_size_px
    for segment, line in zip(segments, _simplify_lines(segments, tolerance_px), strict=True):
        equivalents = [
            name
            for name, is_trunk_point in trunk_points.get(segment.structure, {}).items()
            if is_trunk_point[segment.point_indices[:-1]].any()
        ]
        yield make_feature(
            "segment",
            segment.structure,
            {"type": "LineString", "coordinates": line},
            STRUCTURE_COLORS[segment.structure],
            segment_id=segment.segment_id,
            length_px=round(segment.length_px, VALUE_DECIMALS),
            width_px=round(segment.width_px, VALUE_DECIMALS),
            measured_length_px=round(segment.measured_length_px, VALUE_DECIMALS),
            tortuosity_distance=round(segment.tortuosity_distance, _TORTUOSITY_DECIMALS),
            length_um=convert_to_um(segment.length_px, result),
            width_um=convert_to_um(segment.width_px, result),
            is_trunk=any(".zone_b." in name for name in equivalents),
            trunk_of=equivalents,
        )


def iter_junction_features(context: MeasurementContext) -> Iterator[Feature]:
    """Yield a point for each bifurcation and crossing within one vessel type."""
    for structure in get_vessel_masks(context):
        junctions = get_segment_graph(context, structure).junctions
        points = to_image_points(context.grid, junctions.x, junctions.y).round(COORDINATE_DECIMALS)
        for point, is_crossing in zip(points.tolist(), junctions.is_crossing, strict=True):
            yield make_feature(
                "junction",
                "junction",
                {"type": "Point", "coordinates": point},
                vessel_type=structure,
                junction_type="crossing" if is_crossing else "bifurcation",
            )


def iter_crossing_features(context: MeasurementContext) -> Iterator[Feature]:
    """Yield a point where the centerline of an artery crosses that of a vein."""
    segments = get_vessel_segments(context)
    arteries, veins = (
        _make_lines([s for s in segments if s.structure == structure and len(s.point_indices)])
        for structure in _EQUIVALENT_NAMES
    )
    artery_indices, vein_indices = shapely.STRtree(veins).query(arteries, predicate="crosses")
    intersections = shapely.intersection(arteries[artery_indices], veins[vein_indices])
    min_distance_px = _MIN_CROSSING_DISTANCE_FRACTION * context.grid.fov_size_px
    points: list[list[float]] = []
    for point in sorted(shapely.get_coordinates(intersections).round(COORDINATE_DECIMALS).tolist()):
        if all(dist(point, other) >= min_distance_px for other in points):
            points.append(point)
            yield make_feature(
                "junction",
                "junction",
                {"type": "Point", "coordinates": point},
                vessel_type=None,
                junction_type="arteriovenous_crossing",
            )


def _make_lines(segments: list[VesselSegment]) -> NDArray[np.object_]:
    """Return the line string of each of `segments`."""
    indices = np.repeat(np.arange(len(segments)), [len(segment.points) for segment in segments])
    points = np.concatenate([np.empty((0, 2)), *(segment.points for segment in segments)])
    return np.asarray(shapely.linestrings(points, indices=indices), np.object_)


def _find_trunks(
    context: MeasurementContext, structure: Structure, result: Result
) -> dict[str, BoolArray]:
    """Return the trunk points of each equivalent of `structure` that has a value in `result`."""
    trunk_points = {}
    for zone in ZONE_BOUNDS_DISC_RADII:
        name = f"{structure}.{zone}.{_EQUIVALENT_NAMES[structure]}"
        if result.biomarkers.get(f"{name}_px") is not None:
            try:
                trunk_points[name] = find_trunk_points(context, structure, zone)
            except UnmeasurableError:  # An earlier version measured `result` by other rules.
                continue
    return trunk_points


def _simplify_lines(segments: list[VesselSegment], tolerance_px: float) -> list[list[list[float]]]:
    """Return the coordinates of each of `segments`, without vertices within `tolerance_px`."""
    lines = shapely.simplify(_make_lines(segments), tolerance_px, preserve_topology=False)
    points = shapely.get_coordinates(lines).round(COORDINATE_DECIMALS).tolist()
    ends = np.cumsum(shapely.get_num_points(lines)).tolist()
    return [points[start:end] for start, end in zip([0, *ends], ends, strict=False)]
