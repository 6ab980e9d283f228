"""A fake pipeline that crashes, hangs or blocks on demand, which real images do not do reliably.

It reads each job's actions from the script file that `testkit.scripted_jobs.ScriptedJob` writes.
It also starts several seconds faster than the real pipeline, which matters because the fault tests
start dozens of processes.
"""

import ctypes
import os
import signal
import threading
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from sqlalchemy import event
from sqlalchemy.orm import Session

from retinome.analysis import Analysis
from retinome.corrections import record_corrections
from retinome.errors import UnsupportedImageError
from retinome.runtime.gpus import CudaReport, Gpu
from retinome.schemas import Result
from retinome.types import Segmentation

_STATE_DIRECTORY = Path(os.environ["FAKE_PIPELINE_STATE_DIRECTORY"])
_CUDA_ERROR_MESSAGE = "CUDA error: an illegal memory access was encountered"
# "warm-up" fails every warm-up, and "jobs" passes it but fails every job. After the action
# "corrupt", the warm-up of that process fails.
_fault = os.environ.get("FAKE_PIPELINE_FAULT")


def warm_up():
    """Fail if this process is faulty. There are no networks to load."""
    if _fault == "corrupt":
        raise ValueError("The process is corrupt.")
    _raise_if_faulty("warm-up")


def describe_runtime():
    """Return the device that this process was assigned, with a fixed precision and weights."""
    device = os.environ["RETINOME_DEVICE"]
    return {"device": device, "precision": "fp32", "weights": {"disc": "fake"}}


def probe_cuda():
    """Return a report of two working GPUs, and a third that PyTorch does not support."""
    gpus = [Gpu(0, "H100", 10**10), Gpu(1, "H100", 10**10), Gpu(2, "V100", 0, "It is too old.")]
    return CudaReport(gpus)


def get_thread_count():
    """Return 1. The compiled layers import this function, but never run."""
    return 1


def configure_threads(*, use_all_cores):
    """Append "all" or "one" to the file `cores`, for tests to read."""
    with (_STATE_DIRECTORY / "cores").open("a") as file:
        file.write("all\n" if use_all_cores else "one\n")


def run_pipeline(image, overrides, masks, classifiers=None, *, corrections=(), previous=None):
    """Perform the next scripted action for the width of `image`, then return a fixed `Analysis`."""
    _raise_if_faulty("jobs")
    time.sleep(float(os.environ.get("FAKE_PIPELINE_DURATION_S", 0)))
    script_path = _STATE_DIRECTORY / f"{image.shape[1]}.script"
    if script_path.exists():
        _perform_next_action(script_path)
    modality = overrides.modality or image.modality or "fundus"
    image = replace(image, modality=modality, eye=overrides.eye)
    fov_mask = np.ones(image.shape, np.bool_)
    vessel_mask = np.eye(*image.shape, dtype=np.bool_)
    masks = {"vessels": vessel_mask, **(previous.segmentation.masks if previous else masks)}
    for correction in corrections:
        masks |= correction.masks
    segmentation = Segmentation(fov_mask, masks)
    result = _build_result(image, segmentation)
    result.image.age_years, result.image.sex = overrides.age_years, overrides.sex
    result = record_corrections(result, corrections, previous and previous.result)
    return Analysis(image, segmentation, result)


def _raise_if_faulty(fault):
    if _fault == fault:
        raise RuntimeError(_CUDA_ERROR_MESSAGE)


def _freeze_at_next_commit():
    """Stop this process when the calling thread is about to commit, with its locks held."""
    thread, is_frozen = threading.current_thread(), threading.Event()

    @event.listens_for(Session, "before_commit")
    def stop_process(_):
        if threading.current_thread() is thread and not is_frozen.is_set():
            is_frozen.set()
            os.kill(os.getpid(), signal.SIGSTOP)


def _perform_next_action(script_path):
    global _fault
    pids_path = script_path.with_suffix(".pids")
    with pids_path.open("a") as file:
        file.write(f"{os.getpid()}\n")
    attempt_count = len(pids_path.read_text().split())
    actions = script_path.read_text().split()
    match actions[min(attempt_count, len(actions)) - 1]:
        case "succeed":
            pass
        case "wait":
            while not script_path.with_suffix(".released").exists():
                time.sleep(0.05)
        case "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        case "freeze":
            ctypes.PyDLL(None).sleep(3600)  # PyDLL does not release the GIL.
        case "exhaust-gpu":
            raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB.")
        case "fail-gpu":
            raise RuntimeError(_CUDA_ERROR_MESSAGE)
        case "corrupt":
            _fault = "corrupt"
            warm_up()
        case "stop-in-transaction":
            _freeze_at_next_commit()
        case "raise":
            raise ValueError("PatientName is Erika Mustermann")
        case "reject":
            raise UnsupportedImageError("The image shows no retina.")
        case action:
            raise NotImplementedError(f"Unknown action {action!r} in {script_path}")


def _build_result(image, segmentation):
    height, width = image.shape
    image_info = {
        "modality": image.modality,
        "width": width,
        "height": height,
        "eye": image.eye,
        "um_per_px": None,
        "projections": [*image.projections],
        "sources": {"modality": "image", "eye": None, "um_per_px": None},
    }
    contribution = {"biomarker": "vessels.whole.density", "value": 0.1, "shap": 0.25}
    explanation = {"class": "dr", "space": "log_odds", "base_value": -0.25, "output": 0.0}
    prediction = {
        "classifier": "fundus-dr",
        "probabilities": {"no_dr": 0.5, "dr": 0.5},
        "explanation": {**explanation, "contributions": [contribution]},
        "validation": [],
    }
    return Result(
        image=image_info,
        quality={"gradable": True, "reasons": []},
        landmarks={"disc": None, "fovea": None},
        masks=dict.fromkeys(segmentation.masks, "network"),
        biomarkers={"vessels.whole.density": 0.1, "vessels.whole.width_um": None},
        unavailable={"vessels.whole.width_um": "the image has no scale"},
        predictions=[prediction],
        abstentions=[],
        notes=[],
        provenance={"code": "fake", "weights": {}, "definitions": "1", "classifiers": {}},
    )
