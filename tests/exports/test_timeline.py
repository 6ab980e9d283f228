"""A patient's timeline from results, as JSON and as a PDF."""

import json

import pytest
from typer.testing import CliRunner

import retinome
from retinome.errors import InvalidInputError
from retinome.exports.timeline.pdf import render_timeline_pdf
from retinome.schemas import Percentile, RangeComparison
from retinome_cli.main import app
from testkit.analysis_factory import make_analysis

DENSITY = "vessels.whole.density"
WIDTH_PX = "artery.whole.width_px"


def make_result(day, density=0.1, *, eye="L", modality="fundus", scaled=True, **image_fields):
    result = make_analysis(modality, eye, scaled).result
    fields = {"patient_id": "P1", "acquired_at": day, **image_fields}
    result.image = result.image.model_copy(update=fields)
    result.biomarkers[DENSITY] = density
    return result


def test_build_timeline_compares_first_and_last_gradable_visit():
    ungradable = make_result("2027-01-01", 0.0)
    ungradable.quality.gradable = False
    results = [make_result("2026-01-01", 0.05), make_result(None), ungradable]
    [series] = retinome.build_timeline([*results, make_result("2025-01-01")]).series
    assert [visit.analysis_id for visit in series.visits] == ["3", "0", "2", "1"]
    trend = series.biomarkers[DENSITY]
    assert trend.values == [0.1, 0.05, 0.0, 0.1]
    assert trend.change == pytest.approx(-0.05)
    assert trend.is_significant
    assert series.biomarkers[WIDTH_PX].is_significant is False
    assert series.predictions[0].probabilities["dr"] == [0.7311] * 4


def test_build_timeline_separates_what_is_not_comparable():
    results = [make_result("2025-01-01") for _ in range(2)]
    results[1].provenance.definitions = "2"
    results += [
        make_result("2025-01-01", eye="R", centering="disc"),
        make_result("2025-01-01", modality="octa"),
        make_result("2025-01-01", modality="octa", um_per_px=26),
    ]
    timeline = retinome.build_timeline(results)
    assert [len(series.visits) for series in timeline.series] == [1] * 5
    assert timeline.asymmetry == []
    with pytest.raises(InvalidInputError, match="one patient"):
        retinome.build_timeline([results[0], make_result(None, patient_id_issuer="NORTH")])


def test_build_timeline_withholds_change_between_units_and_weights():
    results = [make_result("2025-01-01", scaled=False), make_result("2026-01-01", width=999)]
    [series] = retinome.build_timeline(results).series
    assert "artery.whole.width_dd" in series.key_biomarkers
    assert "differ in size" in series.biomarkers[WIDTH_PX].reason
    assert series.biomarkers[DENSITY].change == 0
    results[1].provenance.weights = {"net": "other"}
    trend = retinome.build_timeline(results).series[0].biomarkers[DENSITY]
    assert (trend.change, trend.is_significant) == (None, None)


def test_build_timeline_has_reference_range_of_each_visit():
    results = [make_result(f"{year}-01-01") for year in (2024, 2025, 2026)]
    for result, low in zip(results[1:], (0.08, 0.07), strict=True):
        percentile = Percentile(percentile=50, low=low, high=0.2, status="within")
        result.reference_ranges = [
            RangeComparison(name="children", version="1", reason="the patient is too old"),
            RangeComparison(
                name="adults", version="1", reason=None, percentiles={DENSITY: percentile}
            ),
        ]
    timeline = retinome.build_timeline(results)
    trends = timeline.series[0].biomarkers
    assert [item and item.low for item in trends[DENSITY].reference_ranges] == [None, 0.08, 0.07]
    assert trends[WIDTH_PX].reference_ranges == [None] * 3
    assert render_timeline_pdf(timeline, [DENSITY]).count(b"/Type /Page\n") == 1


def test_build_timeline_pairs_best_images_of_one_local_day():
    results = [
        make_result("2025-01-01T00:30:00+02:00", 0.12, eye="R"),
        make_result("2025-01-01T16:00:00+02:00", 0.08),
        make_result("2025-01-01T16:01:00+02:00", 0.5),
        make_result("2025-01-02", eye="R"),
    ]
    results[1].quality.score = 0.9
    [asymmetry] = retinome.build_timeline(results).asymmetry
    difference = asymmetry.biomarkers[DENSITY]
    assert (difference.difference, difference.relative_difference) == pytest.approx((0.04, 0.4))


@pytest.mark.parametrize("days", [[], [None], ["2025-01-01"], ["2025-01-01", "2026-01-01"]])
def test_render_timeline_pdf_has_one_page(days):
    results = [
        make_result(day, eye=eye, modality=modality, patient_id="<b>山田")
        for day in days
        for eye in ("L", "R", None)
        for modality in ("fundus", "slo", "octa")
    ]
    assert render_timeline_pdf(retinome.build_timeline(results)).count(b"/Type /Page\n") == 1


def test_timeline_command_selects_patient(tmp_path):
    for name, patient_id in (("a", "P1"), ("b", "P1"), ("c", "P2")):
        (tmp_path / name).mkdir()
        result = make_result("2025-01-01", patient_id=patient_id)
        (tmp_path / name / "result.json").write_text(result.model_dump_json())
    arguments = ["timeline", str(tmp_path), "--out", str(tmp_path / "out")]
    assert isinstance(CliRunner().invoke(app, arguments).exception, InvalidInputError)
    assert CliRunner().invoke(app, [*arguments, "--patient-id", "P1"]).exit_code == 0
    [series] = json.loads((tmp_path / "out/timeline.json").read_text())["series"]
    assert len(series["visits"]) == 2
    assert (tmp_path / "out/timeline.pdf").is_file()
