"""Complete studies, and their report in a browser."""

import shutil
from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from scipy.stats import zscore
from sklearn.linear_model import LogisticRegression

from retinome.biomarkers.catalog import FEATURE_SETS
from retinome.studies.recipes import RECIPES
from retinome.studies.runner import run_study
from retinome.studies.schemas import Study
from testkit.cohort_factory import FAST_RECIPE, make_dataset, make_plan, make_rows, read_csv_records

HTML_AND_MATHTEXT = "<script>alert(1)</script> $x^{$"
CLASS_NAMES = ("control", HTML_AND_MATHTEXT, "黄斑")
FEATURE_NAMES = ["faz_area", "faz_<b>shape", "lbp_1", "lbp_2", "lbp_3", "lbp_4"]


def make_cohort_rows(seed, subject_prefix):
    """Return three classes that differ in the two `faz` features, and are confounded by site."""
    dataset = make_dataset(class_count=3, effect_size=3, seed=seed)
    return make_rows(
        dataset,
        CLASS_NAMES,
        FEATURE_NAMES,
        subject_prefix,
        site=np.take(CLASS_NAMES, dataset.y),
        age=30 + dataset.subjects % 17,
        sex=np.where(dataset.subjects % 2, "F", "M"),
    )


@pytest.fixture(scope="module")
def artifacts_and_progress():
    """The artifacts of a study with an external cohort, and each fraction that it reported."""
    recipe = replace(FAST_RECIPE, learners=("svm", "xgboost"))
    rows, external_rows = make_cohort_rows(0, "p"), make_cohort_rows(1, "q")
    plan = make_plan(rows, recipe, external_rows, age="age", sex="sex")
    fractions = []
    artifacts = run_study(plan, HTML_AND_MATHTEXT, lambda fraction, _: fractions.append(fraction))
    return artifacts, fractions


@pytest.fixture(scope="module")
def artifacts(artifacts_and_progress):
    return artifacts_and_progress[0]


def test_run_study_detects_signal_in_folds_test_set_and_external_cohort(artifacts):
    study, _, classifier, _ = artifacts
    assert min(study.performance.auroc, study.test.auroc, study.external.auroc) > 0.9
    assert (study.test.subjects, study.test_matched_on) == (12, ["age", "sex"])
    stored_aurocs = [validation.auroc for validation in classifier.validation]
    assert stored_aurocs == [study.performance.auroc, study.external.auroc]
    assert Study.model_validate_json(study.model_dump_json()) == study


@pytest.mark.parametrize("class_count", [2, 3])
def test_run_study_evaluates_each_family_alone(artifacts, class_count):
    aurocs = {
        comparison.features: comparison.chosen.auroc
        for comparison in artifacts.study.comparisons
        if len(comparison.classes) == class_count
    }
    assert min(aurocs["faz alone"], aurocs["all features"]) > 0.85
    assert aurocs["lbp alone"] < 0.7


def test_run_study_ranks_informative_features_first_in_every_ranking(artifacts):
    importance = artifacts.study.importance
    top_features = {entry.ranking: set(entry.top_features[:2]) for entry in importance.agreement}
    ranking_names = ("training", "validation", "test", "external", "no selection")
    assert top_features == {name: set(FEATURE_NAMES[:2]) for name in ranking_names}
    assert importance.family_shares["faz"] > 0.7
    assert importance.accuracy_by_top_features[2] > importance.accuracy_by_top_features[1] + 0.1


def test_run_study_compares_every_pair_of_classes(artifacts):
    pairs = {(pair.reference, pair.case): pair.auroc for pair in artifacts.study.class_pairs}
    assert list(pairs) == list(combinations(CLASS_NAMES, 2))
    assert min(pairs.values()) > 0.9
    odds_ratios = {
        (row["feature"], row["reference"], row["case"]): row["odds_ratio"]
        for row in read_csv_records(artifacts.files["tables/odds_ratios.csv"])
    }
    assert len(odds_ratios) == 3 * len(FEATURE_NAMES)
    dataset = make_dataset(class_count=3, effect_size=3)
    values, labels = dataset.x[:, 2].reshape(-1, 2).mean(1), dataset.y[::2]
    terms = zscore(values[labels > 0], ddof=1)[:, None]
    model = LogisticRegression(alpha=0, tol=1e-8).fit(terms, labels[labels > 0])
    actual = float(odds_ratios["lbp_1", *CLASS_NAMES[1:]])
    assert actual == pytest.approx(np.exp(model.coef_[0, 0]), rel=1e-3)


def test_run_study_writes_every_figure_and_external_predictions(artifacts):
    assert artifacts.study.files == list(artifacts.files)
    figures = [content for name, content in artifacts.files.items() if name.startswith("figures/")]
    assert len(figures) == artifacts.report_html.count("<img") == 10
    assert all(ElementTree.fromstring(figure).tag.endswith("svg") for figure in figures)
    rows = read_csv_records(artifacts.files["external_predictions.csv"])
    accuracy = np.mean([row["predicted"] == row["observed"] for row in rows])
    assert accuracy == pytest.approx(artifacts.study.external.accuracy)


def test_run_study_reports_progress_in_small_increments(artifacts_and_progress):
    _, fractions = artifacts_and_progress
    assert (fractions[0], fractions[-1]) == (0, 1)
    assert 0 <= np.diff(fractions).min() <= np.diff(fractions).max() < 0.15


def test_report_is_self_contained_and_escapes_markup(artifacts, tmp_path):
    if not (chromium_path := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    report_path = tmp_path / "report.html"
    report_path.write_text(artifacts.report_html, "utf-8")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium_path).new_page()
        requested_urls = []
        page.on("request", lambda request: requested_urls.append(request.url))
        page.goto(report_path.as_uri())
        fetched_urls = [url for url in requested_urls if not url.startswith("data:")]
        assert fetched_urls == [report_path.as_uri()]
        assert page.locator("h1").inner_text() == f"{HTML_AND_MATHTEXT}, 黄斑 against control"
        assert page.locator("script").count() == 0
        assert "'site' alone predicts the label" in page.locator(".warnings").inner_text()
        loaded_image_count = page.evaluate(
            "[...document.images].filter(image => image.naturalWidth).length"
        )
        assert loaded_image_count == 10


def test_fundus_recipe_uses_one_row_per_subject_and_reports_selection_frequency():
    informative_feature = "main_vessels.whole.odr"
    names = sorted(FEATURE_SETS["fundus-npdr"], key=lambda name: name != informative_feature)
    dataset = make_dataset(subject_count=40, feature_count=19, effect_size=3)
    plan = make_plan(make_rows(dataset, feature_names=names), RECIPES["fundus-npdr"])
    study, _, _, files = run_study(plan, "npdr")
    assert study.performance.rows == 40
    assert study.selection.share_of_runs[informative_feature] == 1
    aurocs = {comparison.features: comparison.chosen.auroc for comparison in study.comparisons}
    assert aurocs["functional alone"] > 0.9 > 0.75 > aurocs["morphological alone"]
    baselines = {item.feature_set_name: item.recipe.selection for item in plan.list_variants()}
    assert baselines == dict.fromkeys(
        ("no selection", "functional alone", "morphological alone"), ("marine_predators_tuning",)
    )
    rows = read_csv_records(files["predictions.csv"])
    assert (len(rows), sum(not row["excluded"] for row in rows)) == (80, 40)
    assert len({(row["subject"], row["fold"]) for row in rows if row["probability.case"]}) == 40


def test_run_study_warns_of_chance_performance_on_minimal_noise_cohort():
    dataset = make_dataset(10, feature_count=1, effect_size=0, rows_per_subject=1, seed=3)
    plan = make_plan(make_rows(dataset), replace(FAST_RECIPE, learners=("xgboost",)))
    assert "not shown to beat chance" in run_study(plan, "tiny").study.warnings[0]
