"""/v1/comparisons: the change between two analyses of one eye."""

from typing import Annotated, Literal

from anyio import to_thread
from fastapi import Path, Query, Response

from retinome.backend import comparisons
from retinome.db.models.comparisons import ComparisonRow
from retinome.errors import ConflictError, NotFoundError
from retinome.exports.png import encode_png
from retinome_api.auth import CallerDep
from retinome_api.dependencies import AppContext, AppContextDep
from retinome_api.error_examples import ANALYSIS_NOT_FOUND, ANALYSIS_WITHOUT_RESULT
from retinome_api.openapi_examples import get_example
from retinome_api.problems import describe_error_responses
from retinome_api.responses import PngResponse
from retinome_api.router_factory import create_protected_router
from retinome_api.schemas.common import DEFAULT_PAGE_SIZE, Page, PageCursor, PageLimit
from retinome_api.schemas.comparisons import (
    ComparisonSummary,
    NewComparison,
    StoredComparison,
    to_comparison_response,
    to_comparison_summary,
)
from retinome_api.signed_urls import create_url_signer

router = create_protected_router("Comparisons")
signed_url_router = create_protected_router("Comparisons", allow_signed_url=True)

ComparisonId = Annotated[str, Path(description="The `id` that `POST /v1/comparisons` returned.")]
_NOT_FOUND = NotFoundError(comparisons.COMPARISON_NOT_FOUND_MESSAGE)
_IMAGE_RESPONSES = describe_error_responses(
    _NOT_FOUND, ConflictError("The images did not register.")
)


@router.post(
    "/v1/comparisons",
    status_code=201,
    responses={
        201: get_example("comparison"),
        **describe_error_responses(ANALYSIS_NOT_FOUND, ANALYSIS_WITHOUT_RESULT),
    },
)
async def create_comparison(
    request: NewComparison, response: Response, context: AppContextDep, caller: CallerDep
) -> StoredComparison:
    """Register two analyses of one eye, and measure what changed.

    Images that do not register also give a comparison, whose `registration` has the reason.
    """

    def compare_analyses() -> StoredComparison:
        row = comparisons.create_comparison(
            context.store, request.baseline, request.follow_up, caller.actor
        )
        caller.is_audited = True
        return to_comparison_response(row, create_url_signer(context, caller.actor.name))

    async with context.reserve_memory(request.baseline, request.follow_up):
        limiter = context.image_render_limiter
        comparison = await to_thread.run_sync(compare_analyses, limiter=limiter)
    response.headers["Location"] = comparison.links.self
    return comparison


@router.get("/v1/comparisons", responses={200: get_example("comparisons")})
def list_comparisons(
    context: AppContextDep,
    analysis: Annotated[
        str | None, Query(description="The `id` of the baseline or of the follow-up.")
    ] = None,
    limit: PageLimit = DEFAULT_PAGE_SIZE,
    cursor: PageCursor = None,
) -> Page[ComparisonSummary]:
    """Return a page of comparisons, without their measurements."""
    with context.store.transaction() as session:
        rows, next_cursor = comparisons.list_comparisons(
            session, analysis, cursor=cursor, limit=limit
        )
    items = [to_comparison_summary(row) for row in rows]
    return Page[ComparisonSummary](items=items, next_cursor=next_cursor)


@router.get(
    "/v1/comparisons/{id}",
    responses={200: get_example("comparison"), **describe_error_responses(_NOT_FOUND)},
)
def read_comparison(
    id: ComparisonId, context: AppContextDep, caller: CallerDep
) -> StoredComparison:
    """Return the comparison."""
    row = _load_comparison(context, id)
    return to_comparison_response(row, create_url_signer(context, caller.actor.name))


@router.delete(
    "/v1/comparisons/{id}", status_code=204, responses=describe_error_responses(_NOT_FOUND)
)
def delete_comparison(id: ComparisonId, context: AppContextDep, caller: CallerDep) -> None:
    """Permanently delete the comparison. Its analyses are kept."""
    comparisons.delete_comparison(context.store, id, caller.actor)
    caller.is_audited = True


@signed_url_router.get(
    "/v1/comparisons/{id}/aligned.png", response_class=PngResponse, responses=_IMAGE_RESPONSES
)
async def read_aligned_image(id: ComparisonId, context: AppContextDep) -> PngResponse:
    """Return the follow-up, resampled to the pixel grid of the baseline."""
    return await _render_png(context, id, "aligned")


@signed_url_router.get(
    "/v1/comparisons/{id}/change_map.png", response_class=PngResponse, responses=_IMAGE_RESPONSES
)
async def read_change_map(id: ComparisonId, context: AppContextDep) -> PngResponse:
    """Return the baseline in grey, with the changed vessels and lesions in colour."""
    return await _render_png(context, id, "change_map")


async def _render_png(
    context: AppContext, comparison_id: str, kind: Literal["aligned", "change_map"]
) -> PngResponse:
    row = await to_thread.run_sync(_load_comparison, context, comparison_id)
    async with context.reserve_memory(row.baseline_id, row.follow_up_id):
        content = await to_thread.run_sync(
            lambda: encode_png(comparisons.render_comparison(context.store, row, kind)),
            limiter=context.image_render_limiter,
        )
    return PngResponse(content)


def _load_comparison(context: AppContext, comparison_id: str) -> ComparisonRow:
    with context.store.transaction() as session:
        return comparisons.get_comparison(session, comparison_id)
