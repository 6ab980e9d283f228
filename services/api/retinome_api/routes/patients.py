"""/v1/timeline and /v1/patients. The patient id is a query parameter, since paths are logged."""

from typing import Annotated

from fastapi import Query

from retinome.backend.analyses.patient_identity import (
    PATIENT_NOT_FOUND_MESSAGE,
    AmbiguousPatientError,
)
from retinome.backend.patients import deletion
from retinome.backend.patients.timeline import load_timeline
from retinome.errors import NotFoundError, TooLargeError
from retinome.exports.timeline.pdf import render_timeline_pdf
from retinome.exports.timeline.schemas import Timeline
from retinome_api.analysis_filters import IdentifierParameter, IssuerParameter
from retinome_api.auth import CallerDep
from retinome_api.dependencies import AppContextDep
from retinome_api.openapi_examples import get_example
from retinome_api.problems import describe_error_responses
from retinome_api.responses import PdfResponse, make_download_headers
from retinome_api.router_factory import create_protected_router

router = create_protected_router("Patients")

_PATIENT_ERRORS = describe_error_responses(
    NotFoundError(PATIENT_NOT_FOUND_MESSAGE),
    AmbiguousPatientError("2 issuers use this patient_id. Give one of them as patient_id_issuer."),
)
_TIMELINE_ERRORS = _PATIENT_ERRORS | describe_error_responses(
    TooLargeError("The patient has 501 results, and the limit of a timeline is 500.")
)


@router.get("/v1/timeline", responses={200: get_example("timeline"), **_TIMELINE_ERRORS})
def read_timeline(
    context: AppContextDep,
    patient_id: IdentifierParameter,
    patient_id_issuer: IssuerParameter = None,
) -> Timeline:
    """Return each eye's biomarkers and predictions over visits, and the left-right asymmetry."""
    with context.store.transaction() as session:
        return load_timeline(session, patient_id, patient_id_issuer)


@router.get("/v1/timeline.pdf", response_class=PdfResponse, responses=_TIMELINE_ERRORS)
def download_timeline_pdf(
    context: AppContextDep,
    patient_id: IdentifierParameter,
    patient_id_issuer: IssuerParameter = None,
    biomarkers: Annotated[
        str | None, Query(description="Names, separated by commas. By default the key biomarkers.")
    ] = None,
) -> PdfResponse:
    """Return the timeline as one page of trend plots."""
    timeline = read_timeline(context, patient_id, patient_id_issuer)
    names = [name.strip() for name in biomarkers.split(",")] if biomarkers else []
    headers = make_download_headers("inline", "timeline.pdf")
    return PdfResponse(render_timeline_pdf(timeline, names), headers=headers)


@router.delete("/v1/patients", responses={200: get_example("patient_deletion"), **_PATIENT_ERRORS})
def delete_patient(
    context: AppContextDep,
    caller: CallerDep,
    patient_id: IdentifierParameter,
    patient_id_issuer: IssuerParameter = None,
) -> deletion.PatientDeletion:
    """Permanently delete a patient's analyses, with all revisions, and their rows in label sheets.

    `retained` names the studies and classifiers that may still hold the patient's data.
    """
    report, analysis_ids = deletion.delete_patient(
        context.store, patient_id, patient_id_issuer, caller.actor
    )
    for analysis_id in analysis_ids:
        context.notifier.notify(analysis_id)
    return report
