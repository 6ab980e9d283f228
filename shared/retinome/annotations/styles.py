"""The color of each structure, which the overlay, the layers and the GeoJSON share."""

from retinome.constants import DEEP_STRUCTURES, LESION_STRUCTURES, Structure
from retinome.images.projections import select_projection_to_segment
from retinome.schemas import Result

type RgbColor = tuple[int, int, int]

# In drawing order: later structures cover earlier ones. The colors that one overlay shows together
# stay distinct under protanopia, deuteranopia and tritanopia.
STRUCTURE_COLORS: dict[Structure, RgbColor] = {
    "vessels": (153, 204, 153),
    "capillaries": (0, 190, 255),
    "large_vessels": (255, 70, 70),
    "vein": (30, 90, 255),
    "artery": (255, 20, 60),
    "disc": (255, 235, 60),
    "cup": (0, 153, 153),
    "faz": (255, 235, 60),
    "deep_vessels": (200, 110, 255),
    "deep_faz": (255, 170, 40),
    "red_lesions": (255, 153, 255),
    "bright_lesions": (150, 255, 255),
}
OUTLINED_STRUCTURES: tuple[Structure, ...] = ("disc", "cup", "faz", "deep_faz", *LESION_STRUCTURES)
WHITE: RgbColor = (255, 255, 255)


def format_color(color: RgbColor) -> str:
    """Return `color` as `#rrggbb`."""
    return f"#{bytes(color).hex()}"


def is_deep_only(result: Result) -> bool:
    """Return True if the segmented projection of `result` is the deep plexus."""
    projections = result.image.projections
    return bool(projections) and select_projection_to_segment(projections) == "octa_deep"


def list_drawn_structures(result: Result) -> list[Structure]:
    """Return the structures of `result` to draw, in drawing order.

    An outline that the biomarkers report as not found is omitted: its mask is only a fragment.
    """
    reasons = set(result.unavailable.values())
    return [
        structure
        for structure in STRUCTURE_COLORS
        if structure in result.masks
        and f"no optic {structure} was found" not in reasons
        and result.unavailable.get(f"{structure}.whole.area_px") != "no FAZ was found"
        and (structure in DEEP_STRUCTURES.values() or not is_deep_only(result))
    ]
