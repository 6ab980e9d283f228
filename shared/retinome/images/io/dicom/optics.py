"""The axial lengths and the field angle that a DICOM header declares."""

import re
from contextlib import suppress

from pydicom import Dataset
from pydicom.errors import BytesLengthException

from retinome.images.image import Optics
from retinome.images.io.dicom.elements import get_text
from retinome.images.metadata import AXIAL_LENGTH_MM_RANGE, FOV_DEGREES_RANGE

_REFERENCE_AXIAL_LENGTHS_MM = {
    re.compile("optovue|angiovue|rtvue|avanti"): 23.95,
    re.compile("zeiss|cirrus|plex elite"): 24.46,
}
# These devices compute the spacing from the eye's corneal curvature and focus.
_CALIBRATED_DEVICE_PATTERN = re.compile("heidelberg|spectralis")
_FLOAT32_DECIMALS = 4


def parse_optics(header: Dataset) -> Optics:
    """Return the optics of `header`. An implausible value is a placeholder, and is omitted."""
    device = " ".join(get_text(header, name) for name in ("Manufacturer", "ManufacturerModelName"))
    device = device.lower()
    references_mm = (
        length_mm
        for pattern, length_mm in _REFERENCE_AXIAL_LENGTHS_MM.items()
        if pattern.search(device)
    )
    # PS3.3 defines the Pixel Spacing of every supported class as nominal, so a length in the header
    # does not imply that the spacing is corrected for it.
    reference_mm = next(references_mm, None)
    length_mm = _read_number(header, "OphthalmicAxialLength", AXIAL_LENGTH_MM_RANGE)
    if length_mm and get_text(header, "OphthalmicAxialLengthMethod") == "POPULATION":
        length_mm, reference_mm = None, length_mm
    eye_length_mm = _read_number(header, "AxialLengthOfTheEye", AXIAL_LENGTH_MM_RANGE)
    return Optics(
        axial_length_mm=eye_length_mm or length_mm,
        reference_axial_length_mm=reference_mm,
        is_spacing_calibrated=bool(
            _CALIBRATED_DEVICE_PATTERN.search(device) or header.get("PixelSpacingCalibrationType")
        ),
        fov_degrees=_read_number(header, "HorizontalFieldOfView", FOV_DEGREES_RANGE),
    )


def _read_number(header: Dataset, keyword: str, bounds: tuple[float, float]) -> float | None:
    with suppress(TypeError, ValueError, BytesLengthException):
        value = round(float(header.get(keyword) or 0), _FLOAT32_DECIMALS)
        return value if bounds[0] <= value <= bounds[1] else None
    return None
