"""Synthetic tables with two eyes per subject, for associations and reference ranges."""

import numpy as np

from retinome.biomarkers.catalog import DEFINITIONS_VERSION
from retinome.studies.reference_fit.curve_fit import ControlRows
from testkit.cohort_factory import encode_csv

DENSITY = "vessels.whole.density"
TORTUOSITY = "artery.whole.tortuosity_distance"


def encode_columns(columns):
    """Return a CSV file of `columns`, which maps names to values. NaN is an empty cell."""
    rows = zip(*columns.values(), strict=True)
    cells = [["" if cell != cell else cell for cell in row] for row in rows]
    return encode_csv([list(columns), *cells])


def make_clinical_columns(subject_count=100, null_feature_count=2, seed=0):
    """Return the columns of a table whose outcomes depend on age, sex and the feature `signal`.

    The outcomes are `sbp`, `disease`, and `died` after `years`. Each `null_<index>` depends on age
    and is correlated between fellow eyes, but adds nothing to age.
    """
    rng = np.random.default_rng(seed)
    subjects = np.repeat(np.arange(subject_count), 2)
    age = rng.uniform(40, 80, subject_count).round(1)
    is_male = np.arange(subject_count) % 2
    signal = rng.normal(size=subject_count)
    risk = (age - 60) / 15 + 0.4 * is_male + 0.7 * signal
    event_times = rng.exponential(10 * np.exp(-risk))
    subject_columns = {
        "patient": np.char.add("P", np.arange(subject_count).astype(str)),
        "age": age,
        "sex": np.where(is_male, "M", "F"),
        "sbp": (130 + 10 * (risk + rng.normal(size=subject_count))).round(1),
        "disease": np.where(risk + rng.logistic(size=subject_count) > 0.5, "yes", "no"),
        "died": (event_times < 8).astype(int),
        "years": np.minimum(event_times, 8),
    }
    columns = {name: values[subjects] for name, values in subject_columns.items()}
    columns["signal"] = 150 + 12 * (signal[subjects] + 0.4 * rng.normal(size=len(subjects)))
    for index in range(null_feature_count):
        subject_values = age / 20 + rng.normal(size=subject_count)
        columns[f"null_{index}"] = subject_values[subjects] + 0.5 * rng.normal(size=len(subjects))
    return columns


def make_control_columns(subject_count=120, seed=0, width_px=512):
    """Return the columns of a table of results, in which two biomarkers depend on age and sex.

    DENSITY is normal and falls with age. TORTUOSITY is lognormal above 1 and rises with age.
    """
    rng = np.random.default_rng(seed)
    subjects = np.repeat(np.arange(subject_count), 2)
    age = rng.uniform(30, 80, subject_count).round()[subjects]
    is_male = subjects % 2
    noise = 0.8 * rng.normal(size=(2, subject_count))[:, subjects]
    noise += 0.6 * rng.normal(size=noise.shape)
    constants = {
        "modality": "fundus",
        "weights_version": "fundus_vessels=ab12",
        "definitions_version": DEFINITIONS_VERSION,
        "width": width_px,
    }
    return {
        "patient": [f"P{subject}" for subject in subjects],
        "age": age,
        "sex": np.where(is_male, "male", "female"),
        **{name: [value] * len(subjects) for name, value in constants.items()},
        DENSITY: 0.14 - 0.0006 * age - 0.004 * is_male + 0.008 * noise[0],
        TORTUOSITY: 1 + 0.02 * np.exp(age / 60 + 0.6 * noise[1]),
    }


def get_control_rows(columns):
    """Return the ControlRows of the `columns` that `make_control_columns` returned."""
    sexes = np.where(columns["sex"] == "male", "M", "F")
    return ControlRows(columns["age"], sexes, np.arange(len(sexes)) // 2)
