"""The commands of docs/tutorial.md, in order, on its simulated cohort."""

import csv
import json
import re
import shlex
from pathlib import Path

from typer.testing import CliRunner

from retinome_cli.main import app
from scripts.write_tutorial_data import write_tutorial_data

TUTORIAL = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text("utf-8")
WIDTH = "vessels.whole.width_um"


def read_association(path, biomarker):
    with Path(path).open(encoding="utf-8") as file:
        return next(row for row in csv.DictReader(file) if row["biomarker"] == biomarker)


def test_tutorial_leads_from_images_to_associations_model_and_figures(tmp_path, monkeypatch):
    write_tutorial_data(tmp_path)
    monkeypatch.chdir(tmp_path)
    assert (
        re.search(r"```csv\n(.*?)```", TUTORIAL, re.DOTALL)[1] in Path("clinical.csv").read_text()
    )
    script = "".join(re.findall(r"```sh\n(.*?)```", TUTORIAL, re.DOTALL)).replace("\\\n", "")
    for program, *arguments in map(shlex.split, script.splitlines()):
        assert program == "retinome"
        # A second process would only compete with the other tests.
        arguments += ["--jobs", "1"] if arguments[0] == "analyze" else []
        outcome = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert outcome.exit_code == 0, outcome.output

    paths = re.findall(r"`(\w+/[\w./]+)`", TUTORIAL)
    assert paths
    assert [path for path in paths if not Path(path).exists()] == []
    width = read_association("associations/associations.csv", WIDTH)
    assert (width["subject_count"], width["row_count"]) == ("22", "24")
    assert float(width["change_ci_high"]) < 0 < float(width["q_value"]) < 0.05
    assert "odds_ratio" in read_association("hypertension/associations.csv", WIDTH)
    study = json.loads(Path("model/study.json").read_bytes())
    assert study["covariates"]["gains"]["r2"]["value"] > 0
    result = json.loads(Path("new/new/result.json").read_bytes())
    assert result["abstentions"] == []
    assert result["estimates"][0]["value"] > 125
