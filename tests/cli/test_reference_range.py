"""`retinome reference-range`, from a table of controls to the percentiles that `analyze` writes."""

import csv

from typer.testing import CliRunner

from retinome_cli.main import app
from testkit.clinical_tables import DENSITY, encode_columns, make_control_columns
from testkit.dicom import make_photograph, to_bytes
from testkit.sample_images import make_fundus_image


def test_reference_range_gives_percentile_for_age_in_dicom_header(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    columns = make_control_columns(60, width_px=700) | {"weights_version": [""] * 120}
    (tmp_path / "controls.csv").write_bytes(encode_columns(columns))
    photograph = make_photograph(make_fundus_image(), PatientAge="050Y", PatientSex="M")
    (tmp_path / "eye.dcm").write_bytes(to_bytes(photograph))
    for command in (
        "reference-range controls.csv --subject patient --out clinic",
        "analyze eye.dcm --sex female --reference-range clinic --out results",
    ):
        assert CliRunner().invoke(app, command, catch_exceptions=False).exit_code == 0
    with (tmp_path / "results/biomarkers.csv").open(encoding="utf-8") as file:
        [row] = csv.DictReader(file)
    assert (float(row["patient_age_years"]), row["patient_sex"]) == (50, "F")
    assert row["range_reason:clinic"] == ""
    assert (float(row[f"percentile:clinic:{DENSITY}"]) > 50) == (float(row[DENSITY]) > 0.11)
