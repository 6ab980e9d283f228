"""/v1/analyses/{id}/revisions: correct an analysis or run it again, and list its chain."""

from functools import partial

from anyio import to_thread
from fastapi import Request, Response

from retinome.backend.analyses import repository, revisions
from retinome.backend.analyses.revision_request import RevisionRequest
from retinome.errors import ConflictError
from retinome_api import job_actions
from retinome_api.auth import Caller, CallerDep
from retinome_api.dependencies import AppContext, AppContextDep
from retinome_api.error_examples import ANALYSIS_NOT_FOUND, NOT_A_FORM, QUEUE_FULL, UPLOAD_TOO_LARGE
from retinome_api.long_poll import PreferenceDep
from retinome_api.openapi_examples import get_example
from retinome_api.problems import describe_error_responses
from retinome_api.router_factory import create_protected_router
from retinome_api.routes.analyses import IdempotencyKeyHeader, load_analysis
from retinome_api.schemas.analyses import Analysis, AnalysisSummary, to_analysis_summary
from retinome_api.schemas.common import DEFAULT_PAGE_SIZE, AnalysisId, Page, PageCursor, PageLimit
from retinome_api.schemas.revisions import REVISION_FORM, build_revision_request

router = create_protected_router("Revisions")


@router.post(
    "/v1/analyses/{id}/revisions",
    status_code=202,
    response_description="Accepted and stored. The new analysis's URL is in `Location`.",
    openapi_extra=REVISION_FORM.describe_request_body(),
    responses={
        200: {"model": Analysis, "description": "It has finished.", **get_example("revision")},
        202: get_example("queued_revision"),
        **describe_error_responses(
            ANALYSIS_NOT_FOUND,
            ConflictError("The analysis is running. Revise it when it has finished."),
            NOT_A_FORM,
            UPLOAD_TOO_LARGE,
            QUEUE_FULL,
        ),
    },
)
async def revise_analysis(
    id: AnalysisId,
    request: Request,
    response: Response,
    context: AppContextDep,
    caller: CallerDep,
    prefer: PreferenceDep,
    idempotency_key: IdempotencyKeyHeader = None,
) -> Analysis:
    """Correct masks, segments, the fovea or metadata, without uploading the image again.

    The revision is a new analysis, which supersedes this one when it succeeds. With no parts, the
    upload is analyzed again with the current weights, and keeps its earlier corrections.
    """
    async with (
        REVISION_FORM.parse_request(request) as (fields, uploads),
        context.reserve_memory(id),
    ):
        revision = await to_thread.run_sync(
            lambda: _create_revision(
                context,
                id,
                build_revision_request(fields, uploads, idempotency_key or None),
                caller,
            ),
            limiter=context.submission_limiter,
        )
    return await job_actions.respond_to_submission(
        context,
        revision,
        partial(load_analysis, context, revision.id, caller),
        location=revision.links.self,
        prefer=prefer,
        response=response,
    )


@router.get(
    "/v1/analyses/{id}/revisions",
    responses={200: get_example("revisions"), **describe_error_responses(ANALYSIS_NOT_FOUND)},
)
def list_revisions(
    id: AnalysisId,
    context: AppContextDep,
    limit: PageLimit = DEFAULT_PAGE_SIZE,
    cursor: PageCursor = None,
) -> Page[AnalysisSummary]:
    """Return the analysis with its earlier and later revisions, newest first."""
    with context.store.transaction() as session:
        query = repository.select_chain(repository.get_analysis(session, id))
        rows, next_cursor = repository.list_analyses(session, query, cursor=cursor, limit=limit)
    items = [to_analysis_summary(row) for row in rows]
    return Page[AnalysisSummary](items=items, next_cursor=next_cursor)


def _create_revision(
    context: AppContext, analysis_id: str, request: RevisionRequest, caller: Caller
) -> Analysis:
    row = revisions.submit_revision(context.store, analysis_id, request, caller.actor)
    caller.is_audited = True
    # A repeated request may send a job twice, which only one worker can claim.
    if row.job.status == "queued":
        job_actions.dispatch_new_job(context, row.job)
    return load_analysis(context, row.id, caller)
