"""Device selection, precision, weights loading and the networks' compute budget."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import cv2
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

import retinome
from retinome.errors import ConfigurationError
from retinome.images.fov.detector import detect_fov
from retinome.images.image import Image
from retinome.runtime import gpus
from retinome.segmentation import backends, device, model_runner
from retinome.segmentation.inference import segment_image
from retinome.segmentation.model_runner import ModelRunner
from retinome.segmentation.torch_network import TorchNetwork
from retinome.segmentation.weight_files import BUNDLED_WEIGHTS_DIRECTORY
from retinome.training.mask_metrics import compute_dice
from testkit.sample_images import (
    make_diseased_photograph,
    make_fundus_image,
    make_octa_image,
    make_slo_image,
)

IMAGE_FACTORIES = {
    "fundus": make_diseased_photograph,
    "slo": make_slo_image,
    "octa": make_octa_image,
}


@pytest.mark.parametrize("modality", IMAGE_FACTORIES)
def test_bf16_masks_match_fp32_masks(modality):
    pixels = IMAGE_FACTORIES[modality]().copy()
    if modality == "slo":
        # The sample's disc is uniform, so without a drawn cup the cup's outline is undefined.
        cv2.circle(pixels, (38, 218), 18, 110, cv2.FILLED)
    image = Image(pixels)
    fov_mask = detect_fov(image.pixels, modality)
    bf16_masks, fp32_masks = (
        segment_image(ModelRunner(bf16=bf16), image, modality, fov_mask, {}).segmentation.masks
        for bf16 in (True, False)
    )
    for structure in bf16_masks:
        # The IR-SLO sample is a gray photograph, in which a whole branch can have no clear type.
        min_dice = 0.98 if modality == "slo" and structure in ("artery", "vein") else 0.99
        assert compute_dice(bf16_masks[structure], fp32_masks[structure]) >= min_dice, structure


def test_networks_fit_flop_and_size_budgets(monkeypatch):
    # The counter sees only PyTorch's operators.
    monkeypatch.setattr("retinome.segmentation.model_runner.load_inference_network", TorchNetwork)
    monkeypatch.setattr("retinome.pipeline.get_model_runner", ModelRunner)
    with FlopCounterMode(display=False) as flop_counter:
        retinome.analyze(make_fundus_image())
    assert 10e9 < flop_counter.get_total_flops() < 40e9
    assert sum(path.stat().st_size for path in BUNDLED_WEIGHTS_DIRECTORY.iterdir()) < 30e6


@pytest.mark.parametrize(
    ("has_gpu", "has_bf16_cpu", "expected"),
    [(True, False, ("cuda:0", True)), (False, True, ("cpu", True)), (False, False, ("cpu", False))],
)
def test_select_backend_follows_hardware(monkeypatch, tmp_path, has_gpu, has_bf16_cpu, expected):
    report = gpus.CudaReport([gpus.Gpu(0, "H100", 10**10)])
    monkeypatch.setattr(gpus, "_DRIVER_PATHS", [tmp_path] if has_gpu else [])
    monkeypatch.setattr(gpus, "_DRIVER_LIBRARY", str(tmp_path / "libcuda.so.1"))
    monkeypatch.setattr(
        device, "probe_cuda", lambda *_, **__: report if has_gpu else gpus.CudaReport()
    )
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (9, 0))
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"amx_bf16": has_bf16_cpu})
    monkeypatch.setattr(backends, "get_host_cpu_features", lambda: {"amx-bf16": has_bf16_cpu})
    assert backends.select_backend("auto", None) == expected


def test_get_version_works_while_another_thread_loads_network(monkeypatch):
    runner, is_hashing, may_finish = ModelRunner(device="cpu", bf16=False), Event(), Event()

    def block_first_call(path):
        if not is_hashing.is_set():
            is_hashing.set()
            may_finish.wait(30)
        return path.stem

    monkeypatch.setattr(model_runner, "compute_weights_version", block_first_call)
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(runner.get_version, "octa")
        assert is_hashing.wait(30)
        try:
            assert runner.get_version("octa") == "octa"
        finally:
            may_finish.set()
    assert future.result() == "octa"


def test_model_runner_rejects_directory_without_weights(tmp_path):
    with pytest.raises(ConfigurationError, match="contains no weights"):
        ModelRunner(tmp_path)


def test_model_runner_rejects_corrupt_weights_file(tmp_path):
    (tmp_path / "disc.safetensors").write_bytes(b"not weights")
    with pytest.raises(ConfigurationError, match="not a weights file"):
        ModelRunner(tmp_path).load_all_networks()
