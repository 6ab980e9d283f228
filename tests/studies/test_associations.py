"""Associations: agreement with statsmodels, the null rate, and the problems reported by name."""

import csv
import io

import numpy as np
import pytest
import statsmodels.api as sm
from statsmodels.stats.multitest import multipletests

from retinome.errors import InvalidInputError
from retinome.studies.associations.files import render_files
from retinome.studies.associations.plan import plan_associations
from retinome.studies.associations.runner import run_associations
from retinome.studies.associations.schemas import AssociationDesign
from retinome.tabular.reader import read_table
from testkit.clinical_tables import (
    DENSITY,
    encode_columns,
    make_clinical_columns,
    make_control_columns,
)

LOGISTIC = {"outcome": "disease"}
COX = {"outcome": "died", "time": "years"}


def associate(columns, **fields):
    defaults = {"outcome": "sbp", "subject": "patient", "adjust": ["age", "sex"]}
    table = read_table(encode_columns(columns), "table.csv")
    return run_associations(plan_associations(table, AssociationDesign(**defaults | fields)))


def get_row(results, name="signal"):
    return next(row for row in results.associations if row.biomarker == name)


@pytest.fixture
def columns():
    return make_clinical_columns()


@pytest.fixture(scope="module")
def incomplete_columns():
    """Rows lack `signal` or `age`, and every row of the site C lacks `signal`."""
    columns = make_clinical_columns(600)
    columns["site"] = np.resize(list("AABBAABBCC"), 1200)
    columns["signal"][(np.arange(1200) % 7 == 0) | (columns["site"] == "C")] = np.nan
    columns["age"][:10] = np.nan
    columns["years"] = columns["years"].round()
    return columns


def select_complete_rows(columns):
    """Return the mask, the terms (`signal` first, standardized) and the subjects of statsmodels."""
    mask = ~np.isnan(columns["signal"] + columns["age"])
    signal = columns["signal"][mask]
    covariates = [columns["age"], columns["sex"] == "M", columns["site"] == "B"]
    terms = np.column_stack(
        [(signal - signal.mean()) / signal.std(ddof=1), np.transpose(covariates)[mask]]
    )
    return mask, terms, np.unique(columns["patient"][mask], return_inverse=True)[1]


def test_linear_model_matches_statsmodels_in_both_directions(incomplete_columns):
    results = associate(incomplete_columns, adjust=["age", "sex", "site"], per=10)
    mask, terms, subjects = select_complete_rows(incomplete_columns)
    options = {"cov_type": "cluster", "cov_kwds": {"groups": subjects}, "use_t": True}
    outcome, row = incomplete_columns["sbp"][mask], get_row(results)
    expected = sm.OLS(outcome, sm.add_constant(terms)).fit(**options)
    assert (results.model, row.row_count) == ("linear", mask.sum())
    assert row.beta_per_sd == pytest.approx(expected.params[1], rel=1e-9)
    assert row.standard_error == pytest.approx(expected.bse[1], rel=0.01)
    assert (row.ci_low, row.ci_high) == pytest.approx(expected.conf_int()[1], rel=0.005)
    terms[:, 0] = outcome / 10
    expected = sm.OLS(incomplete_columns["signal"][mask], sm.add_constant(terms)).fit(**options)
    assert row.biomarker_change == pytest.approx(expected.params[1], rel=1e-9)
    assert (row.change_ci_low, row.change_ci_high) == pytest.approx(
        expected.conf_int()[1], rel=0.005
    )
    p_values, q_values = zip(
        *((row.p_value, row.q_value) for row in results.associations), strict=True
    )
    assert q_values == pytest.approx(multipletests(p_values, method="fdr_bh")[1])
    assert "Left out, having no 'age': 10 of 1,200 rows." in results.notes


def test_logistic_model_matches_statsmodels(incomplete_columns):
    results = associate(incomplete_columns, adjust=["age", "sex", "site"], **LOGISTIC)
    mask, terms, subjects = select_complete_rows(incomplete_columns)
    model = sm.Logit(incomplete_columns["disease"][mask] == "yes", sm.add_constant(terms))
    expected = model.fit(disp=False, cov_type="cluster", cov_kwds={"groups": subjects})
    row = get_row(results)
    assert (results.classes, row.hazard_ratio) == (["no", "yes"], None)
    assert row.odds_ratio == pytest.approx(np.exp(expected.params[1]), rel=1e-5)
    assert row.standard_error == pytest.approx(expected.bse[1], rel=0.01)
    assert row.ratio_ci_low == pytest.approx(np.exp(row.ci_low))


@pytest.mark.parametrize("has_ties", [True, False])
def test_cox_model_matches_statsmodels(incomplete_columns, has_ties):
    times = incomplete_columns["years"] + (0 if has_ties else np.linspace(0, 0.5, 1200))
    results = associate(incomplete_columns | {"years": times}, adjust=["age", "sex", "site"], **COX)
    mask, terms, subjects = select_complete_rows(incomplete_columns)
    model = sm.PHReg(times[mask], terms, incomplete_columns["died"][mask], ties="efron")
    expected, row = model.fit(), get_row(results)
    assert row.hazard_ratio == pytest.approx(np.exp(expected.params[0]), rel=1e-5)
    assert (row.odds_ratio, row.biomarker_change) == (None, None)
    # The score residuals of statsmodels have no correction for ties, so they are separated.
    untied_times = times[mask] + np.random.default_rng(0).uniform(0, 1e-6, mask.sum())
    model = sm.PHReg(untied_times, terms, incomplete_columns["died"][mask])
    scores = np.nan_to_num(model.score_residuals(expected.params))
    influences = np.bincount(subjects, scores @ expected.cov_params()[0])
    assert row.standard_error == pytest.approx(np.linalg.norm(influences), rel=0.03)


@pytest.mark.parametrize(
    ("subject_count", "fields"), [(12, {}), (60, {}), (60, LOGISTIC), (40, COX)]
)
def test_null_features_reach_significance_at_nominal_rate(subject_count, fields):
    p_values = [
        row.p_value
        for seed in range(8)
        for row in associate(
            make_clinical_columns(subject_count, 80, seed), features=["null_*"], **fields
        ).associations
    ]
    assert 0.025 < np.mean(np.less(p_values, 0.05)) < 0.07


def test_estimate_is_unchanged_by_duplicated_rows_and_by_units(columns):
    expected = get_row(associate(columns))
    columns = {name: np.tile(values, 3) for name, values in columns.items()}
    actual = get_row(associate(columns | {"signal": 1e-9 * columns["signal"] + 1e-3}))
    assert actual.p_value == pytest.approx(expected.p_value, rel=1e-4)


def test_collinear_covariates_are_named_and_leave_estimates_unchanged(columns):
    expected = get_row(associate(columns))
    columns |= {"born": 2026 - columns["age"], "study": ["one"] * 200}
    results = associate(
        columns | {"twin": 2 * columns["age"]}, adjust=["age", "sex", "born", "study"]
    )
    assert get_row(results).p_value == pytest.approx(expected.p_value)
    assert "'born' is collinear with 'age'" in results.warnings[0]
    assert "'study=one' is constant" in results.warnings[1]
    assert get_row(results, "twin").reason == "it is collinear with the covariates"


def test_site_codes_and_declared_codes_are_categorical(columns):
    codes = np.resize([1, 1, 5, 5, 9, 9], 200)
    expected = get_row(
        associate(columns | {"arm": np.char.add("a", codes.astype(str))}, adjust=["arm"])
    )
    by_name = associate(columns | {"site": codes}, adjust=["site"])
    declared = associate(columns | {"arm": codes}, adjust=[], categorical=["arm"])
    for results in (by_name, declared):
        assert get_row(results).beta_per_sd == pytest.approx(expected.beta_per_sd)


@pytest.mark.parametrize("fields", [LOGISTIC, COX])
def test_separation_and_few_events_are_reported_by_name(columns, fields):
    has_event = columns["died"] == 1 if fields is COX else columns["disease"] == "yes"
    is_separated = ~has_event & (columns["signal"] < 150)
    columns |= {
        "site": np.where(~has_event & (columns["age"] < 50), "B", "A"),
        "marker": is_separated * 1.5,
        "sparse": np.where(has_event & (has_event.cumsum() > 6), np.nan, columns["null_0"]),
        "empty": np.full(200, np.nan),
    }
    results = associate(columns, adjust=["sex", "site"], **fields)
    assert results.warnings[0].startswith("Separation by 'site'")
    assert get_row(results).p_value < 0.1
    assert get_row(results, "marker").reason.startswith("separation")
    assert get_row(results, "sparse").reason.startswith("too few events")
    assert get_row(results, "empty").reason == "it has no values"
    assert get_row(results, "marker").q_value is None
    assert any("marker (separation" in warning for warning in results.warnings)


def test_code_for_missing_covariate_is_named(columns):
    columns["age"][:2] = 999
    assert associate(columns).warnings[0].startswith("'age' has values far from the others: 999.")


def test_code_for_missing_biomarker_is_named(columns):
    columns["signal"][:30], columns["null_0"][:8] = -1, 999
    columns["null_1"] = np.resize([-1, 0, 1, 0, 1], 200)
    first, second = associate(columns, features=["signal", "null_*"]).warnings
    assert first.startswith("The value -1 is far from the others of signal,")
    assert second.startswith("The value 999 is far from the others of null_0,")


@pytest.mark.parametrize(
    "classes",
    [("1", "2"), ("-1", "1"), ("9", "10"), ("N", "Y"), ("F", "T"), ("alive", "dead")],
)
def test_logistic_model_needs_no_option_for_common_codes(columns, classes):
    expected = get_row(associate(columns, **LOGISTIC))
    columns["disease"] = np.where(columns["disease"] == "no", *classes)
    results = associate(columns, **LOGISTIC)
    assert (tuple(results.classes), get_row(results)) == (classes, expected)
    is_warned = f"being {classes[1]} and not {classes[0]}" in " ".join(results.warnings)
    assert is_warned == classes[1].isdigit()


def test_measurement_in_range_of_dates_is_tested(columns):
    lengths = 40_000 + 500 * columns["null_0"]
    results = associate(columns | {"total_len": lengths, "seen": lengths.round()})
    names = {row.biomarker for row in results.associations}
    assert names & {"total_len", "seen"} == {"total_len"}


def test_ignored_columns_are_not_parsed_or_tested(columns):
    columns["crp"] = ["<0.5", *columns["null_0"][1:]]
    results = associate(columns, ignore=["crp", "null_*", "died", "years"])
    assert [row.biomarker for row in results.associations] == ["signal"]


def test_biomarker_of_one_subject_has_no_estimate(columns):
    results = associate(columns | {"lesions": (columns["patient"] == "P3") * 2})
    assert get_row(results, "lesions").reason.startswith("one subject")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"outcome": "rare"}, "Too few events: 'rare' is '1' in 3 subjects"),
        ({"outcome": "old"}, "Complete separation: the covariates 'age'"),
        ({"outcome": "months"}, "'months' is collinear with the covariates 'age'"),
        ({"outcome": "grade"}, "has 3 classes.*--positive"),
        ({"time": "years"}, "An event needs two"),
        ({"outcome": "died", "time": "null_0"}, "must be 0 or more"),
        ({"outcome": "died", "per": 10}, "not a continuous outcome"),
        ({"adjust": ["SBP"]}, "both the outcome and a covariate"),
        ({"adjust": ["name"]}, "too few subjects"),
        ({"adjust": ["typed"]}, r"column 'typed'\): '5o' is not a number"),
        ({"outcome": "status", "time": "years"}, "which class is the control: 1, 2"),
        ({"outcome": "sex", "adjust": []}, "which class is the control: F, M"),
        ({"ignore": ["bmi"]}, "has no column 'bmi'"),
        ({"features": ["age"]}, "cannot be a feature"),
        ({"features": ["vein.*"]}, "has no column 'vein"),
    ],
)
def test_plan_rejects_invalid_design(columns, fields, message):
    columns |= {
        "rare": (np.arange(200) < 6) * 1,
        "old": (columns["age"] > 60) * 1,
        "months": 12 * columns["age"],
        "grade": np.resize(["mild", "severe", "absent"], 200),
        "name": columns["patient"],
        "status": columns["died"] + 1,
        "typed": ["5o", *columns["age"][1:]],
        "null_0": columns["null_0"] - 3,
    }
    with pytest.raises(InvalidInputError, match=message):
        associate(columns, **fields)


def test_results_table_tests_catalog_biomarkers_of_gradable_rows():
    columns = make_control_columns(30) | {"gradable": [False] * 4 + [True] * 56}
    results = associate(columns | {"bmi": np.arange(60) / 7}, outcome="age", adjust=["sex"])
    assert len(results.associations) == 2
    assert (get_row(results, DENSITY).row_count, get_row(results, DENSITY).unit) == (56, "ratio")


def test_files_name_the_ratio_and_keep_names_as_text(columns):
    columns["=<b>$x$"] = columns.pop("signal")
    files = render_files(associate(columns, features=["=<b>$x$"], **LOGISTIC))
    [row] = csv.DictReader(io.StringIO(files["associations.csv"].decode()))
    assert row["biomarker"] == "'=<b>$x$"
    assert float(row["odds_ratio"]) == pytest.approx(np.exp(float(row["beta_per_sd"])))
    for name in ("report.html", "forest.svg", "volcano.svg"):
        assert b"Odds ratio per SD" in files[name]
        assert b"<b>$x$" not in files[name]
    assert b"=&lt;b&gt;$x$" in files["forest.svg"]


def test_files_are_rendered_without_any_estimate(columns):
    files = render_files(associate(columns | {"flat": [1.5] * 200}, features=["flat"], **COX))
    assert b"No estimate for flat (it is constant)" in files["report.html"]
