"""Export the overlay as an uncompressed RGB Secondary Capture, which every viewer can display."""

import cv2
import highdicom as hd
from pydicom import Dataset

from retinome.exports.dicom.source_context import DicomSourceContext
from retinome.exports.display_text import EYE_NAMES, RESEARCH_USE_NOTICE
from retinome.exports.overlay import draw_overlay
from retinome.types import Pixels

_MIN_FONT_SCALE = 0.3
_UNIT_FONT_SCALE_WIDTH_PX = 1800


def build_secondary_capture(context: DicomSourceContext) -> Dataset:
    """Return the overlay of the analysis in `context`, with a burned-in research-use notice."""
    result, image = context.analysis.result, context.analysis.image
    overlay = draw_overlay(context.analysis, zones=True)
    warning = "" if result.quality.gradable else " - UNGRADABLE"
    _draw_corner_text(overlay, f"Research use only - {EYE_NAMES[result.image.eye]}{warning}")
    dataset = hd.sc.SCImage(
        pixel_array=overlay,
        photometric_interpretation="RGB",
        bits_allocated=8,
        coordinate_system="PATIENT",
        patient_orientation=("L", "F"),
        pixel_spacing=image.spacing and (image.spacing.y / 1000, image.spacing.x / 1000),
        study_instance_uid=context.source.StudyInstanceUID,
        **context.make_instance_arguments("overlay"),
    )
    if not image.spacing and image.aspect != 1:
        dataset.PixelAspectRatio = [round(1000 * image.aspect), 1000]
    dataset.ImageComments = RESEARCH_USE_NOTICE
    dataset.SourceImageSequence = [context.make_source_reference()]
    return context.finalize_dataset(dataset)


def _draw_corner_text(image: Pixels, text: str) -> None:
    """Draw `text` in white on black in the top left corner of `image`, in place."""
    font = cv2.FONT_HERSHEY_SIMPLEX
    font_scale = max(_MIN_FONT_SCALE, image.shape[1] / _UNIT_FONT_SCALE_WIDTH_PX)
    thickness = max(1, round(1.5 * font_scale))
    (width, height), descent = cv2.getTextSize(text, font, font_scale, thickness)
    image[: height + 2 * descent, : width + 2 * descent] = 0
    text_origin = descent, height + descent // 2
    cv2.putText(image, text, text_origin, font, font_scale, (255, 255, 255), thickness, cv2.LINE_AA)
