"""The schema of `study.json`. The class names are also OpenAPI schema names."""

from typing import Literal

from pydantic import Field

from retinome.base_schema import Schema
from retinome.classifiers.trained_model import Description

Interval = tuple[float, float]


class Performance(Schema):
    """Metrics over rows. With more than two classes, all but accuracy are one-vs-rest means."""

    rows: int
    subjects: int
    auroc: float
    auprc: float
    accuracy: float
    sensitivity: float
    specificity: float
    precision: float
    f1: float
    brier: float
    intervals: dict[str, Interval]
    """The 95% confidence interval of each metric, from a bootstrap over subjects."""
    confusion: list[list[int]]
    """The confusion matrix: a row per true class and a column per predicted class."""


class Comparison(Schema):
    """Nested cross-validation estimates for one set of features."""

    features: str
    feature_count: int
    classes: list[str]
    chosen: Performance
    """The performance when each outer fold selects the algorithm on its training rows."""
    algorithms: dict[str, Performance]


class Group(Schema):
    """The demographics of one class of one cohort."""

    cohort: str
    label: str
    rows: int
    subjects: int
    age_mean: float | None
    age_deviation: float | None
    sexes: dict[str, int]


class DemographicTest(Schema):
    """A test for a difference in age or sex."""

    variable: Literal["age", "sex"]
    between: Literal["classes", "cohorts"]
    test: str
    p: float


class Demographics(Schema):
    """Age and sex by class, with tests for differences."""

    groups: list[Group]
    tests: list[DemographicTest]


class Significance(Schema):
    """A hypothesis test's p-value: raw, and corrected for multiple comparisons."""

    test: str
    p: float
    p_bonferroni: float
    p_fdr: float


class AgainstControl(Significance):
    """The comparison of one class with the control class."""

    odds_ratio: float | None
    """Per standard deviation; null if the feature separates the two classes completely."""
    odds_ratio_interval: Interval | None


class PairComparison(AgainstControl):
    """The comparison of the class `case` with the class `reference`."""

    reference: str
    case: str


class Summary(Schema):
    """Descriptive statistics of one feature in one class."""

    subjects: int
    mean: float | None
    deviation: float | None
    median: float | None


class FeatureStatistics(Schema):
    """Statistics of one feature's subject means in the whole cohort. No classifier uses them."""

    feature: str
    classes: dict[str, Summary]
    overall: Significance
    against_control: dict[str, AgainstControl]
    pairs: list[PairComparison] = Field(default_factory=list)
    """With more than two classes, every pair. The corrections count all features and pairs."""


class Level(Schema):
    """The rows that have one value, or one quartile, of a confounder."""

    value: str
    rows: dict[str, int]
    """The row count of each class."""
    classifier: Performance | None
    """The out-of-fold performance on these rows; null if a class has too few subjects in them."""


class Confounder(Schema):
    """A covariate that was tested as the only predictor of the label."""

    name: str
    auroc: float
    """The out-of-fold AUROC of this covariate alone."""
    auroc_interval: Interval
    flagged: bool
    negligible: bool = False
    """True if it predicts the label, but by differences too small to affect a biomarker, such as
    one pixel of the image's height. It is then not flagged."""
    levels: list[Level]
    """Empty unless `flagged` is true."""


class Selected(Schema):
    """The selected features, and how often each was selected."""

    features: list[str]
    """The features of the final classifier."""
    share_of_folds: dict[str, float]
    """The fraction of the outer folds that selected each feature."""
    share_of_runs: dict[str, float]
    """The same for repeated marine predators searches of the cohort; empty in other recipes."""


class RankedFeature(Schema):
    """The importance of one feature in the final classifier."""

    feature: str
    family: str
    mean_absolute_shap: float
    share: float


class Agreement(Schema):
    """The agreement of a feature ranking with the final classifier's on its training rows."""

    ranking: str
    top_features: list[str]
    shared_top_features: int
    spearman: float | None


class Importance(Schema):
    """Feature importance by mean absolute SHAP value."""

    ranking: list[RankedFeature]
    family_shares: dict[str, float]
    agreement: list[Agreement]
    accuracy_by_top_features: dict[int, float]
    """Out-of-fold accuracy by feature count. Each fold ranks the features on its training rows.
    Empty for a continuous outcome."""


class Gain(Schema):
    """A metric with the retina minus that without it."""

    value: float
    interval: Interval
    """The 95% confidence interval, from a paired bootstrap over subjects."""


class Covariates(Schema):
    """Covariates alone and with the retina, in the same folds, on the rows that have them all."""

    columns: list[str]
    alone: Performance
    with_retina: Performance
    gains: dict[str, Gain]
    """For `auroc`."""


class OperatingPoint(Schema):
    """A threshold on the summed probability of the non-control classes."""

    rule: str
    threshold: float
    """That of the final classifier, on its probabilities at the stated prevalence."""
    fold_thresholds: list[float]
    """The threshold that each outer fold selected on its training rows."""
    sensitivity: float
    """For any class but the control, on the held-out rows at their folds' thresholds."""
    specificity: float
    positive_predictive_value: float | None
    """At the stated prevalence, or else the cohort's; null if no row was positive."""
    negative_predictive_value: float | None
    performance: Performance
    """The nested cross-validation estimate with those decisions."""
    external: Performance | None


class ClassPair(Schema):
    """How well the out-of-fold probabilities separate the rows of two classes."""

    reference: str
    case: str
    auroc: float
    auroc_interval: Interval


class Study(Schema):
    """The results of a study of classes."""

    format: Literal["retinome-study/1"] = "retinome-study/1"
    code_version: str
    recipe: str
    classes: list[str]
    """The class names, with the control class first."""
    features: list[str]
    """All candidate features, before selection."""
    performance: Performance
    """The nested cross-validation estimate, which includes the selection of the algorithm."""
    test: Performance | None
    """On a test set of up to a fifth of the subjects, after training again without them."""
    test_matched_on: list[str]
    external: Performance | None
    classifier: Description
    settings: dict[str, float]
    """The hyperparameters of the final classifier."""
    chosen_in_folds: list[str]
    """The algorithm that each outer fold selected."""
    comparisons: list[Comparison]
    confounders: list[Confounder]
    """In descending order of AUROC."""
    selection: Selected
    importance: Importance
    demographics: Demographics
    statistics: list[FeatureStatistics]
    warnings: list[str]
    """Findings that make the estimates unreliable, such as a confounder."""
    notes: list[str]
    covariates: Covariates | None = None
    """Null without `adjust`."""
    operating_point: OperatingPoint | None = None
    """Null without `operating_point` or `prevalence`."""
    prevalence: float | None = None
    """The prevalence that the classifier's probabilities were adjusted to."""
    class_pairs: list[ClassPair] = Field(default_factory=list)
    """With more than two classes, every pair."""
    files: list[str] = Field(default_factory=list)
    """The names of its predictions, tables and figures."""
