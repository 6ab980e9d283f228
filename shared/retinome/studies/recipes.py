"""Study recipes: the features, selection steps, learners and tuning that a study uses.

`default` is the fast one. The other three follow the papers in docs/references.md.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

from retinome.biomarkers.catalog import FEATURE_SETS
from retinome.errors import InvalidInputError
from retinome.studies.feature_families import (
    get_function_family,
    get_measure_family,
    get_structure_family,
)
from retinome.studies.learners import LEARNERS, Hyperparameters, LearnerName

NormalityTest = Literal["shapiro_wilk", "lilliefors", "none"]
SelectionStep = Literal["p_value", "importance", "marine_predators", "marine_predators_tuning"]
TuningMethod = Literal["grid", "optuna", "defaults"]


@dataclass(frozen=True)
class StudyRecipe:
    """The configuration of a study."""

    name: str
    description: str
    learners: tuple[LearnerName, ...]
    selection: tuple[SelectionStep, ...]
    """Feature selection steps, applied in order. `marine_predators` also tunes the SVM, and
    `marine_predators_tuning` only does that. `importance` comes last, for each tuned model."""
    tuning: TuningMethod
    normality_test: NormalityTest = "shapiro_wilk"
    """Decides between parametric and rank tests. With `none`, rank tests are always used."""
    biomarkers: tuple[str, ...] = ()
    """The features to use from a table of Retinome results; empty for all biomarkers."""
    max_features: int | None = None
    """The maximum number of features that the `p_value` step keeps."""
    get_family: Callable[[str], str] = get_measure_family
    """Maps a feature name to its family."""
    tune_comparisons: bool = False
    """Whether hyperparameters are also tuned for each comparison, which is much slower."""
    select_in_families: bool = True
    """Whether features are also selected when a family is evaluated alone."""
    one_row_per_subject: bool = False
    outer_fold_count: int = 5
    inner_fold_count: int = 3
    hyperparameters: Hyperparameters = field(default_factory=dict)
    """Passed to every learner."""

    def make_comparison_recipe(self) -> StudyRecipe:
        """Return the recipe for the comparisons: untuned unless `tune_comparisons` is set."""
        return self if self.tune_comparisons else replace(self, tuning="defaults")

    def disable_selection(self) -> StudyRecipe:
        """Return a copy without feature selection. Marine predators still tune the SVM."""
        is_tuned_by_selection = "marine_predators" in self.selection
        return replace(
            self, selection=("marine_predators_tuning",) if is_tuned_by_selection else ()
        )

    def make_regression_recipe(self) -> StudyRecipe:
        """Return the recipe for a continuous outcome, which adds ridge regression.

        The marine predators search needs classes, so p-values and a grid replace it.
        """
        recipe = replace(self, learners=("ridge", *self.learners))
        if "marine_predators" in self.selection:
            return replace(recipe, selection=("p_value",), tuning="grid")
        return recipe


RECIPES = {
    recipe.name: recipe
    for recipe in (
        StudyRecipe(
            "default",
            "The 40 most significant features at most; XGBoost, extra trees or an SVM, by a grid.",
            learners=("xgboost", "extra_trees", "svm"),
            selection=("p_value",),
            max_features=40,
            tuning="grid",
        ),
        StudyRecipe(
            "slo-ms",
            "Features by Mann-Whitney; an SVM, a random forest or XGBoost, tuned by Optuna.",
            learners=("svm", "random_forest", "xgboost"),
            selection=("p_value",),
            tuning="optuna",
            normality_test="none",
            biomarkers=FEATURE_SETS["slo-ms"],
            inner_fold_count=4,
        ),
        StudyRecipe(
            "octa-disease",
            "Features by p-value; eight classifiers, each tuned and filtered by importance.",
            learners=tuple(name for name in LEARNERS if name != "ridge"),
            selection=("p_value", "importance"),
            tuning="grid",
            biomarkers=FEATURE_SETS["octa-452"],
            get_family=get_structure_family,
            tune_comparisons=True,
        ),
        StudyRecipe(
            "fundus-npdr",
            "One eye per subject; marine predators pick the features and an SVM's C and gamma.",
            learners=("svm",),
            selection=("marine_predators",),
            tuning="defaults",
            normality_test="lilliefors",
            biomarkers=FEATURE_SETS["fundus-npdr"],
            get_family=get_function_family,
            tune_comparisons=True,
            select_in_families=False,
            one_row_per_subject=True,
        ),
    )
}


def get_recipe(name: str) -> StudyRecipe:
    """Return the recipe `name`, or raise InvalidInputError if there is none."""
    if name not in RECIPES:
        raise InvalidInputError(f"There is no recipe '{name}'. Choose from {', '.join(RECIPES)}.")
    return RECIPES[name]
