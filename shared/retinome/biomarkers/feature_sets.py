"""Named feature sets: the biomarkers that each of the three source papers uses."""

from collections.abc import Callable, Sequence
from itertools import product

_SLO_ZONE_MEASURES = (
    "area_per_length_um",
    "density",
    "fractal_dimension_mask",
    "tortuosity_distance",
    "tortuosity_curvature",
    "tortuosity_density",
    "tortuosity_regression",
    "intensity",
)
_NPDR_REGIONS = ("whole", "macula", "outer_ring", "inner_ring")
_NPDR_REGION_MEASURES = ("density", "fractal_dimension", "width_um", "tortuosity_subdivision")
_PLEXUS_STRUCTURES = ("capillaries", "large_vessels")
_LBP_MEASURES = [f"lbp_{bin_number}" for bin_number in range(1, 60)]
_WINDOW_MEASURES = [
    f"{index_name}_{statistic}"
    for index_name in ("vad", "vsd", "vpi", "vdi", "vci", "vcp", "sp")
    for statistic in ("max", "mean", "median", "std", "skewness", "kurtosis")
]
_FAZ_MEASURES = (
    "area_fraction",
    "perimeter_fraction",
    "circularity",
    "diameter_fraction",
    "centroid_x_fraction",
    "centroid_y_fraction",
    "eccentricity",
    "compactness",
    "flatness",
    "anisotropy",
    "convexity",
    "angle",
)
# In order of preference. None of them depends on the image's size in pixels.
_LENGTH_SUFFIXES = ("_um", "_dd", "_fraction")


def _make_names(
    structures: Sequence[str], regions: Sequence[str], measures: Sequence[str]
) -> list[str]:
    return [".".join(parts) for parts in product(structures, regions, measures)]


FEATURE_SETS: dict[str, tuple[str, ...]] = {
    "slo-ms": (
        "disc.whole.width_um",
        "cup.whole.width_um",
        "disc.whole.disc_to_cup_ratio",
        *_make_names(["vessels"], ["whole", "zone_b", "zone_c"], _SLO_ZONE_MEASURES),
    ),
    "fundus-npdr": (
        *_make_names(["vessels"], _NPDR_REGIONS, _NPDR_REGION_MEASURES),
        *_make_names(["vessels", "main_vessels", "micro_vessels"], ["whole"], ["odr"]),
    ),
    "octa-452": (
        *_make_names(["oct", "octa"], ["full", "ilm_opl", "opl_bm"], _LBP_MEASURES),
        *_make_names(_PLEXUS_STRUCTURES, ["whole"], ["fractal_dimension", *_WINDOW_MEASURES]),
        *_make_names(["faz"], ["whole"], _FAZ_MEASURES),
    ),
}
"""A length is listed in micrometers; `select_length_units` adapts it to a cohort with no scale."""


def select_length_units(names: Sequence[str], count_values: Callable[[str], int]) -> list[str]:
    """Return `names` with each `_um` length in the unit for which a cohort has the most values.

    `count_values` returns the number of rows in which a biomarker is not null. Micrometers win a
    tie, and pixels are never selected.
    """
    return [
        max((name.removesuffix("_um") + suffix for suffix in _LENGTH_SUFFIXES), key=count_values)
        if name.endswith("_um")
        else name
        for name in names
    ]
