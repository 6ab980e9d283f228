"""/v1/cohorts: create, upload images and labels, read, export and delete."""

from typing import Annotated

from anyio import to_thread
from fastapi import Body, Path, Request, Response
from fastapi.responses import StreamingResponse

from retinome.backend.cohorts import csv_export, deletion, labels, repository
from retinome.backend.cohorts.ingest import CohortIngestor
from retinome.backend.cohorts.label_summary import LabelColumn, summarize_label_columns
from retinome.backend.cohorts.scores import load_scores
from retinome.backend.cohorts.sheet_revisions import revise_from_sheet
from retinome.base_schema import Schema
from retinome.db.models.jobs import JobStatus
from retinome.errors import InvalidInputError, TooLargeError
from retinome.inputs.uploads import Upload, make_too_many_files_error
from retinome.request_metadata import ImageMetadataOverrides
from retinome_api.auth import Caller, CallerDep
from retinome_api.dependencies import AppContext, AppContextDep
from retinome_api.error_examples import COHORT_NOT_FOUND, NOT_A_FORM, QUEUE_FULL
from retinome_api.job_actions import dispatch_new_job
from retinome_api.multipart.form import MultipartForm
from retinome_api.openapi_examples import get_example
from retinome_api.problems import describe_error_responses
from retinome_api.responses import PARQUET_RESPONSE, stream_csv, stream_parquet
from retinome_api.router_factory import create_protected_router
from retinome_api.schemas.analyses import to_analysis_summary
from retinome_api.schemas.cohorts import (
    Added,
    Cohort,
    CohortAnalysis,
    NewCohort,
    to_cohort_analysis,
    to_cohort_response,
)
from retinome_api.schemas.common import DEFAULT_PAGE_SIZE, Page, PageCursor, PageLimit

router = create_protected_router("Cohorts", body_limit_setting="max_table_mb")
upload_router = create_protected_router("Cohorts", body_limit_setting="max_cohort_upload_mb")

CohortId = Annotated[str, Path(description="The `id` that `POST /v1/cohorts` returned.")]
_NOT_FOUND_RESPONSES = describe_error_responses(COHORT_NOT_FOUND)
_IMAGES_FORM = MultipartForm(
    ImageMetadataOverrides, {"files": "Images, or zip archives of them."}, allow_repeated_files=True
)
_LABELS_FORM = MultipartForm(
    Schema, {"labels": "CSV, xlsx or Parquet, with a column `file` that names each row's image."}
)


@router.post("/v1/cohorts", status_code=201, responses={201: get_example("new_cohort")})
def create_cohort(
    response: Response,
    context: AppContextDep,
    caller: CallerDep,
    new_cohort: Annotated[NewCohort | None, Body(title="New")] = None,
) -> Cohort:
    """Create an empty cohort. Then add its analyses and its labels."""
    name = new_cohort.name if new_cohort else None
    with context.store.transaction() as session:
        row = repository.create_cohort(session, name, caller.actor)
    caller.is_audited = True
    cohort = load_cohort(context, row.id)
    response.headers["Location"] = cohort.links.self
    return cohort


@router.get("/v1/cohorts", responses={200: get_example("cohorts")})
def list_cohorts(
    context: AppContextDep, limit: PageLimit = DEFAULT_PAGE_SIZE, cursor: PageCursor = None
) -> Page[Cohort]:
    """Return a page of cohorts."""
    with context.store.transaction() as session:
        rows, next_cursor = repository.list_cohorts(session, cursor=cursor, limit=limit)
        counts = repository.count_analyses(session, [row.id for row in rows])
        items = [to_cohort_response(row, counts[row.id], context.store.settings) for row in rows]
    return Page[Cohort](items=items, next_cursor=next_cursor)


@router.get("/v1/cohorts/{id}", responses={200: get_example("cohort"), **_NOT_FOUND_RESPONSES})
def read_cohort(id: CohortId, context: AppContextDep) -> Cohort:
    """Return the cohort, with the number of its analyses in each status."""
    return load_cohort(context, id)


@upload_router.post(
    "/v1/cohorts/{id}/analyses",
    status_code=202,
    response_description="Each input is either stored and queued, or rejected.",
    openapi_extra=_IMAGES_FORM.describe_request_body(),
    responses={
        202: get_example("added"),
        **describe_error_responses(
            COHORT_NOT_FOUND, NOT_A_FORM, make_too_many_files_error(20_000), QUEUE_FULL
        ),
    },
)
async def add_to_cohort(
    id: CohortId, request: Request, context: AppContextDep, caller: CallerDep
) -> Added:
    """Upload many images, as files or zip archives. The form's fields apply to all of them.

    Files named `<stem>.<projection>.<ext>` are one OCTA input, and so are the DICOM en face images
    of one scan. Uploading a file again adds nothing, unless its analysis failed or the fields
    differ: the new analysis then replaces it.
    """
    max_file_count = context.store.settings.max_cohort_files
    async with _IMAGES_FORM.parse_request(request, max_file_count) as (overrides, uploads):
        ingestor = CohortIngestor(context.store, id, overrides, caller.actor)
        image_uploads = uploads.get("files", [])
        return await to_thread.run_sync(
            _ingest_uploads, context, id, ingestor, image_uploads, limiter=context.bulk_limiter
        )


@router.get(
    "/v1/cohorts/{id}/analyses", responses={200: get_example("members"), **_NOT_FOUND_RESPONSES}
)
def list_cohort_analyses(
    id: CohortId,
    context: AppContextDep,
    status: JobStatus | None = None,
    limit: PageLimit = DEFAULT_PAGE_SIZE,
    cursor: PageCursor = None,
) -> Page[CohortAnalysis]:
    """Return a page of the cohort's current analyses. Their results are under /v1/analyses."""
    with context.store.transaction() as session:
        rows, next_cursor = repository.list_members(
            session, id, status=status, cursor=cursor, limit=limit, include_excluded=True
        )
    scores = load_scores(context.store, id, [row.analysis_id for row in rows])
    items = [to_cohort_analysis(row, scores.get(row.analysis_id)) for row in rows]
    return Page[CohortAnalysis](items=items, next_cursor=next_cursor)


@router.put(
    "/v1/cohorts/{id}/labels",
    openapi_extra=_LABELS_FORM.describe_request_body(),
    responses={
        200: get_example("cohort"),
        **describe_error_responses(
            COHORT_NOT_FOUND,
            NOT_A_FORM,
            TooLargeError(
                "labels.csv has 17.0 MB uncompressed, "
                f"more than the limit of {labels.MAX_INLINE_TABLE_MB} MB."
            ),
            InvalidInputError("labels.csv has labels without images: 31.png."),
        ),
    },
)
async def label_cohort(
    id: CohortId, request: Request, context: AppContextDep, caller: CallerDep
) -> Cohort:
    """Upload the label table, after the images. It replaces the previous one.

    Columns such as `patient_id`, `acquired_at` and `fov_degrees` apply to each row's analysis.
    """
    async with _LABELS_FORM.parse_request(request) as (_, uploads):
        if not uploads:
            raise InvalidInputError("The form has no file. Send the label table as `labels`.")
        return await to_thread.run_sync(
            _replace_labels, context, id, uploads["labels"][0], caller, limiter=context.bulk_limiter
        )


@router.get(
    "/v1/cohorts/{id}/labels/columns",
    responses={200: get_example("label_columns"), **_NOT_FOUND_RESPONSES},
)
def list_label_columns(id: CohortId, context: AppContextDep) -> Page[LabelColumn]:
    """Return the type and the classes of each label column, as one page in the table's order."""
    with context.store.transaction() as session:
        return Page[LabelColumn](items=summarize_label_columns(session, id), next_cursor=None)


@router.get(
    "/v1/cohorts/{id}/biomarkers.csv",
    response_class=StreamingResponse,
    responses={200: get_example("cohort_csv", "text/csv"), **_NOT_FOUND_RESPONSES},
)
def export_cohort(id: CohortId, context: AppContextDep) -> StreamingResponse:
    """Stream one CSV row for each input, with its labels and its biomarkers or error."""
    return stream_csv(csv_export.iter_cohort_csv(context.store, id), "biomarkers.csv")


@router.get(
    "/v1/cohorts/{id}/biomarkers.parquet",
    response_class=StreamingResponse,
    responses={200: PARQUET_RESPONSE, **_NOT_FOUND_RESPONSES},
)
def export_cohort_as_parquet(id: CohortId, context: AppContextDep) -> StreamingResponse:
    """Stream the table of biomarkers.csv as Parquet, with typed columns."""
    return stream_parquet(csv_export.open_cohort_table(context.store, id), "biomarkers.parquet")


@router.get(
    "/v1/cohorts/{id}/dictionary.csv",
    response_class=StreamingResponse,
    responses={200: get_example("dictionary", "text/csv"), **_NOT_FOUND_RESPONSES},
)
def export_cohort_dictionary(id: CohortId, context: AppContextDep) -> StreamingResponse:
    """Return the unit and definition of each column of biomarkers.csv."""
    return stream_csv(csv_export.iter_dictionary_csv(context.store, id), "dictionary.csv")


@router.delete("/v1/cohorts/{id}", status_code=204, responses=_NOT_FOUND_RESPONSES)
async def delete_cohort(id: CohortId, context: AppContextDep, caller: CallerDep) -> None:
    """Permanently delete its images, results, labels and studies. Activated classifiers remain.

    So do the analyses that only joined it, or that another cohort has too.
    """
    await to_thread.run_sync(
        deletion.delete_cohort, context.store, id, caller.actor, limiter=context.bulk_limiter
    )
    caller.is_audited = True


def _ingest_uploads(
    context: AppContext, cohort_id: str, ingestor: CohortIngestor, uploads: list[Upload]
) -> Added:
    items = []
    for row, is_new in ingestor.add_uploads(uploads):
        if is_new:
            dispatch_new_job(context, row.job, cohort_id=cohort_id)
        items.append(to_analysis_summary(row))
    return Added(cohort=load_cohort(context, cohort_id), items=items)


def _replace_labels(context: AppContext, cohort_id: str, upload: Upload, caller: Caller) -> Cohort:
    overrides_by_id = labels.replace_labels(context.store, cohort_id, upload, caller.actor)
    for job in revise_from_sheet(context.store, overrides_by_id, caller.actor):
        dispatch_new_job(context, job, cohort_id=cohort_id)
    caller.is_audited = True
    return load_cohort(context, cohort_id)


def load_cohort(context: AppContext, cohort_id: str) -> Cohort:
    """Return the response for `cohort_id`, with its counts."""
    with context.store.transaction() as session:
        row = repository.get_cohort(session, cohort_id)
        counts = repository.count_analyses(session, [row.id])
        return to_cohort_response(row, counts[row.id], context.store.settings)
