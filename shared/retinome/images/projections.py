"""Selection and combination of the en face projections of one OCTA scan."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from retinome.constants import PROJECTIONS, Projection
from retinome.errors import InvalidInputError
from retinome.images.conversion import to_grayscale
from retinome.images.image import Image
from retinome.types import Pixels

DEFAULT_PROJECTION: Projection = "octa_ilm_opl"
"""The projection assumed for an OCTA image that names none: inner retina flow."""

VESSEL_PROJECTIONS: tuple[Projection, ...] = ("octa_ilm_opl", "octa_full")
"""The projections that can be segmented, in order of preference. The networks were trained on the
inner retina, and the full-thickness projection is the most similar to it."""

SEGMENTED_PROJECTIONS: tuple[Projection, ...] = (*VESSEL_PROJECTIONS, "octa_deep")
"""The projections that can be analyzed without any other, in order of preference."""


def get_projections(image: Image) -> Mapping[Projection, Pixels]:
    """Return the projections of the OCTA `image`; its pixels as `octa_ilm_opl` if it has none."""
    return image.projections or {DEFAULT_PROJECTION: image.pixels}


def select_projection_to_segment(projections: Iterable[Projection]) -> Projection:
    """Return the preferred one of `projections`, which must not be empty."""
    available = set(projections)
    return next(name for name in (*SEGMENTED_PROJECTIONS, *PROJECTIONS) if name in available)


def combine_projections(images: Mapping[Projection, Image]) -> Image:
    """Return one OCTA image that holds all `images` as grayscale projections.

    Raises InvalidInputError if they differ in size, eye or patient, or if a key contradicts a slab.
    """
    if not images:
        raise InvalidInputError(f"Send at least one projection: {', '.join(PROJECTIONS)}.")
    if len({image.shape for image in images.values()}) > 1:
        sizes = (f"{name} {image.shape[1]} x {image.shape[0]}" for name, image in images.items())
        raise InvalidInputError(
            f"The projections differ in size ({', '.join(sizes)}). Send projections of one scan."
        )
    for name, image in images.items():
        if image.slab and image.projections and name not in image.projections:
            raise InvalidInputError(
                f'The file sent as {name} is the slab "{image.slab}". '
                f"Send it as {next(iter(image.projections))}."
            )
    eyes = {image.eye for image in images.values() if image.eye}
    if len(eyes) > 1:
        raise InvalidInputError("The projections are of both eyes. Send projections of one scan.")
    visits = [image.visit for image in images.values() if image.visit and image.visit.patient_id]
    if len({(visit.patient_id, visit.patient_id_issuer) for visit in visits}) > 1:
        raise InvalidInputError(
            "The projections are of several patients. Send projections of one scan."
        )
    projections = {
        name: to_grayscale(images[name].pixels) for name in PROJECTIONS if name in images
    }
    selected_name = select_projection_to_segment(images)
    spacings = (image.spacing for image in (images[selected_name], *images.values()))
    return replace(
        images[selected_name],
        pixels=projections[selected_name],
        modality="octa",
        eye=next(iter(eyes), None),
        spacing=next(filter(None, spacings), None),
        projections=projections,
        visit=next(iter(visits), images[selected_name].visit),
    )
