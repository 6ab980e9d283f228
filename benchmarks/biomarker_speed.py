"""Time biomarker extraction against VascX and PVBM, on one core and the same masks.

python -m benchmarks.biomarker_speed DATA_DIRECTORY [--images N] [--pvbm]
"""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Annotated

import cv2
import typer

from benchmarks.baselines import Baseline, time_baseline
from retinome.analysis import Analysis
from retinome.biomarkers.catalog import BIOMARKER_SPECS, FEATURE_SETS, BiomarkerSpec
from retinome.biomarkers.extractor import extract_biomarkers
from retinome.constants import OCTA_500_PROJECTIONS
from retinome.geometry import resample_mask
from retinome.images.image import Image, Spacing
from retinome.images.io.reader import read_path
from retinome.pipeline import run_pipeline
from retinome.request_metadata import ImageMetadataOverrides
from retinome.runtime.allocator import raise_malloc_thresholds
from retinome.types import Point, Segmentation

_REPEAT_COUNT = 5
_LARGE_IMAGE_SIZE_PX = 3500
_OCTA_SIZE_PX = 400
_BASELINE_LABELS: dict[Baseline, str] = {"vascx": "VascX `full_v3`", "pvbm": "PVBM"}


def main(
    data_directory: Path,
    image_count: Annotated[int, typer.Option("--images")] = 5,
    include_pvbm: Annotated[bool, typer.Option("--pvbm")] = False,
) -> None:
    raise_malloc_thresholds()
    cv2.setNumThreads(1)
    overrides = ImageMetadataOverrides(modality="fundus", fov_mm=13)
    fundus_analyses = [
        run_pipeline(read_path(path), overrides)
        for path in _list_images(data_directory / "fundus/hrf", image_count)
    ]
    reference_time_s = _time_analyses(fundus_analyses)
    fundus_value_count = median(
        len(analysis.result.biomarkers) - len(analysis.result.unavailable)
        for analysis in fundus_analyses
    )

    def print_row(label: str, value_count: float, time_s: float) -> None:
        ratio = time_s / reference_time_s
        print(f"| {label} | {value_count} | {time_s * 1000:,.0f} ms | {ratio:.1f} |", flush=True)

    print("| Biomarker extraction | Values | CPU time | Relative time |\n|---|---|---|---|")
    print_row("Retinome, fundus, 1024 px", fundus_value_count, reference_time_s)
    for baseline, label in _BASELINE_LABELS.items():
        if baseline != "pvbm" or include_pvbm:
            timings = time_baseline(baseline, fundus_analyses)
            print_row(
                f"{label}, the same masks",
                median(timing.value_count for timing in timings),
                median(timing.cpu_time_s for timing in timings),
            )

    octa_paths = _list_images(data_directory / "octa/synthetic_vessels", image_count)
    octa_analyses = [_analyze_octa_image(path) for path in octa_paths]
    octa_452_specs = [
        spec
        for spec in BIOMARKER_SPECS
        if spec.name in FEATURE_SETS["octa-452"] and "octa" in spec.modalities
    ]
    for label, specs in (
        (f"Retinome, OCTA, six projections of {_OCTA_SIZE_PX} px", BIOMARKER_SPECS),
        ("Retinome, OCTA, the `octa-452` set only", octa_452_specs),
    ):
        value_count = sum("octa" in spec.modalities for spec in specs)
        print_row(label, value_count, _time_analyses(octa_analyses, specs))

    scale_factor = _LARGE_IMAGE_SIZE_PX / max(fundus_analyses[0].image.shape)
    print_row(
        f"Retinome, fundus, {_LARGE_IMAGE_SIZE_PX} px ({scale_factor**2:.1f} times the pixels)",
        fundus_value_count,
        _time_analyses(_upscale_analysis(analysis, scale_factor) for analysis in fundus_analyses),
    )


def _list_images(dataset_directory: Path, count: int) -> list[Path]:
    return sorted((dataset_directory / "images").iterdir())[:count]


def _analyze_octa_image(path: Path) -> Analysis:
    pixels = cv2.resize(read_path(path).pixels, (_OCTA_SIZE_PX, _OCTA_SIZE_PX))
    image = Image(pixels, projections=dict.fromkeys(OCTA_500_PROJECTIONS, pixels))
    return run_pipeline(image, ImageMetadataOverrides(modality="octa", fov_mm=3, eye="R"))


def _upscale_analysis(analysis: Analysis, scale_factor: float) -> Analysis:
    """Return `analysis` with its image and segmentation resized by `scale_factor`."""
    image, segmentation = analysis.image, analysis.segmentation
    pixels = cv2.resize(image.pixels, None, fx=scale_factor, fy=scale_factor)
    height, width = pixels.shape[:2]
    spacing = image.spacing and Spacing(*(length_um / scale_factor for length_um in image.spacing))
    fovea = segmentation.fovea
    upscaled_segmentation = Segmentation(
        resample_mask(segmentation.fov_mask, width, height),
        {name: resample_mask(mask, width, height) for name, mask in segmentation.masks.items()},
        fovea and Point(fovea.x * scale_factor, fovea.y * scale_factor),
    )
    upscaled_image = replace(image, pixels=pixels, spacing=spacing)
    return Analysis(upscaled_image, upscaled_segmentation, analysis.result)


def _time_analyses(
    analyses: Iterable[Analysis], specs: Sequence[BiomarkerSpec] = BIOMARKER_SPECS
) -> float:
    """Return the median CPU seconds that extracting `specs` takes for one of `analyses`."""

    def time_extraction(analysis: Analysis) -> float:
        start_time = time.process_time()
        extract_biomarkers(analysis.image, analysis.segmentation, specs)
        return time.process_time() - start_time

    return median(
        median(time_extraction(analysis) for _ in range(_REPEAT_COUNT)) for analysis in analyses
    )


if __name__ == "__main__":
    typer.run(main)
