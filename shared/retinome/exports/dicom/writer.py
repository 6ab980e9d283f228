"""Encode each kind of DICOM output as a file."""

import io
from collections.abc import Callable

from pydicom import Dataset

from retinome.constants import DicomOutput
from retinome.exports.dicom.encapsulated_pdf import build_encapsulated_pdf
from retinome.exports.dicom.secondary_capture import build_secondary_capture
from retinome.exports.dicom.segmentation import build_segmentation
from retinome.exports.dicom.source_context import DicomSourceContext
from retinome.exports.dicom.structured_report import build_structured_report

DICOM_BUILDERS: dict[DicomOutput, Callable[[DicomSourceContext], Dataset]] = {
    "segmentation": build_segmentation,
    "measurements": build_structured_report,
    "overlay": build_secondary_capture,
    "report": build_encapsulated_pdf,
}


def encode_dicom_file(kind: DicomOutput, context: DicomSourceContext) -> bytes:
    """Return the output `kind` of the analysis in `context`, as a DICOM file.

    The bytes are deterministic, so a PACS stores one copy however often the file is sent.
    """
    buffer = io.BytesIO()
    DICOM_BUILDERS[kind](context).save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()
