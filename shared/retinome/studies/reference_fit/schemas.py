"""The request for a reference range, and the summary of its fit."""

from pydantic import ConfigDict

from retinome.base_schema import Schema
from retinome.reference_ranges.reference_range import RangeDescription


class ReferenceDesign(Schema):
    """The roles of a table's columns in the fit of a reference range."""

    model_config = ConfigDict(extra="forbid")

    subject: str
    """The column that identifies each row's subject."""
    age: str | None = None
    """The column of ages in years; by default `age_years`, `age` or `patient_age_years`."""
    sex: str | None = None
    """The column of F or M; by default `sex`, `gender` or `patient_sex`."""
    label: str | None = None
    """The column with each row's class. Without it, every row is a control."""
    control: str | None = None
    """The control classes, separated by commas, if their names do not show them."""

    @property
    def columns(self) -> list[str]:
        """The names of the subject, age, sex and label columns, where given."""
        return [name for name in (self.subject, self.age, self.sex, self.label) if name]


class RangeSummary(RangeDescription):
    """The description of a fitted range, with the findings on its controls."""

    warnings: list[str]
    notes: list[str]
