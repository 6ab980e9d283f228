"""The output directory of `retinome study`, and an OCTA-500 directory as its input."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

from retinome.constants import PROJECTIONS
from retinome.errors import InvalidInputError
from retinome.studies.recipes import RECIPES
from retinome_cli.main import app
from testkit.cohort_factory import FAST_RECIPE, encode_csv, encode_workbook, make_dataset, make_rows
from testkit.sample_images import make_octa_image, save_image


@pytest.fixture(autouse=True)
def fast_default_recipe(monkeypatch):
    monkeypatch.setitem(RECIPES, "default", FAST_RECIPE)


def run_study(*arguments):
    return CliRunner().invoke(app, ["study", *map(str, arguments)], catch_exceptions=False).stdout


def test_study_replaces_files_of_earlier_study_but_never_its_input(tmp_path):
    dataset = make_dataset(24, feature_count=2)
    table = encode_csv(make_rows(dataset, sbp=130 + 5 * dataset.x.sum(1)))
    (tmp_path / "tables").mkdir()
    for name in ("tables/own.csv", "tables/confusion.csv", "tables/cohort.csv"):
        (tmp_path / name).write_bytes(table)
    (tmp_path / "study.json").write_text(json.dumps({"files": ["tables/confusion.csv"]}))
    options = ("--outcome", "sbp", "--subject", "patient", "--out", tmp_path)
    with pytest.raises(InvalidInputError, match="would overwrite its input"):
        run_study(tmp_path / "tables/cohort.csv", *options)
    assert (tmp_path / "tables/cohort.csv").read_bytes() == table

    stdout = run_study(tmp_path / "tables/own.csv", *options, "--adjust", "diagnosis")
    assert "Nested R² 0.9" in stdout
    assert "R² of diagnosis:" in stdout
    names = json.loads((tmp_path / "study.json").read_bytes())["files"]
    paths = {path.relative_to(tmp_path).as_posix() for path in tmp_path.glob("*/*")}
    assert paths == {*names, "tables/own.csv"} - {"predictions.csv"}


def test_study_trains_merged_classes_from_octa500_directory(tmp_path):
    root, diseases = tmp_path / "OCTA-500", ["NORMAL"] * 5 + ["AMD", "DR", "DR", "CNV", "RVO"]
    rows = [["ID", "Sex", "OS/OD", "Age", "Disease"]]
    for index, disease in enumerate(diseases):
        signal, slab = PROJECTIONS[0].upper().split("_", 1)
        path = root / f"OCTA_3mm/Projection Maps/{signal}({slab})/{10301 + index}.bmp"
        save_image(path, np.roll(make_octa_image(), index, axis=1))
        rows.append([10301 + index, "F", "OS", 50 + index, disease])
    (root / "OCTA_3mm/Text labels.xlsx").write_bytes(encode_workbook({"labels": rows}))
    options = ("--label", "disease", "--subject", "subject", "--out", tmp_path / "out")
    stdout = run_study(root, *options, "--merge", "disease=*", "--recipe", "default")
    study = json.loads((tmp_path / "out/study.json").read_bytes())
    assert "'disease' consists of AMD, CNV, DR, RVO." in stdout
    assert (study["classes"], study["classifier"]["modality"]) == (["NORMAL", "disease"], "octa")


def test_study_rejects_other_directory(tmp_path):
    with pytest.raises(InvalidInputError, match="not one of OCTA-500"):
        run_study(tmp_path, "--label", "a", "--subject", "b", "--out", tmp_path / "out")
