"""The request form and the response models of /v1/analyses."""

from collections.abc import Mapping
from datetime import datetime
from typing import get_args

from pydantic import Field

from retinome.backend.analyses.dicom_instances import find_source_instance
from retinome.backend.analyses.submission import Submission
from retinome.base_schema import Schema
from retinome.constants import PROJECTIONS, DicomOutput, Eye, Modality, Structure
from retinome.db.models.analyses import AnalysisRow
from retinome.exports.density_map import list_measured_plexuses
from retinome.images.projections import SEGMENTED_PROJECTIONS
from retinome.inputs.parts import IMAGE_PART, PART_NAMES, STRUCTURES_BY_MASK_PART
from retinome.inputs.uploads import DEFAULT_FILE_NAME, Upload
from retinome.request_metadata import ImageMetadataOverrides, Visit
from retinome.schemas import Result
from retinome_api.multipart.form import MultipartForm
from retinome_api.schemas.common import JobView, get_job_fields
from retinome_api.signed_urls import UrlSigner

_FILE_NAMES_BY_LINK = {
    "image": "image.png",
    "overlay": "overlay.png",
    "report": "report.html",
    "image_jpeg": "image.jpg",
    "overlay_jpeg": "overlay.jpg",
    "geometry": "geometry.json",
    "report_pdf": "report.pdf",
    "report_json": "report.json",
    "csv": "biomarkers.csv",
    "fhir": "fhir.json",
}


class AnalysisFormFields(ImageMetadataOverrides):
    """The text parts of a submission."""

    reference: str | None = Field(None, max_length=200, pattern=r"^[^\x00]*$")
    """Your own identifier of the image, for filtering. By default the DICOM accession number."""


ANALYSIS_FORM = MultipartForm(
    AnalysisFormFields,
    {
        "image": "A fundus, IR-SLO or OCTA image. Required unless OCTA projections are sent.",
        **dict.fromkeys(PROJECTIONS, "An OCTA projection, in place of `image`."),
        **dict.fromkeys(
            STRUCTURES_BY_MASK_PART, "Your mask, of the image's size, in place of the network's."
        ),
    },
)


class Links(Schema):
    """Paths on this server. Downloads are signed, and need no key until `expires_at`."""

    self: str
    deliveries: str
    image: str | None = None
    image_jpeg: str | None = None
    overlay: str | None = None
    overlay_jpeg: str | None = None
    density: str | None = None
    """The perfusion density map; null unless OCTA vessels were measured."""
    masks: dict[Structure, str]
    layers: dict[Structure, str]
    """Each mask in its overlay color, on a transparent background."""
    geometry: str | None = None
    report: str | None = None
    report_pdf: str | None = None
    report_json: str | None = None
    csv: str | None = None
    fhir: str | None = None
    dicom: dict[DicomOutput, str]
    """Empty unless the source is DICOM."""
    expires_at: datetime | None = None


class AnalysisSummary(Visit, JobView):
    """An analysis without its result."""

    reference: str | None
    file_name: str | None
    modality: Modality | None
    """Null until the analysis finishes, unless the request or the file specifies it."""
    eye: Eye | None
    gradable: bool | None
    study_uid: str | None
    """Null unless the source is DICOM."""
    instance_uids: list[str]
    supersedes: str | None = None
    """The id of the analysis that this one replaces. That analysis may have been deleted."""
    superseded_by: str | None = None
    """The id of the analysis that replaces this one; null while this one is current."""


class Analysis(AnalysisSummary):
    """An analysis with its links and its result."""

    links: Links
    result: Result | None
    """Null unless the status is `succeeded`."""


def build_submission(
    fields: AnalysisFormFields, uploads: Mapping[str, list[Upload]], idempotency_key: str | None
) -> Submission:
    """Return the submission of a parsed form. Reads `uploads`, keyed by part name, into memory."""
    uploads_by_part = {name: uploads[name][0] for name in PART_NAMES if name in uploads}
    # A scan is named after the projection that is segmented.
    part_names = (IMAGE_PART, *SEGMENTED_PROJECTIONS, *PROJECTIONS)
    file_names = (uploads_by_part[name].name for name in part_names if name in uploads_by_part)
    return Submission(
        parts={name: upload.read() for name, upload in uploads_by_part.items()},
        overrides=ImageMetadataOverrides(**fields.model_dump(exclude={"reference"})),
        reference=fields.reference,
        file_name=next((name for name in file_names if name != DEFAULT_FILE_NAME), None),
        idempotency_key=idempotency_key,
    )


def to_analysis_summary(row: AnalysisRow) -> AnalysisSummary:
    """Return the list item for `row`."""
    return AnalysisSummary(
        **get_job_fields(row.job),
        **dict(row.visit),
        reference=row.reference,
        file_name=row.file_name,
        modality=row.modality,
        eye=row.eye,
        gradable=row.gradable,
        study_uid=next((instance.study_uid for instance in row.instances), None),
        instance_uids=[instance.instance_uid for instance in row.instances],
        supersedes=row.supersedes,
        superseded_by=row.superseded_by,
    )


def to_analysis_response(row: AnalysisRow, result: Result | None, signer: UrlSigner) -> Analysis:
    """Return the response for `row`. If there is a `result`, `signer` signs its download links."""
    links = _build_links(row, result, signer)
    return Analysis(**dict(to_analysis_summary(row)), links=links, result=result)


def _build_links(row: AnalysisRow, result: Result | None, signer: UrlSigner) -> Links:
    path = f"/v1/analyses/{row.id}"
    links = Links(
        self=path, deliveries=f"/v1/deliveries?subject={row.id}", masks={}, layers={}, dicom={}
    )
    if result is None:
        return links

    def sign_download(file_name: str) -> str:
        return signer.sign_path(f"{path}/{file_name}")

    dicom_kinds = get_args(DicomOutput) if find_source_instance(row) else ()
    return links.model_copy(
        update={
            **{link: sign_download(file_name) for link, file_name in _FILE_NAMES_BY_LINK.items()},
            "density": sign_download("density.png") if list_measured_plexuses(result) else None,
            "masks": {name: sign_download(f"masks/{name}.png") for name in result.masks},
            "layers": {name: sign_download(f"layers/{name}.png") for name in result.masks},
            "dicom": {kind: sign_download(f"dicom/{kind}.dcm") for kind in dicom_kinds},
            "expires_at": signer.expires_at,
        }
    )
