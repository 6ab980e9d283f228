"""The metadata that a request may override, and the spellings that it accepts."""

import re
import unicodedata
from numbers import Integral
from typing import Annotated

from pydantic import BeforeValidator

from retinome.base_schema import Schema, parse_fields
from retinome.constants import Eye, Modality, Sex
from retinome.timestamps import normalize_timestamp

MAX_AGE_YEARS = 120
MAX_IDENTIFIER_LENGTH = 200
NO_ISSUER = "(none)"
"""The `patient_id_issuer` that stands for the absence of an issuer."""

_CHOICES_BY_SPELLING = {
    **dict.fromkeys(("l", "le", "left", "lefteye", "os"), "L"),
    **dict.fromkeys(("r", "re", "right", "righteye", "od"), "R"),
    **dict.fromkeys(("fundus", "cfp", "colorfundus", "colourfundus", "fundusphoto"), "fundus"),
    **dict.fromkeys(("slo", "cslo", "irslo"), "slo"),
    **dict.fromkeys(("octa", "octangiography"), "octa"),
}
_SEXES_BY_SPELLING = {
    **dict.fromkeys(("f", "female", "w", "woman"), "F"),
    **dict.fromkeys(("m", "male", "man"), "M"),
    **dict.fromkeys(("o", "other"), "O"),
}


def normalize_sex[Value](value: Value) -> Value | str:
    """Return the `Sex` that `value` spells, such as "F" for "female"; else `value`."""
    return _SEXES_BY_SPELLING.get(str(value).strip().casefold(), value)


def normalize_choice[Value](value: Value) -> Value | str:
    """Return the `Eye` or `Modality` that `value` spells, such as "R" for "o.d."; else `value`."""
    if not isinstance(value, str):
        return value
    spelling = re.sub(r"[\s._-]", "", unicodedata.normalize("NFKC", value).casefold())
    return _CHOICES_BY_SPELLING.get(spelling, value)


def normalize_identifier(value: object) -> str | None:
    """Return the text or integer `value` without surrounding spaces; None if it is blank."""
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, str | Integral):
        raise ValueError("it must be text")
    text = unicodedata.normalize("NFC", str(value)).strip()
    if len(text) > MAX_IDENTIFIER_LENGTH:
        raise ValueError(f"it has {len(text)} characters, and the limit is {MAX_IDENTIFIER_LENGTH}")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in text):
        raise ValueError("it must not contain control characters")
    return text or None


IdentifierInput = Annotated[str | None, BeforeValidator(normalize_identifier)]
TimestampInput = Annotated[str, BeforeValidator(normalize_timestamp)]
EyeInput = Annotated[Eye, BeforeValidator(normalize_choice)]
SexInput = Annotated[Sex, BeforeValidator(normalize_sex)]
ModalityInput = Annotated[Modality, BeforeValidator(normalize_choice)]

SCALE_FIELDS = ("um_per_px", "fov_mm", "fov_degrees")
"""The alternative ways in which a request gives the scale."""


class Visit(Schema):
    """The patient that an image shows, and when it was acquired."""

    patient_id: str | None = None
    patient_id_issuer: str | None = None
    """The authority that assigned `patient_id`. Equal ids of two issuers are two patients."""
    acquired_at: str | None = None
    """An ISO 8601 date or time, with the precision and the UTC offset that it was given in."""

    def to_overrides(self) -> ImageMetadataOverrides:
        """Return the overrides that resolve to this visit, whatever a header says of it."""
        return ImageMetadataOverrides(
            patient_id=self.patient_id,
            patient_id_issuer=self.patient_id and (self.patient_id_issuer or NO_ISSUER),
            acquired_at=self.acquired_at,
        )


class ImageMetadataOverrides(Schema):
    """Metadata from the request, which takes precedence over the file and the pixels."""

    modality: ModalityInput | None = None
    """By default read from the file, or else inferred from the image."""
    eye: EyeInput | None = None
    """By default read from the file, or else inferred from the image."""
    um_per_px: float | None = None
    """The width of one pixel on the retina, in micrometres."""
    fov_mm: float | None = None
    """The width of the field of view on the retina, in millimetres."""
    fov_degrees: float | None = None
    """The width of the field of view as a visual angle, such as 45 for a fundus camera."""
    axial_length_mm: float | None = None
    """The length of this eye. The scale is then nominal, and is corrected for magnification."""
    reference_axial_length_mm: float | None = None
    """The axial length that the nominal scale assumes. By default that of the file's device."""
    age_years: float | None = None
    """The patient's age at the acquisition, for reference ranges. By default from a DICOM file."""
    sex: SexInput | None = None
    """The patient's sex, for reference ranges. By default from a DICOM file."""
    patient_id: IdentifierInput = None
    """By default the DICOM Patient ID."""
    patient_id_issuer: IdentifierInput = None
    """The authority that assigned `patient_id`. By default the DICOM Issuer of Patient ID."""
    acquired_at: TimestampInput | None = None
    """An ISO 8601 date or time. By default read from a DICOM file."""

    def apply_updates(self, updates: ImageMetadataOverrides) -> ImageMetadataOverrides:
        """Return these overrides with each field that `updates` has.

        A new scale replaces the old one in any form. A new `um_per_px` is not corrected with the
        old axial length.
        """
        values = updates.model_dump(exclude_none=True)
        if not values.keys().isdisjoint(SCALE_FIELDS):
            values = dict.fromkeys(SCALE_FIELDS) | values
        if updates.um_per_px:
            values = dict.fromkeys(("axial_length_mm", "reference_axial_length_mm")) | values
        return self.model_copy(update=values)

    def resolve_visit(self, header_visit: Visit | None) -> Visit:
        """Return `header_visit` with these overrides. Its issuer applies only to its own id."""
        header_visit = header_visit or Visit()
        patient_id = self.patient_id or header_visit.patient_id
        is_header_id = patient_id == header_visit.patient_id
        header_issuer = header_visit.patient_id_issuer if is_header_id else None
        issuer = self.patient_id_issuer or header_issuer
        return Visit(
            patient_id=patient_id,
            patient_id_issuer=issuer if patient_id and issuer != NO_ISSUER else None,
            acquired_at=self.acquired_at or header_visit.acquired_at,
        )


def parse_overrides(**values: object) -> ImageMetadataOverrides:
    """Return overrides with the fields `values`. Raises InvalidInputError if one is invalid."""
    return parse_fields(ImageMetadataOverrides, **values)
