"""The schema of the `study.json` of a continuous outcome. Class names are OpenAPI schema names."""

from typing import Literal

from pydantic import Field

from retinome.base_schema import Schema
from retinome.classifiers.trained_model import Description
from retinome.studies.schemas import (
    Demographics,
    Gain,
    Importance,
    Interval,
    Selected,
    Significance,
    Summary,
)


class RegressionPerformance(Schema):
    """Metrics over rows. The errors are in the outcome's unit."""

    rows: int
    subjects: int
    r2: float
    """1 minus the mean squared error over the outcome's variance; the mean scores 0."""
    mae: float
    """The mean absolute error."""
    rmse: float
    baseline_mae: float
    """The mean absolute error of the outcome's mean."""
    intervals: dict[str, Interval]
    """The 95% confidence interval of `r2`, `mae` and `rmse`, from a bootstrap over subjects."""


class RegressionComparison(Schema):
    """Nested cross-validation estimates for one set of features."""

    features: str
    feature_count: int
    chosen: RegressionPerformance
    """The performance when each outer fold selects the algorithm on its training rows."""
    algorithms: dict[str, RegressionPerformance]


class RegressionCovariates(Schema):
    """Covariates alone and with the retina, in the same folds, on the rows that have them all."""

    columns: list[str]
    alone: RegressionPerformance
    with_retina: RegressionPerformance
    gains: dict[str, Gain]
    """For `r2` and `mae`. A lower `mae` is better, so its gain is then negative."""


class RegressionConfounder(Schema):
    """A covariate that was tested as the only predictor of the outcome."""

    name: str
    r2: float
    """The out-of-fold R² of this covariate alone."""
    r2_interval: Interval
    flagged: bool
    negligible: bool
    """True if it predicts the outcome, but by differences too small to affect a biomarker."""


class Correlation(Significance):
    """The rank correlation of one feature's subject means with those of the outcome."""

    feature: str
    subjects: int
    spearman: float | None


class RegressionStudy(Schema):
    """The results of a study of a continuous outcome."""

    format: Literal["retinome-regression-study/1"] = "retinome-regression-study/1"
    code_version: str
    recipe: str
    outcome: str
    outcome_summary: Summary
    """Over the subject means."""
    features: list[str]
    """All candidate features, before selection."""
    performance: RegressionPerformance
    """The nested cross-validation estimate, which includes the selection of the algorithm."""
    external: RegressionPerformance | None
    covariates: RegressionCovariates | None
    """Null without `adjust`."""
    classifier: Description
    """The final regressor."""
    settings: dict[str, float]
    """Its hyperparameters."""
    chosen_in_folds: list[str]
    """The algorithm that each outer fold selected."""
    comparisons: list[RegressionComparison]
    confounders: list[RegressionConfounder]
    """In descending order of R²."""
    selection: Selected
    importance: Importance
    demographics: Demographics
    statistics: list[Correlation]
    warnings: list[str]
    """Findings that make the estimates unreliable, such as a confounder."""
    notes: list[str]
    files: list[str] = Field(default_factory=list)
    """The names of its predictions, tables and figures."""
