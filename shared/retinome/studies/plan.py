"""The validated inputs of a study. The API imports this module, so it loads no ML library."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from retinome.studies.cohort.classes import MIN_SUBJECTS_PER_CLASS, check_subject_counts
from retinome.studies.cohort.columns import Design, is_usable_feature
from retinome.studies.cohort.loader import Cohort, load_cohort, load_external_cohort
from retinome.studies.cohort.outcome import MIN_REGRESSION_SUBJECTS, check_outcome
from retinome.studies.dataset import Dataset, is_continuous
from retinome.studies.feature_families import assign_families
from retinome.studies.operating_point import ThresholdRule, parse_threshold_rule
from retinome.studies.recipes import StudyRecipe
from retinome.studies.splits import sample_one_row_per_subject
from retinome.tabular.table import Table
from retinome.types import BoolArray

ALL_FEATURES = "all features"


class StudyVariant(NamedTuple):
    """An additional nested cross-validation, to compare with the main one."""

    feature_set_name: str
    dataset: Dataset
    class_names: list[str]
    recipe: StudyRecipe


@dataclass(frozen=True)
class StudyPlan:
    """A recipe, the cohort to train on, and optionally an external cohort to test on."""

    recipe: StudyRecipe
    cohort: Cohort
    external: Cohort | None
    fellow_rows: Cohort | None = None
    """The rows that `recipe.one_row_per_subject` left out of `cohort`."""
    threshold_rule: ThresholdRule | None = None
    prevalence: float | None = None

    @property
    def families(self) -> list[str]:
        """The family of each feature of the cohort."""
        return assign_families(self.cohort.features, self.recipe.get_family)

    def list_variants(self) -> list[StudyVariant]:
        """Return a variant without feature selection, and one for each feature family.

        With more than two classes, variants with the control against all others are added.
        """
        dataset, class_names = self.cohort.data, self.cohort.classes.names
        recipe, families = self.recipe.make_comparison_recipe(), self.families
        tasks = [(dataset, class_names)]
        variants = [StudyVariant("no selection", dataset, class_names, recipe.disable_selection())]
        if len(class_names) > 2:
            binary_dataset = replace(dataset, y=np.minimum(dataset.y, 1))
            binary_task = (binary_dataset, [class_names[0], "any other"])
            tasks.append(binary_task)
            variants.append(StudyVariant(ALL_FEATURES, *binary_task, recipe))
        feature_masks = {family: np.equal(families, family) for family in dict.fromkeys(families)}
        if not recipe.select_in_families:
            recipe = recipe.disable_selection()
        if len(feature_masks) > 1:
            variants += [
                StudyVariant(
                    f"{family} alone",
                    task_dataset.replace_features(task_dataset.x[:, feature_mask]),
                    task_class_names,
                    recipe,
                )
                for task_dataset, task_class_names in tasks
                for family, feature_mask in feature_masks.items()
            ]
        return variants


def plan_study(
    table: Table, design: Design, recipe: StudyRecipe, external_table: Table | None = None
) -> StudyPlan:
    """Return the plan for running `recipe` on `table`, whose columns `design` names.

    Raises InvalidInputError if `table` or `external_table` is unusable.
    """
    cohort = load_cohort(table, design, recipe.biomarkers)
    if is_continuous(cohort.data.y):
        recipe = recipe.make_regression_recipe()
    fellow_rows = None
    if recipe.one_row_per_subject:
        cohort, fellow_rows = _split_one_row_per_subject(cohort)
    if cohort.adjustment:
        is_complete = ~np.isnan(cohort.adjustment.values).any(1)
        _check_subjects(f"In the rows with every covariate, {cohort.name}", cohort, is_complete)
    external = load_external_cohort(external_table, design, cohort) if external_table else None
    # The most probable class is nearly always the control at a low prevalence.
    rule_text = design.operating_point or ("youden" if design.prevalence else None)
    threshold_rule = parse_threshold_rule(rule_text) if rule_text else None
    return StudyPlan(recipe, cohort, external, fellow_rows, threshold_rule, design.prevalence)


def _split_one_row_per_subject(cohort: Cohort) -> tuple[Cohort, Cohort]:
    """Return one random row per subject, and the other rows, with the features that stay usable."""
    dataset = cohort.data
    is_sampled = np.zeros(len(dataset.y), bool)
    is_sampled[sample_one_row_per_subject(dataset.subjects, seed=0)] = True
    _check_subjects(f"With one eye per subject, {cohort.name}", cohort, is_sampled)
    usable_indices = [
        index for index, values in enumerate(dataset.x[is_sampled].T) if is_usable_feature(values)
    ]
    cohort = replace(
        cohort,
        data=dataset.replace_features(dataset.x[:, usable_indices]),
        features=[cohort.features[index] for index in usable_indices],
    )
    return (
        cohort.select_rows(np.flatnonzero(is_sampled)),
        cohort.select_rows(np.flatnonzero(~is_sampled)),
    )


def _check_subjects(description: str, cohort: Cohort, row_mask: BoolArray) -> None:
    """Raise InvalidInputError if the rows of `cohort` in `row_mask` are too few for a study."""
    y, subjects = cohort.data.y[row_mask], list(cohort.data.subjects[row_mask])
    if is_continuous(y):
        check_outcome(description, y, subjects, MIN_REGRESSION_SUBJECTS)
    else:
        class_names = cohort.classes.names
        check_subject_counts(description, class_names, list(y), subjects, MIN_SUBJECTS_PER_CLASS)
