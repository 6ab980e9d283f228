"""Time `retinome study` from process start to the finished report.

python benchmarks/studies.py DATA_DIRECTORY [CASE]...
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from retinome.biomarkers.catalog import FEATURE_SETS

_ROW_COUNT = 500
_INCOMPLETE_ROW_COUNT = 10
_LATENT_FACTOR_COUNT = 20
_DEFAULT_CASES = ["isfahan", "two-classes", "four-classes"]


def write_octa_table(path: Path, class_count: int) -> Path:
    """Write a synthetic CSV table with the `octa-452` features to `path`, and return `path`.

    The features are correlated, the class signal is weak, and 2% of rows have missing values.
    """
    rng = np.random.default_rng(0)
    feature_names = FEATURE_SETS["octa-452"]
    feature_count = len(feature_names)
    y = np.arange(_ROW_COUNT) % class_count
    factors = rng.normal(size=(_ROW_COUNT, _LATENT_FACTOR_COUNT))
    factors += 0.35 * rng.normal(size=(class_count, _LATENT_FACTOR_COUNT))[y]
    loadings = rng.normal(size=(_LATENT_FACTOR_COUNT, feature_count))
    x = factors @ loadings + 4 * rng.normal(size=(_ROW_COUNT, feature_count))
    x[:_INCOMPLETE_ROW_COUNT][rng.random((_INCOMPLETE_ROW_COUNT, feature_count)) < 0.3] = np.nan
    labels = np.take(["normal", "amd", "dr", "other"], y)
    table = pd.DataFrame(x, columns=feature_names)
    table.assign(diagnosis=labels, subject=range(_ROW_COUNT)).to_csv(path, index=False)
    return path


def get_children_cpu_time() -> float:
    """Return the total CPU seconds of this process's terminated children."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main(data_directory: Path, case_names: list[str]) -> None:
    executable = Path(sys.executable).with_name("retinome")
    with tempfile.TemporaryDirectory() as temporary_directory:
        output_directory = Path(temporary_directory)
        four_class_path = write_octa_table(output_directory / "four.csv", 4)
        cases = {
            "isfahan": ("slo-ms", data_directory / "tables/isfahan_ms_features/features.csv"),
            "two-classes": ("default", write_octa_table(output_directory / "two.csv", 2)),
            "four-classes": ("default", four_class_path),
            "full-comparison": ("octa-disease", four_class_path),
        }
        print("| Table | Recipe | Seconds | CPU seconds | AUROC |\n|---|---|---|---|---|")
        for name in case_names or _DEFAULT_CASES:
            recipe, table_path = cases[name]
            options = ["--label", "diagnosis", "--subject", "subject", "--recipe", recipe]
            start_time, start_cpu_time = time.perf_counter(), get_children_cpu_time()
            subprocess.run(
                [executable, "study", table_path, *options, "--out", output_directory],
                check=True,
                stdout=subprocess.DEVNULL,
            )
            wall_time_s = time.perf_counter() - start_time
            cpu_time_s = get_children_cpu_time() - start_cpu_time
            study = json.loads((output_directory / "study.json").read_bytes())
            auroc = study["performance"]["auroc"]
            print(f"| {name} | `{recipe}` | {wall_time_s:.0f} | {cpu_time_s:.0f} | {auroc:.2f} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
