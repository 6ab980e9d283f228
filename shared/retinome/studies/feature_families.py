"""Group features into families by their names."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from retinome.biomarkers.catalog import CATALOG

_MAX_FAMILY_COUNT = 8
_OTHER_FAMILY = "other"
_FAMILY_BY_KEYWORD = {
    **{word: word for word in ("lbp", "faz", "odr", "tortuosity", "fractal", "density", "disc")},
    "cup": "disc",
    "width": "calibre",
}


def get_measure_family(feature_name: str) -> str:
    """Return the catalog family of `feature_name`.

    A name outside the catalog gets the family of a keyword in it, or else its first word.
    """
    if feature_name in CATALOG:
        return CATALOG[feature_name].family
    words = split_words(feature_name)
    matches = (family for keyword, family in _FAMILY_BY_KEYWORD.items() if keyword in words)
    return next(matches, get_structure_family(feature_name))


def get_structure_family(feature_name: str) -> str:
    """Return the structure that `feature_name` measures; outside the catalog, its first word.

    For `octa-452` these are `oct` and `octa` texture, capillaries, large vessels and the FAZ.
    """
    if feature_name in CATALOG:
        return feature_name.partition(".")[0]
    return next(iter(split_words(feature_name)), _OTHER_FAMILY)


def get_function_family(feature_name: str) -> str:
    """Return `functional` for an optical density ratio (ODR), otherwise `morphological`."""
    return "functional" if "odr" in split_words(feature_name) else "morphological"


def assign_families(feature_names: Sequence[str], get_family: Callable[[str], str]) -> list[str]:
    """Return the family of each of `feature_names`, according to `get_family`.

    A family becomes `other` if it has one member or is not among the eight largest.
    """
    families = list(map(get_family, feature_names))
    largest_families = Counter(families).most_common(_MAX_FAMILY_COUNT)
    retained_families = {family for family, size in largest_families if size > 1}
    return [family if family in retained_families else _OTHER_FAMILY for family in families]


def split_words(feature_name: str) -> list[str]:
    """Return the runs of letters in `feature_name`, in lower case."""
    return re.findall(r"[^\W\d_]+", feature_name.casefold())
