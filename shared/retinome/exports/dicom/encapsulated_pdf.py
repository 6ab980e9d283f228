"""Export the one-page report as a DICOM Encapsulated PDF."""

from highdicom.base import SOPClass
from pydicom import Dataset, uid

from retinome.exports.dicom.source_context import DicomSourceContext, get_patient_identity
from retinome.exports.display_text import format_analysis_time
from retinome.exports.report.pdf import render_pdf


def build_encapsulated_pdf(context: DicomSourceContext) -> Dataset:
    """Return the PDF report of the analysis in `context`, headed by the source's patient."""
    identity = get_patient_identity(context.source) | format_analysis_time(context.created_at)
    pdf = render_pdf(context.analysis, identity)
    dataset = SOPClass(
        study_instance_uid=context.source.StudyInstanceUID,
        sop_class_uid=uid.EncapsulatedPDFStorage,
        modality="DOC",
        **context.make_instance_arguments("report"),
    )
    dataset.ConversionType = "WSD"
    dataset.AcquisitionDateTime = None
    dataset.BurnedInAnnotation = "YES"
    dataset.SourceInstanceSequence = [context.make_source_reference()]
    dataset.DocumentTitle = dataset.SeriesDescription
    dataset.ConceptNameCodeSequence = []
    dataset.MIMETypeOfEncapsulatedDocument = "application/pdf"
    dataset.EncapsulatedDocument = pdf + bytes(len(pdf) % 2)  # DICOM values have even length.
    dataset.EncapsulatedDocumentLength = len(pdf)
    return context.finalize_dataset(dataset)
