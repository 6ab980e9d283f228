"""Measure fundus throughput on one GPU, and the agreement of its masks with the CPU's.

PYTHONPATH=shared python -m benchmarks.gpu [PHOTOGRAPH...] [--processes N] [--device cuda]

Needs only torch, safetensors, numpy, scipy, numba, scikit-image and OpenCV. Like a worker, each
process loads its own networks. The timing covers decoding, segmentation and biomarkers, but not
classifiers or the database. Exits with status 1 if a structure's mean Dice is below 0.99.
"""

import argparse
import multiprocessing
import os
import sys
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache, partial
from multiprocessing.synchronize import Barrier
from pathlib import Path

import cv2
import numpy as np
import skimage.data
import torch

from retinome.biomarkers.extractor import extract_biomarkers
from retinome.images.fov.detector import detect_fov
from retinome.images.image import Image
from retinome.runtime.allocator import raise_malloc_thresholds
from retinome.segmentation.inference import segment_image
from retinome.segmentation.modality import classify_image
from retinome.segmentation.model_runner import ModelRunner
from retinome.types import Segmentation

_MIN_MEAN_DICE = 0.99
# Of both lesion masks together. In a healthy eye, one pixel would decide their Dice.
_MIN_SCORED_AREA_PX = 200
_THREAD_COUNT_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")


def analyze_file(model_runner: ModelRunner, file: bytes) -> Segmentation:
    """Decode and segment `file`, extract its biomarkers, and return the segmentation."""
    pixels = cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_COLOR_RGB)
    fov_mask = detect_fov(pixels)
    modality = classify_image(model_runner, pixels, fov_mask).get_modality()
    image = Image(pixels, modality)
    segmentation, eye, *_ = segment_image(model_runner, image, modality, fov_mask, {})
    extract_biomarkers(replace(image, eye=eye), segmentation)
    return segmentation


def compute_dice_against_cpu(device: str, files: list[bytes]) -> dict[str, list[float]]:
    """Return, by structure, each file's Dice between the masks of `device` and the CPU in fp32."""
    device_runner = ModelRunner(device=device)
    cpu_runner = ModelRunner(device="cpu", bf16=False)
    dice_by_structure: dict[str, list[float]] = defaultdict(list)
    for file in files:
        device_masks = analyze_file(device_runner, file).masks
        cpu_masks = analyze_file(cpu_runner, file).masks
        for structure, mask in device_masks.items():
            total_area = mask.sum() + cpu_masks[structure].sum()
            overlap_area = (mask & cpu_masks[structure]).sum()
            if total_area >= _MIN_SCORED_AREA_PX or not structure.endswith("_lesions"):
                dice_by_structure[structure].append(
                    2 * overlap_area / total_area if total_area else 1.0
                )
    return dice_by_structure


def measure_throughput(
    device: str, files: list[bytes], process_count: int, duration_s: float
) -> float:
    """Return the images per second of `process_count` single-thread processes over `duration_s`."""
    os.environ.update(dict.fromkeys(_THREAD_COUNT_VARIABLES, "1"))
    context = multiprocessing.get_context("spawn")
    initargs = (device, files, context.Barrier(process_count))
    with ProcessPoolExecutor(process_count, context, _initialize_process, initargs) as executor:
        measure_process = partial(_measure_process_throughput, device, files)
        return sum(executor.map(measure_process, [duration_s] * process_count))


@cache
def _get_model_runner(device: str) -> ModelRunner:
    return ModelRunner(device=device)


def _initialize_process(device: str, files: list[bytes], barrier: Barrier) -> None:
    """Warm up on `files`, then wait at `barrier` so that all processes start timing together."""
    raise_malloc_thresholds()
    for file in files:
        analyze_file(_get_model_runner(device), file)
    barrier.wait()


def _measure_process_throughput(device: str, files: list[bytes], duration_s: float) -> float:
    start_time = time.perf_counter()
    image_count = 0
    while (elapsed_s := time.perf_counter() - start_time) < duration_s:
        analyze_file(_get_model_runner(device), files[image_count % len(files)])
        image_count += 1
    return image_count / elapsed_s


def _make_sample_jpeg() -> bytes:
    pixels = cv2.resize(skimage.data.retina(), (1024, 1024), interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1].tobytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photographs", nargs="*", type=Path, help="default: one sample image")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--processes", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--seconds", type=float, default=20)
    options = parser.parse_args()
    files = [path.read_bytes() for path in options.photographs] or [_make_sample_jpeg()]
    dice_by_structure = compute_dice_against_cpu(options.device, files)
    print(f"| Dice on {len(files)} photographs | Mean | Minimum |\n|---|---|---|")
    for structure, scores in dice_by_structure.items():
        print(f"| {structure} | {np.mean(scores):.4f} | {min(scores):.4f} |", flush=True)
    throughput = measure_throughput(options.device, files, options.processes, options.seconds)
    is_cpu = options.device == "cpu"
    device_name = "the CPU" if is_cpu else torch.cuda.get_device_name(options.device)
    print(
        f"\n{throughput:.1f} photographs per second on {device_name}, "
        f"with {options.processes} processes"
    )
    sys.exit(any(np.mean(scores) < _MIN_MEAN_DICE for scores in dice_by_structure.values()))


if __name__ == "__main__":
    main()
