"""Merged classes, and features that are one measure in several units."""

import numpy as np
import pytest

from retinome.errors import InvalidInputError
from retinome.studies.cohort.unit_twins import find_redundant_twins
from testkit.cohort_factory import make_dataset, make_plan, make_rows

DISEASES = ("NORMAL", "AMD", "DR", "CNV", "CSC", "RVO", "OTHERS")
DATASET = make_dataset(42, class_count=7, rows_per_subject=1)
ROWS = make_rows(DATASET, DISEASES)


@pytest.mark.parametrize(
    ("options", "expected_names", "expected_counts"),
    [
        ({"merge": ["disease=*"]}, ["NORMAL", "disease"], [6, 36]),
        ({"merge": ["amd", "DR", "other=*"]}, ["NORMAL", "AMD", "DR", "other"], [6, 6, 6, 24]),
        ({"merge": ["other=CNV, csc,RVO,OTHERS"]}, ["NORMAL", "AMD", "DR", "other"], [6, 6, 6, 24]),
        ({"merge": ["AMD=CNV"], "positive": "AMD", "control": "DR"}, ["DR", "AMD"], [6, 12]),
        ({"merge": ["a=NORMAL,CSC", "b=*"], "control": "a"}, ["a", "b"], [12, 30]),
    ],
)
def test_plan_study_merges_classes_in_both_cohorts(options, expected_names, expected_counts):
    external_dataset = make_dataset(42, class_count=7, rows_per_subject=1, seed=1)
    external_rows = make_rows(external_dataset, DISEASES, subject_prefix="q")
    plan = make_plan(ROWS, external=external_rows, **options)
    assert plan.cohort.classes.names == expected_names
    for cohort in (plan.cohort, plan.external):
        assert np.bincount(cohort.data.y).tolist() == expected_counts


@pytest.mark.parametrize(
    ("merge", "expected_message"),
    [
        (["other=CNV,RVP"], "no class 'RVP'"),
        (["a=CNV", "b=cnv"], "'CNV' in both 'a' and 'b'"),
        (["other="], "merge is 'other='"),
        (["*"], r"merge is '\*'"),
        (["a=AMD,DR,CNV,CSC,RVO,OTHERS", "b=*"], "no label left"),
    ],
)
def test_plan_study_rejects_invalid_merge(merge, expected_message):
    with pytest.raises(InvalidInputError, match=expected_message):
        make_plan(ROWS, merge=merge)


def test_plan_study_does_not_merge_undiagnosed_rows_into_disease():
    rows = make_rows(DATASET, (*DISEASES[:-1], "ungradable"))
    with pytest.raises(InvalidInputError, match="'ungradable', which may denote"):
        make_plan(rows, merge=["disease=*"])


@pytest.mark.parametrize(
    ("value_counts", "expected_names"),
    [
        (
            {
                "vessels.whole.width_px": 20,
                "vessels.whole.width_dd": 20,
                "vessels.whole.width_um": 20,
            },
            ["vessels.whole.width_um"],
        ),
        ({"vessels.whole.width_px": 20, "vessels.whole.width_um": 12}, ["vessels.whole.width_px"]),
        (
            {"faz.whole.area_px": 20, "faz.whole.area_mm2": 20, "faz.whole.area_fraction": 20},
            ["faz.whole.area_mm2"],
        ),
        ({"CRAE (px)": 20, "CRAE (µm)": 19, "CRVE (px)": 20}, ["CRAE (µm)", "CRVE (px)"]),
        (
            {"ring_3mm": 20, "ring_6mm": 20, "ring 1 mm": 20, "ring 2 mm": 20},
            ["ring_3mm", "ring_6mm", "ring 1 mm", "ring 2 mm"],
        ),
    ],
)
def test_find_redundant_twins_leaves_one_unit_per_measure(value_counts, expected_names):
    features = {name: np.where(np.arange(20) < n, 1.0, np.nan) for name, n in value_counts.items()}
    redundant_names = find_redundant_twins(features)
    assert [name for name in features if name not in redundant_names] == expected_names


def test_plan_study_counts_proportional_columns_of_other_tool_once():
    dataset = make_dataset(feature_count=2)
    first, second = dataset.x.T.round(4)
    columns = {
        "density": 0.3 + first / 100,
        "density_percent": 30 + first,
        "copy": 0.3 + first / 100,
        "artery_tortuosity": 1 + first**2 / 1e5,
        "vein_tortuosity": 1 + second**2 / 1e5,
        "crae": np.append(1e9, 150 + first[1:]),
        "crve": np.append(1e9, 150 + second[1:]),
    }
    cohort = make_plan(make_rows(dataset, **columns)).cohort
    assert set(columns) - set(cohort.features) == {"density_percent", "copy"}
    assert "in another unit: density_percent, copy." in " ".join(cohort.notes)
