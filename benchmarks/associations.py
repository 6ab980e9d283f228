"""Measure the speed and the null rate of associations, and the coverage of reference ranges.

OMP_NUM_THREADS=1 python -m benchmarks.associations [speed|null-rate|ranges]...
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import statsmodels.api as sm

from retinome.reference_ranges.curve import LIMIT_PERCENTILES, build_terms
from retinome.studies.associations.plan import plan_associations
from retinome.studies.associations.runner import run_associations
from retinome.studies.associations.schemas import AssociationDesign
from retinome.studies.reference_fit.curve_fit import fit_curve
from retinome.tabular.reader import read_table, read_table_file
from testkit.clinical_tables import (
    DENSITY,
    TORTUOSITY,
    encode_columns,
    get_control_rows,
    make_clinical_columns,
    make_control_columns,
)

_ROW_COUNT = 50_000
_BIOMARKER_COUNT = 500
_LOOP_BIOMARKER_COUNT = 100
_MISSING_FRACTION = 0.02
_COVARIATES = ["age", "sex", "bmi", "smoker", "hba1c"]
_NULL_COHORT_COUNT = 40
_NULL_FEATURE_COUNT = 50
_RANGE_COHORT_COUNT = 100
_DESIGNS = {
    "linear": {"outcome": "sbp"},
    "logistic": {"outcome": "disease"},
    "cox": {"outcome": "died", "time": "years"},
}


def make_large_frame() -> pd.DataFrame:
    """Return the table of the speed test: two eyes per subject, and missing values throughout."""
    rng = np.random.default_rng(1)
    columns = make_clinical_columns(_ROW_COUNT // 2, _BIOMARKER_COUNT - 1)
    for name, values in columns.items():
        if name == "signal" or name.startswith("null_"):
            is_missing = rng.random(_ROW_COUNT) < _MISSING_FRACTION
            columns[name] = np.where(is_missing, np.nan, values.round(5))
    for name in _COVARIATES[2:]:
        columns[name] = np.repeat(rng.normal(size=_ROW_COUNT // 2).round(2), 2)
    return pd.DataFrame(columns).drop(columns=["died", "years"])


def measure_speed() -> None:
    """Print the CPU seconds of the fits, of the whole command, and of a statsmodels loop."""
    frame = make_large_frame()
    design = AssociationDesign(outcome="sbp", subject="patient", adjust=_COVARIATES)
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "table.csv")
        pyarrow.csv.write_csv(pa.Table.from_pandas(frame), path)
        options = [f"--adjust={name}" for name in _COVARIATES]
        command = [Path(sys.executable).with_name("retinome"), "associate", path, *options]
        command += ["--outcome=sbp", "--subject=patient", f"--out={directory}"]
        subprocess.run(command, check=True, capture_output=True)
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        command_time_s, size_mb = usage.ru_utime + usage.ru_stime, path.stat().st_size / 1e6
        print(f"Command, on {size_mb:.0f} MB: {command_time_s:.1f} s, {usage.ru_maxrss >> 10} MiB")
        plan = plan_associations(read_table_file(path, design.columns), design)
    start_time = time.process_time()
    results = {row.biomarker: row for row in run_associations(plan).associations}
    fit_time_s = time.process_time() - start_time
    print(f"Fits of {len(results)} biomarkers, in both directions: {fit_time_s:.2f} s")

    covariates = frame[_COVARIATES].assign(sex=frame["sex"] == "M").to_numpy(float)
    terms, subjects = sm.add_constant(covariates), pd.factorize(frame["patient"])[0]
    differences = []
    start_time = time.process_time()
    for name in list(plan.features)[:_LOOP_BIOMARKER_COUNT]:
        is_present = frame[name].notna().to_numpy()
        values = frame[name].to_numpy()[is_present]
        x = np.column_stack([terms[is_present], (values - values.mean()) / values.std(ddof=1)])
        model = sm.OLS(frame["sbp"].to_numpy()[is_present], x)
        fit = model.fit(cov_type="cluster", cov_kwds={"groups": subjects[is_present]})
        row = results[name]
        differences.append((row.beta_per_sd - fit.params[-1], row.standard_error / fit.bse[-1] - 1))
    loop_time_s = (time.process_time() - start_time) * len(results) / _LOOP_BIOMARKER_COUNT
    print(
        f"statsmodels, scaled from {_LOOP_BIOMARKER_COUNT} biomarkers: {loop_time_s:.1f} s "
        f"({loop_time_s / fit_time_s:.0f} times the fits)"
    )
    print("Largest difference in beta, and relative one in SE:", np.abs(differences).max(axis=0))


def measure_null_rate() -> None:
    """Print the fraction of null features with p < 0.05, by model and number of subjects."""
    for subject_count in (12, 30, 100, 400):
        p_values = {model: [] for model in _DESIGNS}
        for seed in range(_NULL_COHORT_COUNT):
            columns = make_clinical_columns(subject_count, _NULL_FEATURE_COUNT, seed)
            table = read_table(encode_columns(columns), "table.csv")
            for model in _DESIGNS if subject_count > 12 else ["linear"]:
                design = AssociationDesign(
                    subject="patient", adjust=["age", "sex"], features=["null_*"], **_DESIGNS[model]
                )
                rows = run_associations(plan_associations(table, design)).associations
                p_values[model] += [row.p_value for row in rows if row.p_value is not None]
        rates = {
            model: f"{np.mean(np.less(values, 0.05)):.1%}"
            for model, values in p_values.items()
            if values
        }
        print(f"{subject_count} subjects: {rates}")


def measure_range_coverage() -> None:
    """Print the mean fraction of new controls below and above the limits, by cohort size."""
    held_out = make_control_columns(2000, seed=_RANGE_COHORT_COUNT)
    terms = build_terms(*get_control_rows(held_out)[:2])
    for subject_count in (40, 120, 500):
        for name in (DENSITY, TORTUOSITY):
            fractions = []
            for seed in range(_RANGE_COHORT_COUNT):
                columns = make_control_columns(subject_count, seed)
                curve = fit_curve(columns[name], get_control_rows(columns))
                low, high = (curve.compute_values(limit, terms) for limit in LIMIT_PERCENTILES)
                fractions.append(((held_out[name] < low).mean(), (held_out[name] > high).mean()))
            below, above = np.mean(fractions, axis=0)
            print(f"{subject_count} controls, {name}: {below:.1%} below, {above:.1%} above")


if __name__ == "__main__":
    sections = {
        "speed": measure_speed,
        "null-rate": measure_null_rate,
        "ranges": measure_range_coverage,
    }
    for section_name in sys.argv[1:] or sections:
        sections[section_name]()
