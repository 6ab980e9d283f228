"""The patient, study and UID attributes that link a DICOM output to its source and analysis."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from pydicom import Dataset, FileMetaDataset, uid
from pydicom.sr.coding import Code
from pydicom.valuerep import DA

from retinome.analysis import Analysis
from retinome.base_schema import Schema
from retinome.constants import DicomOutput
from retinome.errors import InvalidInputError
from retinome.exports.codes import make_deterministic_uuid
from retinome.exports.display_text import EYE_NAMES
from retinome.images.io.dicom.attributes import get_sanitized_value, to_long_string
from retinome.images.io.dicom.header import RETINOME_MANUFACTURER
from retinome.images.io.dicom.timestamps import to_source_timezone

_PRIVATE_CODING_SCHEME = "99RETINOME"

_REQUIRED_UID_KEYWORDS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID")
# Type 2 attributes are written even if they are empty, and type 3 only if they have a value.
_TYPE_2_KEYWORDS = (
    "PatientID",
    "PatientName",
    "PatientBirthDate",
    "PatientSex",
    "StudyID",
    "StudyDate",
    "StudyTime",
    "AccessionNumber",
    "ReferringPhysicianName",
)
_TYPE_3_KEYWORDS = ("IssuerOfPatientID", "StudyDescription")
_CREATION_DATE_KEYWORDS = (
    "ContentDate",
    "SeriesDate",
    "InstanceCreationDate",
    "DateOfSecondaryCapture",
)
_CREATION_TIME_KEYWORDS = (
    "ContentTime",
    "SeriesTime",
    "InstanceCreationTime",
    "TimeOfSecondaryCapture",
)
# Each kind of output is a series, numbered so that viewers list it after the device's series.
_SERIES_NUMBERS = {"overlay": 9001, "report": 9002, "measurements": 9003, "segmentation": 9004}
_SERIES_NUMBER_STEP = 10
"""Added for each predecessor, so that the current results have the highest series numbers."""


class Predecessor(Schema):
    """The values that determine the UIDs of the DICOM results of a superseded analysis."""

    analysis_id: str
    created_at: datetime
    study_uid: str

    def make_uid(self, name: str) -> str:
        """Return the UID that `DicomSourceContext.make_uid` returns for that analysis."""
        return _make_uid(self.analysis_id, self.created_at, name)


@dataclass(frozen=True)
class DicomSourceContext:
    """An analysis, and the DICOM instance that it segmented."""

    analysis: Analysis
    source: Dataset
    """The header of the instance; its pixel data is not needed."""
    analysis_id: str
    created_at: datetime
    predecessors: Sequence[Predecessor] = ()
    """The results that this one supersedes, directly or indirectly."""

    def __post_init__(self) -> None:
        missing = [keyword for keyword in _REQUIRED_UID_KEYWORDS if not self.source.get(keyword)]
        if missing:
            raise InvalidInputError(
                f"The source has no {' or '.join(missing)}, so no DICOM result can refer to it."
            )

    @cached_property
    def sanitized_source(self) -> Dataset:
        """The source as a valid, minimal Secondary Capture header.

        highdicom expects geometry that ophthalmic sources lack, and fails on the empty and
        malformed values that devices write.
        """
        header = Dataset()
        header.file_meta = FileMetaDataset()
        header.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        header.SOPClassUID = uid.SecondaryCaptureImageStorage
        for keyword in _REQUIRED_UID_KEYWORDS:
            setattr(header, keyword, self.source.get(keyword))
        for keyword in (*_TYPE_2_KEYWORDS, *_TYPE_3_KEYWORDS):
            value = get_sanitized_value(self.source, keyword)
            if value or keyword in _TYPE_2_KEYWORDS:
                setattr(header, keyword, value)
        header.Rows, header.Columns = self.analysis.image.shape
        if self.source.get("LossyImageCompression") == "01":
            header.LossyImageCompression = "01"
        return header

    def make_uid(self, name: str) -> str:
        """Return a deterministic UID for `name`."""
        return _make_uid(self.analysis_id, self.created_at, name)

    def make_instance_arguments(self, kind: DicomOutput) -> dict[str, Any]:
        """Return the keyword arguments that every highdicom constructor takes, for `kind`."""
        eye = EYE_NAMES[self.analysis.result.image.eye]
        version = f" v{len(self.predecessors) + 1}" if self.predecessors else ""
        return {
            "series_instance_uid": self.make_uid(f"{kind}/series"),
            "series_number": _SERIES_NUMBERS[kind] + _SERIES_NUMBER_STEP * len(self.predecessors),
            "series_description": f"Retinome {kind}{version} - {eye} - research use only",
            "sop_instance_uid": self.make_uid(kind),
            "instance_number": 1,
            "manufacturer": RETINOME_MANUFACTURER,
            "manufacturer_model_name": RETINOME_MANUFACTURER,
            "software_versions": self.analysis.result.provenance.code,
            "device_serial_number": "0",
            "content_qualification": "RESEARCH",
            "transfer_syntax_uid": uid.ExplicitVRLittleEndian,
            "specific_character_set": "ISO_IR 192",
        }

    def make_source_reference(self) -> Dataset:
        """Return a sequence item that references the source instance."""
        item = Dataset()
        item.ReferencedSOPClassUID = self.sanitized_source.SOPClassUID
        item.ReferencedSOPInstanceUID = self.source.SOPInstanceUID
        return item

    def finalize_dataset(self, dataset: Dataset) -> Dataset:
        """Set the patient, the laterality and the source's SOP class in `dataset`, and return it.

        highdicom's random UIDs and current timestamps are replaced, so the output is deterministic.
        """
        for keyword in (*_TYPE_2_KEYWORDS, *_TYPE_3_KEYWORDS):
            if keyword in self.sanitized_source:
                dataset[keyword] = self.sanitized_source[keyword]
        dataset.ImageLaterality = self.analysis.result.image.eye
        if "Rows" in dataset:
            dataset.PatientOrientation = ["L", "F"]
        created_at = to_source_timezone(self.created_at, self.source)
        dataset.TimezoneOffsetFromUTC = f"{created_at:%z}"
        for keyword in ("ContentDate", "ContentTime", "SeriesDate", "SeriesTime"):
            setattr(dataset, keyword, None)  # Not every constructor adds these. Filled in below.
        source_class_uid = self.source.get("SOPClassUID") or self.sanitized_source.SOPClassUID
        replacements = {
            "ReferencedSOPClassUID": source_class_uid,
            "DimensionOrganizationUID": self.make_uid("dimensions"),
            **dict.fromkeys(_CREATION_DATE_KEYWORDS, f"{created_at:%Y%m%d}"),
            **dict.fromkeys(_CREATION_TIME_KEYWORDS, f"{created_at:%H%M%S}"),
        }
        for element in dataset.iterall():
            if element.keyword in replacements:
                element.value = replacements[element.keyword]
        dataset.pop("ContributingEquipmentSequence", None)
        return dataset


def _make_uid(analysis_id: str, created_at: datetime, name: str) -> str:
    resource_name = f"{name}/{created_at.isoformat()}"
    return f"2.25.{make_deterministic_uuid(analysis_id, resource_name).int}"


def get_patient_identity(source: Dataset) -> dict[str, str]:
    """Return the patient name, patient id and study date that `source` has, by report label."""
    # The alphabetic, ideographic and phonetic groups, any of which may be empty.
    name_groups = get_sanitized_value(source, "PatientName").split("=")
    names = (", ".join(filter(None, group.split("^"))) for group in name_groups)
    study_date = DA(get_sanitized_value(source, "StudyDate"))
    identity = {
        "Patient": " / ".join(filter(None, names)),
        "Patient ID": get_sanitized_value(source, "PatientID"),
        "Examined": study_date.isoformat() if study_date else "",
    }
    return {label: value for label, value in identity.items() if value}


def make_private_code(value: str, meaning: str) -> Code:
    """Return the code `value`, with its `meaning`, in Retinome's private coding scheme."""
    return Code(to_long_string(value), _PRIVATE_CODING_SCHEME, to_long_string(meaning))
