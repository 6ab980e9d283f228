"""Loading a cohort: column roles, classes, external cohorts, and joining labels to images."""

import numpy as np
import pytest

from retinome.errors import InvalidInputError
from retinome.studies.cohort.labels import join_labels
from retinome.studies.recipes import RECIPES
from testkit.cohort_factory import make_dataset, make_plan, make_rows, make_table

DATASET = make_dataset(subject_count=12)
ROWS = make_rows(DATASET)
ROW_COUNT = len(DATASET.y)
UNINFORMATIVE_VALUES = np.arange(ROW_COUNT) * 7 % 5
BIOMARKER_ROWS = [
    ["file", "eye", "density"],
    ["a/1.png", "L", "0.1"],
    ["a/2.png", "", "0.2"],
    ["b/2.png", "", "0.3"],
    ["'=3.png", "", "0.4"],
]


def replace_cell(address, text):
    """Return a copy of ROWS with `text` at the spreadsheet `address`, such as "E5"."""
    rows = [list(row) for row in ROWS]
    rows[int(address[1:]) - 1][ord(address[0]) - ord("A")] = text
    return rows


def make_results_rows(**extra_columns):
    """Return rows with the provenance columns and three biomarkers of a Retinome table."""
    provenance = {"modality": "slo", "weights_version": "disc=1", "definitions_version": "1"}
    columns = {name: [value] * ROW_COUNT for name, value in provenance.items()} | extra_columns
    names = ["vessels.whole.density", "vessels.whole.width_px", "disc.whole.width_px"]
    dataset = make_dataset(subject_count=12, feature_count=3)
    return make_rows(dataset, feature_names=names, **columns)


@pytest.mark.parametrize(
    ("rows", "expected_message"),
    [
        (replace_cell("E5", "0.3 mm"), r"cell E5 \(column 'feature_1'\): '0.3 mm' is not a number"),
        (replace_cell("E5", "1e999"), "cell E5"),
        (replace_cell("B5", ""), "cell B5.*subject's id"),
        (replace_cell("B5", "#REF!"), "cell B5.*'#REF!' is not an id"),
        (replace_cell("B5", "1.23E+11"), "cell B5.*rounded id"),
        (replace_cell("B5", "P-00"), "cell B5.*may be the subject 'p0', but has another class"),
        (replace_cell("A5", "IMAGE0"), r"duplicate in column 'id': 'image0' \(rows 2, 5\)"),
        (replace_cell("C4", "csae"), "too few subjects: 'csae' has 1"),
        (replace_cell("C1", "dx"), "no column 'diagnosis'. Its columns are id, patient, dx"),
        (make_rows(DATASET, ("control", "control")), "one class only: 'control'"),
        (ROWS[:17], "too few subjects: 'control' has 4, 'case' has 4"),
        ([*ROWS, ["copy", "p99", *ROWS[1][2:]]], "'p0' of table.csv and 'p99'.*duplicate"),
        ([row[:3] for row in ROWS], "no feature"),
    ],
)
def test_load_cohort_rejects_invalid_table(rows, expected_message):
    with pytest.raises(InvalidInputError, match=expected_message):
        make_plan(rows)


def test_load_cohort_treats_label_leaks_and_metadata_as_covariates():
    rows = make_rows(
        DATASET,
        code=DATASET.y + 1,
        line=range(ROW_COUNT),
        Age=UNINFORMATIVE_VALUES,
        disc_offset_x=UNINFORMATIVE_VALUES,
        custom=UNINFORMATIVE_VALUES,
    )
    cohort = make_plan(rows, ignore=["CUSTOM"]).cohort
    assert cohort.features == ROWS[0][3:]
    assert set(cohort.covariates) >= {"code", "line", "Age", "disc_offset_x", "custom"}
    assert "code, line, Age, disc_offset_x" in cohort.notes[0]


def test_load_cohort_excludes_fractional_recoding_of_label():
    assert "score" not in make_plan(make_rows(DATASET, score=3.5 * DATASET.y)).cohort.features


def test_load_cohort_prefers_metric_feature_to_pixel_equivalent():
    widths_um = list(50 + UNINFORMATIVE_VALUES)
    metric_columns = {
        "vessels.whole.width_um": widths_um,
        "disc.whole.width_um": ["", *widths_um[1:]],  # Nearly complete, which is enough.
    }
    features = make_plan(make_results_rows(**metric_columns)).cohort.features
    assert features == [*metric_columns, "vessels.whole.density"]


def test_load_cohort_notes_absent_recipe_biomarkers():
    notes = make_plan(make_results_rows(), RECIPES["slo-ms"]).cohort.notes
    assert notes[0].startswith("Of the recipe's biomarkers, the table lacks: disc.whole.width_um")


@pytest.mark.parametrize(("first_width_um", "expected_unit"), [(50, "um"), ("", "dd")])
def test_load_cohort_selects_recipe_length_unit_other_than_pixels(first_width_um, expected_unit):
    widths = list(50 + UNINFORMATIVE_VALUES)
    columns = {
        "vessels.whole.width_um": [first_width_um, *widths[1:]],
        "vessels.whole.width_dd": widths,
    }
    features = make_plan(make_results_rows(**columns), RECIPES["fundus-npdr"]).cohort.features
    assert set(features) == {"vessels.whole.density", f"vessels.whole.width_{expected_unit}"}


@pytest.mark.parametrize(
    "name",
    [
        *("PatientID", "Age (years)", "site_code", "visit date", "quality", "MRN", "Case no"),
        *("StudyDate", "examdate", "AccessionNumber", "Pat_Nr", "PatientAge", "Date.Of.Birth"),
        *("SOPInstanceUID", "SeriesTime", "EDSS", "Geburtsdatum", "dateofbirth", "Fallnummer"),
    ],
)
def test_load_cohort_treats_subject_or_visit_column_as_covariate(name):
    cohort = make_plan(make_rows(DATASET, **{name: UNINFORMATIVE_VALUES})).cohort
    assert name not in cohort.features
    assert name in cohort.covariates


@pytest.mark.parametrize(
    "values",
    [
        20240101 + UNINFORMATIVE_VALUES,
        [f"{day + 8:02}032024" for day in UNINFORMATIVE_VALUES],
        1960 + UNINFORMATIVE_VALUES,
        1_700_000_000 + UNINFORMATIVE_VALUES,
        [f"{number:04}" for number in UNINFORMATIVE_VALUES],
        500 + DATASET.subjects * 37 % 101,
        np.arange(ROW_COUNT) * 5 % ROW_COUNT,
        45_000 + 90 * UNINFORMATIVE_VALUES,
        45_000.375 + 90 * UNINFORMATIVE_VALUES,
        45_000 * (UNINFORMATIVE_VALUES > 0) + UNINFORMATIVE_VALUES,
        1_032_024 + 1_000_000 * UNINFORMATIVE_VALUES,
        240_101 + 100 * UNINFORMATIVE_VALUES,
        2019.25 + UNINFORMATIVE_VALUES,
    ],
    ids=[
        *("yyyymmdd", "ddmmyyyy", "year", "timestamp", "padded", "subject", "shuffled counter"),
        *("serial date", "serial time", "zero if missing", "dmmyyyy", "yymmdd", "decimal year"),
    ],
)
def test_load_cohort_treats_dates_and_ids_as_covariates_under_any_name(values):
    assert "Untersuchung" in make_plan(make_rows(DATASET, Untersuchung=values)).cohort.covariates


@pytest.mark.parametrize(
    "name", ["exudate_area", "Candidates", "VesselNumber", "transit time", "Average", "Fluid"]
)
def test_load_cohort_keeps_feature_whose_name_resembles_metadata(name):
    assert name in make_plan(make_rows(DATASET, **{name: UNINFORMATIVE_VALUES})).cohort.features


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("VesselArea", 45_000 + 90 * UNINFORMATIVE_VALUES),
        ("faz (µm²)", 1950 + UNINFORMATIVE_VALUES),
        ("branch_count", 100 + np.arange(ROW_COUNT) ** 2),  # The table is sorted by this column.
        ("skeleton", 25_000 + 9001 * UNINFORMATIVE_VALUES),
    ],
)
def test_load_cohort_keeps_measurement_that_resembles_date_or_id(name, values):
    assert name in make_plan(make_rows(DATASET, **{name: values})).cohort.features


@pytest.mark.parametrize("spelling", ["p001", "P-1", "p 01"])
def test_load_cohort_merges_spellings_of_subject_id(spelling):
    cohort = make_plan(replace_cell("B5", spelling)).cohort
    assert (cohort.data.subjects == DATASET.subjects).all()
    assert cohort.notes == [f"Taken as one subject: p1 = {spelling}."]


def test_load_cohort_notes_text_column():
    widths = [f"{width} mm" for width in range(ROW_COUNT)]
    notes = make_plan(make_rows(DATASET, width=widths)).cohort.notes
    assert notes == ["Not taken as biomarkers, as they hold text: width."]


def test_load_cohort_notes_unlabeled_row():
    notes = make_plan(replace_cell("C5", "")).cohort.notes
    assert notes == ["Left out, having no label: image3."]


@pytest.mark.parametrize(
    ("labels", "design", "expected_names"),
    [
        (("MS", "HC"), {}, ["HC", "MS"]),
        (("Non-proliferative DR", "Healthy eyes"), {}, ["Healthy eyes", "Non-proliferative DR"]),
        (
            ("Normal tension glaucoma", "No glaucoma"),
            {},
            ["No glaucoma", "Normal tension glaucoma"],
        ),
        (("diabetes", "non-diabetic"), {}, ["non-diabetic", "diabetes"]),
        (("ND", "DR", "HC"), {}, ["HC", "DR", "ND"]),
        (("AD", "MCI", "CN"), {}, ["CN", "AD", "MCI"]),
        (("PDR", "NPDR", "normal"), {"positive": "PDR"}, ["not PDR", "PDR"]),
        (("gradable", "ungradable"), {"positive": "gradable"}, ["ungradable", "gradable"]),
        (("No proliferativa", "Sano"), {}, ["Sano", "No proliferativa"]),
        (("+", "-"), {}, ["-", "+"]),
        (("MS+", "MS-"), {}, ["MS-", "MS+"]),
        (("a", "b", "c"), {"positive": "b", "control": "c"}, ["c", "b"]),
        (("DR", "mild DR", "AMD"), {"positive": "DR", "control": "AMD, mild DR"}, ["not DR", "DR"]),
        (("1", "0"), {}, ["0", "1"]),
        (("1.0", "0.0", "1"), {}, ["0.0", "1.0"]),
        (("1,0", "2,0"), {"positive": "1"}, ["2,0", "1,0"]),
        (("dr", "no_dr", "normal"), {}, ["normal", "dr", "no_dr"]),
        (("a", "b"), {"positive": "A"}, ["b", "a"]),
        (("a", "b", "c"), {"positive": "b"}, ["not b", "b"]),
        (("a", "b", "c"), {"control": "c"}, ["c", "a", "b"]),
    ],
)
def test_class_mapping_lists_control_first(labels, design, expected_names):
    rows = make_rows(make_dataset(class_count=len(labels)), labels)
    assert make_plan(rows, **design).cohort.classes.names == expected_names


@pytest.mark.parametrize(
    ("labels", "design"),
    [
        (("Non-proliferative DR", "Volunteers"), {}),
        (("AQP4 negative", "Healthy siblings"), {}),
        (("1", "2"), {}),
        (("healthy", "control", "MS"), {}),
        (("MS", "NMO", "Volunteers"), {}),
        (("MS", "RRMS", "HC"), {"positive": "MS"}),
        (("DR", "ungradable", "normal"), {"positive": "DR"}),
        (("1", "999", "0"), {"positive": "1"}),
        (("DR", "mild DR", "normal"), {"positive": "DR"}),
    ],
)
def test_class_mapping_asks_for_ambiguous_control(labels, design):
    with pytest.raises(InvalidInputError, match="--control"):
        make_plan(make_rows(make_dataset(class_count=len(labels)), labels), **design)


def test_class_mapping_asks_for_control_if_zero_denotes_patients():
    with pytest.raises(InvalidInputError, match="--control"):
        make_plan(make_rows(DATASET, is_healthy=1 - DATASET.y), label="is_healthy")


@pytest.mark.parametrize(
    ("label", "expected_class"),
    [("M.S.", 1), ("ms.", 1), *((label, None) for label in ("MS?", "#REF!", "MSS", "see notes"))],
)
def test_class_mapping_never_takes_unknown_label_as_control(label, expected_class):
    rows = make_rows(DATASET, ("control", "MS"))
    rows[3][2] = label
    cohort = make_plan(rows, positive="MS").cohort
    assert cohort.classes.names == ["control", "MS"]
    assert np.bincount(cohort.data.y).tolist() == [12, 12 if expected_class else 11]
    assert bool(cohort.notes) == (expected_class is None)


@pytest.mark.parametrize("placeholder", ["pending", "#NV", "#¡VALOR!", "To be confirmed"])
def test_class_mapping_excludes_frequent_placeholder(placeholder):
    rows = make_rows(make_dataset(class_count=3), ("control", "MS", placeholder))
    assert np.bincount(make_plan(rows, positive="MS").cohort.data.y).tolist() == [40, 40]


def test_load_external_cohort_rejects_shared_subjects():
    with pytest.raises(InvalidInputError, match=r"shares subjects with table\.csv: P00, P01"):
        make_plan(ROWS, external=make_rows(make_dataset(seed=1), subject_prefix="P0"))


def test_load_external_cohort_notes_empty_feature():
    external = make_dataset(seed=1)
    external.x[:, 1] = np.nan
    notes = make_plan(ROWS, external=make_rows(external, subject_prefix="q")).external.notes
    assert notes == ["Mostly empty in other.csv, so imputed: feature_1."]


def test_join_labels_never_replaces_measured_column():
    joined = join_labels(make_table(BIOMARKER_ROWS), make_table([["file", "density"], ["1", "9"]]))
    assert (joined["density"].cells, joined["labels.density"].cells) == (["0.1"], ["9"])


def test_join_labels_matches_abbreviated_file_names():
    labels = [["Image", "eye"], ["B\\2.PNG", "L"], ["1", "R"], ["=3.png", "L"]]
    joined = join_labels(make_table(BIOMARKER_ROWS), make_table(labels))
    assert joined["density"].cells == ["0.3", "0.1", "0.4"]
    assert joined["eye"].cells == ["L", "R", "L"]
    assert joined.notes == ["Left out, having no label: a/2.png."]


@pytest.mark.parametrize(
    ("file_names", "expected_message"),
    [
        (["1", "7.png", "8.png"], "labels without images: 7.png, 8.png"),
        (["1", "2.png"], "cell A3.*matches several images: a/2.png, b/2.png"),
        (["1", "1.png"], "cell A3.*duplicate of row 2"),
        (["1", ""], "cell A3.*empty"),
    ],
)
def test_join_labels_rejects_row_without_unique_image(file_names, expected_message):
    labels = [["file", "diagnosis"], *([name, "MS"] for name in file_names)]
    with pytest.raises(InvalidInputError, match=expected_message):
        join_labels(make_table(BIOMARKER_ROWS), make_table(labels))


def test_plan_study_excludes_recoding_of_label_with_missing_cell():
    dataset = make_dataset()
    rows = make_rows(dataset, treated=["", *(dataset.y[1:] + 1)])
    assert "treated" not in make_plan(rows).cohort.features
