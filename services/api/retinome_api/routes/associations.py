"""/v1/associations: submit, read, list, download the files, cancel and delete."""

from typing import Annotated

from fastapi import Path, Request, Response
from fastapi.responses import HTMLResponse

from retinome.backend.table_jobs import ASSOCIATION, AssociationRequest
from retinome.errors import ConflictError
from retinome_api import job_actions
from retinome_api.auth import CallerDep
from retinome_api.dependencies import AppContextDep
from retinome_api.long_poll import PreferenceDep
from retinome_api.multipart.form import MultipartForm
from retinome_api.openapi_examples import get_example
from retinome_api.router_factory import create_protected_router
from retinome_api.schemas.common import DEFAULT_PAGE_SIZE, Page, PageCursor, PageLimit
from retinome_api.schemas.table_jobs import AssociationJob, AssociationSummary, CohortFilter, JobId
from retinome_api.table_job_resource import TableJobResource

router = create_protected_router("Associations", body_limit_setting="max_table_mb")
signed_url_router = create_protected_router("Associations", allow_signed_url=True)

FileName = Annotated[str, Path(description=f"One of {', '.join(ASSOCIATION.file_names)}.")]
_FORM = MultipartForm(
    AssociationRequest, {"table": "In place of `cohort`: a table with one row per image."}
)
_JOBS = TableJobResource(ASSOCIATION, "/v1/associations", _FORM, AssociationJob)
_EXAMPLE_REQUEST = {
    "cohort": "",
    "outcome": "sbp",
    "subject": "patient",
    "adjust": ["age"],
    "per": 10,
}


@router.post(**_JOBS.describe_submission(_EXAMPLE_REQUEST))
async def submit_association(
    request: Request,
    response: Response,
    context: AppContextDep,
    caller: CallerDep,
    prefer: PreferenceDep,
) -> AssociationJob:
    """Regress an outcome on each biomarker of a cohort or of an uploaded table."""
    return await _JOBS.submit_job(request, response, context, caller, prefer)


@router.get("/v1/associations", responses={200: get_example("associations")})
def list_associations(
    context: AppContextDep,
    caller: CallerDep,
    cohort: CohortFilter = None,
    limit: PageLimit = DEFAULT_PAGE_SIZE,
    cursor: PageCursor = None,
) -> Page[AssociationSummary]:
    """Return a page of the jobs, without their results."""
    return Page[AssociationSummary](**_JOBS.list_jobs(context, caller, cohort, cursor, limit))


@router.get("/v1/associations/{id}", responses=_JOBS.describe_responses("association"))
async def read_association(
    id: JobId,
    response: Response,
    context: AppContextDep,
    caller: CallerDep,
    prefer: PreferenceDep,
) -> AssociationJob:
    """Return the job, with its progress while it runs and its result if it has succeeded."""
    return await _JOBS.read_job(id, response, context, caller, prefer)


@signed_url_router.get(
    "/v1/associations/{id}/{file_name}",
    response_class=HTMLResponse,
    responses=_JOBS.describe_file_responses(),
)
def read_association_file(id: JobId, file_name: FileName, context: AppContextDep) -> Response:
    """Return one of the files that `retinome associate` writes."""
    return _JOBS.read_file(id, file_name, context)


@router.post(
    "/v1/associations/{id}/cancel",
    responses=_JOBS.describe_responses(
        "canceled_association", ConflictError("The association has succeeded already.")
    ),
)
def cancel_association(id: JobId, context: AppContextDep, caller: CallerDep) -> AssociationJob:
    """Cancel a queued or running job. Its worker stops within seconds."""
    return _JOBS.cancel_job(id, context, caller)


@router.delete("/v1/associations/{id}", status_code=204, responses=_JOBS.describe_responses(None))
def delete_association(id: JobId, context: AppContextDep, caller: CallerDep) -> None:
    """Permanently delete the job, with its table and its files."""
    job_actions.delete_job(context, id, ASSOCIATION.get_row, caller)
