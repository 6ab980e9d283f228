"""Run VascX and PVBM on Retinome's masks, in a virtual environment created on first use.

Their licenses rule them out as dependencies. Their networks are not installed, because only
feature extraction is compared.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import PIL.Image

from retinome.analysis import Analysis
from retinome.biomarkers.extractor import extract_biomarkers
from retinome.constants import Structure
from retinome.images.image import Image
from retinome.types import Point, Segmentation

_VENV_DIRECTORY = Path(__file__).parents[1] / ".venv-peers"
_VENV_PYTHON = _VENV_DIRECTORY / "bin/python"
_RUNNER_PATH = Path(__file__).with_name("baseline_runner.py")
_BASELINE_PACKAGES = ["retinalysis-vascx==2.1.0", "retinalysis-enface==2.0.0", "pvbm==3.0.1.8"]
_BASELINE_DEPENDENCIES = [
    *("click", "joblib", "matplotlib", "networkx", "numba", "numpy<3", "opencv-python-headless<5"),
    *("pandas<3", "pillow<12", "pydicom", "scikit-image", "scikit-learn", "sortedcontainers"),
    *("tqdm", "typing_extensions"),
]
_SINGLE_THREAD_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
}
_CASE_STRUCTURES: tuple[Structure, ...] = ("vessels", "artery", "vein", "disc")

Baseline = Literal["vascx", "pvbm"]


class BaselineReport(NamedTuple):
    """The CPU time for one image after a warm-up, and the finite feature values by name."""

    cpu_time_s: float
    features: dict[str, float]

    @property
    def value_count(self) -> int:
        return len(self.features)


def time_baseline(baseline: Baseline, analyses: Sequence[Analysis]) -> list[BaselineReport]:
    """Return the report of `baseline` for each of `analyses`, without using a cache.

    Each must be a fundus analysis with a disc and a fovea.
    """
    with tempfile.TemporaryDirectory() as temporary_directory:
        case_directories = [Path(temporary_directory, str(index)) for index in range(len(analyses))]
        for analysis, case_directory in zip(analyses, case_directories, strict=True):
            write_case(analysis.image, analysis.segmentation, case_directory)
        return run_baseline(baseline, case_directories)


def run_baseline(baseline: Baseline, case_directories: Sequence[Path]) -> list[BaselineReport]:
    """Return the report of `baseline` for each case. A report is cached in its case's directory."""
    report_paths = [directory / f"{baseline}.json" for directory in case_directories]
    if pending_directories := [path.parent for path in report_paths if not path.exists()]:
        _install_baselines()
        subprocess.run(
            [_VENV_PYTHON, _RUNNER_PATH, baseline, *pending_directories],
            check=True,
            env=os.environ | _SINGLE_THREAD_ENVIRONMENT,
        )
    return [BaselineReport(**json.loads(path.read_text())) for path in report_paths]


def _install_baselines() -> None:
    stamp_path = _VENV_DIRECTORY / "installed.txt"
    requirements = "\n".join(_BASELINE_PACKAGES + _BASELINE_DEPENDENCIES)
    if stamp_path.exists() and stamp_path.read_text() == requirements:
        return
    subprocess.run([sys.executable, "-m", "venv", _VENV_DIRECTORY], check=True)
    pip_install = [str(_VENV_PYTHON), "-m", "pip", "install", "--quiet", "--no-warn-conflicts"]
    subprocess.run([*pip_install, *_BASELINE_DEPENDENCIES], check=True)
    subprocess.run([*pip_install, "--no-deps", *_BASELINE_PACKAGES], check=True)
    stamp_path.write_text(requirements)


def write_case(image: Image, segmentation: Segmentation, case_directory: Path) -> None:
    """Write `image`, its masks and its landmarks, padded to a square as VascX requires."""
    masks, fovea = segmentation.masks, segmentation.fovea
    disc = extract_biomarkers(image, segmentation, specs=[]).disc
    if disc is None or fovea is None:
        raise ValueError(f"The baselines need a disc and a fovea, but got {disc=} and {fovea=}.")
    height, width = image.shape
    size_px = max(height, width)
    top, left = (size_px - height) // 2, (size_px - width) // 2
    arrays = {
        **{name: masks[name] * 255 for name in _CASE_STRUCTURES},
        "artery_vein": masks["artery"] + 2 * masks["vein"],
        "fov": segmentation.fov_mask * 255,
        "photograph": image.pixels,
    }
    case_directory.mkdir(parents=True, exist_ok=True)
    for name, array in arrays.items():
        padded_array = np.zeros((size_px, size_px, *array.shape[2:]), np.uint8)
        padded_array[top : top + height, left : left + width] = array
        PIL.Image.fromarray(padded_array).save(case_directory / f"{name}.png", compress_level=1)
    padded_landmarks = {
        "fovea": [fovea.x + left, fovea.y + top],
        "disc": [disc.x + left, disc.y + top, disc.diameter_px / 2],
    }
    (case_directory / "landmarks.json").write_text(json.dumps(padded_landmarks))


def read_case(case_directory: Path) -> tuple[Image, Segmentation]:
    """Return the padded image and segmentation that `write_case` wrote to `case_directory`."""

    def read_png(name: str) -> np.ndarray:
        return np.array(PIL.Image.open(case_directory / f"{name}.png"))

    fovea = Point(*json.loads((case_directory / "landmarks.json").read_text())["fovea"])
    masks = {name: read_png(name) > 0 for name in _CASE_STRUCTURES}
    return Image(read_png("photograph"), "fundus"), Segmentation(read_png("fov") > 0, masks, fovea)
