"""A finished analysis, which is the input of every export."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from retinome.images.image import CALIBRATED_OPTICS, Image, Spacing
from retinome.schemas import Result
from retinome.types import Segmentation

if TYPE_CHECKING:
    from retinome.biomarkers.context import MeasurementContext


@dataclass(frozen=True)
class Analysis:
    """The image with its resolved metadata, its masks and its result."""

    image: Image
    segmentation: Segmentation
    result: Result
    context: MeasurementContext | None = field(default=None, compare=False, repr=False)
    """The graphs and regions that were measured, if `run_pipeline` was asked to keep them."""


def apply_result_metadata(image: Image, result: Result) -> Image:
    """Return `image` with the modality, eye and pixel geometry that `result` resolved."""
    metadata, um_per_px = result.image, result.image.um_per_px
    is_deep_only = metadata.projections == ["octa_deep"]  # Perhaps only by the file's name.
    return replace(
        image,
        modality=metadata.modality,
        eye=metadata.eye,
        spacing=Spacing(um_per_px, metadata.um_per_px_y or um_per_px) if um_per_px else None,
        unscaled_aspect=metadata.pixel_aspect or image.aspect,
        optics=CALIBRATED_OPTICS,
        projections={"octa_deep": image.pixels} if is_deep_only else image.projections,
    )
