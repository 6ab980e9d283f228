"""A caller's correction of an analysis, and how a result records it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from retinome.constants import Structure
from retinome.errors import InvalidInputError
from retinome.schemas import Result
from retinome.types import Mask, Point

_LABELS_BY_NAME = {
    "artery_segments": "segments relabelled as artery",
    "vein_segments": "segments relabelled as vein",
    "fovea": "position of the fovea",
    "mask_faz": "FAZ mask",
    "mask_deep_faz": "deep FAZ mask",
    **dict.fromkeys(("um_per_px", "fov_mm", "fov_degrees"), "scale"),
    **dict.fromkeys(("axial_length_mm", "reference_axial_length_mm"), "axial length"),
    **dict.fromkeys(("patient_id", "patient_id_issuer"), "patient"),
    "age_years": "age",
    "acquired_at": "acquisition time",
}


@dataclass(frozen=True)
class Correction:
    """One step of a chain of corrections. Each mask has the shape of the image."""

    masks: Mapping[Structure, Mask] = field(default_factory=dict)
    """The masks that are replaced."""
    relabeled_regions: Mapping[Structure, Mask] = field(default_factory=dict)
    """The regions whose vessels become `artery` or `vein`."""
    crossing_mask: Mask | None = None
    """The pixels of `relabeled_regions` that also keep their earlier type."""
    fovea: Point | None = None
    field_names: Sequence[str] = ()
    """The names of the corrected metadata fields, whose values are in the overrides."""

    @property
    def names(self) -> list[str]:
        """The entries of `Result.corrections` for this step."""
        return [
            *(f"mask_{structure}" for structure in self.masks),
            *(f"{structure}_segments" for structure in self.relabeled_regions),
            *(["fovea"] if self.fovea else []),
            *self.field_names,
        ]


type Corrections = Iterable[Correction]
"""Steps in order. They are iterated more than once."""


def parse_fovea(coordinates: Iterable[float], image_shape: tuple[int, int]) -> Point:
    """Return the (x, y) `coordinates`. Raises InvalidInputError unless they are in the image."""
    try:
        fovea = Point(*(float(value) for value in coordinates))
    except TypeError, ValueError:
        raise InvalidInputError(f"fovea is {coordinates!r}: it must be (x, y) in pixels.") from None
    height, width = image_shape
    if not (-0.5 <= fovea.x <= width - 0.5 and -0.5 <= fovea.y <= height - 0.5):
        raise InvalidInputError(
            f"The fovea at x={fovea.x:g}, y={fovea.y:g} is outside the image, which has "
            f"{width} x {height} pixels."
        )
    return fovea


def record_corrections(
    result: Result, corrections: Corrections, previous: Result | None = None
) -> Result:
    """Return `result` with `corrections` in its `corrections`, `masks` and `notes`.

    If the masks were taken from `previous`, so are their sources and the weights' versions.
    """
    names = list(previous.corrections if previous else [])
    sources = result.masks | (previous.masks if previous else {})
    weights = dict((previous or result).provenance.weights)
    for correction in corrections:
        names += correction.names
        sources |= dict.fromkeys(correction.masks, "request")
        if correction.relabeled_regions:
            sources |= {"artery": "request", "vein": "request"}
        if "disc" in correction.masks and "disc" in weights:  # The network found the cup again.
            weights["disc"] = result.provenance.weights["disc"]
    names = list(dict.fromkeys(names))
    updates = {
        "corrections": names,
        "masks": {structure: sources[structure] for structure in result.masks},
        "notes": [*([describe_corrections(names)] if names else []), *result.notes],
        "provenance": result.provenance.model_copy(update={"weights": weights}),
    }
    return result.model_copy(update=updates)


def describe_corrections(names: Collection[str]) -> str:
    """Return a sentence that lists the entries `names` of `Result.corrections`."""

    def get_label(name: str) -> str:
        words = name.removeprefix("mask_").replace("_", " ")
        return _LABELS_BY_NAME.get(name, f"{words} mask" if name.startswith("mask_") else words)

    return f"Corrected: {', '.join(dict.fromkeys(map(get_label, names)))}."
