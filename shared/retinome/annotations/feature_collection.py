"""The document geometry.json: the findings of an analysis as a GeoJSON FeatureCollection."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic_core import to_json

from retinome.analysis import Analysis
from retinome.annotations import area_features, styles
from retinome.annotations.features import Feature, make_feature
from retinome.annotations.vessel_features import (
    iter_crossing_features,
    iter_junction_features,
    iter_segment_features,
)
from retinome.annotations.vessel_segments import create_context
from retinome.biomarkers.context import MeasurementContext, UnmeasurableError
from retinome.constants import LESION_STRUCTURES
from retinome.schemas import Result


def build_geometry(analysis: Analysis) -> dict[str, Any]:
    """Return the FeatureCollection of `analysis`, in image pixels and in drawing order.

    It is derived from the masks and the result; the image's pixels are not read.
    """
    result = analysis.result
    context = analysis.context
    if context is None or analysis.segmentation.skip_reasons:
        context = create_context(analysis.image, analysis.segmentation)
    features = [*_iter_region_features(context, result), *iter_segment_features(context, result)]
    for structure in styles.list_drawn_structures(result):
        if structure in LESION_STRUCTURES:
            features += area_features.iter_lesion_features(context, structure, result)
        elif structure in styles.OUTLINED_STRUCTURES:
            features += area_features.iter_outline_features(context, structure, result)
    features += [*iter_junction_features(context), *iter_crossing_features(context)]
    features += _iter_landmark_features(result)
    image = {
        "width": result.image.width,
        "height": result.image.height,
        "um_per_px": result.image.um_per_px,
        "pixel_aspect": analysis.image.aspect,
    }
    return {"type": "FeatureCollection", "image": image, "features": features}


def encode_geometry(analysis: Analysis) -> bytes:
    """Return `build_geometry(analysis)` as compact JSON."""
    return to_json(build_geometry(analysis))


def _iter_region_features(context: MeasurementContext, result: Result) -> Iterator[Feature]:
    """Yield the regions of the image. Each OCTA plexus has its own, around its own FAZ."""
    if not styles.is_deep_only(result):
        plexus = "superficial" if result.image.modality == "octa" else None
        yield from area_features.iter_region_features(context, plexus)
    with suppress(UnmeasurableError):  # There is no deep plexus.
        yield from area_features.iter_region_features(context.get_deep_context(), "deep")


def _iter_landmark_features(result: Result) -> Iterator[Feature]:
    landmarks = {"disc_center": result.landmarks.disc, "fovea": result.landmarks.fovea}
    for structure, position in landmarks.items():
        if position:
            point = {"type": "Point", "coordinates": [position.x, position.y]}
            yield make_feature("landmark", structure, point)
