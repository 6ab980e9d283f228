"""The thumbnail of an analysis."""

from retinome.backend.analyses.thumbnails import load_thumbnail
from retinome_api.dependencies import AppContextDep
from retinome_api.error_examples import ANALYSIS_NOT_FOUND, ANALYSIS_WITHOUT_RESULT
from retinome_api.problems import describe_error_responses
from retinome_api.responses import JpegResponse
from retinome_api.router_factory import create_protected_router
from retinome_api.schemas.common import AnalysisId

router = create_protected_router("Downloads")


@router.get(
    "/v1/analyses/{id}/thumbnail.jpg",
    response_class=JpegResponse,
    responses=describe_error_responses(ANALYSIS_NOT_FOUND, ANALYSIS_WITHOUT_RESULT),
)
def read_thumbnail(id: AnalysisId, context: AppContextDep) -> JpegResponse:
    """Return the analyzed image with square pixels, at most 256 pixels wide and high."""
    return JpegResponse(load_thumbnail(context.store, id))
