"""Sampling, augmentation and pseudo-labels."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from retinome.runtime.threads import configure_threads
from retinome.segmentation import weight_files
from retinome.training import pseudo_labels
from retinome.training.case import Case
from retinome.training.dataloader import SamplerLoader
from retinome.training.datasets import read_cases
from retinome.training.mask_metrics import compute_dice
from retinome.training.recipes import TRAINING_CONFIGS
from retinome.training.samplers.octa import make_octa_sampler
from retinome.training.samplers.vessels import VesselPatchLoader
from retinome.training.vessel_labels import CONTRAST_SCALE, LABEL_SCALE, LabelChannel, cache_images
from retinome.training.vessel_recipe import get_sampling_importance, mine_hard_negatives

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def vessel_loader(datasets):
    images = cache_images(read_cases([datasets["fundus"]], "train"), "fundus", CPU)
    return VesselPatchLoader(images, np.ones(1), 8, 128, seed=0, gray_probability=0.5)


@pytest.mark.parametrize("name", ["octa", "disc", "locator", "modality"])
def test_sampler_is_seeded_and_matches_outputs(datasets, name):
    config = TRAINING_CONFIGS[name]
    cases = list(filter(config.is_usable, read_cases(datasets.values(), "train")))
    sampler = config.make_sampler(cases)
    samples, repeated_samples = (sampler(np.random.default_rng(1)) for _ in range(2))
    for sample, repeated_sample in zip(samples, repeated_samples, strict=True):
        assert np.array_equal(sample.inputs, repeated_sample.inputs)
        assert all(array.dtype == np.float32 and np.isfinite(array).all() for array in sample[:3])
        assert sample.targets.shape[2] == config.architecture["outputs"]


def test_vessel_loader_batch_depends_only_on_step(vessel_loader):
    [_, expected], [actual] = vessel_loader(range(2)), vessel_loader(range(1, 2))
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def test_vessel_loader_aligns_targets_with_inputs(vessel_loader):
    [batch] = vessel_loader(range(1))
    green, vessels = batch.inputs[:, 1], batch.targets[:, 0] > 0.5
    assert green[vessels].mean() < -1
    for axis in (1, 2):
        for shift_px in (-1, 1):
            assert green[vessels].mean() < green[vessels.roll(shift_px, axis)].mean()


def test_vessel_loader_pastes_lesions_with_their_labels(vessel_loader):
    [image] = vessel_loader.images
    labels = image.labels.clone()
    labels[[LabelChannel.RED_LESIONS, LabelChannel.BRIGHT_LESIONS]] = 0
    healthy = replace(
        image,
        contrasts=torch.zeros_like(image.contrasts),
        labels=labels.clone(),
        has_lesion_labels=True,
        lesion_points=np.empty((0, 2)),
        has_true_lesions=False,
    )
    contrasts = healthy.contrasts.clone()
    labels[LabelChannel.RED_LESIONS, 490:510, 290:310] = LABEL_SCALE
    contrasts[..., 490:510, 290:310] = -5 * CONTRAST_SCALE
    donor = replace(
        healthy,
        contrasts=contrasts,
        labels=labels,
        lesion_points=np.array([[300, 500]]),
        has_true_lesions=True,
    )
    [batch] = VesselPatchLoader([healthy, donor], np.array([1.0, 0]), 16, 128, 0, 0.0)(range(1))
    is_lesion = batch.targets[:, 3] > 0.5
    assert 2 <= is_lesion.any(dim=(1, 2)).sum() <= 12
    assert batch.inputs[:, 1][is_lesion].median() < -2
    assert not batch.targets[:, 4].any()


def test_mine_hard_negatives_finds_false_lesions_in_healthy_eyes(vessel_loader):
    [image] = vessel_loader.images
    case = Case(
        image.case.directory, image.case.path.with_stem("x"), "train", {"diagnosis": "normal"}
    )
    healthy = replace(image, case=case, lesion_points=np.empty((0, 2)), has_true_lesions=False)
    initial_importance = get_sampling_importance(healthy)

    def predict_logits(inputs):
        logits = torch.full((len(inputs), 5, *inputs.shape[2:]), -9.0)
        logits[:, 4, 500:505, 290:295] = 9
        return logits

    mine_hard_negatives([healthy], predict_logits)
    assert healthy.lesion_points.tolist() == [[296, 504]]
    assert get_sampling_importance(healthy) > initial_importance


@pytest.mark.parametrize("modality", ["fundus", "octa"])
def test_degraded_view_shows_same_patch(datasets, vessel_loader, modality):
    loader = replace(vessel_loader, with_degraded_views=True)
    if modality == "octa":
        cases = read_cases([datasets["octa"]], "train")
        loader = SamplerLoader(make_octa_sampler(cases, with_degraded_views=True), 1, 0, CPU)
    [batch] = loader(range(1))
    assert 0.6 < np.corrcoef(batch.inputs.ravel(), batch.degraded_inputs.ravel())[0, 1] < 0.999


def test_sampler_loader_gives_same_batches_with_workers(datasets):
    sampler = make_octa_sampler(read_cases([datasets["octa"]], "train"))
    single, double = (SamplerLoader(sampler, multiplier, 0, CPU) for multiplier in (1, 2))
    assert len(double[0][0]) == 2 * len(single[0][0])
    actual = list(replace(double, num_workers=2)(range(1, 3)))
    expected = [torch.stack([double[step][0] for step in (1, 2)]).float().permute(0, 1, 4, 2, 3)]
    configure_threads(use_all_cores=True)
    assert torch.equal(torch.stack([batch.inputs for batch in actual]), *expected)


def test_pseudo_labels_fill_only_missing_labels(vessel_loader):
    [labelled] = vessel_loader.images
    network, _ = weight_files.load_network(weight_files.find_weights_file("fundus_vessels", None))
    probabilities = pseudo_labels.predict_probabilities(network.eval(), labelled)
    unlabelled = replace(labelled, labels=torch.zeros_like(labelled.labels), vessel_masks={})
    pseudo_labels.set_vessel_labels(unlabelled, probabilities, [0])
    pseudo_labels.fill_type_labels(unlabelled, probabilities)
    for channel in (LabelChannel.TYPE_WEIGHT, LabelChannel.VEIN):
        masks = (
            image.labels[channel].numpy() > LABEL_SCALE / 2 for image in (unlabelled, labelled)
        )
        assert compute_dice(*masks) > 0.8

    relabelled = replace(labelled, labels=labelled.labels.clone())
    pseudo_labels.fill_type_labels(relabelled, 1 - probabilities)
    is_typed = labelled.labels[LabelChannel.TYPE_WEIGHT] == LABEL_SCALE
    assert torch.equal(relabelled.labels[:, is_typed], labelled.labels[:, is_typed])
