"""Hypothesis tests, odds ratios, metrics and calibration, against reference values."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from retinome.studies.dataset import Dataset
from retinome.studies.model_selection.calibration import fit_calibration
from retinome.studies.statistics.demographics import describe_demographics
from retinome.studies.statistics.features import compute_odds_ratio, describe_features
from retinome.studies.statistics.hypothesis_tests import compare_groups, compute_subject_means
from retinome.studies.statistics.metrics import compute_performance
from testkit.cohort_factory import make_dataset, make_plan, make_rows

NORMAL_QUANTILES = stats.norm.ppf(np.linspace(0.01, 0.99, 40))


@pytest.mark.parametrize("normality_test", ["shapiro_wilk", "lilliefors"])
@pytest.mark.parametrize(
    ("group_count", "expected_tests"),
    [
        (2, {"t-test": stats.ttest_ind, "Mann-Whitney": stats.mannwhitneyu}),
        (3, {"ANOVA": stats.f_oneway, "Kruskal-Wallis": stats.kruskal}),
    ],
)
def test_compare_groups_selects_test_by_normality(normality_test, group_count, expected_tests):
    normal_and_lognormal = np.column_stack([NORMAL_QUANTILES, np.exp(2 * NORMAL_QUANTILES)])
    groups = [normal_and_lognormal + 0.3 * index for index in range(group_count)]
    test_names, p_values = compare_groups(groups, normality_test)
    assert test_names == list(expected_tests)
    for column, run_test in enumerate(expected_tests.values()):
        expected_p_value = run_test(*(group[:, column] for group in groups)).pvalue
        assert p_values[column] == pytest.approx(expected_p_value)


@pytest.mark.parametrize("normality_test", ["shapiro_wilk", "lilliefors"])
def test_compare_groups_handles_missing_and_constant_values(normality_test):
    group = np.column_stack([NORMAL_QUANTILES, NORMAL_QUANTILES, np.ones(40)])
    group[::7, 0] = np.nan
    group[3:, 1] = np.nan  # Too few values for a normality test.
    test_names, p_values = compare_groups([group, group], normality_test)
    assert test_names == ["t-test", "Mann-Whitney", "Mann-Whitney"]
    assert p_values == pytest.approx(1)


def test_compute_subject_means_returns_one_row_per_subject():
    x = np.array([[1.0], [3.0], [np.nan], [5.0], [np.nan]])
    dataset = Dataset(x, y=np.array([0, 0, 0, 1, 1]), subjects=np.array([0, 0, 0, 1, 2]))
    controls, cases = compute_subject_means(dataset)
    assert controls.tolist() == [[2]]
    np.testing.assert_equal(cases, [[5], [np.nan]])


def test_describe_features_corrects_overall_and_pairwise_p_values():
    dataset = make_dataset(class_count=3, feature_count=4, effect_size=1.5)
    dataset.x[:, 3] = np.where(dataset.y == 2, np.nan, 1)
    rows = describe_features(dataset, list("abcd"), ["control", "x", "y"], "shapiro_wilk")
    p_values = [row.overall.p for row in rows]
    expected_bonferroni = np.minimum(np.multiply(p_values, 4), 1)
    expected_fdr = stats.false_discovery_control(p_values)
    assert {row.feature for row in rows[:2]} == {"a", "b"}
    assert [row.overall.p_bonferroni for row in rows] == pytest.approx(expected_bonferroni)
    assert [row.overall.p_fdr for row in rows] == pytest.approx(expected_fdr)
    pairwise_tests = next(row for row in rows if row.feature == "a").against_control
    assert pairwise_tests["x"].p_bonferroni == pytest.approx(8 * pairwise_tests["x"].p)
    assert pairwise_tests["x"].p < 0.001 < 0.05 < pairwise_tests["y"].p
    assert (rows[-1].overall.p, rows[-1].classes["y"].mean) == (1, None)


def test_compute_odds_ratio_matches_two_by_two_table():
    controls, cases = np.repeat([0.0, 1], [30, 10]), np.repeat([0.0, 1], [15, 25])
    std = np.concatenate([controls, cases]).std(ddof=1)
    wald_margin = 1.959964 * np.sqrt(1 / 30 + 1 / 10 + 1 / 15 + 1 / 25)
    expected = np.exp(std * (np.log(5) + np.array([0, -wald_margin, wald_margin])))
    assert compute_odds_ratio(controls, cases) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("controls", "cases"),
    [([0, 1, 1], [5, 5, 6]), ([0, 0, 0, 1e-9, 0], [5e-10, 1, 1, 1, 1])],
    ids=["complete separation", "singular Hessian"],
)
def test_compute_odds_ratio_returns_none_for_separated_groups(controls, cases):
    assert compute_odds_ratio(np.array(controls, float), np.array(cases, float)) is None


def test_describe_demographics_counts_subjects_and_tests_age_and_sex():
    dataset = make_dataset(subject_count=40)
    ages = 40 + 10 * dataset.y + dataset.subjects % 5
    sexes = np.where(dataset.subjects < np.where(dataset.y, 30, 10), "F", "M")
    plan = make_plan(make_rows(dataset, years=ages, gender=sexes), age="years", sex="gender")
    demographics = describe_demographics(plan.cohort, external_cohort=None)
    actual = [(group.subjects, group.age_mean, group.sexes["f"]) for group in demographics.groups]
    assert actual == [(20, 42, 5), (20, 52, 15)]
    age_test, sex_test = demographics.tests
    assert age_test.p < 1e-6
    assert sex_test.p == pytest.approx(stats.chi2.sf(10, 1))


@pytest.mark.parametrize("class_count", [2, 3])
def test_compute_performance_matches_scikit_learn(class_count):
    rng = np.random.default_rng(0)
    labels = rng.integers(class_count, size=90)
    votes = rng.integers(1, 5, (90, class_count)) + 2 * np.eye(class_count)[labels]
    probabilities = votes / votes.sum(1, keepdims=True)
    predicted_labels = probabilities.argmax(1)
    if class_count == 2:
        scores, average, positive_classes = probabilities[:, 1], "binary", [1]
    else:
        scores, average, positive_classes = probabilities, "macro", range(class_count)

    actual = compute_performance(probabilities, labels, subjects=np.arange(90))

    assert actual.auroc == pytest.approx(metrics.roc_auc_score(labels, scores, multi_class="ovr"))
    assert actual.auprc == pytest.approx(metrics.average_precision_score(labels, scores))
    assert actual.accuracy == pytest.approx(metrics.accuracy_score(labels, predicted_labels))
    expected = metrics.precision_recall_fscore_support(labels, predicted_labels, average=average)
    assert (actual.precision, actual.sensitivity, actual.f1) == pytest.approx(expected[:3])
    assert actual.confusion == metrics.confusion_matrix(labels, predicted_labels).tolist()
    specificities = [
        np.mean(predicted_labels[labels != label] != label) for label in positive_classes
    ]
    assert actual.specificity == pytest.approx(np.mean(specificities))


def test_compute_performance_interval_ignores_duplicate_rows_of_subject():
    labels = np.arange(40) % 2
    case_probabilities = np.random.default_rng(0).uniform(0, 0.7, 40) + 0.3 * labels
    probabilities = np.column_stack([1 - case_probabilities, case_probabilities])
    subjects = np.repeat(np.arange(40), 8)
    original = compute_performance(probabilities, labels, np.arange(40))
    duplicated = compute_performance(probabilities[subjects], labels[subjects], subjects)
    assert duplicated.intervals["auroc"] == pytest.approx(original.intervals["auroc"])
    assert original.intervals["auroc"][0] < original.auroc < original.intervals["auroc"][1]


def test_compute_performance_uses_wilson_bound_for_perfect_score():
    labels = np.arange(10) % 2
    performance = compute_performance(np.eye(2)[labels], labels, subjects=np.arange(10))
    assert performance.intervals["sensitivity"] == pytest.approx((0.566, 1), abs=1e-3)


def test_fit_calibration_recovers_true_log_odds():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(20_000, 2))
    logits = np.pad(2 * scores + [1, -1], ((0, 0), (1, 0)))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(1)
    calibration, _ = fit_calibration(scores, labels)
    assert [calibration.slope, *calibration.intercept] == pytest.approx([2, 1, -1], abs=0.08)
