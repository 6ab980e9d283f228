"""The documents of an analysis: reports, a CSV row, a FHIR bundle and DICOM instances."""

from fastapi.responses import HTMLResponse

from retinome.backend.analyses import csv_export, documents, repository, results
from retinome.constants import DicomOutput
from retinome.exports.dicom.writer import encode_dicom_file
from retinome.exports.report.html import render_html
from retinome.exports.report.pdf import render_pdf
from retinome.inputs.parts import DECODE_SEMAPHORE
from retinome_api.dependencies import AppContextDep
from retinome_api.download_request import IMAGE_RENDER_LIMITS, DownloadDep
from retinome_api.error_examples import ANALYSIS_NOT_FOUND, ANALYSIS_WITHOUT_RESULT
from retinome_api.openapi_examples import get_example
from retinome_api.problems import describe_error_responses
from retinome_api.responses import (
    CsvResponse,
    DicomResponse,
    FhirResponse,
    PdfResponse,
    make_report_response,
)
from retinome_api.router_factory import create_protected_router
from retinome_api.schemas.common import AnalysisId
from retinome_api.schemas.reports import Wording, to_report_response

router = create_protected_router("Downloads", allow_signed_url=True)

_ERROR_RESPONSES = describe_error_responses(ANALYSIS_NOT_FOUND, ANALYSIS_WITHOUT_RESULT)


@router.get(
    "/v1/analyses/{id}/report.html",
    summary="Read HTML Report",
    response_class=HTMLResponse,
    responses={200: get_example("report", "text/html"), **_ERROR_RESPONSES},
    dependencies=IMAGE_RENDER_LIMITS,
)
def read_html_report(id: AnalysisId, context: AppContextDep, download: DownloadDep) -> HTMLResponse:
    """Return the one-page report: overlay, key biomarkers, quality and explained predictions."""
    identity = documents.get_report_identity(context.store, id)
    with DECODE_SEMAPHORE:
        html = render_html(results.load_analysis(context.store, id), identity)
    response = make_report_response(html)
    response.headers.update(download.make_headers("report.html"))
    return response


@router.get(
    "/v1/analyses/{id}/report.pdf",
    summary="Read PDF Report",
    response_class=PdfResponse,
    responses=_ERROR_RESPONSES,
    dependencies=IMAGE_RENDER_LIMITS,
)
def read_pdf_report(id: AnalysisId, context: AppContextDep, download: DownloadDep) -> PdfResponse:
    """Return the one-page report as a PDF."""
    identity = documents.get_report_identity(context.store, id)
    with DECODE_SEMAPHORE:
        pdf = render_pdf(results.load_analysis(context.store, id), identity)
    return PdfResponse(pdf, headers=download.make_headers("report.pdf"))


@router.get(
    "/v1/analyses/{id}/report.json", responses={200: get_example("wording"), **_ERROR_RESPONSES}
)
def read_report_wording(id: AnalysisId, context: AppContextDep) -> Wording:
    """Return the report's display text, colors and chart data, for a viewer to lay out."""
    with context.store.transaction() as session:
        _, result = results.load_result(session, id)
    return to_report_response(result, documents.get_report_identity(context.store, id))


@router.get(
    "/v1/analyses/{id}/biomarkers.csv",
    summary="Read CSV Row",
    response_class=CsvResponse,
    responses={200: get_example("csv", "text/csv"), **describe_error_responses(ANALYSIS_NOT_FOUND)},
)
def read_csv(id: AnalysisId, context: AppContextDep, download: DownloadDep) -> CsvResponse:
    """Return the header and this analysis's row of `/v1/analyses.csv`."""
    lines = csv_export.iter_analyses_csv(context.store, repository.select_analysis(id))
    headers = download.make_headers("biomarkers.csv", "attachment")
    return CsvResponse("".join(lines), headers=headers)


@router.get(
    "/v1/analyses/{id}/fhir.json",
    summary="Read FHIR Bundle",
    response_class=FhirResponse,
    responses={200: get_example("fhir", FhirResponse.media_type), **_ERROR_RESPONSES},
)
def read_fhir_bundle(id: AnalysisId, context: AppContextDep, download: DownloadDep) -> FhirResponse:
    """Return a FHIR R4 collection: a DiagnosticReport, a Device and an Observation per finding."""
    bundle = documents.build_fhir_document(context.store, id)
    return FhirResponse(bundle, headers=download.make_headers("fhir.json"))


@router.get(
    "/v1/analyses/{id}/dicom/{kind}.dcm",
    summary="Read DICOM Result",
    response_class=DicomResponse,
    responses=_ERROR_RESPONSES,
    dependencies=IMAGE_RENDER_LIMITS,
)
def read_dicom_result(
    id: AnalysisId, kind: DicomOutput, context: AppContextDep, download: DownloadDep
) -> DicomResponse:
    """Return the instance of this `kind` that a PACS delivery sends. Requires a DICOM source."""
    with DECODE_SEMAPHORE:
        content = encode_dicom_file(kind, documents.load_dicom_source_context(context.store, id))
    return DicomResponse(content, headers=download.make_headers(f"{kind}.dcm", "attachment"))
