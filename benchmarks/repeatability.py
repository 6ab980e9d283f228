"""Measure each biomarker's ICC between real images and perturbed copies, and publish it.

python -m benchmarks.repeatability DATA_DIRECTORY [--images N] [--modality M]... [--no-publish]

Publishing rewrites the catalog's ICC file and the biomarker reference. The printed table also
covers simulated retakes and DeepDRiD's real image pairs.
"""

import json
import subprocess
import sys
from collections.abc import Iterable
from functools import partial
from itertools import chain, starmap, zip_longest
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer

from benchmarks.perturbations import SCALE_FACTOR, perturb_image, simulate_retake
from benchmarks.real_pairs import (
    BiomarkerPair,
    BiomarkerValues,
    analyze_image_pairs,
    extract_overlap_biomarkers,
)
from retinome.biomarkers.catalog import CATALOG, ICC_PATH
from retinome.constants import MODALITIES
from retinome.errors import RetinomeError
from retinome.geometry import get_bounding_box
from retinome.images.fov.detector import detect_fov
from retinome.images.image import Image
from retinome.images.io.reader import read_image, read_path
from retinome.pipeline import run_pipeline
from retinome.request_metadata import ImageMetadataOverrides
from retinome.runtime.allocator import raise_malloc_thresholds
from retinome.training.datasets import Case, read_cases

_DATASETS_BY_MODALITY = {
    "fundus": ["hrf", "les_av", "chase_db1", "fives", "drishti_gs", "idrid"],
    "slo": ["ravir_unlabelled", "spectralis_samples", "ravir"],
    "octa": ["fazid", "octa25k_faz"],
}
_CALIBER_BIOMARKERS = ["vessels.whole.width_dd", "artery.zone_b.crae_dd", "vein.zone_b.crve_dd"]
_VESSEL_BIOMARKERS = [
    "vessels.whole.density",
    "vessels.whole.fractal_dimension",
    "vessels.whole.tortuosity_distance",
]
_TREE_VARIANTS = [
    "vessels.whole.coarse_fractal_dimension",
    "vessels.whole.sliding_tortuosity_distance",
    "vessels.whole.resolved_width_dd",
]
_OCTA_VARIANTS = [
    "vessels.whole.coarse_fractal_dimension",
    "large_vessels.whole.sliding_tortuosity_distance",
]
HEADLINE_BIOMARKERS = {
    "fundus": [*_VESSEL_BIOMARKERS, "vessels.whole.odr", *_CALIBER_BIOMARKERS, *_TREE_VARIANTS],
    "slo": [*_VESSEL_BIOMARKERS, *_CALIBER_BIOMARKERS, *_TREE_VARIANTS],
    "octa": [*_VESSEL_BIOMARKERS, "faz.whole.area_mm2", *_OCTA_VARIANTS],
}
# The printed table flags variants below these values. A definition from the literature is fixed,
# so its ICC has no threshold.
_MIN_PERTURBED_ICC = 0.95
_MIN_RETAKE_ICC = 0.93
_MIN_PAIR_COUNT = 10
_DEFAULT_FOV_MM = 13
_LENGTH_EXPONENT_BY_UNIT = {"px": 1, "px²": 2, "1/px": -1, "1/px²": -2}


def main(
    data_directory: Path,
    image_count: Annotated[int, typer.Option("--images")] = 50,
    modalities: Annotated[list[str] | None, typer.Option("--modality")] = None,
    publish: bool = True,
) -> None:
    raise_malloc_thresholds()
    icc_file = json.loads(ICC_PATH.read_bytes())
    print("| Images | Biomarker | Pairs | ICC | Correlation | |\n|---|---|---|---|---|---|")
    for modality in modalities or MODALITIES:
        directory = data_directory / modality
        cases = select_cases(directory, _DATASETS_BY_MODALITY[modality], image_count)
        report_iccs = partial(_report_iccs, HEADLINE_BIOMARKERS[modality])
        perturbed_pairs, retake_pairs = zip(*starmap(_analyze_case, enumerate(cases)), strict=True)
        icc_file["images"][modality] = len(cases)
        icc_file["icc"][modality] = report_iccs(modality, perturbed_pairs, _MIN_PERTURBED_ICC)
        report_iccs(f"{modality}, simulated retakes", retake_pairs, _MIN_RETAKE_ICC)
        if modality == "fundus":
            analysis_pairs = analyze_image_pairs(directory / "deepdrid", image_count)
            whole_image_pairs = (
                (first.result.biomarkers, second.result.biomarkers)
                for first, second in analysis_pairs
            )
            report_iccs("fundus, real pairs", whole_image_pairs, _MIN_RETAKE_ICC)
            overlap_pairs = filter(None, starmap(extract_overlap_biomarkers, analysis_pairs))
            report_iccs("fundus, overlap of real pairs", overlap_pairs, _MIN_RETAKE_ICC)
    if publish:
        ICC_PATH.write_text(json.dumps(icc_file, indent=1) + "\n")
        subprocess.run([sys.executable, "-m", "scripts.write_biomarker_reference"], check=True)


def select_cases(directory: Path, dataset_names: list[str], count: int) -> list[Case]:
    """Return `count` cases round-robin from `dataset_names`: test, then validation, then train."""
    cases: list[Case] = []
    for split in ("test", "validation", "train"):
        cases_by_dataset = [read_cases([directory / name], split) for name in dataset_names]
        cases += filter(None, chain.from_iterable(zip_longest(*cases_by_dataset)))
    return cases[:count]


def compute_icc(first: np.ndarray, second: np.ndarray) -> float:
    """Return ICC(2,1) for two measurements per subject. A constant offset lowers it."""
    subject_count, differences = len(first), first - second
    subject_mean_square = np.var(first + second, ddof=1) / 2
    rater_mean_square = subject_count * differences.mean() ** 2 / 2
    error_mean_square = np.var(differences, ddof=1) / 2
    rater_term = 2 * (rater_mean_square - error_mean_square) / subject_count
    denominator = subject_mean_square + error_mean_square + rater_term
    return float((subject_mean_square - error_mean_square) / denominator)


def _report_iccs(
    headline_names: list[str], label: str, pairs: Iterable[BiomarkerPair], min_icc: float
) -> dict[str, float]:
    """Print a table row for each of `headline_names`, and return the ICCs of all biomarkers."""
    first, second = (pd.DataFrame(values).astype(float) for values in zip(*pairs, strict=True))
    iccs = _compute_column_iccs(first, second)
    for name in headline_names:
        pair_count = (first[name].notna() & second[name].notna()).sum()
        icc, correlation = iccs.get(name, np.nan), first[name].corr(second[name])
        is_variant = name in _TREE_VARIANTS + _OCTA_VARIANTS
        flag = "" if icc >= min_icc or not is_variant else f"below {min_icc}"
        print(f"| {label} | `{name}` | {pair_count} | {icc:.3f} | {correlation:.3f} | {flag} |")
    return iccs


def _compute_column_iccs(first: pd.DataFrame, second: pd.DataFrame) -> dict[str, float]:
    """Return the ICC of each nonconstant column that has at least `_MIN_PAIR_COUNT` pairs."""
    iccs = {}
    for name in first:
        is_complete = first[name].notna() & second[name].notna()
        first_values, second_values = first[name][is_complete], second[name][is_complete]
        if is_complete.sum() >= _MIN_PAIR_COUNT and first_values.nunique() > 1:
            iccs[name] = round(compute_icc(first_values.to_numpy(), second_values.to_numpy()), 3)
    return iccs


def _analyze_case(seed: int, case: Case) -> list[BiomarkerPair]:
    """Return the biomarkers of `case` paired with those of a perturbed copy, then of a retake."""
    image = read_path(case.path)
    fov_mask = detect_fov(image.pixels, case.modality)
    fov_mm = float(case.row.get("fov_mm") or _DEFAULT_FOV_MM)
    um_per_px = float(case.row.get("um_per_px") or 1000 * fov_mm / get_bounding_box(fov_mask).width)
    original_values = _measure_image(image, case, um_per_px, scale_factor=1)
    copies = (
        read_image(perturb(image.pixels, fov_mask, seed))
        for perturb in (perturb_image, simulate_retake)
    )
    return [
        (original_values, _measure_image(copy, case, um_per_px, SCALE_FACTOR)) for copy in copies
    ]


def _measure_image(
    image: Image, case: Case, um_per_px: float, scale_factor: float
) -> BiomarkerValues:
    """Return the biomarkers of `image`, which is `case` resized by `scale_factor`.

    `um_per_px` and the returned values are in the pixels of `case`. A refused image has none.
    """
    overrides = ImageMetadataOverrides(
        modality=case.modality,
        # The OCTA datasets lack laterality, which does not affect a sector's repeatability.
        eye="R" if case.modality == "octa" else None,
        um_per_px=um_per_px / scale_factor,
    )
    try:
        values = run_pipeline(image, overrides, classifiers=[]).result.biomarkers
    except RetinomeError as error:
        print(f"{case.path} at scale {scale_factor}: {error}", file=sys.stderr)
        return {}
    return {
        name: value and value / scale_factor ** _LENGTH_EXPONENT_BY_UNIT.get(CATALOG[name].unit, 0)
        for name, value in values.items()
    }


if __name__ == "__main__":
    typer.run(main)
