"""The request for associations, and the content of `associations.json`."""

from typing import Literal

from pydantic import ConfigDict, Field

from retinome.base_schema import Schema

ModelKind = Literal["linear", "logistic", "cox"]


class AssociationDesign(Schema):
    """The roles of a table's columns in a set of regressions."""

    model_config = ConfigDict(extra="forbid")

    outcome: str
    """The column of numbers or of classes to explain. With `time`, that of the event."""
    subject: str
    """The column that identifies each row's subject."""
    adjust: list[str] = Field(default_factory=list)
    """The columns of the covariates."""
    categorical: list[str] = Field(default_factory=list)
    """Further covariates, whose numbers are codes for categories."""
    features: list[str] = Field(default_factory=list)
    """The biomarkers, as names or patterns such as `artery.*`; by default all."""
    ignore: list[str] = Field(default_factory=list)
    """Columns not to test, as names or patterns."""
    time: str | None = None
    """The column with the time to the event or to censoring, which selects a Cox model."""
    positive: str | None = None
    """The class that counts as a case or an event."""
    control: str | None = None
    """The control class, if its name does not show it. With `positive`, a comma-separated list."""
    per: float = Field(1, ge=1e-9, le=1e9)
    """The increase in a continuous outcome that `biomarker_change` refers to."""

    @property
    def covariates(self) -> list[str]:
        """The names in `adjust` and `categorical`."""
        return [*self.adjust, *self.categorical]

    @property
    def columns(self) -> list[str]:
        """The names of the outcome, subject, time and covariate columns."""
        return [self.outcome, self.subject, *filter(None, [self.time]), *self.covariates]


class Association(Schema):
    """The regression on one biomarker. Intervals are 95%, and clustered by subject."""

    biomarker: str
    beta_per_sd: float | None = None
    """The change in the outcome, its log odds or its log hazard, per `sd` of the biomarker."""
    ci_low: float | None = None
    ci_high: float | None = None
    p_value: float | None = None
    q_value: float | None = None
    """The false discovery rate (Benjamini-Hochberg), over the biomarkers with an estimate."""
    row_count: int
    """The rows with the biomarker, the outcome and every covariate."""
    subject_count: int
    event_count: int | None = None
    """The subjects among them who are cases or have an event."""
    standard_error: float | None = None
    degrees_of_freedom: float | None = None
    sd: float | None = None
    """The biomarker's standard deviation over those rows."""
    unit: str | None = None
    """Null if the biomarker is not in the catalogue."""
    odds_ratio: float | None = None
    """Per `sd`, in a logistic model."""
    hazard_ratio: float | None = None
    """Per `sd`, in a Cox model."""
    ratio_ci_low: float | None = None
    ratio_ci_high: float | None = None
    biomarker_change: float | None = None
    """The regression in the other direction, in `unit`: the adjusted change in the biomarker per
    `per` of a continuous outcome, or from controls to cases. Null in a Cox model."""
    change_ci_low: float | None = None
    change_ci_high: float | None = None
    change_p_value: float | None = None
    change_q_value: float | None = None
    reason: str | None = None
    """Why there is no estimate."""


class Associations(Schema):
    """The association of each biomarker with one outcome."""

    format: Literal["retinome-associations/1"] = "retinome-associations/1"
    code_version: str
    model: ModelKind
    outcome: str
    classes: list[str] | None
    """The control class and the positive class; null in a linear model."""
    time: str | None
    covariates: list[str]
    per: float
    row_count: int
    subject_count: int
    event_count: int | None
    warnings: list[str]
    notes: list[str]
    associations: list[Association]
    """By ascending `p_value`; those without an estimate are last."""
