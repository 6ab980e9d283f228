"""Distillation of `fundus_vessels` and `slo_vessels` from a large pretrained teacher.

Data sets trace vessels at different widths, so each is an annotation style with a vessel output of
its own. The teacher labels every image in the selected styles, and the student learns all of them.
An exported network has the mean of its modality's styles: one width for every camera.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from retinome.errors import InvalidInputError
from retinome.runtime.threads import map_images
from retinome.segmentation import weight_files
from retinome.training import pseudo_labels
from retinome.training.case import Case
from retinome.training.samplers.base import compute_sampling_weights
from retinome.training.samplers.vessels import CHANNEL_LOSS_WEIGHTS, VesselPatchLoader
from retinome.training.teacher import TeacherNet
from retinome.training.trainer import Run, compute_data_digest, fit
from retinome.training.unet_editing import LESION_PRIOR_LOGIT, ROWS_PER_OUTPUT
from retinome.training.vessel_labels import LabelledImage, cache_images
from retinome.training.vessel_recipe import TREE_OUTPUT_COUNT, VesselOutputs
from retinome.types import FloatArray

STUDENT_ARCHITECTURE = {
    "kind": "unet",
    "inputs": 3,
    "widths": [24, 32, 64, 128, 192],
    "depths": [1, 1, 1, 3],
}
_TARGET_COUNT = len(CHANNEL_LOSS_WEIGHTS)
_LESION_OUTPUTS = slice(3, 5)


@dataclass(frozen=True)
class DistillationConfig:
    """Step counts and batch sizes of the three stages."""

    teacher_steps: int = 7000
    student_steps: int = 16000
    slo_steps: int = 2000
    teacher_batch_size: int = 12
    student_batch_size: int = 24
    patch_size_px: int = 512
    seed: int = 0


class Distiller:
    """Trains on `cases` and writes checkpoints and weights to `output_directory`.

    `styles` names the data sets whose vessel widths the exported networks follow, at least one of
    each modality.
    """

    def __init__(
        self,
        cases: Sequence[Case],
        styles: Sequence[str],
        output_directory: Path,
        config: DistillationConfig,
        device: torch.device,
    ) -> None:
        modalities = {case.dataset: case.modality for case in cases if case.has_label("vessels")}
        style_modalities = {modalities.get(name) for name in styles}
        if style_modalities != {"fundus", "slo"}:
            raise InvalidInputError(
                f"--style is {', '.join(styles)}, but must name data sets with vessel masks, of "
                f"both fundus and slo. These have masks: {', '.join(modalities)}."
            )
        # The student has only the selected styles, so they come first.
        names = dict.fromkeys([*styles, *sorted(modalities)])
        indices = {name: index for index, name in enumerate(names, _TARGET_COUNT)}
        self._outputs_by_modality = {
            modality: VesselOutputs(
                target_count, indices, [name for name in styles if modalities[name] == modality]
            )
            for modality, target_count in (("fundus", _TARGET_COUNT), ("slo", TREE_OUTPUT_COUNT))
        }
        self._style_names = list(names)
        self._student_output_count = _TARGET_COUNT + len(set(styles))
        self._cases, self._config, self._device = cases, config, device
        self._output_directory = output_directory
        output_directory.mkdir(parents=True, exist_ok=True)

    def train_teacher(self, imagenet_path: Path) -> TeacherNet:
        """Train on the labelled cases, from timm's `convnext_tiny` file at `imagenet_path`."""
        torch.manual_seed(self._config.seed)
        teacher = TeacherNet(_TARGET_COUNT + len(self._style_names))
        try:
            teacher.load_imagenet_weights(load_file(imagenet_path))
        except (SafetensorError, KeyError, RuntimeError) as error:
            raise InvalidInputError(
                f"--imagenet {imagenet_path} is not the file model.safetensors of "
                "timm/convnext_tiny.in12k_ft_in1k."
            ) from error
        _set_lesion_prior(teacher)
        cases = [case for case in self._cases if _get_teacher_importance(case)]
        images = cache_images(cases, "fundus", self._device)
        self._outputs_by_modality["fundus"].assign_vessel_masks(images)
        weights = compute_sampling_weights(cases, list(map(_get_teacher_importance, cases)))
        loader = self._make_loader(images, weights, self._config.teacher_batch_size, 0.15)
        steps, factory = self._config.teacher_steps, TeacherNet.make_optimizers
        self._fit("teacher", teacher, loader, steps, 0.002, optimizer_factory=factory)
        return teacher.eval()

    def label_images(self, teacher: TeacherNet) -> list[LabelledImage]:
        """Return all cases with the teacher's vessel masks, and its other labels where absent."""

        def label_image(image: LabelledImage) -> None:
            probabilities = pseudo_labels.predict_probabilities(teacher, image)
            outputs = self._outputs_by_modality["slo" if image.is_slo else "fundus"]
            pseudo_labels.set_vessel_labels(image, probabilities, outputs.style_indices)
            pseudo_labels.fill_type_labels(image, probabilities)
            pseudo_labels.fill_lesion_labels(image, probabilities)

        images = cache_images(self._cases, "fundus", self._device)
        map_images(label_image, images, description="labelling")
        return images

    def train_student(self, images: Sequence[LabelledImage]) -> list[Path]:
        """Train on `images`, fine-tune for IR-SLO, and return the two weights files."""
        config = self._config
        torch.manual_seed(config.seed)
        student = _build_student(self._student_output_count)
        _set_lesion_prior(student)
        cases = [image.case for image in images]
        importances = [
            2.5 if case.has_label("artery") or case.has_lesion_masks else 1.0 for case in cases
        ]
        weights = compute_sampling_weights(cases, importances)
        is_slo = np.array([image.is_slo for image in images])
        modality_weights = weights / np.where(is_slo, weights[is_slo].sum(), weights[~is_slo].sum())
        paths = []
        for modality, steps, rate, slo_fraction, gray_probability in (
            ("fundus", config.student_steps, 0.008, 0.07, 0.08),
            ("slo", config.slo_steps, 0.002, 0.5, 1.0),
        ):
            weights = modality_weights * np.where(is_slo, slo_fraction, 1 - slo_fraction)
            loader = self._make_loader(images, weights, config.student_batch_size, gray_probability)
            self._fit(f"{modality}_student", student, loader, steps, rate)
            paths.append(self._output_directory / f"{modality}_vessels.safetensors")
            outputs = self._outputs_by_modality[modality]
            exported = outputs.export_network(student, STUDENT_ARCHITECTURE)
            weight_files.save_network(*exported, paths[-1])
        return paths

    def _make_loader(
        self,
        images: Sequence[LabelledImage],
        weights: FloatArray,
        batch_size: int,
        gray_probability: float,
    ) -> VesselPatchLoader:
        size_px, seed = self._config.patch_size_px, self._config.seed
        return VesselPatchLoader(images, weights, batch_size, size_px, seed, gray_probability)

    def _fit(
        self,
        stage: str,
        network: nn.Module,
        loader: VesselPatchLoader,
        steps: int,
        learning_rate: float,
        **options: Any,
    ) -> None:
        cases = [image.case for image in loader.images]
        datasets = tuple(sorted({case.dataset for case in cases}))
        architecture = {"styles": self._style_names, "patch": loader.patch_size_px}
        run = Run(
            architecture,
            datasets,
            len(cases),
            steps,
            loader.batch_size,
            learning_rate,
            loader.seed,
            False,
        )
        fit(
            network,
            loader,
            run,
            device=self._device,
            checkpoint_path=self._output_directory / f"{stage}.checkpoint",
            data_digest=compute_data_digest(cases),
            channel_weights=CHANNEL_LOSS_WEIGHTS,
            **options,
        )


def _build_student(output_count: int) -> nn.Module:
    return weight_files.build_network({**STUDENT_ARCHITECTURE, "outputs": output_count})


@torch.no_grad()
def _set_lesion_prior(network: nn.Module) -> None:
    bias = network.get_parameter("head.bias").view(-1, ROWS_PER_OUTPUT)
    bias[_LESION_OUTPUTS] = LESION_PRIOR_LOGIT


def _get_teacher_importance(case: Case) -> float:
    """Return the sampling importance of `case`, which is 0 if it has no labels."""
    if case.has_lesion_masks:
        return 3.0
    if case.has_label("artery"):
        return 2.2
    if case.has_label("vessels"):
        return 0.25 if case.is_coarse else 0.6
    return 0.35 if case.is_lesion_free else 0.0
