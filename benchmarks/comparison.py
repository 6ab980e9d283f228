"""Evaluate comparisons on DeepDRiD's test pairs, and time them.

python -m benchmarks.comparison DATA_DIRECTORY [--cache DIRECTORY] [--other-eyes N]
"""

import random
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer

from benchmarks.perturbations import simulate_retake
from benchmarks.second_images import AnalysisPair, PairSource, is_labeled_gradable
from retinome.analysis import Analysis
from retinome.biomarkers.catalog import BIOMARKER_SPECS
from retinome.biomarkers.extractor import extract_biomarkers
from retinome.comparison.biomarker_pairs import is_equal_by_construction
from retinome.comparison.comparator import compare_analyses
from retinome.comparison.registration.registrar import register_analyses
from retinome.comparison.schemas import Comparison
from retinome.images.io.reader import read_image, read_path
from retinome.pipeline import run_pipeline
from retinome.request_metadata import ImageMetadataOverrides
from retinome.runtime.allocator import raise_malloc_thresholds
from retinome.training.case import Case
from retinome.types import Segmentation

_REFERENCE_SIZE_PX = 1024
_WIDENING_FACTOR = 1.2
# About 100 µm in a photograph of 45°.
_MIN_MAIN_WIDTH_PX = 8
_TIMED_IMAGE_COUNT = 3
_TIMED_RUN_COUNT = 3
_SHARED_NAMES = {spec.name for spec in BIOMARKER_SPECS if is_equal_by_construction(spec)}


def main(
    data_directory: Path,
    cache_directory: Annotated[Path | None, typer.Option("--cache")] = None,
    other_eye_count: Annotated[int, typer.Option("--other-eyes")] = 500,
) -> None:
    raise_malloc_thresholds()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as directory:
        source = PairSource(data_directory, cache_directory or Path(directory))
        case_pairs = list(filter(is_labeled_gradable, source.list_field_pairs(("test",))))
        pairs = list(map(source.analyze_pair, case_pairs))
    _report_same_eyes(pairs)
    _report_times(pairs, source.read_cases("fundus", "deepdrid_1024", ("train",)))
    other_eyes = list(_iter_other_eyes(case_pairs, pairs))[:other_eye_count]
    registrations = [register_analyses(*pair)[0] for pair in other_eyes]
    print(f"Different eyes: {sum(bool(item.transform) for item in registrations)} of ", end="")
    named_count = sum(item.failure == "different_eyes" for item in registrations)
    print(f"{len(registrations)} match; {named_count} fail as different_eyes.")


def _report_same_eyes(pairs: Sequence[AnalysisPair]) -> None:
    comparisons: list[tuple[Comparison, float]] = [
        (comparison, _REFERENCE_SIZE_PX / max(baseline.image.shape))
        for baseline, follow_up in pairs
        if (comparison := compare_analyses(baseline, follow_up)).registration.succeeded
    ]
    residuals = [item.registration.residual_px * factor for item, factor in comparisons]
    print(f"Registered: {len(comparisons)} of {len(pairs)}.")
    print(f"Residual at 1024 px: median {np.median(residuals):.2f}, max {max(residuals):.2f}.")
    fractions = np.array([_compute_flagged_fraction(item) for item, _ in comparisons])
    print(f"Biomarkers flagged: {fractions.mean():.1%}; over 10% in {sum(fractions > 0.1)} pairs.")
    widths = [(v.width_px, factor) for item, factor in comparisons for v in item.vessels]
    print(
        f"Vessels flagged: {np.mean([w.is_significant for w, _ in widths]):.1%} of {len(widths)}."
    )
    is_detected = [
        _WIDENING_FACTOR * width.follow_up - width.baseline > width.smallest_detectable_change
        for width, factor in widths
        if width.baseline * factor >= _MIN_MAIN_WIDTH_PX
    ]
    print(f"Main vessels flagged if the follow-up were 20% wider: {np.mean(is_detected):.0%}.")
    statuses = [lesion.status for item, _ in comparisons for lesion in item.lesions]
    changed_count = statuses.count("new") + statuses.count("resolved")
    print(f"Lesions new or resolved: {changed_count} of {len(statuses)}.")


def _compute_flagged_fraction(comparison: Comparison) -> float:
    changes = comparison.biomarkers
    return np.mean([changes[name].is_significant for name in changes.keys() - _SHARED_NAMES])


def _report_times(pairs: Sequence[AnalysisPair], large_cases: list[Case]) -> None:
    """Print the CPU times of real pairs, and of large photographs with a simulated retake."""
    large_pairs = []
    for case in [case for case in large_cases if is_labeled_gradable([case])][:_TIMED_IMAGE_COUNT]:
        analyze = partial(run_pipeline, overrides=ImageMetadataOverrides(), classifiers=[])
        baseline = analyze(read_path(case.path))
        retake = simulate_retake(baseline.image.pixels, baseline.segmentation.fov_mask, 0, 1)
        large_pairs.append((baseline, analyze(read_image(retake))))
    for label, timed_pairs in (("470 px", pairs[:_TIMED_IMAGE_COUNT]), ("1024 px", large_pairs)):
        total_s = np.median([_time_call(partial(compare_analyses, *pair)) for pair in timed_pairs])
        measurement_s = np.median(
            [
                _time_call(partial(extract_biomarkers, a.image, a.segmentation))
                for a, _ in timed_pairs
            ]
        )
        print(f"{label}: {total_s:.3f} s a comparison; {measurement_s:.3f} s to measure one image.")


def _time_call(function: Callable[[], object]) -> float:
    """Return the lowest CPU time of several calls, in seconds."""
    durations = []
    for _ in range(_TIMED_RUN_COUNT):
        start_s = time.process_time()
        function()
        durations.append(time.process_time() - start_s)
    return min(durations)


def _iter_other_eyes(
    case_pairs: Sequence[list[Case]], pairs: Sequence[AnalysisPair]
) -> Iterator[AnalysisPair]:
    """Yield all pairs of fellow eyes, as they are and mirrored; then other subjects' at random.

    Two subjects' eyes are mirrored to the same side, which is the harder case.
    """
    images = [
        (case.row, analysis)
        for cases, analyses in zip(case_pairs, pairs, strict=True)
        for case, analysis in zip(cases, analyses, strict=True)
    ]
    mirrored = {row["id"]: _mirror_masks(analysis) for row, analysis in images}
    image_pairs = list(combinations(images, 2))
    random.Random(0).shuffle(image_pairs)
    image_pairs.sort(key=lambda pair: pair[0][0]["subject"] != pair[1][0]["subject"])
    for (row, analysis), (other_row, other_analysis) in image_pairs:
        is_same_subject = row["subject"] == other_row["subject"]
        is_same_side = row["eye"] == other_row["eye"]
        if not is_same_side:
            yield analysis, mirrored[other_row["id"]]
        if is_same_subject != is_same_side:
            yield analysis, other_analysis


def _mirror_masks(analysis: Analysis) -> Analysis:
    segmentation = analysis.segmentation
    fov_mask, vessels = (
        np.ascontiguousarray(mask[:, ::-1])
        for mask in (segmentation.fov_mask, segmentation.masks["vessels"])
    )
    return replace(analysis, segmentation=Segmentation(fov_mask, {"vessels": vessels}))


if __name__ == "__main__":
    typer.run(main)
