"""Measure the agreement of the biomarkers with VascX and PVBM on the same masks.

python -m benchmarks.agreement DATA_DIRECTORY [--images N] [--cache DIRECTORY]

Prints the tables of docs/other-tools.md. The cases and the baselines' features are cached; delete
the cache after a change to the cases or to `baseline_runner.py`.
"""

from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import pandas as pd
import typer

from benchmarks.baselines import Baseline, read_case, run_baseline, write_case
from retinome.biomarkers.catalog import BIOMARKER_SPECS
from retinome.biomarkers.extractor import extract_biomarkers
from retinome.images.image import Image
from retinome.pipeline import run_pipeline
from retinome.request_metadata import ImageMetadataOverrides
from retinome.training.datasets import Case, read_cases
from retinome.types import Point, Segmentation
from testkit.shapes import draw_ellipse, draw_vessels, make_ray, paint_vessels

_DATASET_NAMES = ["fundus_avseg", "hrf_1331", "les_av"]
# VascX accepts no other size.
_IMAGE_SIZE_PX = 1024
# Under 0.5, so that a vessel of 1 px stays connected when it is downscaled.
_MIN_PIXEL_COVERAGE = 1 / 3
# Retinome's name and the baseline's. {} stands for the structure, as each tool spells it.
_MATCHING_COLUMNS: dict[Baseline, list[tuple[str, str]]] = {
    "vascx": [
        ("{}.whole.width_px", "lw_diam_{}"),
        ("artery.zone_b.crae_px", "full_cre_arteries"),
        ("vein.zone_b.crve_px", "full_cre_veins"),
        ("{}.macula.density", "vd_etdrs_full_{}"),
        ("{}.whole.tortuosity_distance", "lw_tort_dist_{}"),
        ("{}.macula.tortuosity_distance", "lw_tort_dist_etdrs_full_{}"),
        ("{}.whole.tortuosity_curvature", "lw_tort_curv_{}"),
        ("{}.whole.bifurcation_angle", "bifangle_{}"),
        ("{}.whole.temporal_angle", "temporal_angle_{}"),
        ("vessels.whole.sparsity", "mean_sparsity"),
        ("disc.whole.fovea_distance_px", "disc_fovea_distance"),
    ],
    "pvbm": [
        ("{}.whole.density", "area_{}"),
        ("{}.whole.length_density_per_px", "overall_length_{}"),
        ("artery.zone_b.crae_px", "craek_artery"),
        ("vein.zone_b.crve_px", "crvek_vein"),
        ("{}.whole.tortuosity_distance", "tortuosity_index_{}"),
        ("{}.whole.bifurcation_angle", "median_branching_angle_{}"),
        ("{}.whole.fractal_dimension_mask", "D0_{}"),
        ("{}.whole.multifractal_d0", "D0_{}"),
        ("{}.whole.multifractal_d1", "D1_{}"),
        ("{}.whole.multifractal_d2", "D2_{}"),
    ],
}
_STRUCTURE_NAMES = {
    "vascx": {"artery": "arteries", "vein": "veins"},
    "pvbm": {"artery": "artery", "vein": "vein"},
}
_DRAWN_BIFURCATION_ANGLES_DEG = (40, 70, 100, 120)
_DRAWN_ARCADE_ANGLES_DEG = (-50, 55)


def main(
    data_directory: Path,
    images_per_dataset: Annotated[int, typer.Option("--images")] = 17,
    cache_directory: Annotated[Path, typer.Option("--cache")] = Path("build/agreement"),
) -> None:
    case_directories = [
        directory
        for name in _DATASET_NAMES
        for directory in _prepare_cases(
            data_directory / "fundus" / name, cache_directory, images_per_dataset
        )
    ]
    tables = _measure_cases(case_directories)
    dataset_names = pd.Series([directory.parent.name for directory in case_directories])
    for baseline in _MATCHING_COLUMNS:
        print(f"| Retinome | {baseline} | Pairs | r | Median, Retinome | Median, {baseline} |")
        print("|---|---|---|---|---|---|")
        for name, baseline_name in _list_column_pairs(baseline):
            pairs = pd.concat([tables["retinome"][name], tables[baseline][baseline_name]], axis=1)
            print(f"| `{name}` | `{baseline_name}` | {_format_agreement(pairs, dataset_names)} |")
        print()
    _report_drawn_trees(cache_directory / "drawn")


def _measure_cases(case_directories: list[Path]) -> dict[str, pd.DataFrame]:
    """Return the table of "retinome" and of each baseline, with one row per case."""
    rows = [_extract_case_biomarkers(directory) for directory in case_directories]
    tables = {"retinome": pd.DataFrame(rows, dtype=float)}
    for baseline in _MATCHING_COLUMNS:
        reports = run_baseline(baseline, case_directories)
        table = pd.DataFrame([report.features for report in reports])
        column_names = sorted({name for _, name in _list_column_pairs(baseline)})
        tables[baseline] = table.reindex(columns=column_names)
    return tables


def _extract_case_biomarkers(case_directory: Path) -> dict[str, float | None]:
    """Return the biomarkers, and the multifractal dimensions of the artery and the vein mask.

    The catalog has the latter only for `vessels`, so each mask is measured under that name.
    """
    image, segmentation = read_case(case_directory)
    values = extract_biomarkers(image, segmentation).values
    specs = [spec for spec in BIOMARKER_SPECS if spec.measure.name.startswith("multifractal")]
    for structure in ("artery", "vein"):
        single_tree = replace(segmentation, masks={"vessels": segmentation.masks[structure]})
        for name, value in extract_biomarkers(image, single_tree, specs).values.items():
            values[name.replace("vessels", structure)] = value
    return values


def _list_column_pairs(baseline: Baseline) -> list[tuple[str, str]]:
    pairs = (
        (name.format(structure), baseline_name.format(baseline_structure))
        for name, baseline_name in _MATCHING_COLUMNS[baseline]
        for structure, baseline_structure in _STRUCTURE_NAMES[baseline].items()
    )
    return list(dict.fromkeys(pairs))


def _format_agreement(pairs: pd.DataFrame, dataset_names: pd.Series) -> str:
    """Return the count of complete `pairs`, their correlation and their two medians.

    Each data set's mean is subtracted first, since differences between cameras would inflate r.
    """
    pairs = pairs.dropna()
    correlation = (pairs - pairs.groupby(dataset_names).transform("mean")).corr().iloc[0, 1]
    medians = " | ".join(
        f"{median:,.0f}" if median >= 1000 else f"{median:.4g}" for median in pairs.median()
    )
    return f"{len(pairs)} | {correlation:.2f} | {medians}"


def _report_drawn_trees(cache_directory: Path) -> None:
    """Print each tool's values beside the true ones, for the veins of the drawn trees."""
    directories = [cache_directory / str(degrees) for degrees in _DRAWN_BIFURCATION_ANGLES_DEG]
    for degrees, directory in zip(_DRAWN_BIFURCATION_ANGLES_DEG, directories, strict=True):
        write_case(*_draw_tree(degrees), directory)
    tables = _measure_cases(directories)
    true_values = {
        "vein.whole.bifurcation_angle": _DRAWN_BIFURCATION_ANGLES_DEG,
        "vein.whole.temporal_angle": [np.ptp(_DRAWN_ARCADE_ANGLES_DEG)] * len(directories),
        "vein.whole.tortuosity_distance": [1] * len(directories),
    }
    print("| Drawn trees | True | Retinome | vascx | pvbm |\n|---|---|---|---|---|")
    for name, values in true_values.items():
        columns = [values, tables["retinome"][name]]
        for baseline in _MATCHING_COLUMNS:
            columns.append(tables[baseline].get(dict(_list_column_pairs(baseline)).get(name), []))
        cells = (", ".join(f"{value:.4g}" for value in column) for column in columns)
        print(f"| `{name}` | {' | '.join(cells)} |")


def _draw_tree(bifurcation_angle_deg: float) -> tuple[Image, Segmentation]:
    """Return straight trunks with side branches at `bifurcation_angle_deg`, as arteries and veins.

    Beside the two arcades, a shorter and slightly wider trunk runs to the periphery.
    """
    disc_center, fovea = 400 + 512j, Point(700, 512)
    curves, widths = [make_ray(disc_center, -88, 0, 300)], [11]
    for degrees in _DRAWN_ARCADE_ANGLES_DEG:
        curves.append(make_ray(disc_center, degrees, 0, 520))
        widths.append(10)
        for distance_px in (190, 270, 350, 430):
            origin = make_ray(disc_center, degrees, 0, distance_px)[-1]
            branch_degrees = degrees - np.sign(degrees) * bifurcation_angle_deg
            curves.append(make_ray(origin, branch_degrees, 0, 90))
            widths.append(5)
    vessels = draw_vessels(_IMAGE_SIZE_PX, curves, widths)
    disc = draw_ellipse(_IMAGE_SIZE_PX, disc_center, 55)
    masks = {"vessels": vessels, "artery": vessels, "vein": vessels, "disc": disc}
    return Image(paint_vessels(vessels), "fundus"), Segmentation(np.ones_like(disc), masks, fovea)


def _prepare_cases(dataset_directory: Path, cache_directory: Path, count: int) -> list[Path]:
    """Return the case directories of the first `count` train rows that have a disc and a fovea."""
    directories = (
        _prepare_case(case, cache_directory / case.dataset / case.row["id"])
        for case in read_cases([dataset_directory], "train")
    )
    return list(islice(filter(None, directories), count))


def _prepare_case(case: Case, case_directory: Path) -> Path | None:
    if not (case_directory / "landmarks.json").exists():
        masks = {
            name: _resize_array(case.read_mask(name).astype(np.float32)) > _MIN_PIXEL_COVERAGE
            for name in ("vessels", "artery", "vein")
        }
        image = Image(_resize_array(case.read_pixels()))
        overrides = ImageMetadataOverrides(modality="fundus")
        analysis = run_pipeline(image, overrides, masks, classifiers=[])
        if not (analysis.result.landmarks.disc and analysis.result.landmarks.fovea):
            return None
        write_case(analysis.image, analysis.segmentation, case_directory)
    return case_directory


def _resize_array(array: np.ndarray) -> np.ndarray:
    scale_factor = _IMAGE_SIZE_PX / max(array.shape[:2])
    return cv2.resize(array, None, fx=scale_factor, fy=scale_factor, interpolation=cv2.INTER_AREA)


if __name__ == "__main__":
    typer.run(main)
