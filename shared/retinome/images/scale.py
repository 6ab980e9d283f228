"""Derivation of an image's pixel spacing, with the correction for ocular magnification.

A device measures angles, and converts them to millimetres for a reference eye. By Bennett's
formula (1994, doi:10.1007/BF00175988), one degree covers 0.01306 x (axial length - 1.82) mm of
retina.
"""

from retinome.constants import Source
from retinome.errors import InvalidInputError
from retinome.images.image import Image, Spacing
from retinome.request_metadata import ImageMetadataOverrides
from retinome.schemas import ScaleBasis, ScaleDerivation

DEFAULT_REFERENCE_AXIAL_LENGTH_MM = 24.385
"""Gullstrand's exact schematic eye: 7.2 mm to the back of the lens, and 17.185 mm of vitreous."""
_BENNETT_FACTOR_PER_DEGREE = 0.01306
_PRINCIPAL_POINT_DEPTH_MM = 1.82
# Requested scales are usually rounded, and a camera's angle is only nominal.
_MAX_MISMATCH_FRACTIONS: dict[ScaleBasis, float] = {"fov_mm": 0.05, "fov_degrees": 0.2}


def compute_mm_per_degree(axial_length_mm: float) -> float:
    """Return the retinal length of one degree of visual angle, by Bennett's formula."""
    return _BENNETT_FACTOR_PER_DEGREE * (axial_length_mm - _PRINCIPAL_POINT_DEPTH_MM)


def derive_scale(
    image: Image, overrides: ImageMetadataOverrides, fov_width_px: int
) -> tuple[Spacing, ScaleDerivation] | None:
    """Return the pixel spacing of `image` and its derivation, or None if it has no scale.

    A field of view spans `fov_width_px` pixels. The scale sets the pixel width; the height follows
    from the pixel aspect ratio of `image`.
    """
    optics = image.optics
    axial_length_mm = overrides.axial_length_mm or optics.axial_length_mm
    requested_reference_mm = overrides.reference_axial_length_mm
    reference_mm = requested_reference_mm or optics.reference_axial_length_mm
    reference_mm = reference_mm or DEFAULT_REFERENCE_AXIAL_LENGTH_MM
    um_per_px_per_degree = 1000 * compute_mm_per_degree(reference_mm) / fov_width_px
    is_final = False
    basis: ScaleBasis
    if requested_scale := _select_requested_scale(overrides, fov_width_px, um_per_px_per_degree):
        basis, nominal_um_per_px = requested_scale
        origin = f"{basis}={getattr(overrides, basis):g} in the request"
        # It may be the value of an earlier result, which already has the file's correction.
        is_final = basis == "um_per_px" and not overrides.axial_length_mm
    elif image.spacing:
        basis, nominal_um_per_px, origin = "pixel_spacing", image.spacing.x, "the file"
        is_final = optics.is_spacing_calibrated
    elif optics.fov_degrees and axial_length_mm:
        basis, nominal_um_per_px = "fov_degrees", optics.fov_degrees * um_per_px_per_degree
        origin = f"the file's field of view of {optics.fov_degrees:g}°"
    else:
        return None
    description = f"{nominal_um_per_px:.4g} µm per pixel from {origin}"
    derivation = ScaleDerivation(basis=basis, nominal_um_per_px=nominal_um_per_px, description="")
    if axial_length_mm and (requested_reference_mm or not is_final):
        source: Source = "request" if overrides.axial_length_mm else "file"
        derivation = _add_correction(derivation, axial_length_mm, source, reference_mm)
        description += _describe_correction(axial_length_mm, reference_mm)
    elif axial_length_mm:
        description += ", which is specific to this eye and is not corrected again"
    elif basis == "fov_degrees":
        derivation.reference_axial_length_mm = reference_mm
        description += f", assuming an axial length of {reference_mm:g} mm"
    derivation.description = f"{description}."
    factor = derivation.magnification_factor
    if image.spacing and basis == "pixel_spacing":
        return Spacing(image.spacing.x * factor, image.spacing.y * factor), derivation
    pixel_width_um = nominal_um_per_px * factor
    return Spacing(pixel_width_um, pixel_width_um * image.aspect), derivation


def list_scale_notes(
    derivation: ScaleDerivation | None, overrides: ImageMetadataOverrides
) -> list[str]:
    """Return a note if the scale depends on an axial length, or if a requested one was not used."""
    if derivation and (derivation.reference_axial_length_mm or overrides.axial_length_mm):
        return [f"Scale: {derivation.description}"]
    if overrides.axial_length_mm:
        return ["The axial length was not used: the image has no scale to correct."]
    return []


def _select_requested_scale(
    overrides: ImageMetadataOverrides, fov_width_px: int, um_per_px_per_degree: float
) -> tuple[ScaleBasis, float] | None:
    """Return the most direct scale of `overrides` in µm per pixel. Raise if another contradicts."""
    factors: dict[ScaleBasis, float] = {
        "um_per_px": 1,
        "fov_mm": 1000 / fov_width_px,
        "fov_degrees": um_per_px_per_degree,
    }
    values = {name: value for name in factors if (value := getattr(overrides, name))}
    if not values:
        return None
    basis, *other_names = values
    um_per_px = values[basis] * factors[basis]
    for name in other_names:
        other_um_per_px, max_fraction = values[name] * factors[name], _MAX_MISMATCH_FRACTIONS[name]
        if abs(other_um_per_px / um_per_px - 1) > max_fraction:
            raise InvalidInputError(
                f"{basis}={values[basis]:g} contradicts {name}={values[name]:g}, which is "
                f"{other_um_per_px:.3g} µm per pixel over a field of view of {fov_width_px} "
                f"pixels. They must agree within {max_fraction:.0%}. Give only one of them."
            )
    return basis, um_per_px


def _add_correction(
    derivation: ScaleDerivation, axial_length_mm: float, source: Source, reference_mm: float
) -> ScaleDerivation:
    factor = compute_mm_per_degree(axial_length_mm) / compute_mm_per_degree(reference_mm)
    return derivation.model_copy(
        update={
            "axial_length_mm": axial_length_mm,
            "axial_length_source": source,
            "reference_axial_length_mm": reference_mm,
            "magnification_factor": factor,
        }
    )


def _describe_correction(axial_length_mm: float, reference_mm: float) -> str:
    if axial_length_mm == reference_mm:
        return f", which is already for this eye's axial length of {axial_length_mm:g} mm"
    return (
        f", corrected by Bennett's formula from a reference eye of {reference_mm:g} mm to an axial "
        f"length of {axial_length_mm:g} mm"
    )
