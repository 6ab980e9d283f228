"""/v1/reference-fits: submit, read, list, download the files, cancel and delete."""

from typing import Annotated

from fastapi import Path, Request, Response
from fastapi.responses import HTMLResponse

from retinome.backend.table_jobs import REFERENCE_FIT, ReferenceFitRequest
from retinome.errors import ConflictError
from retinome_api import job_actions
from retinome_api.auth import CallerDep
from retinome_api.dependencies import AppContextDep
from retinome_api.long_poll import PreferenceDep
from retinome_api.multipart.form import MultipartForm
from retinome_api.openapi_examples import get_example
from retinome_api.router_factory import create_protected_router
from retinome_api.schemas.common import DEFAULT_PAGE_SIZE, Page, PageCursor, PageLimit
from retinome_api.schemas.table_jobs import (
    CohortFilter,
    JobId,
    ReferenceFitJob,
    ReferenceFitSummary,
)
from retinome_api.table_job_resource import TableJobResource

router = create_protected_router("Reference ranges", body_limit_setting="max_table_mb")
signed_url_router = create_protected_router("Reference ranges", allow_signed_url=True)

FileName = Annotated[str, Path(description=f"One of {', '.join(REFERENCE_FIT.file_names)}.")]
_FORM = MultipartForm(
    ReferenceFitRequest, {"table": "In place of `cohort`: the biomarkers.csv of a cohort."}
)
_JOBS = TableJobResource(REFERENCE_FIT, "/v1/reference-fits", _FORM, ReferenceFitJob)
_EXAMPLE_REQUEST = {"cohort": "", "subject": "patient", "label": "diagnosis", "name": "clinic"}


@router.post(**_JOBS.describe_submission(_EXAMPLE_REQUEST))
async def submit_reference_fit(
    request: Request,
    response: Response,
    context: AppContextDep,
    caller: CallerDep,
    prefer: PreferenceDep,
) -> ReferenceFitJob:
    """Fit percentiles by age and sex to the controls of a cohort or of an uploaded table."""
    return await _JOBS.submit_job(request, response, context, caller, prefer)


@router.get("/v1/reference-fits", responses={200: get_example("reference_fits")})
def list_reference_fits(
    context: AppContextDep,
    caller: CallerDep,
    cohort: CohortFilter = None,
    limit: PageLimit = DEFAULT_PAGE_SIZE,
    cursor: PageCursor = None,
) -> Page[ReferenceFitSummary]:
    """Return a page of the jobs, without their results."""
    return Page[ReferenceFitSummary](**_JOBS.list_jobs(context, caller, cohort, cursor, limit))


@router.get("/v1/reference-fits/{id}", responses=_JOBS.describe_responses("reference_fit"))
async def read_reference_fit(
    id: JobId,
    response: Response,
    context: AppContextDep,
    caller: CallerDep,
    prefer: PreferenceDep,
) -> ReferenceFitJob:
    """Return the job, with its progress while it runs and its result if it has succeeded."""
    return await _JOBS.read_job(id, response, context, caller, prefer)


@signed_url_router.get(
    "/v1/reference-fits/{id}/{file_name}",
    response_class=HTMLResponse,
    responses=_JOBS.describe_file_responses(),
)
def read_reference_fit_file(id: JobId, file_name: FileName, context: AppContextDep) -> Response:
    """Return one of the files that `retinome reference-range` writes."""
    return _JOBS.read_file(id, file_name, context)


@router.post(
    "/v1/reference-fits/{id}/cancel",
    responses=_JOBS.describe_responses(
        "canceled_reference_fit", ConflictError("The reference fit has succeeded already.")
    ),
)
def cancel_reference_fit(id: JobId, context: AppContextDep, caller: CallerDep) -> ReferenceFitJob:
    """Cancel a queued or running job. Its worker stops within seconds."""
    return _JOBS.cancel_job(id, context, caller)


@router.delete("/v1/reference-fits/{id}", status_code=204, responses=_JOBS.describe_responses(None))
def delete_reference_fit(id: JobId, context: AppContextDep, caller: CallerDep) -> None:
    """Permanently delete the job, with its table and its files. An activated range remains."""
    job_actions.delete_job(context, id, REFERENCE_FIT.get_row, caller)
