"""The networks on whose output each biomarker depends."""

from collections.abc import Iterable

from retinome.biomarkers.catalog import BIOMARKER_SPECS, BiomarkerSpec

_LANDMARK_NETWORKS = frozenset({"locator", "disc"})
_VESSEL_NETWORKS = frozenset({"fundus_vessels", "slo_vessels", "octa"})
_ALL_NETWORKS = _LANDMARK_NETWORKS | _VESSEL_NETWORKS
# Over the whole field and in units other than disc diameters, these read no landmark. A measure
# that is not listed is assumed to read them.
_LANDMARK_FREE_MEASURES = frozenset(
    {
        "area_per_length",
        "density",
        "fractal_dimension",
        "fractal_dimension_mask",
        "intensity",
        "junction_density",
        "length_density",
        "multifractal_d0",
        "multifractal_d1",
        "multifractal_d2",
        "tortuosity_distance",
        "width",
    }
)
_SPECS_BY_NAME = {spec.name: spec for spec in BIOMARKER_SPECS}


def find_required_networks(biomarker_names: Iterable[str]) -> set[str]:
    """Return the networks, of any modality, whose weights affect one of `biomarker_names`.

    A name that is not in the catalog requires every network.
    """
    return {network for name in biomarker_names for network in _get_networks(name)}


def _get_networks(name: str) -> frozenset[str]:
    spec = _SPECS_BY_NAME.get(name)
    if spec is None:
        return _ALL_NETWORKS
    if spec.measure.family == "texture":
        return frozenset()
    if spec.measure.family == "disc":
        return _LANDMARK_NETWORKS
    return _VESSEL_NETWORKS if _is_landmark_free(spec) else _ALL_NETWORKS


def _is_landmark_free(spec: BiomarkerSpec) -> bool:
    return (
        spec.structure in ("vessels", "artery", "vein")
        and spec.region == "whole"
        and spec.measure.name in _LANDMARK_FREE_MEASURES
        and "DD" not in spec.unit.symbol
    )
