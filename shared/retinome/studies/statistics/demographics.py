"""Subject counts, age and sex by class, and tests for differences between classes or cohorts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy import stats

from retinome.studies.cohort.loader import Cohort
from retinome.studies.schemas import Demographics, DemographicTest, Group
from retinome.studies.statistics.features import summarize_values
from retinome.studies.statistics.hypothesis_tests import compare_groups
from retinome.types import BoolArray, FloatArray


class _SubjectGroup(NamedTuple):
    subject_count: int
    ages: FloatArray
    sex_counts: Counter[str]


def describe_demographics(cohort: Cohort, external_cohort: Cohort | None) -> Demographics:
    """Return the demographics of each class of `cohort` and `external_cohort`.

    Age and sex are tested between the classes of `cohort`, and between the two cohorts.
    """
    groups = _describe_classes(cohort)
    subjects_by_class = [_collect_subjects(cohort, mask) for mask in cohort.group_masks.values()]
    tests = list(_compare_demographics(subjects_by_class, "classes")) if len(groups) > 1 else []
    if external_cohort:
        groups += _describe_classes(external_cohort)
        subjects_by_cohort = [_collect_subjects(cohort), _collect_subjects(external_cohort)]
        tests += _compare_demographics(subjects_by_cohort, "cohorts")
    return Demographics(groups=groups, tests=tests)


def _describe_classes(cohort: Cohort) -> list[Group]:
    groups = []
    for class_name, row_mask in cohort.group_masks.items():
        subjects = _collect_subjects(cohort, row_mask)
        age_summary = summarize_values(subjects.ages)
        groups.append(
            Group(
                cohort=cohort.name,
                label=class_name,
                rows=int(row_mask.sum()),
                subjects=subjects.subject_count,
                age_mean=age_summary.mean,
                age_deviation=age_summary.deviation,
                sexes=dict(sorted(subjects.sex_counts.items())),
            )
        )
    return groups


def _collect_subjects(cohort: Cohort, row_mask: BoolArray | None = None) -> _SubjectGroup:
    """Return the subjects in `row_mask` (default: all rows), each described by their first row."""
    rows = np.arange(len(cohort.data.y)) if row_mask is None else np.flatnonzero(row_mask)
    first_rows = rows[np.unique(cohort.data.subjects[rows], return_index=True)[1]]
    ages = np.empty(0) if cohort.age is None else cohort.age[first_rows]
    sexes = [cohort.sex[row].casefold() for row in first_rows] if cohort.sex else []
    return _SubjectGroup(len(first_rows), ages[~np.isnan(ages)], Counter(filter(None, sexes)))


def _compare_demographics(
    groups: Sequence[_SubjectGroup], between: Literal["classes", "cohorts"]
) -> Iterator[DemographicTest]:
    """Yield a test of age and one of sex, each only if all `groups` have values for it."""
    if all(len(group.ages) for group in groups):
        age_columns = [group.ages[:, None] for group in groups]
        [test_name], [p_value] = compare_groups(age_columns, "lilliefors")
        yield DemographicTest(variable="age", between=between, test=test_name, p=p_value)
    if all(group.sex_counts for group in groups):
        sexes = sorted({sex for group in groups for sex in group.sex_counts})
        contingency_table = [[group.sex_counts[sex] for sex in sexes] for group in groups]
        p_value = stats.chi2_contingency(contingency_table, correction=False).pvalue
        yield DemographicTest(variable="sex", between=between, test="chi-square", p=p_value)
