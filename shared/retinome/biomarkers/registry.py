"""The registry of measures, and the `register_biomarker` decorator that fills it."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from retinome.biomarkers.context import MeasurementTarget
from retinome.biomarkers.regions import QUADRANTS
from retinome.biomarkers.units import RATIO, Unit
from retinome.constants import Modality

SLO_PAPER = "IR-SLO paper"
FUNDUS_PAPER = "fundus paper"
OCTA_PAPER = "OCTA paper"
RETINOME_SOURCE = "Retinome"


class Applicability(NamedTuple):
    """One structure, region and modality for which a measure is computed."""

    structure: str
    region: str
    modality: Modality


class Measure(NamedTuple):
    """A formula and its metadata. It yields one biomarker per structure, region and unit."""

    name: str
    definition: str
    applies_to: Sequence[Applicability]
    family: str
    source: str
    units: Sequence[Unit]
    version: int
    formula: Callable[[MeasurementTarget], float]


MEASURES: list[Measure] = []


def register_biomarker[Formula: Callable[[MeasurementTarget], float]](
    name: str,
    definition: str,
    *,
    applies_to: Sequence[Applicability],
    family: str,
    source: str,
    units: Sequence[Unit] = RATIO,
    version: int = 1,
) -> Callable[[Formula], Formula]:
    """Return a decorator that registers a formula, whose lengths are in grid pixels.

    The catalog gains `<structure>.<region>.<name><unit suffix>` for each of `applies_to` and
    `units`. `definition`, `family`, `source` and `version` are published with it. When the values
    change, increment `version`: classifiers that use the biomarker then abstain.
    """

    def register_formula(formula: Formula) -> Formula:
        MEASURES.append(
            Measure(name, definition, applies_to, family, source, units, version, formula)
        )
        return formula

    return register_formula


def make_applicability(
    structures: Iterable[str],
    regions: Sequence[str] = ("whole",),
    modalities: Sequence[Modality] = ("fundus", "slo"),
) -> list[Applicability]:
    """Return the Cartesian product of `structures`, `regions` and `modalities`."""
    return [
        Applicability(structure, region, modality)
        for structure in structures
        for region in regions
        for modality in modalities
    ]


TREE_STRUCTURES = ("vessels", "artery", "vein")
TREE_REGIONS = ("whole", "zone_b", "zone_c", "macula", "outer_ring", "inner_ring")
"""The regions of the modalities that show vascular trees: fundus and IR-SLO."""
TREES_IN_REGIONS = make_applicability(TREE_STRUCTURES, TREE_REGIONS)
TREES_IN_QUADRANTS = make_applicability(TREE_STRUCTURES, QUADRANTS)
OCTA_VESSELS = make_applicability(["vessels"], modalities=["octa"])
PLEXUSES = make_applicability(["capillaries", "large_vessels"], modalities=["octa"])
VESSELS = TREES_IN_REGIONS + OCTA_VESSELS
VESSELS_AND_PLEXUSES = VESSELS + PLEXUSES
