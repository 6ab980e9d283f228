"""How each network is trained, and the entry point of `retinome train`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from retinome.constants import STRUCTURES_BY_MODALITY, Modality, NetworkName
from retinome.errors import InvalidInputError
from retinome.images.io.reader import read_path
from retinome.segmentation import weight_files
from retinome.segmentation.device import select_device
from retinome.segmentation.model_runner import ModelRunner
from retinome.segmentation.networks.resnet import Encoder
from retinome.segmentation.weight_files import Architecture
from retinome.training.case import Case
from retinome.training.dataloader import SamplerLoader
from retinome.training.evaluation import infer_modality
from retinome.training.samplers import modality as modality_sampler
from retinome.training.samplers.base import BatchLoader, Sampler, compute_sampling_weights
from retinome.training.samplers.disc import make_disc_sampler
from retinome.training.samplers.locator import make_locator_sampler
from retinome.training.samplers.octa import make_octa_sampler
from retinome.training.samplers.vessels import CHANNEL_LOSS_WEIGHTS, VesselPatchLoader
from retinome.training.trainer import Run, compute_data_digest, fit
from retinome.training.unet_editing import add_residual_blocks
from retinome.training.vessel_labels import cache_images
from retinome.training.vessel_recipe import (
    TREE_OUTPUT_COUNT,
    VesselOutputs,
    add_pseudo_labels,
    get_sampling_importance,
    mine_hard_negatives,
)

_FROM_SCRATCH_LEARNING_RATE = 0.012
_FINE_TUNING_LEARNING_RATE = 0.005
_CONSISTENCY_LEARNING_RATE = 0.002
_FINE_TUNING_STEPS = 1000
_UNET_ARCHITECTURE = {"kind": "unet", "inputs": 3, "outputs": 3, "widths": [24, 32, 64, 96, 128]}
_GROWN_DEPTHS = (1, 1, 2, 3)
_VESSEL_BATCH_SIZE = 3
_VESSEL_PATCH_SIZE_PX = 320
_VESSEL_NETWORK_MODALITIES: dict[NetworkName, Modality] = {
    "fundus_vessels": "fundus",
    "slo_vessels": "slo",
}


@dataclass(frozen=True)
class TrainingConfig:
    """How one network is trained from scratch."""

    architecture: Architecture
    required_labels: str
    """What `is_usable` requires, for an error message."""
    is_usable: Callable[[Case], bool]
    steps: int
    make_sampler: Callable[[Sequence[Case]], Sampler] | None = None
    """None for the vessel networks, whose patches are drawn on the training device."""


TRAINING_CONFIGS: dict[NetworkName, TrainingConfig] = {
    "fundus_vessels": TrainingConfig(
        _UNET_ARCHITECTURE,
        "a photograph with a mask in vessels/ or red_lesions/",
        lambda case: (
            (case.has_label("vessels") or case.has_lesion_masks)
            and case.modality in ("fundus", None)
        ),
        steps=22000,
    ),
    "slo_vessels": TrainingConfig(
        _UNET_ARCHITECTURE,
        "a mask in vessels/",
        lambda case: case.has_label("vessels") and case.modality != "octa",
        steps=5000,
    ),
    "octa": TrainingConfig(
        {**_UNET_ARCHITECTURE, "inputs": 2},
        "a mask in vessels/, large_vessels/ or faz/",
        lambda case: (
            case.modality in ("octa", None)
            and any(map(case.has_label, STRUCTURES_BY_MODALITY["octa"]))
        ),
        steps=7000,
        make_sampler=make_octa_sampler,
    ),
    "disc": TrainingConfig(
        {"kind": "landmarks", "outputs": 2},
        "a mask in disc/",
        lambda case: case.has_label("disc"),
        steps=2200,
        make_sampler=make_disc_sampler,
    ),
    "locator": TrainingConfig(
        {"kind": "landmarks", "outputs": 3},
        "a mask in disc/, the columns fovea_x and fovea_y, or the column eye",
        lambda case: (
            case.modality != "octa"
            and bool(case.has_label("disc") or case.get_point("fovea") or case.row.get("eye"))
        ),
        steps=3000,
        make_sampler=make_locator_sampler,
    ),
    "modality": TrainingConfig(
        {"kind": "picture", "outputs": modality_sampler.OUTPUT_COUNT},
        "a modality",
        lambda case: modality_sampler.get_image_type(case) is not None,
        steps=700,
        make_sampler=modality_sampler.make_modality_sampler,
    ),
}


@dataclass(frozen=True)
class TrainingOptions:
    """The options of `retinome train`."""

    start_path: Path | None = None
    from_scratch: bool = False
    self_train: bool = False
    use_consistency_loss: bool = False
    imagenet_path: Path | None = None
    steps: int | None = None
    seed: int = 0
    batch_multiplier: int = 1
    device: str = "auto"
    grow: bool = False
    styles: Sequence[str] = ()


def select_network(cases: Sequence[Case], device: str) -> tuple[NetworkName, list[Case]]:
    """Return the first network that the labels of `cases` can train, and the cases.

    A case without a modality gets that of its pixels, or scans would train the fundus network.
    """
    model_runner = ModelRunner(None, device)

    def add_modality(case: Case) -> Case:
        modality = infer_modality(model_runner, read_path(case.path))
        return replace(case, row={**case.row, "modality": modality or ""})

    cases = [case if case.modality else add_modality(case) for case in cases]
    names = (name for name, config in TRAINING_CONFIGS.items() if any(map(config.is_usable, cases)))
    return next(names, "fundus_vessels"), cases


def train_network(
    name: NetworkName, cases: Sequence[Case], output_directory: Path, options: TrainingOptions
) -> Path:
    """Train the network `name` on `cases`, and return its weights file in `output_directory`."""
    config = TRAINING_CONFIGS[name]
    _validate_options(name, options)
    modality = _VESSEL_NETWORK_MODALITIES.get(name)
    trains_lesions = modality == "fundus" and any(case.has_lesion_masks for case in cases)
    cases = [
        case
        for case in cases
        if config.is_usable(case)
        or (options.self_train and case.modality in (modality, None))
        or (trains_lesions and case.is_lesion_free and case.modality in ("fundus", None))
    ]
    if not cases:
        raise InvalidInputError(f"No train row has {config.required_labels}, which {name} needs.")
    torch.manual_seed(options.seed)
    if options.from_scratch:
        architecture = config.architecture
        network = _build_untrained_network(architecture, options.imagenet_path)
        steps, learning_rate = config.steps, _FROM_SCRATCH_LEARNING_RATE
    else:
        network, architecture = _load_start_network(name, options)
        steps = _FINE_TUNING_STEPS
        is_consistency = options.use_consistency_loss
        learning_rate = _CONSISTENCY_LEARNING_RATE if is_consistency else _FINE_TUNING_LEARNING_RATE
    if options.grow:
        network, architecture = add_residual_blocks(network, architecture, _GROWN_DEPTHS)
    outputs = None
    if modality:
        outputs = VesselOutputs.from_cases(cases, modality, architecture["outputs"], options.styles)
        network, architecture = outputs.extend_network(network, architecture)
    run = Run(
        architecture,
        datasets=tuple(sorted({case.dataset for case in cases})),
        images=len(cases),
        steps=options.steps or steps,
        draws=options.batch_multiplier,
        rate=learning_rate,
        seed=options.seed,
        steady=options.use_consistency_loss,
    )
    device = select_device(options.device)
    output_directory.mkdir(parents=True, exist_ok=True)
    path = output_directory / f"{name}.safetensors"

    def save_weights() -> None:
        if outputs:
            weight_files.save_network(*outputs.export_network(network, architecture), path)
        else:
            weight_files.save_network(network, architecture, path)

    fit(
        network,
        _make_loader(name, cases, outputs, options, device),
        run,
        device=device,
        checkpoint_path=path.with_suffix(".checkpoint"),
        data_digest=compute_data_digest(cases),
        channel_weights=CHANNEL_LOSS_WEIGHTS[: outputs.target_count] if outputs else (1.0,),
        on_checkpoint=save_weights,
    )
    # A finished checkpoint runs no step, and the weights file may be gone.
    save_weights()
    return path


def _validate_options(name: NetworkName, options: TrainingOptions) -> None:
    is_vessel_network = name in _VESSEL_NETWORK_MODALITIES
    if options.use_consistency_loss and (
        options.from_scratch or not (is_vessel_network or name == "octa")
    ):
        raise InvalidInputError(
            f"--steady fine-tunes fundus_vessels, slo_vessels or octa, but this run trains {name}"
            f"{' from scratch' if options.from_scratch else ''}."
        )
    flags = {"--self-train": options.self_train, "--grow": options.grow, "--style": options.styles}
    for flag, value in flags.items():
        if value and not is_vessel_network:
            raise InvalidInputError(f"{flag} is for fundus_vessels and slo_vessels, not {name}.")


def _load_start_network(
    name: NetworkName, options: TrainingOptions
) -> tuple[nn.Module, Architecture]:
    path = options.start_path or weight_files.find_weights_file(name, None)
    network, architecture = weight_files.load_network(path)
    expected = TRAINING_CONFIGS[name].architecture
    keys = ("kind", "outputs") if expected["kind"] == "landmarks" else ("kind", "inputs")
    if any(architecture.get(key) != expected.get(key) for key in keys):
        raise InvalidInputError(f"--start {path} is another kind of network than {name}.")
    return network, architecture


def _build_untrained_network(architecture: Architecture, imagenet_path: Path | None) -> nn.Module:
    network = weight_files.build_network(architecture)
    if isinstance(network.encoder, Encoder):
        try:
            network.encoder.load_imagenet_weights(load_file(imagenet_path or ""))
        except (OSError, SafetensorError, KeyError, RuntimeError) as error:
            raise InvalidInputError(
                "This network starts from ResNet-18. Give --imagenet the file model.safetensors "
                "of timm/resnet18.a1_in1k."
            ) from error
    return network


def _make_loader(
    name: NetworkName,
    cases: Sequence[Case],
    outputs: VesselOutputs | None,
    options: TrainingOptions,
    device: torch.device,
) -> BatchLoader:
    make_sampler = TRAINING_CONFIGS[name].make_sampler
    if make_sampler is not None:
        if options.use_consistency_loss:
            make_sampler = partial(make_octa_sampler, with_degraded_views=True)
        return SamplerLoader(make_sampler(cases), options.batch_multiplier, options.seed, device)
    assert outputs is not None
    modality = _VESSEL_NETWORK_MODALITIES[name]
    images = cache_images(cases, modality, device)
    if not options.from_scratch:
        start_network, start_architecture = _load_start_network(name, options)
        start_network.to(device).eval()
        add_pseudo_labels(images, start_network, outputs, modality, self_train=options.self_train)
        output_count = min(start_architecture["outputs"], outputs.target_count)
        if output_count > TREE_OUTPUT_COUNT and any(image.has_true_lesions for image in images):
            mine_hard_negatives(images, start_network)
    outputs.assign_vessel_masks(images)
    return VesselPatchLoader(
        images,
        compute_sampling_weights(cases, list(map(get_sampling_importance, images))),
        _VESSEL_BATCH_SIZE * options.batch_multiplier,
        _VESSEL_PATCH_SIZE_PX,
        options.seed,
        gray_probability=1.0 if modality == "slo" else 0.08,
        target_count=outputs.target_count,
        with_degraded_views=options.use_consistency_loss,
    )
