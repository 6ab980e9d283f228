"""The `study.json` of a fixed table."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

from retinome_cli.main import app

SUBJECT_COUNT = 120
FEATURE_EFFECTS = (2.0, 1.2, 0, 0, 0, 0)
# Estimates depend on which subjects share a fold, which is not part of the contract.
MAX_METRIC_ERROR = 0.04


@pytest.fixture(scope="module")
def studies(tmp_path_factory, load_expected):
    """The actual and the expected study, as JSON."""
    directory = tmp_path_factory.mktemp("golden_study")
    rng = np.random.default_rng(0)
    lines = ["patient,diagnosis," + ",".join(f"feature_{name}" for name in "abcdef")]
    for subject in range(SUBJECT_COUNT):
        is_case = subject % 2
        subject_means = rng.normal(np.multiply(FEATURE_EFFECTS, is_case))
        for row in rng.normal(subject_means, 0.1, (2, len(FEATURE_EFFECTS))):
            cells = [f"p{subject}", ("control", "case")[is_case], *map("{:.4f}".format, row)]
            lines.append(",".join(cells))
    table_path = directory / "table.csv"
    table_path.write_text("\n".join(lines))
    options = ["--label", "diagnosis", "--subject", "patient", "--out", str(directory / "golden")]
    CliRunner().invoke(app, ["study", str(table_path), *options], catch_exceptions=False)
    actual = json.loads((directory / "golden/study.json").read_text("utf-8"))
    del actual["code_version"]
    return actual, load_expected("study", actual)


def test_study_structure_is_unchanged(studies):
    actual, expected = studies
    assert list(actual) == list(expected)
    for field in ("format", "recipe", "classes", "features", "demographics", "warnings"):
        assert actual[field] == expected[field]
    assert actual["selection"]["features"] == expected["selection"]["features"]


def test_feature_statistics_are_unchanged(studies):
    actual, expected = (flatten_json(study["statistics"]) for study in studies)
    assert actual == {
        path: pytest.approx(value, rel=1e-4) if isinstance(value, float) else value
        for path, value in expected.items()
    }


def test_performance_is_unchanged(studies):
    actual, expected = (study["performance"] for study in studies)
    for metric in ("rows", "subjects", "auroc", "auprc", "accuracy", "brier"):
        assert actual[metric] == pytest.approx(expected[metric], abs=MAX_METRIC_ERROR)


def test_top_features_are_unchanged(studies):
    actual, expected = (
        [entry["feature"] for entry in study["importance"]["ranking"][:2]] for study in studies
    )
    assert actual == expected


def flatten_json(value, path=""):
    """Return the leaves of a JSON value, by their path."""
    if not isinstance(value, dict | list):
        return {path: value}
    children = value.items() if isinstance(value, dict) else enumerate(value)
    leaves = {}
    for key, child in children:
        leaves |= flatten_json(child, f"{path}/{key}")
    return leaves
