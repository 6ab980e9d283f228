"""What a viewer draws of an analysis: its image, masks, layers, overlay and geometry."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Path, Query, Response

from retinome.backend.analyses import results
from retinome.constants import STRUCTURES, Projection
from retinome.errors import NotFoundError
from retinome.exports.density_map import Plexus, encode_density_png, list_measured_plexuses
from retinome.exports.jpeg import encode_jpeg
from retinome.exports.overlay import draw_overlay, encode_layer_png
from retinome.exports.png import encode_png
from retinome.inputs.parts import DECODE_SEMAPHORE
from retinome.types import Pixels
from retinome_api.dependencies import AppContext, AppContextDep
from retinome_api.download_request import (
    GEOMETRY_RENDER_LIMITS,
    IMAGE_RENDER_LIMITS,
    MASK_RENDER_LIMITS,
    NOT_MODIFIED_RESPONSE,
    Download,
    DownloadDep,
)
from retinome_api.error_examples import ANALYSIS_NOT_FOUND, ANALYSIS_WITHOUT_RESULT
from retinome_api.openapi_examples import get_example
from retinome_api.problems import describe_error_responses
from retinome_api.responses import GeoJsonResponse, JpegResponse, PngResponse
from retinome_api.router_factory import create_protected_router
from retinome_api.schemas.common import AnalysisId

router = create_protected_router("Downloads", allow_signed_url=True)

_RESPONSES = NOT_MODIFIED_RESPONSE | describe_error_responses(
    ANALYSIS_NOT_FOUND, ANALYSIS_WITHOUT_RESULT
)
_ENCODINGS: dict[str, tuple[str, Callable[[Pixels], bytes]]] = {
    "png": (PngResponse.media_type, encode_png),
    "jpg": (JpegResponse.media_type, encode_jpeg),
}

_StructurePath = Annotated[str, Path(json_schema_extra={"enum": list(STRUCTURES)})]
_ProjectionQuery = Annotated[
    Projection | None, Query(description="Selects a projection of an OCTA scan.")
]
_ZonesQuery = Annotated[bool, Query(description="Also draw the zone boundaries.")]


@router.get(
    "/v1/analyses/{id}/image.png",
    response_class=PngResponse,
    responses=_RESPONSES,
    dependencies=IMAGE_RENDER_LIMITS,
)
def read_image(
    id: AnalysisId,
    context: AppContextDep,
    download: DownloadDep,
    projection: _ProjectionQuery = None,
) -> Response:
    """Return the analyzed image as a PNG, in the pixel grid of the masks."""
    return _make_image_response(context, id, download, projection, "png")


@router.get(
    "/v1/analyses/{id}/image.jpg",
    summary="Read Image as JPEG",
    response_class=JpegResponse,
    responses=_RESPONSES,
    dependencies=IMAGE_RENDER_LIMITS,
)
def read_image_jpeg(
    id: AnalysisId,
    context: AppContextDep,
    download: DownloadDep,
    projection: _ProjectionQuery = None,
) -> Response:
    """Return `image.png` as a JPEG, which is lossy but several times smaller."""
    return _make_image_response(context, id, download, projection, "jpg")


@router.get(
    "/v1/analyses/{id}/masks/{structure}.png",
    response_class=PngResponse,
    responses=_RESPONSES,
    dependencies=MASK_RENDER_LIMITS,
)
def read_mask(
    id: AnalysisId, structure: _StructurePath, context: AppContextDep, download: DownloadDep
) -> Response:
    """Return the mask of `structure`, white on black, in the pixel grid of the uploaded file."""

    def render_mask() -> bytes:
        with context.store.transaction() as session:
            mask = results.load_mask(session, id, structure)
        return encode_png(mask)

    name = f"mask-{structure}.png"
    return download.make_conditional_response(name, PngResponse.media_type, render_mask)


@router.get(
    "/v1/analyses/{id}/layers/{structure}.png",
    response_class=PngResponse,
    responses=_RESPONSES,
    dependencies=MASK_RENDER_LIMITS,
)
def read_layer(
    id: AnalysisId, structure: _StructurePath, context: AppContextDep, download: DownloadDep
) -> Response:
    """Return `structure` as the overlay draws it, on a transparent background."""

    def render_layer() -> bytes:
        with context.store.transaction() as session:
            _, result = results.load_result(session, id)
            name = next((name for name in result.masks if name == structure), None)
            if name is None:
                raise results.make_missing_mask_error(structure)
            mask = results.load_mask(session, id, name)
        return encode_layer_png(mask, name, result)

    name = f"layer-{structure}.png"
    return download.make_conditional_response(name, PngResponse.media_type, render_layer)


@router.get(
    "/v1/analyses/{id}/overlay.png",
    response_class=PngResponse,
    responses=_RESPONSES,
    dependencies=IMAGE_RENDER_LIMITS,
)
def read_overlay(
    id: AnalysisId, context: AppContextDep, download: DownloadDep, zones: _ZonesQuery = False
) -> Response:
    """Return the image with its masks and landmarks drawn on it."""
    return _make_overlay_response(context, id, download, "png", zones=zones)


@router.get(
    "/v1/analyses/{id}/overlay.jpg",
    summary="Read Overlay as JPEG",
    response_class=JpegResponse,
    responses=_RESPONSES,
    dependencies=IMAGE_RENDER_LIMITS,
)
def read_overlay_jpeg(
    id: AnalysisId, context: AppContextDep, download: DownloadDep, zones: _ZonesQuery = False
) -> Response:
    """Return `overlay.png` as a JPEG, which is lossy but several times smaller."""
    return _make_overlay_response(context, id, download, "jpg", zones=zones)


@router.get(
    "/v1/analyses/{id}/geometry.json",
    response_class=GeoJsonResponse,
    responses={200: get_example("geometry", GeoJsonResponse.media_type), **_RESPONSES},
    dependencies=GEOMETRY_RENDER_LIMITS,
)
def read_geometry(id: AnalysisId, context: AppContextDep, download: DownloadDep) -> Response:
    """Return the outlines, regions, vessel segments, junctions and landmarks as GeoJSON.

    Coordinates are pixels of the uploaded file; (0, 0) is the centre of the top left pixel.
    """

    def render_geometry() -> bytes:
        # Imported here so that the server starts without loading Numba.
        from retinome.annotations.feature_collection import encode_geometry

        return encode_geometry(results.load_analysis_without_pixels(context.store, id))

    media_type = GeoJsonResponse.media_type
    return download.make_conditional_response("geometry.json", media_type, render_geometry)


@router.get(
    "/v1/analyses/{id}/density.png",
    response_class=PngResponse,
    responses=_RESPONSES,
    dependencies=GEOMETRY_RENDER_LIMITS,
)
def read_density_map(
    id: AnalysisId,
    context: AppContextDep,
    download: DownloadDep,
    plexus: Annotated[
        Plexus | None, Query(description="By default superficial, unless only deep was measured.")
    ] = None,
) -> Response:
    """Return the local perfusion density of an OCTA scan, in the pixel grid of the masks.

    It is a palette PNG: a pixel's index is the density in percent, or 255 outside the scan.
    """
    with context.store.transaction() as session:
        plexuses = list_measured_plexuses(results.load_result(session, id)[1])
    if not plexuses or (plexus and plexus not in plexuses):
        raise NotFoundError(
            f"The analysis has no {plexus or 'OCTA'} plexus with a measured density. "
            f"Measured plexuses: {', '.join(plexuses) or 'none'}."
        )
    selected_plexus = plexus or plexuses[0]

    def render_density_map() -> bytes:
        analysis = results.load_analysis_without_pixels(context.store, id)
        return encode_density_png(analysis, selected_plexus)

    name = f"density-{selected_plexus}.png"
    return download.make_conditional_response(name, PngResponse.media_type, render_density_map)


def _make_image_response(
    context: AppContext,
    analysis_id: str,
    download: Download,
    projection: Projection | None,
    extension: str,
) -> Response:
    media_type, encode = _ENCODINGS[extension]

    def render_image() -> bytes:
        with DECODE_SEMAPHORE:
            image, result = results.load_image(context.store, analysis_id)
            if projection and projection not in result.image.projections:
                raise NotFoundError(
                    f"The analysis has no projection {projection!r}. "
                    "Its `result.image.projections` lists those that it has."
                )
            pixels = image.projections.get(projection, image.pixels) if projection else image.pixels
            return encode(pixels)

    name = f"{projection or 'image'}.{extension}"
    return download.make_conditional_response(name, media_type, render_image)


def _make_overlay_response(
    context: AppContext, analysis_id: str, download: Download, extension: str, *, zones: bool
) -> Response:
    media_type, encode = _ENCODINGS[extension]

    def render_overlay() -> bytes:
        with DECODE_SEMAPHORE:
            analysis = results.load_analysis(context.store, analysis_id)
            return encode(draw_overlay(analysis, zones=zones))

    return download.make_conditional_response(f"overlay.{extension}", media_type, render_overlay)
