"""Cross-validation folds, the matched test set, and sampling by subject."""

import numpy as np
import pytest

from retinome.studies.splits import (
    make_matched_test_mask,
    make_stratified_folds,
    sample_one_row_per_subject,
)


@pytest.mark.parametrize("seed", range(20))
def test_stratified_folds_group_subjects_and_contain_every_class(seed):
    rng = np.random.default_rng(seed)
    subject_labels = np.repeat([0, 1, 2], rng.integers(5, 30, 3))
    rows_per_subject = rng.integers(1, 6, len(subject_labels))
    subjects = rng.permutation(np.repeat(range(len(subject_labels)), rows_per_subject))
    labels = subject_labels[subjects]
    test_masks = make_stratified_folds(labels, subjects, 5, seed)
    assert (np.sum(test_masks, axis=0) == 1).all()
    for test_mask in test_masks:
        assert not set(subjects[test_mask]) & set(subjects[~test_mask])
        assert set(labels[test_mask]) == {0, 1, 2}


def test_stratified_folds_keep_differently_labeled_eyes_together():
    subjects, labels = np.repeat(range(10), 2), np.tile([0, 1], 10)
    for test_mask in make_stratified_folds(labels, subjects, 5, seed=0):
        assert (test_mask[::2] == test_mask[1::2]).all()
        assert test_mask.sum() == 4


def test_stratified_folds_are_capped_at_smallest_class_subject_count():
    subjects = np.repeat(range(13), 4)
    labels = (subjects < 3).astype(int)
    test_masks = make_stratified_folds(labels, subjects, 5, seed=0)
    assert [labels[test_mask].sum() for test_mask in test_masks] == [4, 4, 4]


def test_matched_test_mask_selects_control_of_same_sex_and_nearest_age():
    case_ages, case_sexes = np.arange(20, 70, 5.0), ["f", "m"] * 5
    # Ten cases, then three blocks of controls: the other sex, one year older, two years older.
    ages = np.concatenate([case_ages, case_ages, case_ages + 1, case_ages + 2])
    sexes = case_sexes + case_sexes[::-1] + case_sexes + case_sexes
    labels = np.repeat([1, 0, 0, 0], 10)
    test_mask = make_matched_test_mask(labels, np.arange(40), ages, sexes, seed=0)
    cases, other_sex, one_year_older, two_years_older = test_mask.reshape(4, 10)
    assert cases.sum() == 2
    assert (one_year_older == cases).all()
    assert not (other_sex | two_years_older).any()


def test_sample_one_row_per_subject_selects_random_eye():
    subjects = np.repeat(range(50), 2)
    row_indices = sample_one_row_per_subject(subjects, seed=0)
    assert list(subjects[row_indices]) == list(range(50))
    assert 15 < np.sum(row_indices % 2) < 35
