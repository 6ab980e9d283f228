"""Export the masks as a DICOM Segmentation."""

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.sr.codedict import codes

from retinome.annotations.styles import STRUCTURE_COLORS
from retinome.constants import LESION_STRUCTURES, STRUCTURES, Structure
from retinome.exports.dicom.source_context import DicomSourceContext, make_private_code
from retinome.exports.display_text import format_structure_name
from retinome.images.io.dicom.attributes import get_sanitized_value

_PROPERTY_TYPE_CODES = {
    "vessels": codes.SCT.BloodVessel,
    "artery": codes.SCT.Artery,
    "vein": codes.SCT.Vein,
    "disc": codes.SCT.OpticNerveHead,
    "cup": make_private_code("cup", "Optic cup"),
    "capillaries": codes.SCT.Capillary,
    "large_vessels": codes.SCT.BloodVessel,
    "faz": make_private_code("faz", "Foveal avascular zone"),
    "deep_vessels": make_private_code("deep_vessels", "Vessels of the deep plexus"),
    "deep_faz": make_private_code("deep_faz", "Foveal avascular zone of the deep plexus"),
    "red_lesions": make_private_code("red_lesions", "Retinal microaneurysms and hemorrhages"),
    "bright_lesions": make_private_code("bright_lesions", "Retinal hard and soft exudates"),
}


def build_segmentation(context: DicomSourceContext) -> Dataset:
    """Return the masks of the analysis in `context`, with one frame each, even if empty.

    The segmentation type is BINARY, because segments overlap.
    """
    masks = context.analysis.segmentation.masks
    structures = [structure for structure in STRUCTURES if structure in masks]
    frames = np.stack([masks[structure] for structure in structures])
    dataset = hd.seg.Segmentation(
        source_images=[context.sanitized_source],
        pixel_array=np.moveaxis(frames, 0, -1)[None],
        segmentation_type="BINARY",
        segment_descriptions=[
            _describe_segment(context, segment_number, structure)
            for segment_number, structure in enumerate(structures, 1)
        ],
        content_label="RETINOME",
        omit_empty_frames=False,
        **context.make_instance_arguments("segmentation"),
    )
    if frame_of_reference_uid := get_sanitized_value(context.source, "FrameOfReferenceUID"):
        # Set afterwards: highdicom would require a plane position, which ophthalmic sources lack.
        dataset.FrameOfReferenceUID = frame_of_reference_uid
        dataset.PositionReferenceIndicator = get_sanitized_value(
            context.source, "PositionReferenceIndicator"
        )
    return context.finalize_dataset(dataset)


def _describe_segment(
    context: DicomSourceContext, segment_number: int, structure: Structure
) -> hd.seg.SegmentDescription:
    result = context.analysis.result
    algorithm = hd.AlgorithmIdentificationSequence(
        "Retinome", codes.DCM.ArtificialIntelligence, result.provenance.code
    )
    is_automatic = result.masks.get(structure) != "request"
    return hd.seg.SegmentDescription(
        segment_number=segment_number,
        segment_label=format_structure_name(structure),
        segmented_property_category=codes.SCT.MorphologicallyAbnormalStructure
        if structure in LESION_STRUCTURES
        else codes.SCT.AnatomicalStructure,
        segmented_property_type=_PROPERTY_TYPE_CODES[structure],
        algorithm_type="AUTOMATIC" if is_automatic else "MANUAL",
        algorithm_identification=algorithm if is_automatic else None,
        tracking_uid=context.make_uid(f"tracking/{structure}"),
        tracking_id=structure,
        anatomic_regions=[codes.SCT.Retina],
        display_color=hd.color.CIELabColor.from_rgb(*STRUCTURE_COLORS[structure]),
    )
