"""The index of the DICOM instances that are inputs of analyses."""

from collections.abc import Mapping

from pydicom import Dataset

from retinome.backend.store import Store
from retinome.constants import PROJECTIONS
from retinome.db.models.analyses import AnalysisRow, InstanceRow
from retinome.errors import ConflictError, UnsupportedImageError
from retinome.images.io.dicom.attributes import get_sanitized_value
from retinome.images.io.dicom.dataset import read_header
from retinome.images.io.dicom.scan_groups import NO_FLOW_MAP_MESSAGE
from retinome.images.io.dicom.signature import is_dicom
from retinome.images.projections import SEGMENTED_PROJECTIONS, select_projection_to_segment
from retinome.images.validation import translate_decode_errors
from retinome.inputs.parts import IMAGE_PART

_MAX_REFERENCE_LENGTH = 200
_MAX_UID_LENGTH = 128
"""Twice the standard's limit, which some devices exceed."""


def get_uid(header: Dataset, keyword: str) -> str | None:
    """Return the UID attribute `keyword` of `header`, or None if it is missing or malformed."""
    with translate_decode_errors("DICOM"):
        uid = str(header.get(keyword) or "")
    return uid if 0 < len(uid) <= _MAX_UID_LENGTH and uid.isascii() and uid.isprintable() else None


def build_instance_rows(parts: Mapping[str, bytes], arrival: int | None) -> list[InstanceRow]:
    """Return a row for each of `parts` that is a DICOM file with study and instance UIDs.

    The rows are numbered consecutively from `arrival`, unless that is None.
    """
    rows: list[InstanceRow] = []
    for part, data in parts.items():
        if not is_dicom(data):
            continue
        header = read_header(data)
        study_uid = get_uid(header, "StudyInstanceUID")
        instance_uid = get_uid(header, "SOPInstanceUID")
        if study_uid and instance_uid:
            rows.append(
                InstanceRow(
                    part=part,
                    study_uid=study_uid,
                    instance_uid=instance_uid,
                    arrival=arrival and arrival + len(rows),
                )
            )
    return rows


def read_accession_number(parts: Mapping[str, bytes]) -> str | None:
    """Return the accession number of the first DICOM image in `parts` that has one, or None."""
    for name in (IMAGE_PART, *PROJECTIONS):
        if name in parts and is_dicom(parts[name]):
            header = read_header(parts[name])
            with translate_decode_errors("DICOM"):
                text = get_sanitized_value(header, "AccessionNumber").replace("\0", "")
            if text:
                return text[:_MAX_REFERENCE_LENGTH]
    return None


def check_scan_complete(analysis: AnalysisRow) -> None:
    """Raise UnsupportedImageError if a PACS sent slabs for `analysis`, but none to segment."""
    received_parts = {instance.part for instance in analysis.instances if instance.arrival}
    if received_parts and received_parts.isdisjoint(("image", *SEGMENTED_PROJECTIONS)):
        raise UnsupportedImageError(NO_FLOW_MAP_MESSAGE)


def find_source_instance(analysis: AnalysisRow) -> InstanceRow | None:
    """Return the segmented instance of `analysis`, which its DICOM results refer to, or None."""
    projections = [name for name in PROJECTIONS if name in analysis.parts]
    part = select_projection_to_segment(projections) if projections else "image"
    return next((instance for instance in analysis.instances if instance.part == part), None)


def get_source_instance(analysis: AnalysisRow) -> InstanceRow:
    """Return the segmented instance of `analysis`, or raise ConflictError."""
    if source := find_source_instance(analysis):
        return source
    raise ConflictError(
        "DICOM results belong to a study, so they need a DICOM source with its UIDs. "
        "This analysis has none: download its PDF report or its FHIR bundle instead."
    )


def read_instance_header(store: Store, instance: InstanceRow) -> Dataset:
    """Return the DICOM header of the stored file of `instance`."""
    return read_header(store.storage.read(instance.analysis_id, instance.part))
