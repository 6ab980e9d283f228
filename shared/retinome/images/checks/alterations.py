"""The alterations of an image's pixels that make it ungradable."""

from retinome.constants import Modality
from retinome.images.checks.color import ColorKind
from retinome.images.checks.enhancement import is_enhanced
from retinome.images.checks.overlays import has_drawn_marks
from retinome.images.checks.thumbnail import Thumbnail

_FALSE_COLOR_REASON = "false colour: the image was rendered through a colour map or colour overlay"
_OVERLAY_REASON = "overlay: lines, rings or other marks are drawn on the image"
_ENHANCEMENT_REASON = "enhancement: the contrast was enhanced, as by CLAHE or equalization"


def find_alterations(thumbnail: Thumbnail, color_kind: ColorKind, modality: Modality) -> list[str]:
    """Return the ungradable reason of an altered `thumbnail` with `color_kind`; else none."""
    is_angiogram = modality == "octa"
    if color_kind == "false" or (is_angiogram and color_kind == "true"):
        return [_FALSE_COLOR_REASON]
    if color_kind == "marked" or has_drawn_marks(thumbnail, is_angiogram=is_angiogram):
        return [_OVERLAY_REASON]
    if modality == "fundus" and color_kind == "true" and is_enhanced(thumbnail):
        return [_ENHANCEMENT_REASON]
    return []
