"""`retinome study`, from a user's files to a classifier that `analyze` applies."""

import csv
import json

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from retinome.errors import InvalidInputError
from retinome_cli.main import app
from testkit.cohort_factory import encode_csv, make_dataset, make_rows
from testkit.sample_images import make_slo_image, save_image

COLUMN_OPTIONS = ("--label", "diagnosis", "--subject", "subject")


def run_cli(*arguments):
    """Run `retinome` with `arguments` in this process, and return its stdout."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def read_json(path):
    return json.loads(path.read_text("utf-8"))


def make_subject_image(angle_degrees, scale_factor, is_case):
    """Return a rotated and scaled IR-SLO image, with wider vessels if `is_case`."""
    matrix = cv2.getRotationMatrix2D((256, 256), angle_degrees, scale_factor)
    pixels = cv2.warpAffine(make_slo_image(), matrix, (512, 512), borderMode=cv2.BORDER_REFLECT)
    return cv2.erode(pixels, np.ones((3, 3), np.uint8)) if is_case else pixels


def test_study_trains_classifier_that_analyze_applies(tmp_path):
    image_directory, results_directory = tmp_path / "images", tmp_path / "results"
    for index in range(12):
        pixels = make_subject_image(index - 6, 1 + index % 5 / 70, is_case=index % 2)
        save_image(image_directory / f"{index:02}.png", pixels)
    run_cli(
        "analyze", image_directory, "--modality", "slo", "--jobs", 1, "--out", results_directory
    )
    notes = read_json(results_directory / "00/result.json")["notes"]
    assert "No classifier is active" in " ".join(notes)

    csv_text = (results_directory / "biomarkers.csv").read_text("utf-8")
    header, *rows = csv.reader(csv_text.splitlines())
    labeled_rows = [[*row, ("HC", "MS")[index % 2], index] for index, row in enumerate(rows)]
    table_path, study_directory = tmp_path / "labeled.csv", tmp_path / "custom"
    table_path.write_bytes(encode_csv([[*header, "diagnosis", "subject"], *labeled_rows]))
    run_cli(
        "study", table_path, *COLUMN_OPTIONS, "--recipe", "fundus-npdr", "--out", study_directory
    )
    study = read_json(study_directory / "study.json")

    new_image_path = save_image(tmp_path / "new.png", make_subject_image(0.5, 1.03, is_case=True))
    options = ("--modality", "slo", "--classifier", study_directory)
    run_cli("analyze", new_image_path, *options, "--out", tmp_path / "predictions")
    result = read_json(tmp_path / "predictions/new/result.json")
    [prediction] = result["predictions"]
    explanation = prediction["explanation"]
    shap_sum = sum(contribution["shap"] for contribution in explanation["contributions"])
    assert result["provenance"]["classifiers"] == {"custom": study["classifier"]["version"]}
    assert prediction["probabilities"]["MS"] > 0.5
    assert prediction["validation"][0]["auroc"] == study["performance"]["auroc"] > 0.8
    assert explanation["base_value"] + shap_sum == pytest.approx(explanation["output"])


def test_slo_ms_recipe_matches_paper_and_flags_confounders(public_data_directory, tmp_path):
    table_path = public_data_directory / "tables/isfahan_ms_features/features.csv"
    stdout = run_cli("study", table_path, *COLUMN_OPTIONS, "--recipe", "slo-ms", "--out", tmp_path)
    study = read_json(tmp_path / "study.json")
    assert study["performance"]["auroc"] == pytest.approx(0.86, abs=0.04)
    assert study["performance"]["accuracy"] == pytest.approx(0.82, abs=0.04)
    assert len(study["features"]) == 24
    assert study["importance"]["ranking"][0]["feature"] == "fractal_dimension"
    for confounder in ("batch", "centred_on"):
        assert f"Confounder: '{confounder}'" in stdout


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        (["--recipe", "best"], "no recipe 'best'. Choose from default, slo-ms"),
        (["--ignore", "site"], "no column 'site'"),
        (["--positive", "MS"], "no class 'MS'. It has case, control"),
        (["--external", "absent.csv"], "absent.csv cannot be read"),
    ],
)
def test_study_rejects_invalid_option_before_writing(tmp_path, options, expected_message):
    table_path = tmp_path / "table.csv"
    table_path.write_bytes(encode_csv(make_rows(make_dataset())).replace(b"patient", b"subject"))
    with pytest.raises(InvalidInputError, match=expected_message):
        run_cli("study", table_path, *COLUMN_OPTIONS, "--out", tmp_path / "out", *options)
    assert not (tmp_path / "out").exists()
