"""Units. A formula returns a value in grid pixels, which is published in each of its units."""

from collections.abc import Callable
from typing import NamedTuple

from retinome.biomarkers.context import MeasurementContext
from retinome.constants import MODALITIES, Modality


class LengthScale(NamedTuple):
    """The grid pixels per unit of length, and the modalities for which that is defined."""

    get_px_per_unit: Callable[[MeasurementContext], float]
    modalities: tuple[Modality, ...] = MODALITIES


class Unit(NamedTuple):
    """The unit of `scale` to the power `exponent`. `suffix` ends the biomarker's name."""

    symbol: str
    suffix: str = ""
    scale: LengthScale = LengthScale(lambda context: 1.0)
    exponent: int = 0
    definition: str = ""
    """A sentence for the catalog, if `symbol` does not define the unit."""

    def convert_value(self, value: float, context: MeasurementContext) -> float:
        """Return `value`, which is in the grid pixels of `context`, in this unit."""
        if not self.exponent:
            return value
        return float(value / self.scale.get_px_per_unit(context) ** self.exponent)


_PX_SCALE = LengthScale(lambda context: context.grid.scale_factor)
_MM_SCALE = LengthScale(MeasurementContext.get_px_per_mm)
_UM_SCALE = LengthScale(lambda context: context.get_px_per_mm() / 1000)
# DD: optic disc diameters.
_DD_SCALE = LengthScale(lambda context: context.get_ellipse("disc").diameter, ("fundus", "slo"))
_FOV_SCALE = LengthScale(lambda context: context.grid.fov_size_px)

RATIO = (Unit("ratio"),)
DIMENSIONLESS = (Unit("dimensionless"),)
COUNT = (Unit("count"),)
DEGREES = (Unit("degree"),)
POSITION = (Unit("px", "_px"),)
MICROMETERS = (Unit("µm", "_um", _UM_SCALE, 1),)
ABSOLUTE_LENGTH = (Unit("px", "_px", _PX_SCALE, 1), *MICROMETERS)
LENGTH = (*ABSOLUTE_LENGTH, Unit("DD", "_dd", _DD_SCALE, 1))
SQUARE_MILLIMETERS = (Unit("mm²", "_mm2", _MM_SCALE, 2),)
AREA = (Unit("px²", "_px", _PX_SCALE, 2), *SQUARE_MILLIMETERS)
LENGTH_FRACTION = (Unit("ratio", "_fraction", _FOV_SCALE, 1, "Divided by the field size."),)
"""A length over the field size, which depends on neither the resolution nor a scale."""
AREA_FRACTION = (Unit("ratio", "_fraction", _FOV_SCALE, 2, "Divided by the squared field size."),)
PER_LENGTH = (
    Unit("1/px", "_per_px", _PX_SCALE, -1),
    Unit("1/mm", "_per_mm", _MM_SCALE, -1),
    Unit("1/DD", "_per_dd", _DD_SCALE, -1),
)
PX = (Unit("px", "", _PX_SCALE, 1),)
PER_PX = (Unit("1/px", "", _PX_SCALE, -1),)
PER_PX_SQUARED = (Unit("1/px²", "", _PX_SCALE, -2),)
PER_DD = (Unit("1/DD", "", _DD_SCALE, -1),)
PER_DD_SQUARED = (Unit("1/DD²", "", _DD_SCALE, -2),)
