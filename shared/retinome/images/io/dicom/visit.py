"""The patient and the acquisition time that a DICOM header declares."""

from pydicom import Dataset

from retinome.images.io.dicom.attributes import get_sanitized_value
from retinome.images.io.dicom.elements import get_first_item
from retinome.images.io.dicom.timestamps import read_acquisition_time
from retinome.images.validation import translate_decode_errors
from retinome.request_metadata import MAX_IDENTIFIER_LENGTH, Visit, normalize_identifier
from retinome.timestamps import normalize_timestamp


def parse_visit(header: Dataset) -> Visit:
    """Return the patient id, its issuer and the acquisition time in `header`, where valid."""
    with translate_decode_errors("DICOM"):
        patient_id = _read_identifier(header, "PatientID")
        qualifiers = get_first_item(header, "IssuerOfPatientIDQualifiersSequence")
        issuer = _read_identifier(header, "IssuerOfPatientID")
        issuer = issuer or _read_identifier(qualifiers, "UniversalEntityID")
        acquisition_time = read_acquisition_time(header)
    return Visit(
        patient_id=patient_id,
        patient_id_issuer=issuer if patient_id else None,
        acquired_at=normalize_timestamp(acquisition_time) if acquisition_time else None,
    )


def names_other_patient(header: Dataset, visit: Visit) -> bool:
    """Return True if `header` and `visit` both have a patient id, and the ids differ."""
    header_id = _read_identifier(header, "PatientID")
    return bool(header_id and visit.patient_id and header_id != visit.patient_id)


def _read_identifier(dataset: Dataset, keyword: str) -> str | None:
    """Return None for an identifier that is too long, since a truncated one could collide."""
    text = get_sanitized_value(dataset, keyword).replace("\0", "")
    text = "".join(character if character.isprintable() else " " for character in text).strip()
    return normalize_identifier(text) if len(text) <= MAX_IDENTIFIER_LENGTH else None
