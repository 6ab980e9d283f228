"""Segmentation of vessels, arteries and veins in fundus and IR-SLO images."""

from collections.abc import Sequence
from typing import NamedTuple

from retinome.constants import Modality, Structure
from retinome.geometry import CropTransform
from retinome.segmentation.model_runner import ModelRunner
from retinome.segmentation.postprocessing import remove_small_components
from retinome.segmentation.preprocessing import NetworkInput, compute_local_contrast
from retinome.segmentation.trees import assign_vessel_types, close_vessel_gaps
from retinome.segmentation.vessel_artifacts import fill_reflex_holes, remove_rim_vessels
from retinome.types import FloatImage, Mask

_MIN_COMPONENT_AREA_PX = 100
# Lowers the probability threshold to 0.4. The IR-SLO network also trains on fundus images, which
# makes its masks too thin at 0.5.
SLO_LOGIT_OFFSET = 0.4


class VesselLogits(NamedTuple):
    """Logits at the network's resolution. `artery` and `vein` are valid only on vessel pixels."""

    vessels: FloatImage
    artery: FloatImage
    vein: FloatImage
    lesions: Sequence[FloatImage] = ()
    """Red and bright; empty for IR-SLO."""


def predict_vessel_logits(
    model_runner: ModelRunner, network_input: NetworkInput, modality: Modality
) -> VesselLogits:
    """Run the vessel network for `modality` on `network_input`."""
    contrast = compute_local_contrast(network_input.pixels, network_input.fov_mask)
    if modality == "slo":
        # The IR-SLO input is small enough for flip averaging to fit the FLOP budget.
        logits = VesselLogits(
            *model_runner.predict("slo_vessels", contrast, average_with_flip=True)
        )
        vessel_logits = logits.vessels + SLO_LOGIT_OFFSET
    else:
        vessels, artery, vein, *lesions = model_runner.predict("fundus_vessels", contrast)
        if not lesions:
            # Weights that were trained without lesion outputs leave those to the bundled network.
            lesions = list(model_runner.bundled_runner.predict("fundus_vessels", contrast)[3:])
        logits = VesselLogits(vessels, artery, vein, lesions)
        vessel_logits = logits.vessels
    return logits._replace(vessels=vessel_logits)


def threshold_vessel_logits(
    logits: VesselLogits, transform: CropTransform, fov_mask: Mask, modality: Modality
) -> dict[Structure, Mask]:
    """Map `logits` through the inverse of `transform` to masks shaped like `fov_mask`.

    Faint gaps are closed, and small components and a photograph's artifacts are removed.
    A crossing is both artery and vein.
    """
    vessel_logits = close_vessel_gaps(logits.vessels)
    if modality == "fundus":
        remove_rim_vessels(vessel_logits, transform.transform_mask(fov_mask))
        fill_reflex_holes(vessel_logits)
    remove_small_components(vessel_logits, _MIN_COMPONENT_AREA_PX)
    vessel_mask = transform.inverse_transform_logits(vessel_logits, fov_mask.shape) & fov_mask
    artery_mask, vein_mask = (
        transform.inverse_transform_logits(type_logits, fov_mask.shape) & vessel_mask
        for type_logits in assign_vessel_types(vessel_logits > 0, logits.artery, logits.vein)
    )
    # Resampling can leave a pixel between two types with neither.
    vein_mask |= vessel_mask & ~artery_mask
    return {"vessels": vessel_mask, "artery": artery_mask, "vein": vein_mask}
