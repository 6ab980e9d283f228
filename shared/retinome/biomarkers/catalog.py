"""The catalog: each biomarker's name, unit, definition, source, version and repeatability."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from retinome.biomarker_targets import find_target
from retinome.biomarkers.feature_sets import FEATURE_SETS
from retinome.biomarkers.measures import MEASURES
from retinome.biomarkers.regions import REGION_DESCRIPTIONS
from retinome.biomarkers.registry import Measure
from retinome.biomarkers.units import Unit
from retinome.constants import DEEP_STRUCTURES, Modality

__all__ = [
    "BIOMARKER_SPECS",
    "CATALOG",
    "DEFINITIONS_VERSION",
    "FEATURE_SETS",
    "ICC_PATH",
    "STRUCTURE_DESCRIPTIONS",
    "Biomarker",
    "BiomarkerSpec",
    "list_biomarker_names",
]

DEFINITIONS_VERSION = "4"
"""Identifies the versions of all biomarkers; see `versions`. A result records it."""
ICC_PATH = Path(__file__).with_name("repeatability.json")

STRUCTURE_DESCRIPTIONS = {
    "vessels": "All vessels",
    "artery": "Arteries",
    "vein": "Veins",
    "main_vessels": "Vessels of 76 µm and wider",
    "micro_vessels": "Vessels narrower than 76 µm",
    "capillaries": "Capillaries",
    "large_vessels": "Large vessels",
    "disc": "The optic disc",
    "cup": "The optic cup",
    "faz": "The foveal avascular zone",
    "deep_vessels": "The vessels of the deep plexus",
    "deep_faz": "The foveal avascular zone of the deep plexus",
    "red_lesions": "Microaneurysms and haemorrhages",
    "bright_lesions": "Hard and soft exudates",
    "octa": "The angiogram",
    "oct": "The structural OCT",
    "field": "The visible retina",
}
_DEEP_PLEXUS_FAMILIES = ("density", "faz", "fractal", "nonperfusion")
_DEEP_NAMES = {str(name): deep for name, deep in DEEP_STRUCTURES.items()}


# The class name and fields are part of the HTTP API's schema.
@dataclass(frozen=True)
class Biomarker:
    """A biomarker's definition and its test-retest repeatability (ICC)."""

    name: str
    unit: str
    definition: str
    source: str
    version: int
    modalities: tuple[Modality, ...]
    family: str
    icc: float | None
    """The minimum of `icc_by_modality`; null if repeatability has not been measured."""
    icc_by_modality: dict[Modality, float]
    structure: str | None
    region: str | None
    masks: tuple[str, ...]
    """The masks that show `structure`."""
    polygon: str | None
    """The `region` of the feature in geometry.json that outlines where it is measured."""


class BiomarkerSpec(NamedTuple):
    """The measure, structure, region and unit from which one biomarker is computed."""

    name: str
    structure: str
    region: str
    measure: Measure
    unit: Unit
    modalities: tuple[Modality, ...]


def list_biomarker_names(modality: Modality) -> list[str]:
    """Return the names of the biomarkers of `modality`, in the column order of a result."""
    return [name for name, biomarker in CATALOG.items() if modality in biomarker.modalities]


def _expand_measure(measure: Measure) -> Iterator[BiomarkerSpec]:
    """Yield a spec for each structure, region and unit of `measure`."""
    modalities_by_target: dict[tuple[str, str], list[Modality]] = defaultdict(list)
    for structure, region, modality in measure.applies_to:
        modalities_by_target[structure, region].append(modality)
        is_deep_measure = modality == "octa" and measure.family in _DEEP_PLEXUS_FAMILIES
        if is_deep_measure and structure in _DEEP_NAMES:
            modalities_by_target[_DEEP_NAMES[structure], region].append(modality)
    for (structure, region), target_modalities in modalities_by_target.items():
        for unit in measure.units:
            modalities = tuple(
                modality for modality in target_modalities if modality in unit.scale.modalities
            )
            if modalities:
                name = f"{structure}.{region}.{measure.name}{unit.suffix}"
                yield BiomarkerSpec(name, structure, region, measure, unit, modalities)


def _get_sort_key(spec: BiomarkerSpec) -> tuple[int, int]:
    return (
        list(STRUCTURE_DESCRIPTIONS).index(spec.structure),
        list(REGION_DESCRIPTIONS).index(spec.region),
    )


def _describe_biomarker(spec: BiomarkerSpec, iccs: dict[str, dict[str, float]]) -> Biomarker:
    """Return the catalog entry of `spec`; `iccs` is keyed by modality, then by biomarker name."""
    subject = f"{STRUCTURE_DESCRIPTIONS[spec.structure]} in {REGION_DESCRIPTIONS[spec.region]}"
    icc_by_modality = {
        modality: iccs[modality][spec.name]
        for modality in spec.modalities
        if spec.name in iccs.get(modality, {})
    }
    return Biomarker(
        name=spec.name,
        unit=spec.unit.symbol,
        definition=f"{subject}. {spec.measure.definition} {spec.unit.definition}".rstrip(),
        source=spec.measure.source,
        version=spec.measure.version,
        modalities=spec.modalities,
        family=spec.measure.family,
        icc=min(icc_by_modality.values(), default=None),
        icc_by_modality=icc_by_modality,
        **find_target(spec.name)._asdict(),
    )


BIOMARKER_SPECS = sorted(
    (spec for measure in MEASURES for spec in _expand_measure(measure)), key=_get_sort_key
)
_ICCS = json.loads(ICC_PATH.read_bytes())["icc"]
CATALOG = {spec.name: _describe_biomarker(spec, _ICCS) for spec in BIOMARKER_SPECS}
