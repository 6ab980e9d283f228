"""The manifest, the tables and the contact sheet of `retinome analyze`, with synthetic results."""

import csv
from datetime import date

import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from retinome.batch import runner
from retinome.batch.manifest_records import NO_IMAGE_ERROR
from retinome.biomarkers.catalog import CATALOG
from retinome.errors import InvalidInputError
from retinome.inputs.correction_archive import CorrectionArchive
from retinome.tabular.number_parser import NumberParser
from retinome.tabular.reader import read_table_file
from retinome_cli.main import app
from testkit.analysis_factory import make_analysis
from testkit.browser import open_browser_page
from testkit.cohort_factory import encode_workbook

DENSITY = "vessels.whole.density"


class Workspace:
    """Input files that hold their own density, and the metadata that each was analyzed with."""

    def __init__(self, root):
        self.root, self.output_directory, self.metadata_by_name = root, root / "out", {}

    def add_images(self, *names, density=0.1):
        for name in names:
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(str(density))

    def analyze_item(self, item, result_directory, overrides, classifiers):
        metadata = self.metadata_by_name[item.name] = item.merge_metadata(overrides)
        density = float(item.path.read_text())
        quality = {"gradable": True, "reasons": [], "score": 1 - density}
        analysis = make_analysis(eye=metadata.eye, quality=quality, biomarkers={DENSITY: density})
        analysis.result.image.patient_id = metadata.patient_id
        analysis.result.image.um_per_px = metadata.um_per_px
        return analysis, CorrectionArchive()

    def run(self, sheet=None, *options, directory="images", sheet_name="sheet.csv"):
        """Run the command with the manifest `sheet`, and return the table's rows by `file`."""
        self.metadata_by_name = {}
        arguments = [self.root / directory, "--out", self.output_directory, "--jobs", 1, *options]
        if sheet is not None:
            data = sheet.encode() if isinstance(sheet, str) else sheet
            (self.root / sheet_name).write_bytes(data)
            arguments += ["--manifest", self.root / sheet_name]
        command = ["analyze", *map(str, arguments)]
        self.output = CliRunner().invoke(app, command, catch_exceptions=False).output
        with (self.output_directory / "biomarkers.csv").open(newline="") as file:
            return {row["file"]: row for row in csv.DictReader(file)}


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    workspace = Workspace(tmp_path)
    monkeypatch.setattr(runner, "_analyze_item", workspace.analyze_item)
    monkeypatch.setattr(runner, "hash_pipeline", lambda *arguments: "pipeline")
    workspace.add_images("images/a.png", "images/b.png")
    return workspace


def select_cells(rows, column_name):
    return {name: row[column_name] for name, row in rows.items()}


def test_manifest_sets_metadata_and_copies_cells_unchanged(workspace):
    sheet = (
        "file;Eye;patient_id;um_per_px;sbp;size;visit;height;notes;age\n"
        "b;OS;007;12,345;120,5;1,750;31.03.2026;180;=1+1;61\n"
        "images\\a.png;;008;;-2,25;1,625;01.04.2026;;;\n"
    )
    rows = workspace.run(sheet, "--eye", "R", "--fov-mm", 12, sheet_name="images/sheet.csv")
    expected = {"eye": "L", "patient_id": "007", "um_per_px": 12.345}
    assert workspace.metadata_by_name["b.png"].model_dump(exclude_none=True) == expected
    assert workspace.metadata_by_name["a.png"].fov_mm == 12
    assert select_cells(rows, "eye") == {"a.png": "R", "b.png": "L"}
    names = ("patient_id", "sbp", "visit", "labels.height", "height", "labels.notes")
    expected_cells = ["007", "120,5", "31.03.2026", "180", "203", "'=1+1"]
    assert [rows["b.png"][name] for name in names] == expected_cells
    assert "height is copied as labels.height" in workspace.output
    for file_name in ("biomarkers.csv", "biomarkers.parquet"):
        table = read_table_file(workspace.output_directory / file_name)
        parser = NumberParser(table)
        values = [parser.parse_column(table[name])[1] for name in ("size", "um_per_px", "height")]
        assert values == [1.75, 12.345, 180]
    row = pq.read_table(workspace.output_directory / "biomarkers.parquet").to_pylist()[1]
    names = ("patient_id", "age", "labels.notes", "gradable", "probability:fundus-dr:dr")
    assert [row[name] for name in names] == ["007", 61, "=1+1", True, 0.7311]


def test_manifest_keeps_dates_and_leading_zeros_of_workbook(workspace):
    def pad_id(workbook):
        workbook["visits"]["B2"].number_format = "0000"

    sheet_rows = [["file", "patient_id", "acquired_at"], ["a", 7, date(2026, 3, 31)]]
    rows = workspace.run(encode_workbook({"visits": sheet_rows}, pad_id), sheet_name="sheet.xlsx")
    assert [rows["a.png"][name] for name in sheet_rows[0][1:]] == ["0007", "2026-03-31"]


def test_manifest_reports_rows_without_image_and_images_without_row(workspace):
    rows = workspace.run("file,sbp\na.png,120\nc.png,130\n,140\n")
    expected = {"a.png": "120", "b.png": "", "c.png": "130", "(row 4)": "140"}
    assert select_cells(rows, "sbp") == expected
    assert rows["c.png"]["error"] == NO_IMAGE_ERROR
    assert "Inputs without a row in sheet.csv: b.png." in workspace.output
    assert "without an image among the inputs: c.png, (row 4)." in workspace.output
    workspace.add_images("images/c.png")
    rows = workspace.run("file,sbp\na.png,120\nc.png,130\n")
    assert select_cells(rows, "error") == {"a.png": "", "b.png": "", "c.png": ""}
    assert list(workspace.metadata_by_name) == ["c.png"]


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("file,sbp\nc.png,1\n", "matches several images: x/c.png, y/c.png"),
        ("file,sbp\na,1\nimages/a.png,2\n", "duplicate of row 2"),
        ("file,sbp\nd.png,1\n", "No row of sheet.csv names an input"),
        ("file,eye\na.png,both\n", "cell B2"),
        ("name,sbp\na.png,1\n", "needs a column 'file'"),
    ],
)
def test_manifest_is_rejected_before_any_analysis(workspace, sheet, message):
    workspace.add_images("images/x/c.png", "images/y/c.png")
    with pytest.raises(InvalidInputError, match=message):
        workspace.run(sheet)
    assert not workspace.output_directory.exists()


def test_changed_manifest_updates_cells_and_reanalyzes_only_changed_metadata(workspace):
    workspace.run("file,eye,sbp,old\na,L,120,x\nb,L,130,y\n")
    rows = workspace.run("file,eye,SBP\na,L,\nb,R,135\n")
    assert list(workspace.metadata_by_name) == ["b.png"]
    assert select_cells(rows, "SBP") == {"a.png": "", "b.png": "135"}
    assert not {"old", "sbp"} & rows["a.png"].keys()
    assert select_cells(workspace.run("file,SBP\na,110\n"), "SBP") == {"a.png": "110", "b.png": ""}


def test_manifest_keeps_rows_of_earlier_runs_apart(workspace):
    workspace.add_images("more/c.png", "site/d.png")
    sheet = "file,sbp\na.png,1\nb.png,2\nc.png,3\n"
    workspace.run(sheet)
    rows = workspace.run(sheet.replace("1", "9"), directory="more")
    assert select_cells(rows, "sbp") == {"a.png": "9", "b.png": "2", "c.png": "3"}
    rows = workspace.run("file,sbp\nd.png,4\na.png,5\n", directory="site", sheet_name="site.csv")
    assert [rows[name]["sbp"] for name in ("a.png", "d.png", "a.png-2")] == ["9", "4", "5"]


def test_earlier_table_as_manifest_adds_no_copy_of_results(workspace):
    expected = workspace.run("file,sbp,um_per_px,patient_id\na,1,12,P1\nb,2,12,P2\n")
    assert workspace.run((workspace.output_directory / "biomarkers.csv").read_bytes()) == expected


def test_analyze_keeps_columns_that_user_added_to_table_of_first_release(workspace):
    workspace.output_directory.mkdir()
    table = "file,folder,error,modality,notes,patient_id\na.png,a,,fundus,blurred,P1\n"
    (workspace.output_directory / "biomarkers.csv").write_text(table)
    for _ in range(2):
        row = workspace.run()["a.png"]
        assert (row["labels.notes"], row["notes"], row["patient_id"]) == ("blurred", "", "P1")
        assert not [name for name in row if name.startswith("labels.") and name != "labels.notes"]


def test_contact_sheet_sorts_filters_and_shows_thumbnails_offline(workspace):
    for number in range(8):
        workspace.add_images(f"images/{number}.png", density=0.1 + number / 500)
    workspace.add_images("images/<b> #%é.png", density=0.01)
    workspace.run("file,sbp\na,1\nmissing,2\n")
    (workspace.output_directory / "7/thumbnail.jpg").unlink()
    workspace.run("file,sbp\na,1\nmissing,2\n")
    with open_browser_page() as page:
        urls = []
        page.on("request", lambda request: urls.append(request.url))
        page.goto((workspace.output_directory / "contact_sheet.html").as_uri())
        names, first_image = page.locator("h2"), page.locator("img").first
        expect(names.first).to_have_text("7.png")
        expect(names.last).to_have_text("missing")
        expect(first_image).to_have_js_property("naturalWidth", 227)
        page.get_by_label("Sort by").select_option("outlier")
        expect(names.first).to_have_text("<b> #%é.png")
        expect(first_image).to_have_js_property("naturalWidth", 227)
        page.get_by_label("Show").select_option("outlier")
        expect(names).to_have_count(1)
    assert all(url.startswith("file:") for url in urls)


@pytest.mark.parametrize("file_name", ["biomarkers.csv", "biomarkers.parquet"])
def test_associate_reads_output_and_tests_only_biomarkers(workspace, file_name):
    lines = ["file;patient_id;sbp;height;glucose"]
    for number in range(24):
        workspace.add_images(f"cohort/{number}.png", density=0.1 + (number + number % 3) / 500)
        lines.append(f"{number};{number:03};{120 + number},5;1,{60 + number * 7 % 24};{number % 5}")
    workspace.run("\n".join([*lines, "missing;099;130,5;1,70;3"]), directory="cohort")
    directory = workspace.root / "associations"
    options = ["--outcome", "sbp", "--subject", "patient_id", "--adjust", "height", "--out"]
    command = ["associate", str(workspace.output_directory / file_name), *options, str(directory)]
    CliRunner().invoke(app, command, catch_exceptions=False)
    table = read_table_file(directory / "associations.csv")
    assert (table["biomarker"].cells[0], table["row_count"].cells[0]) == (DENSITY, "24")
    assert set(table["biomarker"].cells) <= CATALOG.keys()
    assert "labels.height" in (directory / "associations.json").read_text()
