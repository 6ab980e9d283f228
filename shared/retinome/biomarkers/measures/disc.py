"""Optic disc measures: disc and cup sizes, their ratios, and the fovea's relative position."""

from functools import partial
from math import atan2, degrees
from typing import Literal

from retinome.biomarkers import units
from retinome.biomarkers.context import MeasurementTarget
from retinome.biomarkers.registry import (
    RETINOME_SOURCE,
    SLO_PAPER,
    make_applicability,
    register_biomarker,
)

_SizeName = Literal["width", "height", "area"]
"""A property of `Ellipse`."""

_CLINICAL_SOURCE = "clinical use"
# The size, the suffix of its cup-to-disc ratio, its units and its source.
_SIZE_MEASURES: tuple[tuple[_SizeName, str, tuple[units.Unit, ...], str], ...] = (
    ("width", "horizontal", units.ABSOLUTE_LENGTH + units.LENGTH_FRACTION, SLO_PAPER),
    ("height", "vertical", units.ABSOLUTE_LENGTH, RETINOME_SOURCE),
    ("area", "area", units.AREA, RETINOME_SOURCE),
)


def compute_ellipse_size(size_name: _SizeName, target: MeasurementTarget) -> float:
    """Return the size `size_name` of the ellipse of `target`, in grid pixels."""
    return float(getattr(target.context.get_ellipse(target.structure), size_name))


def compute_cup_to_disc_ratio(size_name: _SizeName, target: MeasurementTarget) -> float:
    """Return the cup's size `size_name` over the disc's, in the image of `target`."""
    disc_size = compute_ellipse_size(size_name, target._replace(structure="disc"))
    cup_size = compute_ellipse_size(size_name, target._replace(structure="cup"))
    # The ellipses are fitted independently, but a cup is never larger than its disc.
    return min(1.0, cup_size / disc_size)


for _size_name, _ratio_suffix, _units, _source in _SIZE_MEASURES:
    register_biomarker(
        _size_name,
        f"The {_size_name} of the ellipse with the mask's moments, or of the ellipse fitted to its "
        "visible arc if the border truncates it.",
        applies_to=make_applicability(["disc", "cup"]),
        family="disc",
        source=_source,
        units=_units,
        version=2,
    )(partial(compute_ellipse_size, _size_name))
    register_biomarker(
        f"cdr_{_ratio_suffix}",
        f"Cup-to-disc ratio: the cup's {_size_name} over the disc's.",
        applies_to=make_applicability(["cup"]),
        family="disc",
        source=_CLINICAL_SOURCE,
        version=2,
    )(partial(compute_cup_to_disc_ratio, _size_name))


@register_biomarker(
    "disc_to_cup_ratio",
    "The disc's width over the cup's.",
    applies_to=make_applicability(["disc"]),
    family="disc",
    source=SLO_PAPER,
    version=2,
)
def compute_disc_to_cup_ratio(target: MeasurementTarget) -> float:
    return 1 / compute_cup_to_disc_ratio("width", target)


@register_biomarker(
    "fovea_distance",
    "Distance from the disc's centre to the fovea.",
    applies_to=make_applicability(["disc"]),
    family="disc",
    source=_CLINICAL_SOURCE,
    units=units.LENGTH,
)
def compute_fovea_distance(target: MeasurementTarget) -> float:
    return target.context.get_disc_fovea_distance()


@register_biomarker(
    "fovea_angle",
    "Angle of the line from the disc's centre to the fovea; positive below the horizontal, in "
    "either eye.",
    applies_to=make_applicability(["disc"]),
    family="disc",
    source=_CLINICAL_SOURCE,
    units=units.DEGREES,
)
def compute_fovea_angle(target: MeasurementTarget) -> float:
    disc, fovea = target.context.get_ellipse("disc").center, target.context.get_fovea()
    return degrees(atan2(fovea.y - disc.y, abs(fovea.x - disc.x)))
