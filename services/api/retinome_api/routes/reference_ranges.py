"""/v1/reference-ranges: list, download, activate, retire and delete."""

from typing import Annotated

from fastapi import Path, Response
from pydantic import ConfigDict

from retinome.backend import reference_ranges
from retinome.backend.classifiers import ValidClassifierName
from retinome.backend.reference_ranges import RangeEntry
from retinome.backend.table_jobs import REFERENCE_FIT
from retinome.backend.table_sources import ResourceId
from retinome.base_schema import Schema
from retinome.errors import ConflictError, NotFoundError
from retinome.reference_ranges.reference_range import RANGE_FILE_NAME
from retinome.request_metadata import ModalityInput
from retinome_api.auth import CallerDep
from retinome_api.dependencies import AppContextDep
from retinome_api.openapi_examples import get_example
from retinome_api.problems import describe_error_responses
from retinome_api.responses import make_download_headers
from retinome_api.router_factory import create_protected_router

router = create_protected_router("Reference ranges")
# These routes change the results of every caller, so write scope is not enough.
admin_router = create_protected_router("Reference ranges", required_scope="admin")

RangeName = Annotated[str, Path(description="The `name` that `GET /v1/reference-ranges` lists.")]
_NOT_FOUND_RESPONSES = describe_error_responses(
    NotFoundError(reference_ranges.RANGE_NOT_FOUND_MESSAGE)
)
_ENTRY_RESPONSES = {200: get_example("reference_range"), **_NOT_FOUND_RESPONSES}


class RangeActivation(Schema):
    """The request to activate the range of a fit."""

    model_config = ConfigDict(extra="forbid", json_schema_extra={"example": {"fit": ""}})

    fit: ResourceId
    """The id of a reference fit that has succeeded."""
    name: ValidClassifierName | None = None
    """The range's name; by default, the fit's."""


class ReferenceRanges(Schema):
    """A list of reference ranges, newest first."""

    items: list[RangeEntry]


@router.get("/v1/reference-ranges", responses={200: get_example("reference_ranges")})
def list_reference_ranges(
    context: AppContextDep, modality: ModalityInput | None = None
) -> ReferenceRanges:
    """Return the reference ranges, active or retired."""
    with context.store.transaction() as session:
        entries = reference_ranges.list_ranges(session)
    return ReferenceRanges(items=[entry for entry in entries if modality in (None, entry.modality)])


@router.get("/v1/reference-ranges/{name}", responses=_ENTRY_RESPONSES)
def read_reference_range(name: RangeName, context: AppContextDep) -> RangeEntry:
    """Return one range, with its calibration."""
    with context.store.transaction() as session:
        return reference_ranges.get_range(session, name)


@router.get(
    f"/v1/reference-ranges/{{name}}/{RANGE_FILE_NAME}",
    responses={200: get_example("reference_range_file"), **_NOT_FOUND_RESPONSES},
)
def download_reference_range(name: RangeName, context: AppContextDep) -> Response:
    """Return the file that `retinome analyze --reference-range` loads."""
    with context.store.transaction() as session:
        content = reference_ranges.read_range_file(session, name)
    headers = make_download_headers("attachment", RANGE_FILE_NAME)
    return Response(content, headers=headers, media_type="application/json")


@admin_router.post(
    "/v1/reference-ranges",
    status_code=201,
    responses={
        201: get_example("reference_range"),
        **describe_error_responses(
            REFERENCE_FIT.make_not_found_error(),
            ConflictError("The reference fit has no result: it is running."),
        ),
    },
)
def add_reference_range(
    activation: RangeActivation, response: Response, context: AppContextDep, caller: CallerDep
) -> RangeEntry:
    """Activate the range of a fit for later analyses. Requires admin scope."""
    entry = reference_ranges.add_range(context.store, activation.fit, activation.name, caller.actor)
    caller.is_audited = True
    response.headers["Location"] = f"/v1/reference-ranges/{entry.name}"
    return entry


@admin_router.post(
    "/v1/reference-ranges/{name}/retire",
    responses={200: get_example("retired_reference_range"), **_NOT_FOUND_RESPONSES},
)
def retire_reference_range(name: RangeName, context: AppContextDep) -> RangeEntry:
    """Stop using a range. Stored results are kept. Requires admin scope."""
    with context.store.transaction() as session:
        return reference_ranges.set_active(session, name, is_active=False)


@admin_router.post("/v1/reference-ranges/{name}/activate", responses=_ENTRY_RESPONSES)
def activate_reference_range(name: RangeName, context: AppContextDep) -> RangeEntry:
    """Reactivate a retired range. Requires admin scope."""
    with context.store.transaction() as session:
        return reference_ranges.set_active(session, name, is_active=True)


@admin_router.delete("/v1/reference-ranges/{name}", status_code=204, responses=_NOT_FOUND_RESPONSES)
def delete_reference_range(name: RangeName, context: AppContextDep) -> None:
    """Permanently delete a range, and free its name. Requires admin scope."""
    with context.store.transaction() as session:
        reference_ranges.delete_range(session, name)
