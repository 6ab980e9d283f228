"""Split and sample the rows of a cohort. No split separates the rows of one subject.

`labels` and `subjects` hold the class index and the subject index of each row.
"""

from collections.abc import Sequence

import numpy as np

from retinome.types import BoolArray, FloatArray, IntArray

TEST_FRACTION = 0.2


def assign_subject_classes(labels: IntArray, subjects: IntArray) -> tuple[IntArray, IntArray]:
    """Return the subject of each row, renumbered from 0, and the class of each subject.

    A subject with rows in several classes is assigned to the rarest of them.
    """
    _, subject_indices = np.unique(subjects, return_inverse=True)
    subject_classes = np.zeros(subject_indices.max() + 1, int)
    for label in np.argsort(-np.bincount(labels), kind="stable"):
        subject_classes[subject_indices[labels == label]] = label
    return subject_indices, subject_classes


def count_smallest_class_subjects(labels: IntArray, subjects: IntArray) -> int:
    """Return the number of subjects in the class that has the fewest."""
    return min(len(np.unique(subjects[labels == label])) for label in np.unique(labels))


def make_stratified_folds(
    labels: IntArray, subjects: IntArray, max_fold_count: int, seed: int
) -> list[BoolArray]:
    """Return the test mask, of shape (rows,), of each fold: stratified and grouped by subject.

    There are `max_fold_count` folds, or as many as the smallest class has subjects if fewer.
    """
    # Imported here because the API imports this module, and scikit-learn is slow to load.
    from sklearn.model_selection import StratifiedGroupKFold

    fold_count = min(max_fold_count, count_smallest_class_subjects(labels, subjects))
    splitter = StratifiedGroupKFold(fold_count, shuffle=True, random_state=seed)
    row_indices = np.arange(len(labels))
    return [
        np.isin(row_indices, test_indices)
        for _, test_indices in splitter.split(row_indices, labels, subjects)
    ]


def make_matched_test_mask(
    labels: IntArray,
    subjects: IntArray,
    ages: FloatArray | None,
    sexes: Sequence[str] | None,
    seed: int,
) -> BoolArray:
    """Return the row mask of a test set that is matched on `ages` and `sexes` (one per row).

    It holds a random TEST_FRACTION of the smallest class and, for each of those subjects, one
    from every other class: of the same sex if there is one, and then of the nearest age.
    """
    subject_indices, subject_classes = assign_subject_classes(labels, subjects)
    subject_count = len(subject_classes)
    first_rows = np.unique(subject_indices, return_index=True)[1]
    subject_ages = np.zeros(subject_count) if ages is None else ages[first_rows]
    subject_sexes = np.zeros(subject_count) if sexes is None else np.asarray(sexes)[first_rows]
    shuffled = np.random.default_rng(seed).permutation(subject_count)
    classes, class_sizes = np.unique(subject_classes, return_counts=True)
    smallest_class = classes[class_sizes.argmin()]
    cases = shuffled[subject_classes[shuffled] == smallest_class]
    is_test_subject = np.zeros(subject_count, bool)
    for case in cases[: max(1, round(TEST_FRACTION * len(cases)))]:
        is_test_subject[case] = True
        for label in classes[classes != smallest_class]:
            candidates = shuffled[(subject_classes[shuffled] == label) & ~is_test_subject[shuffled]]
            age_differences = np.abs(subject_ages[candidates] - subject_ages[case])
            is_other_sex = subject_sexes[candidates] != subject_sexes[case]
            best_match = candidates[np.lexsort((age_differences, is_other_sex))[0]]
            is_test_subject[best_match] = True
    return is_test_subject[subject_indices]


def sample_one_row_per_subject(subjects: IntArray, seed: int) -> IntArray:
    """Return the index of one random row of each subject, in ascending order."""
    shuffled_rows = np.random.default_rng(seed).permutation(len(subjects))
    return np.sort(shuffled_rows[np.unique(subjects[shuffled_rows], return_index=True)[1]])


def sample_rows[Array: (FloatArray, IntArray)](array: Array, max_rows: int) -> Array:
    """Return up to `max_rows` random rows of `array`, drawn with a fixed seed."""
    return array[np.random.default_rng(0).permutation(len(array))[:max_rows]]
