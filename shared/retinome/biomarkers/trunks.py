"""The widths of the vessel trunks that cross zone B or C, for the central retinal equivalents.

Widths are sampled on concentric circles. A vessel intersects a circle once however fragmented its
mask is, and a gap in the mask affects only the circles that pass through it.
"""

from statistics import median

import numpy as np

from retinome.biomarkers.centerline_points import (
    find_runs,
    get_fov_membership,
    get_points_in_region,
)
from retinome.biomarkers.context import MeasurementContext, UnmeasurableError, cache_per_image
from retinome.biomarkers.graph.vessel_graph import ComplexArray, VesselGraph
from retinome.types import BoolArray, FloatArray, IntArray

MIN_ZONE_B_COVERAGE_FRACTION = 0.75
"""With less of zone B in view, narrower vessels replace the hidden trunks among the widest six."""
MIN_ZONE_C_COVERAGE_FRACTION = 0.5
_REQUIRED_TRUNK_COUNT = 6
# Distances from the disc's center, in disc radii.
_CIRCLE_RADII = {"zone_b": np.linspace(2.05, 2.95, 19), "zone_c": np.linspace(2.05, 4.95, 19)}
_INNER_BAND_RADII = (1.5, 2)
# A branch with this caliber ratio ends the trunk: beyond it there are two daughter vessels.
_MIN_BIFURCATION_CALIBER_RATIO = 0.7
# A width above this multiple of the vessel's median includes an adjacent vessel.
_MAX_WIDTH_RATIO = 1.15
# The fraction of a run's points that must have a trunk width.
_MIN_VALID_WIDTH_FRACTION = 0.2
# A fraction of the field of view's size.
_BORDER_MARGIN_FRACTION = 1 / 40
_NEIGHBOR_DIRECTIONS = np.exp(2j * np.pi * np.arange(8) / 8)[:, None]
_ZONE_NAMES = {"zone_b": "zone B", "zone_c": "zone C"}
_PLURAL_NAMES = {"artery": "arteries", "vein": "veins"}


@cache_per_image
def count_trunks(context: MeasurementContext, structure: str, zone: str) -> int:
    """Return the median number of vessels of `structure` that cross a circle in `zone`."""
    return int(np.median(np.count_nonzero(_get_circle_widths(context, structure, zone), axis=0)))


def get_trunk_widths(context: MeasurementContext, structure: str, zone: str) -> list[list[float]]:
    """Return the six largest widths in pixels of `structure`, on each circle of `zone` with six.

    Raises UnmeasurableError if an equivalent of these widths would be biased.
    """
    if zone == "zone_c" and context.get_region(zone).coverage < MIN_ZONE_C_COVERAGE_FRACTION:
        raise UnmeasurableError(f"under {MIN_ZONE_C_COVERAGE_FRACTION:.0%} of zone C is in view")
    trunk_count = count_trunks(context, structure, zone)
    if trunk_count < _REQUIRED_TRUNK_COUNT:
        raise UnmeasurableError(
            f"fewer than {_REQUIRED_TRUNK_COUNT} {_PLURAL_NAMES[structure]} cross "
            f"{_ZONE_NAMES[zone]} ({trunk_count} found)"
        )
    if context.get_region("zone_b").coverage < MIN_ZONE_B_COVERAGE_FRACTION:
        raise UnmeasurableError(
            f"under {MIN_ZONE_B_COVERAGE_FRACTION:.0%} of zone B is in view, so some of the widest "
            "vessels are missing"
        )
    sorted_widths = np.sort(_get_circle_widths(context, structure, zone), axis=0)
    return [widths.tolist() for widths in sorted_widths[-_REQUIRED_TRUNK_COUNT:].T if widths.all()]


def find_trunk_points(context: MeasurementContext, structure: str, zone: str) -> BoolArray:
    """Return whether each point of `structure` is in a run through `zone` of `get_trunk_widths`."""
    circle_widths = _get_circle_widths(context, structure, zone)
    has_six = np.count_nonzero(circle_widths, axis=0) >= _REQUIRED_TRUNK_COUNT
    trunk_runs = np.unique(np.argsort(circle_widths[:, has_six], axis=0)[-_REQUIRED_TRUNK_COUNT:])
    vessel_ids = context.get_graph(structure).vessel_id
    first, last = find_runs(get_points_in_region(context, structure, zone), vessel_ids)
    is_trunk_point = np.zeros(len(vessel_ids), np.bool_)
    for run in trunk_runs:
        is_trunk_point[first[run] : last[run] + 1] = True
    return is_trunk_point


@cache_per_image
def _get_circle_widths(context: MeasurementContext, structure: str, zone: str) -> FloatArray:
    """Return widths in pixels, of shape (runs, circles); 0 where a run is not a trunk."""
    graph, disc = context.get_graph(structure), context.get_ellipse("disc")
    distances = np.abs(graph.position - complex(*disc.center)) / (disc.diameter / 2)
    first, last = find_runs(get_points_in_region(context, structure, zone), graph.vessel_id)
    # The border cuts zone C in most photographs. Zone B is mostly in view, or has no equivalent.
    outer_ends = graph.position[np.where(distances[first] > distances[last], first, last)]
    ends_at_border = _is_near_border(context, outer_ends) & (zone == "zone_c")
    circle_radii = _CIRCLE_RADII[zone]
    run_widths = [
        _sample_run_widths(graph, distances, np.arange(start, end + 1), circle_radii, is_cut)
        for start, end, is_cut in zip(first, last, ends_at_border, strict=True)
    ]
    return np.reshape(run_widths, (-1, len(circle_radii)))


def _is_near_border(context: MeasurementContext, points: ComplexArray) -> BoolArray:
    """Return whether each of `points` is at the border of the field of view."""
    margin_px = _BORDER_MARGIN_FRACTION * context.grid.fov_size_px
    neighbors = points + margin_px * _NEIGHBOR_DIRECTIONS
    return np.asarray(~get_fov_membership(context, neighbors.real, neighbors.imag).all(axis=0))


def _sample_run_widths(
    graph: VesselGraph,
    distances: FloatArray,
    indices: IntArray,
    circle_radii: FloatArray,
    ends_at_border: bool,
) -> FloatArray:
    """Return the width of the run of points `indices` on each circle; 0 if absent or a daughter.

    `distances` is the distance of every point of `graph` from the disc's center. It and
    `circle_radii` are in disc radii.
    """
    if distances[indices[0]] > distances[indices[-1]]:
        indices = indices[::-1]
    widths, radii = graph.width[indices], np.maximum.accumulate(distances[indices])
    has_valid_width = widths > 0
    crosses_inner_edge = radii[0] <= circle_radii[0]
    if not (crosses_inner_edge or has_valid_width[0]):
        return np.zeros_like(circle_radii)
    is_past_bifurcation = np.logical_or.accumulate(
        graph.branch_ratio[indices] >= _MIN_BIFURCATION_CALIBER_RATIO
    )
    trunk_widths = widths[has_valid_width & ~is_past_bifurcation]
    if crosses_inner_edge and len(trunk_widths) < _MIN_VALID_WIDTH_FRACTION * len(indices):
        # With a junction at the zone's inner edge, the trunk has no valid width inside the zone.
        inner_widths = _get_inner_band_widths(graph, distances, graph.vessel_id[indices[0]])
        trunk_widths = np.append(trunk_widths, inner_widths)
    # On arrays this short, `np.median` takes several times as long as `median`.
    if not has_valid_width.any():
        return np.full_like(circle_radii, median(trunk_widths.tolist()) if len(trunk_widths) else 0)
    if len(trunk_widths):
        widths = np.where(is_past_bifurcation, median(trunk_widths.tolist()), widths)
    widths = np.minimum(widths, _MAX_WIDTH_RATIO * median(widths[has_valid_width].tolist()))
    # A trunk that ends at a junction is extended outward, because its daughters are not counted.
    # So is one that leaves the field of view, or a narrower vessel would replace it.
    end_radius = radii[-1] if has_valid_width[-1] and not ends_at_border else np.inf
    crosses_circle = (radii[0] <= circle_radii) & (end_radius >= circle_radii)
    circle_widths = np.interp(circle_radii, radii[has_valid_width], widths[has_valid_width])
    return np.asarray(circle_widths * crosses_circle)


def _get_inner_band_widths(graph: VesselGraph, distances: FloatArray, vessel_id: int) -> FloatArray:
    """Return the valid widths of the vessel `vessel_id` in the band between the disc and zone B."""
    points = slice(*np.searchsorted(graph.vessel_id, [vessel_id, vessel_id + 1]))
    widths, radii = graph.width[points], distances[points]
    inner_radius, outer_radius = _INNER_BAND_RADII
    return widths[(widths > 0) & (radii > inner_radius) & (radii < outer_radius)]
