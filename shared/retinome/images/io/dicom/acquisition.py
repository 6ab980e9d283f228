"""The device and light that a DICOM header declares, and rejection of unsupported techniques."""

import re
from typing import NamedTuple

from pydicom import Dataset

from retinome.constants import Modality
from retinome.images.io.dicom.elements import get_code_meanings, get_text, get_values
from retinome.images.validation import (
    AUTOFLUORESCENCE,
    DYE_ANGIOGRAM,
    MONTAGE,
    WIDE_FIELD,
    make_unsupported_image_error,
    validate_description,
    validate_fov_angle,
)

# The SNOMED CT and legacy SRT codes of CID 4202 (devices), 4204 (filters) and 4206 (channels).
_CODES_BY_MEANING = {
    "fundus camera": ("409898007", "R-1021A"),
    "scanning laser ophthalmoscope": ("392001008", "A-00E8A", "392004000", "A-00E8B"),
    "autofluorescence lifetime imaging": ("1362124004",),
    "external camera": ("409903006", "R-1021B"),
    "keratoscope": ("397522002", "A-00FCA"),
    "operating microscope": ("102321001", "A-2B210"),
    "ophthalmic endoscope": ("409902001", "R-1021F"),
    "pupillograph": ("420827006", "A-00FF4"),
    "slit lamp biomicroscope": ("397247004", "A-2B201"),
    "specular microscope": ("409899004", "R-1021C"),
    "blue": ("405738005", "G-A12F", "445084008", "A-010DA"),
    "blue-green": ("422915004", "A-010D8"),
    "green": ("371246006", "G-A11E", "445465004", "A-010E2"),
    "yellow-green": ("445340000", "A-010E0"),
    "red": ("371240000", "G-A11A", "445279009", "A-010DF"),
    "red free": ("405739002", "G-A132"),
    "infrared": ("414497003", "R-102BE", "445169002", "A-010DC"),
    "ultraviolet": ("415770004", "R-102BF"),
}
_MEANINGS_BY_CODE = {code: name for name, codes in _CODES_BY_MEANING.items() for code in codes}
_LIGHTS_BY_IMAGE_TYPE = {"REDFREE": "red free", "RED": "red", "BLUE": "blue", "IR": "infrared"}
_NARROW_BAND_LIGHTS = {"ultraviolet", "blue", "blue-green", "green", "red free", "red", "infrared"}
_MIN_INFRARED_WAVELENGTH_NM = 750
# A filter in the image path that passes this much longer a wavelength blocks reflected light.
_MIN_STOKES_SHIFT_NM = 20

_SLO_DEVICE_PATTERN = re.compile(r"scanning (laser )?ophthalmoscope")
_NON_RETINAL_DEVICE_PATTERN = re.compile(
    "external camera|keratoscope|microscope|endoscope|pupillograph"
)
_WIDE_FIELD_MODEL_PATTERN = re.compile(r"\b(optos|clarus|retcam)(?![a-z])")
_INFRARED_DESCRIPTION_PATTERN = re.compile(r"\b(N?IR|(?i:infra-?red))\b(?!-?AF)")
_INFRARED_FLUORESCENCE_PATTERN = re.compile("icg|indocyanine|ir-?af|auto[- ]?fluo")
_ANGIOGRAPHY_PATTERN = re.compile(r"((fundus|retinal) )?angiogra\w+")
_DYE_PATTERN = re.compile("fluor|icg|indocyanin")
_FALSE_COLOR_DESCRIPTION_PATTERN = re.compile(r"(multi|pseudo|false)[- ]?colou?r")
# "Color + FA" lists two techniques, whereas "Color FAF" may be one.
_TECHNIQUE_SEPARATOR_PATTERN = re.compile(r"[+/&,;]|\band\b")
_COLOR_TECHNIQUE_PATTERN = re.compile(r"(fundus )?(colou?r|cfp)( fundus)?( photo\w*)?( o[dsu])?")
_FLUORESCENCE = "a dye angiogram or an autofluorescence image (it declares a barrier filter)"


class Acquisition(NamedTuple):
    """How the header says that an image was taken."""

    modality: Modality | None
    """The modality that the tags imply. It is used only if the pixels agree."""
    false_color_reason: str | None
    """See `Image.false_color_reason`."""
    is_reflectance: bool
    """True if the instance declares color, red-free or infrared light, whatever its series is."""


def parse_acquisition(header: Dataset) -> Acquisition:
    """Return the acquisition of `header`, which is not of the En Face class.

    Raises UnsupportedImageError, naming the type, if `header` declares an unsupported one.
    """
    image_type = [str(value).upper() for value in get_values(header, "ImageType")]
    device = " ".join(_get_meanings(header, "AcquisitionDeviceTypeCodeSequence"))
    channels = _get_meanings(header, "ChannelDescriptionCodeSequence")
    description = get_series_description(header)
    _validate_instance(header, device, " ".join([*image_type[2:], device, *channels]))

    lights = channels or _list_lights(header, image_type, description)
    is_infrared = set(lights) == {"infrared"}
    # A series such as "FA + IR" mixes techniques, so the instance's own tags take precedence.
    is_color = "COLOR" in image_type
    # Indocyanine green fluoresces in the infrared, so that channel alone does not rule it out.
    is_infrared_reflectance = is_infrared and not (
        channels and _is_fluorescence_possible(header, description)
    )
    is_red_free = lights == ["red free"] and not _has_barrier_filter(header)
    if is_color or is_infrared_reflectance or is_red_free:
        validate_description(description, [WIDE_FIELD])
    else:
        _validate_series(header, description, device)

    modality: Modality | None = None
    if is_infrared or _SLO_DEVICE_PATTERN.search(device):
        modality = "slo"
    elif device == "fundus camera":
        modality = "fundus"
    is_photograph = modality == "fundus" and not is_monochrome(header)
    return Acquisition(
        modality,
        _find_false_color_reason(header, lights, description),
        is_reflectance=is_color or is_infrared or is_red_free or is_photograph,
    )


def validate_not_montage(header: Dataset) -> None:
    """Raise UnsupportedImageError if `header` declares an image stitched from several fields."""
    image_type = [str(value).upper() for value in get_values(header, "ImageType")]
    # The single fields of a montage are ORIGINAL, and share its series description.
    description = "" if "ORIGINAL" in image_type else get_series_description(header)
    validate_description(" ".join([*image_type, description]), [MONTAGE])


def get_series_description(header: Dataset) -> str:
    """Return the free text and the codes that describe the series of `header`."""
    codes = get_code_meanings(header, "SeriesDescriptionCodeSequence")
    return " ".join([get_text(header, "SeriesDescription"), *codes]).strip()


def is_monochrome(header: Dataset) -> bool:
    """Return True if `header` declares grayscale pixels."""
    return get_text(header, "PhotometricInterpretation").startswith("MONOCHROME")


def _get_meanings(header: Dataset, keyword: str) -> list[str]:
    return get_code_meanings(header, keyword, _MEANINGS_BY_CODE)


def _validate_instance(header: Dataset, device: str, instance_description: str) -> None:
    validate_description(instance_description)
    validate_fov_angle(header.get("HorizontalFieldOfView") or 0)
    model = f"{header.get('Manufacturer')} {header.get('ManufacturerModelName')}".lower()
    if _WIDE_FIELD_MODEL_PATTERN.search(model):
        raise make_unsupported_image_error(WIDE_FIELD)
    if _NON_RETINAL_DEVICE_PATTERN.search(device):
        raise make_unsupported_image_error(f'an image from a device of the type "{device}"')


def _validate_series(header: Dataset, description: str, device: str) -> None:
    techniques = map(str.strip, _TECHNIQUE_SEPARATOR_PATTERN.split(description.lower()))
    if not is_monochrome(header) and any(map(_COLOR_TECHNIQUE_PATTERN.fullmatch, techniques)):
        validate_description(description, [WIDE_FIELD])
    else:
        validate_description(description)
    # A fundus camera cannot take OCTA, so its grayscale angiography uses a dye.
    is_camera_angiogram = (
        device == "fundus camera"
        and is_monochrome(header)
        and _ANGIOGRAPHY_PATTERN.fullmatch(description.lower())
    )
    if is_camera_angiogram or _has_contrast_agent(header):
        raise make_unsupported_image_error(DYE_ANGIOGRAM)
    # An angiography protocol includes color photographs, which are supported.
    if is_monochrome(header):
        protocols = get_code_meanings(header, "PerformedProtocolCodeSequence")
        # A protocol of B-scans includes their infrared localizer.
        validate_description(
            " ".join([get_text(header, "ProtocolName"), *protocols]),
            [AUTOFLUORESCENCE, DYE_ANGIOGRAM, WIDE_FIELD],
        )
    if _has_barrier_filter(header):
        raise make_unsupported_image_error(_FLUORESCENCE)


def _is_fluorescence_possible(header: Dataset, description: str) -> bool:
    is_described = _INFRARED_FLUORESCENCE_PATTERN.search(description.lower())
    return bool(is_described or _has_contrast_agent(header) or _has_barrier_filter(header))


def _has_contrast_agent(header: Dataset) -> bool:
    is_named = _DYE_PATTERN.search(get_text(header, "ContrastBolusAgent").lower())
    return bool(is_named or header.get("ContrastBolusAgentSequence"))


def _has_barrier_filter(header: Dataset) -> bool:
    """Return True if the image path passes only longer wavelengths than the light path does."""
    light_nm = header.get("LightPathFilterPassThroughWavelength")
    image_nm = header.get("ImagePathFilterPassThroughWavelength")
    if light_nm and image_nm:
        return bool(image_nm - light_nm >= _MIN_STOKES_SHIFT_NM)
    light_filters = set(_get_meanings(header, "LightPathFilterTypeStackCodeSequence"))
    image_filters = set(_get_meanings(header, "ImagePathFilterTypeStackCodeSequence"))
    return bool(light_filters & {"blue", "blue-green"} and image_filters & {"yellow-green", "red"})


def _list_lights(header: Dataset, image_type: list[str], description: str) -> list[str]:
    """Return the light that a header without channel codes declares; empty for white or none."""
    if "COLOR" in image_type:
        return []
    lights = [_LIGHTS_BY_IMAGE_TYPE[name] for name in image_type if name in _LIGHTS_BY_IMAGE_TYPE]
    # Spectralis writes RED for infrared.
    if lights == ["red"] and _INFRARED_DESCRIPTION_PATTERN.search(description):
        return ["infrared"]
    if _has_barrier_filter(header):
        return []
    if (header.get("LightPathFilterPassThroughWavelength") or 0) >= _MIN_INFRARED_WAVELENGTH_NM:
        return ["infrared"]
    filters = _get_meanings(header, "LightPathFilterTypeStackCodeSequence")
    return lights or [name for name in filters if name in _NARROW_BAND_LIGHTS][:1]


def _find_false_color_reason(header: Dataset, lights: list[str], description: str) -> str | None:
    if header.get("SamplesPerPixelUsed") == 2 or len(lights) == 2:
        return "the file declares only two colour channels"
    narrow_band_lights = [light for light in lights if light in _NARROW_BAND_LIGHTS]
    if narrow_band_lights and lights != ["red", "green", "blue"]:
        return f"the file declares {', '.join(dict.fromkeys(narrow_band_lights))} light"
    if _FALSE_COLOR_DESCRIPTION_PATTERN.search(description.lower()):
        return "the file is described as a false-colour image"
    return None
