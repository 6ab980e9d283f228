"""Image properties as confounders, and classifiers that rely on camera traits."""

import numpy as np
import pytest

from retinome.biomarkers.catalog import CATALOG, DEFINITIONS_VERSION
from retinome.classifiers.applicability import TrainingProvenance
from retinome.errors import InvalidInputError
from retinome.exports.csv_table import build_results_table
from retinome.exports.table_layout import ResultRow
from retinome.studies.camera_traits import describe_camera_dependence
from retinome.studies.plan import plan_study
from retinome.studies.runner import run_study
from retinome.studies.schemas import RankedFeature
from retinome.studies.splits import make_stratified_folds
from retinome.studies.statistics.confounders import screen_confounders
from testkit.analysis_factory import make_analysis
from testkit.cohort_factory import FAST_RECIPE, STUDY_COLUMNS, make_dataset, make_plan, make_rows

ROW_COUNT = 40
COVERAGE_COLUMN = "field.zone_b.coverage"


def make_results_plan(**columns):
    """Return the plan of a table from Retinome with `columns`, whose rows alternate in class."""
    dataset = make_dataset(ROW_COUNT, feature_count=1, rows_per_subject=1)
    versions = {"weights_version": "disc=a", "definitions_version": DEFINITIONS_VERSION}
    constants = {key: [value] * ROW_COUNT for key, value in {"modality": "slo", **versions}.items()}
    rows = make_rows(dataset, feature_names=["vessels.whole.density"], **(constants | columns))
    return make_plan(rows)


def screen_plan(plan):
    """Return the confounders of `plan` by name."""
    dataset = plan.cohort.data
    test_masks = make_stratified_folds(dataset.y, dataset.subjects, 5, seed=0)
    confounders = screen_confounders(plan.cohort, test_masks, np.full((ROW_COUNT, 2), 0.5))
    return {confounder.name: confounder for confounder in confounders}


@pytest.mark.parametrize(
    ("name", "control_value", "case_value", "is_flagged"),
    [
        ("height", 726, 727, False),
        ("height", 726, 846, True),
        (COVERAGE_COLUMN, 1, 0.9998, False),
        (COVERAGE_COLUMN, 1, 0.7, True),
        ("um_per_px", 11.7, 11.71, False),
        ("um_per_px", 11.7, "", True),
        ("sharpness", 0.7, 0.701, False),
        ("year", 2019, 2020, True),
    ],
)
def test_screen_confounders_flags_only_differences_above_tolerance(
    name, control_value, case_value, is_flagged
):
    values = [control_value, case_value] * (ROW_COUNT // 2)
    values[0] = control_value / 2  # One outlier does not make the other differences relevant.
    confounder = screen_plan(make_results_plan(**{name: values}))[name]
    assert confounder.auroc > 0.9
    assert (confounder.flagged, confounder.negligible) == (is_flagged, not is_flagged)


def test_screen_confounders_flags_sharpness_and_quality_of_results():
    rng, rows = np.random.default_rng(0), []
    for index in range(ROW_COUNT):
        result = make_analysis("slo", biomarkers={"vessels.whole.density": rng.random()}).result
        result.quality.sharpness, result.quality.score = rng.normal(0.8 - index % 2 / 4, 0.05, 2)
        labels = {"diagnosis": ("control", "case")[index % 2], "patient": f"p{index}"}
        rows.append(ResultRow(f"{index}.png", result, extra=labels))
    table = build_results_table(rows, ["slo"], STUDY_COLUMNS.columns, table_name="results")
    confounders = screen_plan(plan_study(table, STUDY_COLUMNS, FAST_RECIPE))
    flagged_names = {name for name, confounder in confounders.items() if confounder.flagged}
    assert flagged_names == {"sharpness", "quality_score"}


def test_run_study_warns_if_classifier_relies_on_intensity():
    dataset = make_dataset(ROW_COUNT, feature_count=2, effect_size=3, rows_per_subject=1)
    plan = make_plan(make_rows(dataset, feature_names=["Vessel intensity", "Vessel density"]))
    [warning] = run_study(plan, "camera").study.warnings
    assert "Camera traits (intensity)" in warning
    assert "Vessel intensity" in warning


@pytest.mark.parametrize(
    ("feature", "share", "widths_px", "expected_trait"),
    [
        ("vessels.whole.odr", 0.5, (768, 768), "colour"),
        ("octa.ilm_opl.lbp_8", 0.5, (768, 768), "sharpness"),
        ("vessels.whole.width_px", 0.5, (768, 1536), "resolution"),
        ("vessels.whole.width_px", 0.5, (768, 769), None),
        ("vessels.whole.intensity", 0.05, (768, 768), None),
        ("vessels.whole.density", 1, (768, 1536), None),
    ],
)
def test_describe_camera_dependence_names_trait(feature, share, widths_px, expected_trait):
    provenance = make_results_plan(width=widths_px * (ROW_COUNT // 2)).cohort.provenance
    ranking = [RankedFeature(feature=feature, family="other", mean_absolute_shap=1, share=share)]
    warning = describe_camera_dependence(ranking, provenance)
    assert f"({expected_trait})" in warning if expected_trait else warning is None


@pytest.mark.parametrize(
    ("feature", "widths_px", "widths_mm", "is_flagged"),
    [
        ("capillaries.whole.vdi_mean", (304, 400), None, True),
        ("capillaries.whole.fractal_dimension", (304, 400), (3, 3), True),
        ("octa.ilm_opl.lbp_8", (304, 400), (3, 3), True),
        ("capillaries.whole.vdi_mean", (304, 304), (3, 6), True),
        ("capillaries.whole.vdi_mean", (304, 304), (2.8, 3.2), False),
        ("octa.ilm_opl.lbp_8", (304, 304), (3, 3), False),
        ("capillaries.whole.coarse_fractal_dimension", (304, 400), (3, 3), False),
        ("faz.whole.area_mm2", (304, 400), (3, 6), False),
    ],
)
def test_describe_camera_dependence_flags_mixed_octa_resolutions(
    feature, widths_px, widths_mm, is_flagged
):
    assert feature in CATALOG
    provenance = TrainingProvenance(
        modality="octa", weights={}, definitions="4", width_px=widths_px, width_mm=widths_mm
    )
    ranking = [RankedFeature(feature=feature, family="other", mean_absolute_shap=1, share=1)]
    assert ("resolution" in (describe_camera_dependence(ranking, provenance) or "")) == is_flagged


def test_plan_study_rejects_mixed_definitions_versions():
    with pytest.raises(InvalidInputError, match="mixes definitions: 3, 4"):
        make_results_plan(definitions_version=["3", "4"] * (ROW_COUNT // 2))


@pytest.mark.parametrize("name", ["vessels.whole.width_px_v2", "vessels.whole.width_all_px"])
def test_plan_study_ignores_column_of_retired_biomarker(name):
    cohort = make_results_plan(**{name: [4.5, 5.5] * (ROW_COUNT // 2)}).cohort
    assert name not in (*cohort.features, *cohort.covariates)
