"""/v1/studies: submit, read, list, download the report and files, cancel and delete."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated

from anyio import to_thread
from fastapi import Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse
from pydantic import Field, TypeAdapter

from retinome.backend import studies
from retinome.backend.studies import StudyOrder
from retinome.errors import ConflictError, InvalidInputError, NotFoundError, TooLargeError
from retinome.inputs.uploads import Upload
from retinome.studies.outputs.archive import pack_files
from retinome.studies.recipes import RECIPES
from retinome.studies.regression_schemas import RegressionStudy
from retinome.studies.schemas import Study
from retinome_api import job_actions
from retinome_api.auth import Caller, CallerDep
from retinome_api.dependencies import AppContext, AppContextDep
from retinome_api.error_examples import (
    COHORT_NOT_FOUND,
    NOT_A_FORM,
    STUDY_NOT_FOUND,
    STUDY_WITHOUT_RESULT,
)
from retinome_api.long_poll import PreferenceDep
from retinome_api.multipart.form import MultipartForm
from retinome_api.openapi_examples import get_example
from retinome_api.problems import describe_error_responses
from retinome_api.responses import make_download_headers, make_report_response
from retinome_api.router_factory import create_protected_router
from retinome_api.schemas.common import DEFAULT_PAGE_SIZE, Page, PageCursor, PageLimit
from retinome_api.schemas.studies import (
    Recipe,
    Recipes,
    StudyFile,
    StudyFiles,
    StudyJob,
    StudySummary,
    to_study_response,
    to_study_summary,
)
from retinome_api.signed_urls import create_url_signer

router = create_protected_router("Studies", body_limit_setting="max_table_mb")
signed_url_router = create_protected_router("Studies", allow_signed_url=True)

StudyId = Annotated[str, Path(description="The `id` that the submission returned.")]
_JSON_MEDIA_TYPE = "application/json"
_STUDY_RESULT: TypeAdapter[Study | RegressionStudy] = TypeAdapter(
    Annotated[Study | RegressionStudy, Field(discriminator="format")]
)
_MEDIA_TYPES_BY_EXTENSION = {
    "csv": "text/csv",
    "html": "text/html",
    "json": "application/json",
    "svg": "image/svg+xml",
}
_FILE_ERROR_RESPONSES = describe_error_responses(STUDY_NOT_FOUND, STUDY_WITHOUT_RESULT)
_STUDY_FORM = MultipartForm(
    StudyOrder,
    {
        "table": "In place of `cohort`: CSV, xlsx or Parquet, with labels and features per image.",
        "external_table": "In place of `external_cohort`: a test table of other subjects.",
    },
)
_JSON_BODY_DESCRIPTION = {
    "schema": StudyOrder.model_json_schema(),
    "example": {"cohort": "", "label": "diagnosis", "subject": "patient", "recipe": "slo-ms"},
}


@router.post(
    "/v1/studies",
    status_code=202,
    response_description="Accepted and stored. Its URL is in `Location`.",
    openapi_extra=_STUDY_FORM.describe_request_body({_JSON_MEDIA_TYPE: _JSON_BODY_DESCRIPTION}),
    responses={
        200: {"model": StudyJob, "description": "It has finished.", **get_example("study")},
        202: get_example("queued_study"),
        **describe_error_responses(
            COHORT_NOT_FOUND,
            NOT_A_FORM,
            ConflictError("3 of the 24 analyses of the cohort have not finished."),
            TooLargeError("The upload is larger than the limit of 128 MB."),
            InvalidInputError("labels.csv has too few subjects: 'MS' has 4."),
        ),
    },
)
async def submit_study(
    request: Request,
    response: Response,
    context: AppContextDep,
    caller: CallerDep,
    prefer: PreferenceDep,
) -> StudyJob:
    """Train and validate a classifier or a regressor, on a cohort or on an uploaded table."""
    async with _STUDY_FORM.parse_form_or_json(request) as (study_request, uploads):
        tables = {part_name: files[0] for part_name, files in uploads.items()}
        study = await _create_study(context, study_request, tables, caller)
    return await job_actions.respond_to_submission(
        context,
        study,
        partial(_load_study, context, study.id, caller),
        location=study.links.self,
        prefer=prefer,
        response=response,
    )


@router.get("/v1/studies", responses={200: get_example("studies")})
def list_studies(
    context: AppContextDep,
    caller: CallerDep,
    cohort: Annotated[str | None, Query(description="The id of the study's cohort.")] = None,
    limit: PageLimit = DEFAULT_PAGE_SIZE,
    cursor: PageCursor = None,
) -> Page[StudySummary]:
    """Return a page of studies, without their results."""
    with context.store.transaction() as session:
        rows, next_cursor = studies.list_studies(
            session, cohort_id=cohort, cursor=cursor, limit=limit
        )
    signer = create_url_signer(context, caller.actor.name)
    items = [to_study_summary(row, signer) for row in rows]
    return Page[StudySummary](items=items, next_cursor=next_cursor)


@router.get("/v1/studies/recipes", responses={200: get_example("recipes")})
def list_recipes() -> Recipes:
    """Return the valid values of `recipe`."""
    items = [Recipe.model_validate(recipe, from_attributes=True) for recipe in RECIPES.values()]
    return Recipes(items=items)


@router.get(
    "/v1/studies/{id}",
    responses={200: get_example("study"), **describe_error_responses(STUDY_NOT_FOUND)},
)
async def read_study(
    id: StudyId,
    response: Response,
    context: AppContextDep,
    caller: CallerDep,
    prefer: PreferenceDep,
) -> StudyJob:
    """Return the study, with its progress while it runs and its result if it has succeeded."""
    load_view = partial(_load_study, context, id, caller)
    study = await run_in_threadpool(load_view)
    return await context.notifier.apply_wait_preference(study, load_view, prefer, response)


@signed_url_router.get(
    "/v1/studies/{id}/report.html",
    response_class=HTMLResponse,
    responses={
        200: get_example("study_report", "text/html"),
        **describe_error_responses(STUDY_NOT_FOUND, STUDY_WITHOUT_RESULT),
    },
)
def read_study_report(id: StudyId, context: AppContextDep) -> HTMLResponse:
    """Return the tables and plots as one self-contained HTML file."""
    with context.store.transaction() as session:
        html = studies.read_report_html(session, id)
    return make_report_response(html)


@router.get(
    "/v1/studies/{id}/files", responses={200: get_example("study_files"), **_FILE_ERROR_RESPONSES}
)
def list_study_files(id: StudyId, context: AppContextDep) -> StudyFiles:
    """Return the study's files: held-out predictions, tables (CSV), figures (SVG) and its model."""
    items = [
        StudyFile(
            name=name,
            media_type=_get_media_type(name),
            size_bytes=len(content),
            url=f"/v1/studies/{id}/files/{name}",
        )
        for name, content in _load_files(context, id).items()
    ]
    return StudyFiles(items=items)


@router.get(
    "/v1/studies/{id}/files.zip",
    response_class=Response,
    responses={200: {"content": {"application/zip": {}}}, **_FILE_ERROR_RESPONSES},
)
def download_study_files(id: StudyId, context: AppContextDep) -> Response:
    """Return all of the study's files as one zip archive."""
    content = pack_files(_load_files(context, id))
    headers = make_download_headers("attachment", f"study-{id}.zip")
    return Response(content, headers=headers, media_type="application/zip")


@router.get(
    "/v1/studies/{id}/files/{name:path}",
    response_class=Response,
    responses={
        200: {"content": {"*/*": {"example": "row,file,subject,label,excluded,fold,..."}}},
        **_FILE_ERROR_RESPONSES,
    },
)
def download_study_file(
    id: StudyId,
    name: Annotated[
        str, Path(description="A `name` in its list of files, such as `predictions.csv`.")
    ],
    context: AppContextDep,
) -> Response:
    """Return one of the study's files."""
    if (content := _load_files(context, id).get(name)) is None:
        raise NotFoundError(f"The study has no such file. GET /v1/studies/{id}/files lists them.")
    headers = make_download_headers("attachment", name.rpartition("/")[2])
    return Response(content, headers=headers, media_type=_get_media_type(name))


@router.post(
    "/v1/studies/{id}/cancel",
    responses={
        200: get_example("canceled_study"),
        **describe_error_responses(
            STUDY_NOT_FOUND, ConflictError("The study has succeeded already.")
        ),
    },
)
def cancel_study(id: StudyId, context: AppContextDep, caller: CallerDep) -> StudyJob:
    """Cancel a queued or running study. Its worker stops within seconds."""
    load_view = partial(_load_study, context, id, caller)
    return job_actions.cancel_job(context, id, "study", studies.get_study, load_view)


@router.delete(
    "/v1/studies/{id}", status_code=204, responses=describe_error_responses(STUDY_NOT_FOUND)
)
def delete_study(id: StudyId, context: AppContextDep, caller: CallerDep) -> None:
    """Permanently delete its tables, result and report. An activated classifier remains."""
    job_actions.delete_job(context, id, studies.get_study, caller)


async def _create_study(
    context: AppContext, study_request: StudyOrder, tables: Mapping[str, Upload], caller: Caller
) -> StudyJob:
    def commit_and_dispatch() -> StudyJob:
        row = studies.submit_study(context.store, study_request, tables, caller.actor)
        caller.is_audited = True
        job_actions.dispatch_new_job(context, row.job)
        return to_study_response(row, None, create_url_signer(context, caller.actor.name))

    return await to_thread.run_sync(commit_and_dispatch, limiter=context.bulk_limiter)


def _load_files(context: AppContext, study_id: str) -> dict[str, bytes]:
    with context.store.transaction() as session:
        return studies.read_study_files(session, study_id)


def _get_media_type(file_name: str) -> str:
    return _MEDIA_TYPES_BY_EXTENSION[file_name.rpartition(".")[2]]


def _load_study(context: AppContext, study_id: str, caller: Caller) -> StudyJob:
    signer = create_url_signer(context, caller.actor.name)
    with context.store.transaction() as session:
        row = studies.get_study(session, study_id)
        result = None
        if row.job.status == "succeeded":
            result = _STUDY_RESULT.validate_json(studies.read_findings_json(session, study_id))
    return to_study_response(row, result, signer)
