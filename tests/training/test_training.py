"""Training runs, their losses and their evaluation."""

import shutil
from functools import partial

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from typer.testing import CliRunner

from retinome.errors import InvalidInputError
from retinome.segmentation import weight_files
from retinome.segmentation.model_runner import ModelRunner
from retinome.training.datasets import read_cases
from retinome.training.distillation import (
    STUDENT_ARCHITECTURE,
    DistillationConfig,
    Distiller,
)
from retinome.training.evaluation import evaluate_networks
from retinome.training.losses import compute_consistency_loss
from retinome.training.recipes import TrainingOptions, select_network, train_network
from retinome.training.samplers.base import Batch
from retinome.training.teacher import TeacherNet
from retinome.training.trainer import Run, fit
from retinome.training.unet_editing import add_residual_blocks
from retinome.training.vessel_recipe import VesselOutputs
from retinome_cli.main import app
from testkit.sample_images import make_fundus_image, make_octa_image, make_slo_image, save_image

CPU = torch.device("cpu")


def run_command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_train_writes_weights_that_replace_bundled_ones(datasets, tmp_path):
    output = run_command("train", datasets["fundus"], "--out", tmp_path, "--steps", 2)
    assert "fundus_vessels" in output
    trained, bundled = ModelRunner(tmp_path), ModelRunner()
    assert trained.get_version("fundus_vessels") != bundled.get_version("fundus_vessels")
    assert trained.get_version("disc") == bundled.get_version("disc")
    table = run_command("evaluate", datasets["fundus"], "--weights", tmp_path)
    row = next(line.split() for line in table.splitlines() if "vessels Dice" in line)
    assert row[3] == "1"
    assert 0.7 < float(row[4]) < 1


def test_train_adds_lesion_outputs_and_exports_no_style_outputs(datasets, tmp_path):
    directory = shutil.copytree(datasets["fundus"], tmp_path / "fundus/clinic")
    save_image(directory / "red_lesions/a.png", np.eye(400, dtype=bool))
    start_path = weight_files.find_weights_file("slo_vessels", None)
    options = ("--start", start_path, "--grow", "--style", "clinic", "--steps", 1)
    run_command("train", directory, "--out", tmp_path, *options)
    _, architecture = weight_files.load_network(tmp_path / "fundus_vessels.safetensors")
    assert (architecture["outputs"], architecture["depths"]) == (5, [1, 1, 2, 3])


def test_add_residual_blocks_preserves_outputs():
    network, architecture = weight_files.load_network(weight_files.find_weights_file("octa", None))
    deepened, _ = add_residual_blocks(network, architecture, [1, 2, 2, 3])
    inputs = torch.randn(1, 2, 64, 64, generator=torch.Generator().manual_seed(0))
    assert len(deepened.state_dict()) > len(network.state_dict())
    assert torch.allclose(deepened.eval()(inputs), network.eval()(inputs))


def test_train_restarts_only_if_masks_changed(datasets, tmp_path):
    directory = shutil.copytree(datasets["octa"], tmp_path / "octa/copy")

    def train_weights():
        options = TrainingOptions(steps=1, device="cpu")
        cases = read_cases([directory], "train")
        return train_network("octa", cases, tmp_path / "out", options).read_bytes()

    original_weights = train_weights()
    assert train_weights() == original_weights
    shutil.copy(directory / "large_vessels/a.png", directory / "faz/a.png")
    assert train_weights() != original_weights


def test_fit_resumes_to_same_weights_as_uninterrupted_run(tmp_path):
    architecture = {"kind": "unet", "inputs": 1, "outputs": 1, "widths": [2, 2]}
    run = Run(architecture, (), images=1, steps=210, draws=1, rate=0.01, seed=0, steady=False)
    loaded_ranges = []

    def load_batches(steps, failing_step=None):
        loaded_ranges.append(steps)
        for step in steps:
            if step == failing_step:
                raise KeyboardInterrupt
            inputs = torch.randn(2, 1, 8, 8, generator=torch.Generator().manual_seed(step))
            yield Batch(inputs, (inputs > 0).float(), torch.ones_like(inputs))

    def train_weights(name, loader):
        torch.manual_seed(0)
        network = weight_files.build_network(architecture)
        fit(network, loader, run, device=CPU, checkpoint_path=tmp_path / name, data_digest="")
        return network.state_dict()

    with pytest.raises(KeyboardInterrupt):
        train_weights("interrupted", partial(load_batches, failing_step=205))
    actual, expected = (train_weights(name, load_batches) for name in ("interrupted", "complete"))
    assert loaded_ranges == [range(210), range(200, 210), range(210)]
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


@pytest.mark.parametrize(("name", "modality"), [("slo_vessels", "fundus"), ("octa", "octa")])
def test_consistency_training_changes_weights(datasets, name, modality, tmp_path):
    options = TrainingOptions(use_consistency_loss=True, steps=1, device="cpu")
    train_network(name, read_cases([datasets[modality]], "train"), tmp_path, options)
    assert ModelRunner(tmp_path).get_version(name) != ModelRunner().get_version(name)


def test_self_training_accepts_images_without_masks(tmp_path):
    save_image(tmp_path / "images/a.png", make_fundus_image(400))
    (tmp_path / "manifest.csv").write_text("id,split\na,train\n")
    train = partial(train_network, "fundus_vessels", read_cases([tmp_path], "train"), tmp_path)
    with pytest.raises(InvalidInputError, match="No train row has a photograph with a mask"):
        train(TrainingOptions(steps=1))
    assert train(TrainingOptions(self_train=True, steps=1)).exists()


@pytest.mark.parametrize(("name", "from_scratch"), [("disc", False), ("fundus_vessels", True)])
def test_consistency_training_requires_trained_vessel_network(name, from_scratch, tmp_path):
    options = TrainingOptions(use_consistency_loss=True, from_scratch=from_scratch)
    with pytest.raises(InvalidInputError, match="--steady fine-tunes"):
        train_network(name, [], tmp_path, options)


@pytest.mark.parametrize(
    ("make_image", "expected"), [(make_slo_image, "slo_vessels"), (make_octa_image, "octa")]
)
def test_select_network_infers_modality_from_pixels(make_image, expected, tmp_path):
    pixels = make_image()
    save_image(tmp_path / "images/a.png", pixels)
    save_image(tmp_path / "vessels/a.png", np.eye(*pixels.shape[:2], dtype=bool))
    (tmp_path / "manifest.csv").write_text("id,split\na,train\n")
    assert select_network(read_cases([tmp_path], "train"), "cpu")[0] == expected


def test_distiller_trains_teacher_and_exports_both_students(datasets, tmp_path):
    save_file(TeacherNet(1).state_dict(), tmp_path / "imagenet.safetensors")
    cases = read_cases([datasets["fundus"], datasets["slo"]], "train")
    config = DistillationConfig(
        1, 1, 1, teacher_batch_size=2, student_batch_size=2, patch_size_px=64
    )
    distiller = Distiller(cases, ["fundus_set", "slo_set"], tmp_path, config, CPU)
    teacher = distiller.train_teacher(tmp_path / "imagenet.safetensors")
    assert teacher(torch.zeros(1, 3, 64, 64)).shape == (1, 7, 64, 64)
    # The student's architecture replaces the teacher here, which takes minutes on a CPU.
    small_teacher = weight_files.build_network({**STUDENT_ARCHITECTURE, "outputs": 7}).eval()
    images = distiller.label_images(small_teacher)
    assert [list(image.vessel_masks) for image in images] == [[5], [6]]
    paths = distiller.train_student(images)
    output_counts = {path.stem: weight_files.load_network(path)[1]["outputs"] for path in paths}
    assert output_counts == {"fundus_vessels": 5, "slo_vessels": 3}
    assert evaluate_networks(ModelRunner(tmp_path), cases[:1])[0].metric == "vessels Dice"


def test_export_network_averages_vessel_styles():
    student = weight_files.build_network({**STUDENT_ARCHITECTURE, "outputs": 7}).eval()
    outputs = VesselOutputs(3, {"first": 5, "second": 6}, ["first", "second"])
    exported, _ = outputs.export_network(student, STUDENT_ARCHITECTURE)
    inputs = torch.randn(1, 3, 64, 64)
    logits = student(inputs)
    expected = torch.cat([logits[:, [5, 6]].mean(1, keepdim=True), logits[:, 1:3]], 1)
    torch.testing.assert_close(exported.eval()(inputs), expected, atol=1e-3, rtol=0)


def test_consistency_loss_penalizes_vessel_lost_in_either_view():
    two_vessels, one_vessel = torch.full((2, 1, 3, 64, 64), -9.0)
    two_vessels[:, :2, [10, 11, 12, 13, 40]], one_vessel[:, :2, 10:14] = 9, 9
    assert compute_consistency_loss(two_vessels, two_vessels, two_vessels) == 0
    assert compute_consistency_loss(two_vessels, one_vessel, two_vessels) > 1
    assert compute_consistency_loss(one_vessel, one_vessel, two_vessels) > 1
