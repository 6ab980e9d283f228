"""/dicomweb/studies: STOW-RS, as specified in DICOM PS3.18 section 10.5."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import Path, Request
from fastapi.concurrency import run_in_threadpool
from pydicom import DataElement, Dataset
from python_multipart.multipart import parse_options_header

from retinome.backend.analyses.dicom_ingest import (
    STATUS_SKIPPED,
    STATUS_STORED,
    StoreResult,
    ingest_instance,
)
from retinome.errors import TooLargeError
from retinome_api.auth import Caller, CallerDep
from retinome_api.dependencies import AppContext, AppContextDep
from retinome_api.error_examples import QUEUE_FULL
from retinome_api.multipart.related import (
    INCOMPLETE_BODY_MESSAGE,
    MalformedBodyError,
    iter_related_parts,
)
from retinome_api.multipart.spool import NotMultipartError
from retinome_api.openapi_examples import get_example
from retinome_api.problems import describe_error_responses
from retinome_api.responses import DicomJsonResponse
from retinome_api.router_factory import create_protected_router

# A study with OCT volumes is far larger than an image. Only one instance is in memory at a time.
router = create_protected_router(
    "PACS and webhooks",
    submit_scope_routes=["store_instances", "store_instances_of_study"],
    body_limit_setting="max_cohort_upload_mb",
)

_WRONG_CONTENT_TYPE_MESSAGE = (
    'Send DICOM files as multipart/related; type="application/dicom", with a boundary.'
)
_ACCEPTED_STATUSES = (STATUS_STORED, STATUS_SKIPPED)


def _describe_response(description: str, example_name: str) -> dict[str, Any]:
    return {"description": description, **get_example(example_name, DicomJsonResponse.media_type)}


_ROUTE_OPTIONS: dict[str, Any] = {
    "response_class": DicomJsonResponse,
    "openapi_extra": {
        "requestBody": {
            "required": True,
            "content": {"multipart/related": {"schema": {"type": "string", "format": "binary"}}},
        }
    },
    "responses": {
        200: _describe_response("Every instance is stored.", "stow_stored"),
        202: _describe_response("Some instances failed or were skipped.", "stow_mixed"),
        409: _describe_response("Every instance failed.", "stow_failed"),
        **describe_error_responses(
            MalformedBodyError(INCOMPLETE_BODY_MESSAGE),
            TooLargeError("The upload is larger than the limit of 20000 MB."),
            NotMultipartError(_WRONG_CONTENT_TYPE_MESSAGE),
            QUEUE_FULL,
        ),
    },
}


@router.post("/dicomweb/studies", **_ROUTE_OPTIONS)
async def store_instances(
    request: Request, context: AppContextDep, caller: CallerDep
) -> DicomJsonResponse:
    """Store and analyze the supported instances of any studies. A duplicate has no effect."""
    return await _ingest_request(request, context, caller, study_uid=None)


@router.post("/dicomweb/studies/{study}", **_ROUTE_OPTIONS)
async def store_instances_of_study(
    study: Annotated[str, Path(description="The Study Instance UID.")],
    request: Request,
    context: AppContextDep,
    caller: CallerDep,
) -> DicomJsonResponse:
    """Store and analyze the supported instances of `study`. An instance of another study fails."""
    return await _ingest_request(request, context, caller, study_uid=study)


async def _ingest_request(
    request: Request, context: AppContext, caller: Caller, study_uid: str | None
) -> DicomJsonResponse:
    boundary = _parse_boundary(request.headers.get("content-type"))
    # Ingestion audits each analysis id. The default subject, the study UID, identifies a patient.
    caller.is_audited = True
    # One byte above the limit, so that `ingest_instance` detects an oversized instance.
    max_part_bytes = int(context.store.settings.max_upload_mb * 1e6) + 1
    results = [
        await run_in_threadpool(
            ingest_instance, context.store, context.dispatcher, data, caller.actor, study_uid
        )
        async for data in iter_related_parts(request, boundary, max_part_bytes)
    ]
    return _build_store_response(results)


def _parse_boundary(content_type: str | None) -> bytes:
    """Return the boundary in `content_type`, which must be multipart/related of DICOM files."""
    media_type, options = parse_options_header(content_type)
    part_type = options.get(b"type", b"application/dicom")
    boundary = options.get(b"boundary")
    if (
        media_type.lower() != b"multipart/related"
        or part_type.lower() != b"application/dicom"
        or not boundary
    ):
        raise NotMultipartError(_WRONG_CONTENT_TYPE_MESSAGE)
    return boundary


def _build_store_response(results: Sequence[StoreResult]) -> DicomJsonResponse:
    accepted = [result for result in results if result.status in _ACCEPTED_STATUSES]
    failed = [result for result in results if result.status not in _ACCEPTED_STATUSES]
    body = Dataset()
    body.RetrieveURL = None
    if failed:
        body.FailedSOPSequence = [_build_sequence_item(result) for result in failed]
    if accepted:
        body.ReferencedSOPSequence = [_build_sequence_item(result) for result in accepted]
    if all(result.status == STATUS_STORED for result in results):
        status_code = 200
    else:
        status_code = 202 if accepted else 409
    return DicomJsonResponse(body.to_json_dict(), status_code)


def _build_sequence_item(result: StoreResult) -> Dataset:
    item = Dataset()
    # The sender's UIDs are echoed without validation, which would log an invalid one.
    item.add(DataElement("ReferencedSOPClassUID", "UI", result.class_uid, already_converted=True))
    item.add(
        DataElement("ReferencedSOPInstanceUID", "UI", result.instance_uid, already_converted=True)
    )
    if result.status == STATUS_STORED:
        return item
    if result.status == STATUS_SKIPPED:
        item.WarningReason = result.status
    else:
        item.FailureReason = result.status
    item.TextValue = result.reason
    return item
