"""The biomarkers that reports show and reference ranges cover."""

import re

from retinome.constants import Modality

_FUNDUS_AND_SLO_BIOMARKERS = (
    "vessels.whole.density",
    "vessels.whole.fractal_dimension",
    "artery.zone_b.crae",
    "vein.zone_b.crve",
    "vessels.zone_b.avr",
    "artery.whole.width",
    "vein.whole.width",
    "artery.whole.tortuosity_distance",
    "vein.whole.tortuosity_distance",
    "disc.whole.height",
    "cup.whole.cdr_vertical",
)
KEY_BIOMARKERS: dict[Modality, tuple[str, ...]] = {
    "fundus": (
        *_FUNDUS_AND_SLO_BIOMARKERS,
        "vessels.whole.odr",
        "red_lesions.whole.count",
        "bright_lesions.whole.count",
    ),
    "slo": _FUNDUS_AND_SLO_BIOMARKERS,
    "octa": (
        "faz.whole.area",
        "faz.whole.perimeter",
        "faz.whole.circularity",
        "faz.whole.fd_300",
        "vessels.whole.density",
        "vessels.fovea.density",
        "vessels.inner_ring.density",
        "vessels.whole.length_density",
        "vessels.whole.nonperfusion_area",
        "capillaries.whole.density",
        "capillaries.whole.fractal_dimension",
        "large_vessels.whole.density",
    ),
}
"""The biomarkers that the report shows, by name without the unit suffix."""
DEEP_KEY_BIOMARKERS = (
    "deep_faz.whole.area",
    "deep_faz.whole.fd_300",
    "deep_vessels.whole.density",
    "deep_vessels.whole.length_density",
    "deep_vessels.whole.nonperfusion_area",
)
UNIT_SUFFIXES = ("", "_um", "_mm2", "_per_mm", "_dd", "_per_dd", "_px", "_per_px")
"""In order of preference: a key biomarker is shown in the first unit that has a value."""
_UNIT_SUFFIX = re.compile(r"(_per)?_(px|um|mm2?|dd|fraction)$")


def remove_unit_suffix(name: str) -> str:
    """Return the name that the biomarker `name` shares with the same measure in other units."""
    return _UNIT_SUFFIX.sub("", name)


def list_key_biomarker_names(modality: Modality) -> list[str]:
    """Return each key biomarker of `modality` with each unit suffix; not all such names exist."""
    stems = KEY_BIOMARKERS[modality] + (DEEP_KEY_BIOMARKERS if modality == "octa" else ())
    return [stem + suffix for stem in stems for suffix in UNIT_SUFFIXES]
