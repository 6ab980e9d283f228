"""The outlier score of an image within its cohort."""

import pytest

from retinome.biomarkers.catalog import list_biomarker_names
from retinome.biomarkers.outliers import OUTLIER_BIOMARKERS, OutlierScorer

DENSITY = "vessels.whole.density"
CUP_RATIO = "cup.whole.cdr_vertical"


def test_outlier_score_is_largest_robust_z_score_within_modality():
    values = [1, 2, 3, 4, 5, 6, 7, 8, 1000]  # The median is 5, and the median deviation is 2.
    samples = [("fundus", name, value) for name in (DENSITY, CUP_RATIO) for value in values]
    scorer = OutlierScorer([*samples, *[("slo", DENSITY, value) for value in values[:7]]])
    score = scorer.score_image("fundus", {DENSITY: 6, CUP_RATIO: -7})
    assert score == (pytest.approx(12 / (2 * 1.4826)), CUP_RATIO)
    assert score.is_outlier
    assert not scorer.score_image("fundus", {DENSITY: 6, CUP_RATIO: None}).is_outlier
    assert scorer.score_image("slo", {DENSITY: 6}) is None


def test_outlier_score_ignores_constant_biomarker():
    assert OutlierScorer([("slo", DENSITY, 1)] * 9).score_image("slo", {DENSITY: 2}) is None


@pytest.mark.parametrize("modality", OUTLIER_BIOMARKERS)
def test_outlier_biomarkers_are_in_catalog(modality):
    assert set(OUTLIER_BIOMARKERS[modality]) <= set(list_biomarker_names(modality))
