"""The outputs, pseudo-labels and sampling weights with which a vessel network is trained."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from torch import nn

from retinome.constants import Modality
from retinome.errors import InvalidInputError
from retinome.segmentation.weight_files import Architecture
from retinome.training import pseudo_labels
from retinome.training.case import Case
from retinome.training.samplers.vessels import CHANNEL_LOSS_WEIGHTS
from retinome.training.unet_editing import remap_outputs
from retinome.training.vessel_labels import LabelledImage, find_lesion_points

TREE_OUTPUT_COUNT = 3
_SLO_IMPORTANCE_FACTOR = 8.0
_MIN_HARD_NEGATIVE_PROBABILITY = 0.5
_HARD_NEGATIVE_CELLS_AT_UNIT_IMPORTANCE = 25
_MAX_HARD_NEGATIVE_IMPORTANCE = 2.5


@dataclass(frozen=True)
class VesselOutputs:
    """The outputs of a network in training: its targets, then one per annotation style.

    Data sets trace vessels at different widths. With one vessel output for all, a network learns
    to recognize the camera, and its widths then depend on the camera.
    """

    target_count: int
    """Vessels, artery and vein, and optionally red and bright lesions."""
    indices_by_dataset: dict[str, int]
    """The vessel output of each data set; empty without `styles`."""
    styles: Sequence[str]
    """The data sets whose mean the exported vessel output is."""

    @classmethod
    def from_cases(
        cls, cases: Sequence[Case], modality: Modality, output_count: int, styles: Sequence[str]
    ) -> Self:
        """Return the outputs for `cases`, starting from a network with `output_count` outputs."""
        if modality == "slo":
            output_count = TREE_OUTPUT_COUNT
        elif any(case.has_lesion_masks for case in cases):
            output_count = len(CHANNEL_LOSS_WEIGHTS)
        names = sorted({case.dataset for case in cases if case.has_label("vessels")})
        if not set(styles) <= set(names):
            raise InvalidInputError(
                f"--style is {', '.join(styles)}, but only these data sets have vessel masks: "
                f"{', '.join(names)}."
            )
        indices = {name: index for index, name in enumerate(names, output_count) if styles}
        return cls(output_count, indices, styles)

    @property
    def style_indices(self) -> list[int]:
        """The outputs whose mean is exported as the vessels."""
        return [self.indices_by_dataset[style] for style in self.styles] or [0]

    def extend_network(
        self, network: nn.Module, architecture: Architecture
    ) -> tuple[nn.Module, Architecture]:
        """Return a copy of `network` with these outputs. Each style starts as its first output."""
        targets = [[i] if i < architecture["outputs"] else [] for i in range(self.target_count)]
        return remap_outputs(network, architecture, targets + [[0]] * len(self.indices_by_dataset))

    def export_network(
        self, network: nn.Module, architecture: Architecture
    ) -> tuple[nn.Module, Architecture]:
        """Return a copy of the extended `network` that has only the targets."""
        others = ([index] for index in range(1, self.target_count))
        return remap_outputs(network, architecture, [self.style_indices, *others])

    def assign_vessel_masks(self, images: Sequence[LabelledImage]) -> None:
        """Make the vessel mask of each of `images` supervise the output of its data set."""
        for image in images:
            if image.vessel_masks and (index := self.indices_by_dataset.get(image.case.dataset)):
                image.vessel_masks = {index: image.vessel_masks[0]}


def add_pseudo_labels(
    images: Sequence[LabelledImage],
    network: nn.Module,
    outputs: VesselOutputs,
    modality: Modality,
    *,
    self_train: bool,
) -> None:
    """Let `network` supply the labels that no image has, so that those outputs do not drift.

    With `self_train`, it supplies the missing vessels and types of each image of `modality`.
    """
    needs_vessels = self_train or not any(image.vessel_masks for image in images)
    needs_lesions = outputs.target_count > TREE_OUTPUT_COUNT and not any(
        image.case.has_lesion_masks for image in images
    )
    for image in images if needs_vessels or needs_lesions else ():
        probabilities = pseudo_labels.predict_probabilities(network, image)
        if needs_lesions:
            pseudo_labels.fill_lesion_labels(image, probabilities)
        if needs_vessels and not image.is_coarse and image.is_slo == (modality == "slo"):
            if not image.vessel_masks:
                pseudo_labels.set_vessel_labels(image, probabilities, [0])
            pseudo_labels.fill_type_labels(image, probabilities)


def mine_hard_negatives(images: Sequence[LabelledImage], network: nn.Module) -> None:
    """Set the `lesion_points` of each healthy eye in `images` to where `network` finds lesions.

    Reflexes, dust and tortuous vessels are rare, and random patches would seldom show them.
    """
    for image in images:
        if image.case.is_lesion_free and not image.case.has_lesion_masks:
            probabilities = pseudo_labels.predict_probabilities(network, image, flip_count=1)
            is_lesion = probabilities[TREE_OUTPUT_COUNT:] > _MIN_HARD_NEGATIVE_PROBABILITY
            image.lesion_points = find_lesion_points(is_lesion.any(0).cpu().numpy())


def get_sampling_importance(image: LabelledImage) -> float:
    """Return how often to draw `image`, relative to a photograph with only a vessel mask."""
    case = image.case
    if case.has_lesion_masks:
        importance = 5.0
    elif case.is_coarse or not case.has_label("vessels"):
        importance = 0.35
    else:
        importance = 2.0 if case.has_label("artery") else 1.0
    if not image.has_true_lesions:
        relative_cell_count = len(image.lesion_points) / _HARD_NEGATIVE_CELLS_AT_UNIT_IMPORTANCE
        importance += min(relative_cell_count**0.5, _MAX_HARD_NEGATIVE_IMPORTANCE)
    return importance * (_SLO_IMPORTANCE_FACTOR if image.is_slo else 1)
