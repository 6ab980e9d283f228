"""/v1/analyses: submit, read, list, export, cancel and delete."""

from functools import partial
from typing import Annotated

from anyio import to_thread
from fastapi import Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from retinome.backend.analyses import csv_export, repository, results, submission
from retinome.backend.chains import list_history_ids
from retinome.backend.jobs.cleanup import delete_jobs
from retinome.errors import ConflictError, StorageFullError, UnreadableImageError
from retinome_api import job_actions
from retinome_api.analysis_filters import AnalysisQueryDep
from retinome_api.auth import Caller, CallerDep, make_forbidden_error
from retinome_api.dependencies import AppContext, AppContextDep
from retinome_api.error_examples import (
    ANALYSIS_NOT_FOUND,
    NOT_A_FORM,
    QUEUE_FULL,
    UPLOAD_TOO_LARGE,
)
from retinome_api.long_poll import PreferenceDep
from retinome_api.openapi_examples import get_example
from retinome_api.problems import describe_error_responses
from retinome_api.responses import PARQUET_RESPONSE, stream_csv, stream_parquet
from retinome_api.router_factory import create_protected_router
from retinome_api.schemas.analyses import (
    ANALYSIS_FORM,
    Analysis,
    AnalysisSummary,
    build_submission,
    to_analysis_response,
    to_analysis_summary,
)
from retinome_api.schemas.common import DEFAULT_PAGE_SIZE, AnalysisId, Page, PageCursor, PageLimit
from retinome_api.signed_urls import create_url_signer

router = create_protected_router(
    "Analyses", submit_scope_routes=["submit_analysis", "read_analysis"]
)

IdempotencyKeyHeader = Annotated[
    str | None,
    Header(
        max_length=255,
        description="Any unique string. Repeating a request with it creates no second analysis.",
    ),
]


@router.post(
    "/v1/analyses",
    status_code=202,
    response_description="Accepted and stored. Its URL is in `Location`.",
    openapi_extra=ANALYSIS_FORM.describe_request_body(),
    responses={
        200: {"model": Analysis, "description": "It has finished.", **get_example("succeeded")},
        202: get_example("queued"),
        **describe_error_responses(
            NOT_A_FORM,
            UPLOAD_TOO_LARGE,
            UnreadableImageError("The file is empty."),
            QUEUE_FULL,
            StorageFullError("The disk is full. Delete analyses or enlarge the disk."),
        ),
    },
)
async def submit_analysis(
    request: Request,
    response: Response,
    context: AppContextDep,
    caller: CallerDep,
    prefer: PreferenceDep,
    idempotency_key: IdempotencyKeyHeader = None,
) -> Analysis:
    """Submit an image. Only `image` is required; `Prefer: wait=60` waits for the result."""
    async with ANALYSIS_FORM.parse_request(request) as (fields, uploads):
        analysis = await to_thread.run_sync(
            lambda: _create_analysis(
                context, build_submission(fields, uploads, idempotency_key or None), caller
            ),
            limiter=context.submission_limiter,
        )
    return await job_actions.respond_to_submission(
        context,
        analysis,
        partial(load_analysis, context, analysis.id, caller),
        location=analysis.links.self,
        prefer=prefer,
        response=response,
    )


@router.get("/v1/analyses", responses={200: get_example("page")})
def list_analyses(
    context: AppContextDep,
    query: AnalysisQueryDep,
    limit: PageLimit = DEFAULT_PAGE_SIZE,
    cursor: PageCursor = None,
) -> Page[AnalysisSummary]:
    """Return a page of analyses, without their results."""
    with context.store.transaction() as session:
        rows, next_cursor = repository.list_analyses(session, query, cursor=cursor, limit=limit)
    items = [to_analysis_summary(row) for row in rows]
    return Page[AnalysisSummary](items=items, next_cursor=next_cursor)


@router.get(
    "/v1/analyses.csv",
    response_class=StreamingResponse,
    responses={200: get_example("csv", "text/csv")},
)
def export_analyses(context: AppContextDep, query: AnalysisQueryDep) -> StreamingResponse:
    """Stream every matching analysis, with its biomarkers, as one CSV table."""
    return stream_csv(csv_export.iter_analyses_csv(context.store, query), "biomarkers.csv")


@router.get(
    "/v1/analyses.parquet", response_class=StreamingResponse, responses={200: PARQUET_RESPONSE}
)
def export_analyses_as_parquet(
    context: AppContextDep, query: AnalysisQueryDep
) -> StreamingResponse:
    """Stream the table of `/v1/analyses.csv` as Parquet, with typed columns."""
    table = csv_export.open_analyses_table(context.store, query)
    return stream_parquet(table, "biomarkers.parquet")


@router.get(
    "/v1/analyses/{id}",
    responses={200: get_example("succeeded"), **describe_error_responses(ANALYSIS_NOT_FOUND)},
)
async def read_analysis(
    id: AnalysisId,
    response: Response,
    context: AppContextDep,
    caller: CallerDep,
    prefer: PreferenceDep,
) -> Analysis:
    """Return the analysis, with its result if it has succeeded.

    A key with submit scope can read only the analyses that it submitted.
    """
    load_view = partial(load_analysis, context, id, caller)
    analysis = await run_in_threadpool(load_view)
    return await context.notifier.apply_wait_preference(analysis, load_view, prefer, response)


@router.post(
    "/v1/analyses/{id}/cancel",
    responses={
        200: get_example("canceled"),
        **describe_error_responses(
            ANALYSIS_NOT_FOUND, ConflictError("The analysis has succeeded already.")
        ),
    },
)
def cancel_analysis(id: AnalysisId, context: AppContextDep, caller: CallerDep) -> Analysis:
    """Cancel a queued or running analysis. Its upload is kept until the analysis is deleted."""
    load_view = partial(load_analysis, context, id, caller)
    return job_actions.cancel_job(context, id, "analysis", repository.get_analysis, load_view)


@router.delete(
    "/v1/analyses/{id}", status_code=204, responses=describe_error_responses(ANALYSIS_NOT_FOUND)
)
def delete_analysis(
    id: AnalysisId,
    context: AppContextDep,
    caller: CallerDep,
    all_revisions: Annotated[
        bool, Query(description="Also delete its earlier and later revisions.")
    ] = False,
) -> None:
    """Permanently delete the upload, the masks and the result, whatever the status.

    Deleting only the current revision makes its predecessor current again.
    """
    if all_revisions:
        with context.store.transaction() as session:
            other_ids = [item for item in list_history_ids(session, id) if item != id]
        delete_jobs(context.store, other_ids, caller.actor)
    job_actions.delete_job(context, id, repository.get_analysis, caller)


def _create_analysis(
    context: AppContext, new_submission: submission.Submission, caller: Caller
) -> Analysis:
    row = submission.submit_analysis(context.store, new_submission, caller.actor)
    caller.is_audited = True
    if row.id != new_submission.id:  # The idempotency key matched an existing analysis.
        return load_analysis(context, row.id, caller)
    job_actions.dispatch_new_job(context, row.job)
    return to_analysis_response(row, None, create_url_signer(context, caller.actor.name))


def load_analysis(context: AppContext, analysis_id: str, caller: Caller) -> Analysis:
    """Return the response for `analysis_id`, with links that are signed for `caller`."""
    signer = create_url_signer(context, caller.actor.name)
    with context.store.transaction() as session:
        row = repository.get_analysis(session, analysis_id)
        if caller.scope == "submit" and row.sender != caller.actor.name:
            raise make_forbidden_error("read", caller.scope)
        result = None
        if row.job.status == "succeeded":
            result = results.load_results(session, [row.id]).get(row.id)
        return to_analysis_response(row, result, signer)
