"""The table that is built directly from results."""

import csv

import pytest

from retinome.biomarkers.catalog import CATALOG, DEFINITIONS_VERSION
from retinome.exports.csv_table import (
    build_results_table,
    generate_csv_lines,
    generate_dictionary_lines,
)
from retinome.exports.table_layout import ResultRow, TableColumn, TableLayout
from retinome.tabular.reader import read_table
from testkit.analysis_factory import make_analysis


@pytest.mark.parametrize("modalities", [["fundus"], ["slo", "octa"]])
def test_build_results_table_equals_csv_round_trip(modalities):
    ungradable = {"gradable": False, "reasons": ["too dark", "blurred, in part"]}
    rows = [
        ResultRow("a/1.png", make_analysis(modalities[0]).result, extra={"label": "dr"}),
        ResultRow("=2.png", make_analysis(modalities[-1], eye=None, scaled=False).result),
        ResultRow(" Zoe\u0308.png", make_analysis(modalities[0], quality=ungradable).result),
        ResultRow("4.png", None, 'It is "truncated",\nor empty.', {"label": -2.25}),
    ]
    layout = TableLayout(modalities, [TableColumn("label")])
    csv_bytes = "".join(generate_csv_lines(layout, rows)).encode()
    expected = read_table(csv_bytes, "results", ["file"])
    actual = build_results_table(iter(rows), modalities, ["label"], table_name="results")
    assert actual == expected
    assert actual["file"].cells == ["a/1.png", "=2.png", "Zoë.png", "4.png"]


def test_generate_csv_lines_gives_each_version_of_biomarker_its_own_column():
    density, width, removed = (
        f"vessels.whole.{measure}" for measure in ("density", "width_px", "width_all_px")
    )
    values_by_version = {
        "3": {density: 0.1, width: 7.0, removed: 5.0},
        DEFINITIONS_VERSION: {density: 0.2, width: 5.5},
    }
    rows = []
    for version, values in values_by_version.items():
        result = make_analysis(biomarkers=values).result
        result.provenance.definitions = version
        rows.append(ResultRow("a.png", result))
    layout = TableLayout(["fundus"], definitions_versions=values_by_version)
    old_row, new_row = csv.DictReader(generate_csv_lines(layout, rows))
    names = (density, width, f"{width}_v2", removed)
    assert [old_row[name] for name in names] == ["0.1", "", "7.0", "5.0"]
    assert [new_row[name] for name in names] == ["0.2", "5.5", "", ""]
    lines = generate_dictionary_lines(layout)
    definitions = {row["column"]: row["definition"] for row in csv.DictReader(lines)}
    assert list(definitions) == list(old_row)
    assert definitions[width] == CATALOG[width].definition
    assert definitions[f"{width}_v2"].startswith(f"Version 2 of {width}")
