"""The `retinome analyze` command."""

import csv
import json
import os
import shutil
import subprocess
import sys
from unittest.mock import ANY

import numpy as np
import openpyxl
import PIL.Image
import pytest
from typer.testing import CliRunner

from retinome.batch.output_directory import write_analysis
from retinome.constants import PROJECTIONS
from retinome.errors import InvalidInputError
from retinome_cli.main import app
from testkit.sample_images import make_fundus_image, make_octa_image, make_slo_image, save_image


def invoke_analyze(*arguments, output_directory):
    command = ["analyze", *map(str, arguments), "--out", str(output_directory)]
    return CliRunner().invoke(app, command, catch_exceptions=False)


def run_analyze(*arguments, output_directory):
    """Run the command, and return the rows of biomarkers.csv by their `file` column."""
    invoke_analyze(*arguments, output_directory=output_directory)
    return {row["file"]: row for row in read_csv(output_directory / "biomarkers.csv")}


def read_csv(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


def read_result(directory):
    return json.loads((directory / "result.json").read_text("utf-8"))


@pytest.fixture
def output_directory(tmp_path):
    return tmp_path / "out"


def test_analyze_writes_row_per_input_and_directory_per_result(tmp_path, output_directory):
    save_image(tmp_path / "a/eye.png", make_fundus_image(400))
    save_image(tmp_path / "b/EYE.jpg", make_fundus_image(400)[:, ::-1])
    (tmp_path / "=cmd().png").write_text("plain text")
    (tmp_path / ".DS_Store").write_text("")
    run_analyze(tmp_path, output_directory=output_directory)
    rows = run_analyze(tmp_path, output_directory=output_directory)
    assert list(rows) == ["'=cmd().png", "a/eye.png", "b/EYE.jpg"]
    assert "not an image" in rows["'=cmd().png"]["error"]
    directories_and_eyes = [(row["folder"], row["eye"]) for row in rows.values()]
    assert directories_and_eyes[1:] == [("eye", "L"), ("EYE-2", "R")]
    density = read_result(output_directory / "eye")["biomarkers"]["vessels.whole.density"]
    assert float(rows["a/eye.png"]["vessels.whole.density"]) == density
    assert PIL.Image.open(output_directory / "eye/masks/artery.png").size == (400, 400)
    assert PIL.Image.open(output_directory / "eye/overlay.png").size == (400, 400)
    dictionary_rows = read_csv(output_directory / "dictionary.csv")
    assert {row["column"] for row in dictionary_rows} == set(rows["a/eye.png"])


def test_analyze_gives_same_table_with_one_and_two_processes(tmp_path):
    paths = [save_image(tmp_path / f"{size}.png", make_slo_image(size)) for size in (300, 320)]
    serial_rows, parallel_rows = (
        run_analyze(*paths, "--modality", "slo", "--jobs", jobs, output_directory=tmp_path / jobs)
        for jobs in ("1", "2")
    )
    for name, row in serial_rows.items():
        expected = pytest.approx(float(row["vessels.whole.density"]), rel=1e-3)
        assert float(parallel_rows[name]["vessels.whole.density"]) == expected


def test_analyze_groups_projections_and_requires_equal_sizes(tmp_path, output_directory):
    for projection in ("octa_ilm_opl", "oct_opl_bm"):
        save_image(tmp_path / f"in/eye1.{projection}.png", make_octa_image())
    save_image(tmp_path / "in/eye2.octa_full.png", make_octa_image())
    save_image(tmp_path / "in/eye2.oct_full.png", make_octa_image(200))
    rows = run_analyze(tmp_path / "in", output_directory=output_directory)
    assert list(rows) == ["eye1", "eye2"]
    assert float(rows["eye1"]["oct.opl_bm.lbp_36"]) > 0
    assert "differ in size" in rows["eye2"]["error"]


def test_analyze_matches_masks_by_structure_and_stem(tmp_path, output_directory):
    disc_mask = np.zeros((400, 400), bool)
    disc_mask[150:200, 40:90] = True
    image_path = save_image(tmp_path / "images/eye.jpg", make_fundus_image(400))
    save_image(tmp_path / "disc/eye.png", disc_mask)
    rows = run_analyze(tmp_path, "--masks", tmp_path, output_directory=output_directory)
    assert list(rows) == ["images/eye.jpg"]
    assert read_result(output_directory / "eye")["masks"]["disc"] == "request"
    assert np.array_equal(PIL.Image.open(output_directory / "eye/masks/disc.png"), disc_mask)
    with pytest.raises(InvalidInputError, match="No mask in"):
        run_analyze(image_path, "--masks", tmp_path / "disc", output_directory=output_directory)


def test_analyze_summary_counts_matched_masks(tmp_path, output_directory):
    for stem in ("a", "b"):
        save_image(tmp_path / f"images/{stem}.jpg", make_fundus_image(400))
    for name in ("Disc/a.png", "Disc/b_mask.png", "veins/a.png"):
        save_image(tmp_path / name, np.pad(np.ones((50, 50), bool), 175))
    result = invoke_analyze(
        tmp_path / "images", "--masks", tmp_path, output_directory=output_directory
    )
    assert "Your masks: disc for 1 of 2." in result.stdout


def test_analyze_keeps_earlier_rows_and_reuses_current_results(tmp_path, output_directory):
    first_path = save_image(tmp_path / "in/a/eye.png", make_octa_image())
    (tmp_path / "in/=text.png").write_text("plain text")
    rows = run_analyze(tmp_path / "in", output_directory=output_directory)
    result_path = output_directory / "eye/result.json"
    modification_time = result_path.stat().st_mtime_ns
    for path in (first_path, shutil.copytree(tmp_path / "in", tmp_path / "moved")):
        assert run_analyze(path, output_directory=output_directory) == rows
    other_path = save_image(tmp_path / "other/a/eye.png", make_octa_image(200))
    all_rows = run_analyze(tmp_path / "other", output_directory=output_directory)
    assert all_rows == {**rows, str(other_path): ANY}
    assert all_rows[str(other_path)]["folder"] == "eye-2"
    assert result_path.stat().st_mtime_ns == modification_time


def test_analyze_replaces_result_after_any_change(tmp_path, output_directory):
    path = save_image(tmp_path / "eye.png", make_octa_image())

    def analyze_with_scale():
        (row,) = run_analyze(path, "--fov-mm", 3, output_directory=output_directory).values()
        return float(row["um_per_px"])

    run_analyze(path, output_directory=output_directory)
    assert analyze_with_scale() == pytest.approx(3000 / 304)
    save_image(path, make_octa_image(200))
    assert analyze_with_scale() == 15
    (output_directory / "eye/overlay.png").unlink()
    analyze_with_scale()
    assert (output_directory / "eye/overlay.png").exists()


def test_analyze_resumes_killed_run(tmp_path, output_directory, monkeypatch):
    paths = [save_image(tmp_path / f"{size}.png", make_octa_image(size)) for size in (200, 220)]

    def write_first_analysis(analysis, directory):
        if directory.name == "220":
            raise KeyboardInterrupt
        write_analysis(analysis, directory)

    with monkeypatch.context() as patch:
        patch.setattr("retinome.batch.runner.write_analysis", write_first_analysis)
        assert (
            "run ended"
            in run_analyze(*paths, output_directory=output_directory)["220.png"]["error"]
        )
    (output_directory / "biomarkers.csv").unlink()
    assert "1 results reused" in invoke_analyze(*paths, output_directory=output_directory).stdout
    assert [row["error"] for row in read_csv(output_directory / "biomarkers.csv")] == ["", ""]


def test_analyze_keeps_rows_and_added_columns_of_table_without_journal(tmp_path, output_directory):
    paths = [save_image(tmp_path / f"in/{name}/eye.png", make_octa_image()) for name in "ab"]
    rows = run_analyze(tmp_path / "in", output_directory=output_directory)
    (output_directory / ".journal.jsonl").unlink()
    table_path = output_directory / "biomarkers.csv"
    lines = zip(("group", "DR", "healthy"), table_path.read_text().splitlines(), strict=True)
    table_path.write_text("\n".join(map(",".join, lines)))
    assert run_analyze(paths[1], output_directory=output_directory) == {
        "a/eye.png": rows["a/eye.png"] | {"group": "DR"},
        "b/eye.png": rows["b/eye.png"] | {"group": "healthy"},
    }
    table_path.write_text("patient;diagnosis")
    with pytest.raises(InvalidInputError, match="would be overwritten"):
        run_analyze(paths[1], output_directory=output_directory)


def test_analyze_keeps_row_without_journal_if_other_image_has_its_name(tmp_path, output_directory):
    path = save_image(tmp_path / "a/-eye.png", make_octa_image())
    rows = run_analyze(path, output_directory=output_directory)
    (output_directory / ".journal.jsonl").unlink()
    other_path = save_image(tmp_path / "b/-eye.png", make_octa_image()[::-1])
    assert run_analyze(other_path, output_directory=output_directory) == {
        **rows,
        str(other_path): ANY,
    }


def test_analyze_keeps_edits_of_table(tmp_path, output_directory):
    paths = [save_image(tmp_path / f"{name}.png", make_octa_image(200)) for name in "ab"]
    rows = run_analyze(*paths, output_directory=output_directory)
    table_path = output_directory / "biomarkers.csv"
    header, line, _ = table_path.read_text().splitlines()
    edited_text = f"site.at.visit,{header}\nKöln,{line}"
    table_path.write_text(edited_text, "cp1252", errors="replace")
    with pytest.raises(InvalidInputError, match="not valid UTF-8"):
        run_analyze(paths[0], output_directory=output_directory)
    table_path.write_text(edited_text, "utf-8")
    shutil.rmtree(output_directory / "b")
    expected_row = rows["a.png"] | {"site.at.visit": "Köln"}
    assert run_analyze(paths[0], output_directory=output_directory) == {"a.png": expected_row}
    table_path.write_text(f"{header}\n{line}")
    assert run_analyze(paths[0], output_directory=output_directory) == {"a.png": rows["a.png"]}
    assert "site.at.visit" not in (output_directory / ".journal.jsonl").read_text()


def test_analyze_replaces_row_of_scan_that_gains_projection(tmp_path, output_directory):
    for projection in ("octa_full", "octa_ilm_opl"):
        save_image(tmp_path / f"in/eye.{projection}.png", make_octa_image(200))
        assert list(run_analyze(tmp_path / "in", output_directory=output_directory)) == ["eye"]
    assert len(read_result(output_directory / "eye")["image"]["projections"]) == 2


def test_analyze_writes_beside_input_without_extension(tmp_path):
    save_image(tmp_path / "IM1.png", make_octa_image(200)).rename(tmp_path / "IM1")
    assert run_analyze(tmp_path, output_directory=tmp_path)["IM1"]["folder"] == "IM1-2"


def test_analyze_writes_row_per_symbolic_link(tmp_path, output_directory):
    path = tmp_path / "in/a/text.png"
    path.parent.mkdir(parents=True)
    path.write_text("plain text")
    (tmp_path / "in/link.png").symlink_to(path)
    (tmp_path / "in/b").symlink_to(path.parent)
    (tmp_path / "in/a/cycle").symlink_to(tmp_path / "in")
    with pytest.raises(InvalidInputError, match="No input could be analysed"):
        run_analyze(tmp_path / "in", tmp_path / "in/link.png", output_directory=output_directory)
    names = [row["file"] for row in read_csv(output_directory / "biomarkers.csv")]
    assert names == ["link.png", "a/text.png", "b/text.png"]


def test_analyze_ignores_output_of_previous_runs(tmp_path):
    save_image(tmp_path / "eye.png", make_fundus_image(400))
    for output_directory in (tmp_path / "first", tmp_path, tmp_path):
        assert list(run_analyze(tmp_path, output_directory=output_directory)) == ["eye.png"]


@pytest.mark.parametrize(
    ("subset_name", "projections_name", "masks_name", "workbook_name"),
    [
        ("OCTA_3mm", "Projection Maps", "Label", "Text labels.xlsx"),
        ("OCTA_3M", "ProjectionMaps", "OCTA_3M", "TextLabels.xlsx"),
    ],
)
def test_analyze_reads_octa500_layout(
    tmp_path, output_directory, subset_name, projections_name, masks_name, workbook_name
):
    root = tmp_path / "OCTA-500"
    projections = [name for name in PROJECTIONS if name != "octa_deep"]
    for projection in projections:
        signal, slab = projection.upper().split("_", 1)
        path = root / subset_name / projections_name / f"{signal}({slab})/10301.bmp"
        save_image(path, make_octa_image())
    for structure, height in {"FAZ": 10, "Capillary": 30, "LargeVessel": 4, "Artery": 2}.items():
        mask = np.zeros((304, 304), bool)
        mask[100 : 100 + height, 100:200] = True
        save_image(root / masks_name / f"GT_{structure}/10301.bmp", mask)
    workbook = openpyxl.Workbook()
    workbook.active.append(["ID", "Sex", "OS/OD", "Age", "Disease"])
    workbook.active.append([10301, "F", "OS", 61, "DR"])
    workbook.save(root / subset_name / workbook_name)
    (row,) = run_analyze(root, output_directory=output_directory).values()
    labels = [row[column] for column in ("subject", "sex", "age", "disease", "eye")]
    assert labels == ["10301", "F", "61", "DR", "L"]
    assert float(row["um_per_px"]) == pytest.approx(3000 / 304)
    assert float(row["faz.whole.area_px"]) == pytest.approx(1000, rel=0.01)
    assert np.sum(PIL.Image.open(output_directory / "10301/masks/capillaries.png")) == 2600
    assert read_result(output_directory / "10301")["image"]["projections"] == projections


def test_analyze_exits_with_error_and_no_traceback_if_all_inputs_fail(tmp_path):
    (tmp_path / "empty.png").touch()
    command = [sys.executable, "-c", "from retinome_cli.main import main; main()", "analyze"]
    process = subprocess.run(
        [*command, tmp_path / "empty.png", "--out", tmp_path], capture_output=True, text=True
    )
    assert process.returncode == 1
    assert "empty" in process.stderr
    assert "Traceback" not in process.stderr


def test_analyze_imports_no_unneeded_heavy_module(tmp_path):
    image_path = tmp_path / "eye.jpg"
    PIL.Image.fromarray(make_fundus_image()).save(image_path)
    # The processor is made to lack bf16, which would need PyTorch.
    code = (
        "import atexit, sys, retinome.segmentation.backends as backends, retinome_cli.main as cli;"
        "backends._may_have_bf16_cpu = lambda: False;"
        "atexit.register(lambda: print(*sys.modules)); cli.main()"
    )
    command = [sys.executable, "-c", code, "analyze", image_path, "--out", tmp_path / "out"]
    environment = {**os.environ, "RETINOME_DEVICE": "cpu"}
    output = subprocess.check_output(command, text=True, env=environment)
    assert "1 analysed" in output
    heavy_modules = (
        "fastapi matplotlib openpyxl pandas pydicom reportlab scipy.linalg scipy.ndimage "
        "scipy.spatial scipy.special scipy.stats shap sklearn sqlalchemy statsmodels sympy "
        "torch xgboost"
    )
    assert not set(heavy_modules.split()) & set(output.split())


def test_cli_import_does_not_load_heavy_dependencies():
    code = "import sys, retinome_cli.main; print(*sys.modules)"
    loaded_modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"numpy", "torch", "sqlalchemy", "fastapi"}.isdisjoint(loaded_modules)
