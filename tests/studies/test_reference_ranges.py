"""Reference ranges: their calibration, their controls, and the percentiles of a result."""

import numpy as np
import pypdfium2
import pytest

from retinome.backend.cohorts.sheet_metadata import read_sheet_overrides
from retinome.biomarkers.catalog import DEFINITIONS_VERSION
from retinome.errors import InvalidInputError
from retinome.exports.report.content import build_report
from retinome.exports.report.html import render_html
from retinome.exports.report.pdf import render_pdf
from retinome.images.io.dicom.demographics import parse_camera, parse_demographics
from retinome.reference_ranges.curve import build_terms
from retinome.reference_ranges.percentiles import add_percentiles, compare_to_range
from retinome.reference_ranges.reference_range import RANGE_FILE_NAME, ReferenceRange
from retinome.studies.reference_fit.controls import load_controls
from retinome.studies.reference_fit.curve_fit import fit_curve
from retinome.studies.reference_fit.runner import fit_reference_range
from retinome.studies.reference_fit.schemas import ReferenceDesign
from retinome.tabular.reader import read_table
from testkit.analysis_factory import UM_PER_PX, WIDTH_PX, make_analysis
from testkit.clinical_tables import (
    DENSITY,
    TORTUOSITY,
    encode_columns,
    get_control_rows,
    make_control_columns,
)
from testkit.dicom import make_dataset

CRAE_DD = "artery.zone_b.crae_dd"
LESION_COUNT = "red_lesions.whole.count"


def load(columns, **fields):
    table = read_table(encode_columns(columns), "table.csv")
    return load_controls(table, ReferenceDesign(subject="patient", **fields))


@pytest.fixture(scope="module")
def artifacts():
    columns = make_control_columns(200, width_px=WIDTH_PX)
    constants = {"um_per_px": UM_PER_PX, "dicom_camera": "Acme One", "centering": "macula"}
    columns |= {name: [value] * 400 for name, value in constants.items()}
    columns |= {CRAE_DD: columns[DENSITY], "artery.zone_b.crae_px": 100 * columns[DENSITY]}
    columns[LESION_COUNT] = np.arange(400) % 9 // 8
    return fit_reference_range(load(columns), "clinic")


@pytest.fixture
def reference_range(artifacts):
    return ReferenceRange.from_bytes(artifacts.files[RANGE_FILE_NAME])


@pytest.fixture
def analysis():
    """A woman of 50, with the median density and a tortuosity far above the range."""
    analysis = make_analysis()
    result = analysis.result
    result.image.age_years, result.image.sex, result.image.centering = 50, "F", "macula"
    result.provenance.definitions = DEFINITIONS_VERSION
    result.biomarkers |= {DENSITY: 0.11, CRAE_DD: 0.11, TORTUOSITY: 1.9}
    return analysis


@pytest.mark.parametrize("name", [DENSITY, TORTUOSITY])
@pytest.mark.parametrize("subject_count", [40, 200])
def test_curve_is_calibrated_on_new_controls_of_each_age(name, subject_count):
    held_out = make_control_columns(1000, seed=99)
    terms = build_terms(*get_control_rows(held_out)[:2])
    percentiles = []
    for seed in range(25):
        columns = make_control_columns(subject_count, seed)
        curve = fit_curve(columns[name], get_control_rows(columns))
        percentiles.append(curve.compute_percentiles(held_out[name], terms))
    for age_mask in (held_out["age"] < 55, held_out["age"] >= 55):
        fractions = [
            np.mean(np.array(percentiles)[:, age_mask] < limit) for limit in (2.5, 50, 97.5)
        ]
        assert fractions == pytest.approx([0.025, 0.5, 0.975], abs=0.05)
        assert 0.03 < fractions[0] + 1 - fractions[2] < 0.085


def test_fit_reports_calibration_and_omits_counts_and_pixels(artifacts):
    summary = artifacts.summary
    assert summary.biomarkers == [DENSITY, CRAE_DD, TORTUOSITY]
    assert f"equal in over 20% of the rows: {LESION_COUNT}" in summary.notes[-1]
    assert all(0.01 < item.fraction_above < 0.05 for item in summary.calibration.values())
    assert summary.warnings == []
    assert b"200 controls" in artifacts.files["report.html"]


def test_controls_exclude_cases_and_rare_sex_and_isolated_age():
    columns = make_control_columns(100)
    columns["diagnosis"] = ["MS"] * 20 + ["healthy"] * 180
    columns["sex"] = ["F"] * 190 + ["M"] * 10
    columns["age"][20:22] = 5
    rows = load(columns, label="diagnosis").rows
    assert rows.subject_count == 85
    [(sex, (youngest, oldest))] = rows.compute_age_spans().items()
    assert (sex, youngest >= 30, oldest) == ("F", True, rows.ages_years.max())


@pytest.mark.parametrize(
    ("changes", "fields", "message"),
    [
        ({"patient": np.arange(100) % 39}, {}, "too few controls with an age and a sex: 39"),
        ({"sex": [1, 2] * 50}, {}, r"cell C2 \(column 'sex'\): '1' is not a sex"),
        ({"age": [600] * 100}, {}, "from 0 to 120 years"),
        ({"age": [""] * 100}, {}, "no column with the age"),
        ({"arm": ["a", "b"] * 50}, {"label": "arm"}, "--control"),
        ({}, {"control": "healthy"}, "needs `label`"),
        ({"modality": ["fundus", "slo"] * 50}, {}, "mixes modalities"),
    ],
)
def test_controls_reject_unusable_table(changes, fields, message):
    with pytest.raises(InvalidInputError, match=message):
        load(make_control_columns(50) | changes, **fields)


def test_reports_show_percentile_and_limits(analysis, reference_range):
    analysis = add_percentiles(analysis, [reference_range])
    percentiles = analysis.result.find_applied_range().percentiles
    density = percentiles[DENSITY]
    assert (density.percentile, density.status) == (pytest.approx(50, abs=10), "within")
    assert (density.low, density.high) == pytest.approx((0.094, 0.126), abs=0.004)
    assert (percentiles[TORTUOSITY].percentile, percentiles[TORTUOSITY].status) == (99.5, "above")
    report = build_report(analysis, {})
    [crae] = [item for item in report.biomarkers if "crae" in item.name]
    assert (crae.name, crae.reference[-2:]) == ("artery.zone_b.crae_um", "DD")
    pdf_text = pypdfium2.PdfDocument(render_pdf(analysis))[0].get_textpage().get_text_range()
    for text in (pdf_text, render_html(analysis)):
        assert f"Percentile {density.percentile:.0f}, range" in text
        assert "Percentile 99.5, above the range" in text


@pytest.mark.parametrize(
    ("part", "changes", "reason"),
    [
        ("image", {"age_years": None}, "age is unknown"),
        ("image", {"age_years": 0}, "outside the 30 to 80 years"),
        ("image", {"sex": None}, "sex is unknown"),
        ("image", {"sex": "O"}, "too few controls of the patient's sex"),
        ("image", {"modality": "slo"}, "for fundus images, not slo"),
        ("image", {"camera": "Acme Two"}, "the camera is Acme Two"),
        ("image", {"width": 2000, "um_per_px": None}, "2000 px wide"),
        ("image", {"um_per_px": 24}, "mm wide"),
        ("image", {"centering": "disc"}, "centring differs"),
        ("quality", {"gradable": False}, "ungradable"),
        ("provenance", {"definitions": "0"}, "definition has changed"),
        ("provenance", {"weights": {"fundus_vessels": "ff00"}}, "weights have changed"),
    ],
)
def test_range_gives_reason_in_place_of_percentiles(
    analysis, reference_range, part, changes, reason
):
    result = analysis.result
    result = result.model_copy(update={part: getattr(result, part).model_copy(update=changes)})
    comparison = compare_to_range(result, reference_range)
    assert reason in comparison.reason
    assert comparison.percentiles == {}


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({"PatientAge": "054Y", "PatientBirthDate": "20000101", "PatientSex": "F"}, (54, "F")),
        ({"PatientAge": "018M", "PatientSex": ""}, (1.5, None)),
        ({"PatientAge": "000Y", "PatientBirthDate": "19700701"}, (55.5, None)),
        ({"PatientBirthDate": "19000101"}, (None, None)),
        ({"PatientBirthDate": "20300101"}, (None, None)),
    ],
)
def test_parse_demographics_prefers_age_and_ignores_placeholders(tags, expected):
    assert parse_demographics(make_dataset(StudyDate="20260101", **tags)) == expected


def test_parse_camera_needs_model():
    assert (
        parse_camera(make_dataset(Manufacturer="Acme", ManufacturerModelName="One")) == "Acme One"
    )
    assert parse_camera(make_dataset(Manufacturer="Acme")) is None


def test_sheet_gives_age_and_sex_and_tolerates_other_codes():
    table = read_table(encode_columns({"age_years": [54.5, ""], "sex": ["Female", 2]}), "sheet.csv")
    actual = [(row.age_years, row.sex) for row in read_sheet_overrides(table)]
    assert actual == [(54.5, "F"), (None, None)]
