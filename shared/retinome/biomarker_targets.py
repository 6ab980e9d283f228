"""The masks and the polygon of geometry.json on which a biomarker is measured."""

from functools import lru_cache
from typing import NamedTuple

from retinome.constants import DEEP_STRUCTURES, STRUCTURES

PROJECTION_REGIONS = ("full", "ilm_opl", "opl_bm")
"""The region names that denote an OCTA slab. They cover the whole field of view."""
FAZ_RIM_REGION = "faz_rim"

_NAME_PART_COUNT = 3
_LESION_STRUCTURES = {"red": "red_lesions", "bright": "bright_lesions"}
_MASKS_BY_STRUCTURE = {"main_vessels": ("vessels",), "micro_vessels": ("vessels",)}
_MASKS_BY_MEASURE_PREFIX = {
    "avr": ("artery", "vein"),
    "cdr_": ("disc", "cup"),
    "disc_to_cup_": ("disc", "cup"),
    "rim_": ("disc", "cup"),
}


class BiomarkerTarget(NamedTuple):
    """The first two parts of a biomarker's name, and what a viewer highlights for it."""

    structure: str | None
    region: str | None
    masks: tuple[str, ...]
    polygon: str | None


@lru_cache(maxsize=8192)
def find_target(biomarker_name: str) -> BiomarkerTarget:
    """Return the target of `biomarker_name`, which is `<structure>.<region>.<measure>`.

    It depends on the name alone, so it also applies to a biomarker of an earlier version.
    """
    parts = biomarker_name.split(".")
    if len(parts) != _NAME_PART_COUNT:
        return BiomarkerTarget(None, None, (), None)
    structure, region, measure = parts
    if measure == "fd_300":
        vessels = DEEP_STRUCTURES["vessels"] if structure == DEEP_STRUCTURES["faz"] else "vessels"
        return BiomarkerTarget(structure, region, (vessels, structure), FAZ_RIM_REGION)
    polygon = "whole" if region in PROJECTION_REGIONS else region
    return BiomarkerTarget(structure, region, _find_masks(structure, measure), polygon)


def _find_masks(structure: str, measure: str) -> tuple[str, ...]:
    if structure == "lesions":
        named = [name for word, name in _LESION_STRUCTURES.items() if word in measure.split("_")]
        return tuple(named or _LESION_STRUCTURES.values())
    for prefix, masks in _MASKS_BY_MEASURE_PREFIX.items():
        if measure.startswith(prefix):
            return masks
    return (structure,) if structure in STRUCTURES else _MASKS_BY_STRUCTURE.get(structure, ())
