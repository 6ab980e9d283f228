"""GeoJSON features in the form that QuPath imports."""

from typing import Any

import shapely

from retinome.annotations.styles import WHITE, RgbColor, format_color
from retinome.schemas import Result

type Feature = dict[str, Any]

VALUE_DECIMALS = 3


def make_feature(
    kind: str,
    structure: str,
    geometry: shapely.Geometry | dict[str, Any],
    color: RgbColor = WHITE,
    **properties: object,
) -> Feature:
    """Return a feature with `properties`. QuPath shows it as an annotation of class `structure`."""
    if isinstance(geometry, shapely.Geometry):
        geometry = _to_geojson(geometry)
    return {
        "type": "Feature",
        "geometry": geometry,
        "properties": {
            "kind": kind,
            "structure": structure,
            **properties,
            "colour": format_color(color),
            "objectType": "annotation",
            "classification": {"name": structure, "color": list(color)},
        },
    }


def convert_to_um(length_px: float, result: Result) -> float | None:
    """Return `length_px`, in pixel widths, in micrometers; None if `result` has no scale."""
    um_per_px = result.image.um_per_px
    return round(length_px * um_per_px, VALUE_DECIMALS) if um_per_px else None


def _to_geojson(outline: shapely.Geometry) -> dict[str, Any]:
    """Return `outline` as a Polygon if it has one part, or else as a MultiPolygon."""
    polygons = [
        [shapely.get_coordinates(ring).tolist() for ring in shapely.get_rings(polygon)]
        for polygon in shapely.get_parts(outline)
    ]
    if len(polygons) == 1:
        return {"type": "Polygon", "coordinates": polygons[0]}
    return {"type": "MultiPolygon", "coordinates": polygons}
