"""The columns of a table that hold the probabilities, decisions and estimates of models.

Their names are joined by colons, because a name of three parts joined by dots is a biomarker's.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from retinome.exports.result_columns import Cell, CellType
from retinome.schemas import Estimate, Prediction, RangeComparison
from retinome.tabular.table import normalize_key

_BOUND_NAMES = ("low", "high")
_RANGE_DEFINITIONS = {
    "percentile": "The percentile of {name} in the reference range {range}",
    "range_low": "The 2.5th percentile of {name} in {range}, at the patient's age and sex",
    "range_high": "The 97.5th percentile of {name} in {range}, at the patient's age and sex",
    "range_reason": "Why the reference range {range} gave no percentile, or not all",
}


class ModelOutput(NamedTuple):
    """One output of the model or reference range `classifier`.

    `detail` is a class, a bound, a biomarker, or empty.
    """

    kind: str
    """Such as `probability` or `percentile`; see `constants.MODEL_COLUMN_PREFIXES`."""
    classifier: str
    detail: str = ""

    @property
    def column_name(self) -> str:
        return ":".join(filter(None, self))

    @property
    def key(self) -> str:
        """Equal for two versions of a model that differ in the letter case of a class."""
        return normalize_key(self.column_name)

    @property
    def cell_type(self) -> CellType:
        return str if self.kind in ("decision", "range_reason") else float

    @property
    def definition(self) -> str:
        if self.kind in _RANGE_DEFINITIONS:
            return _RANGE_DEFINITIONS[self.kind].format(range=self.classifier, name=self.detail)
        if self.kind == "probability":
            return f"The probability of {self.detail} by {self.classifier}; empty if it gave none"
        if self.kind == "decision":
            return f"The class that {self.classifier} assigns at its operating point"
        prefix = f"The {self.detail} end of the 95% interval of the" if self.detail else "The"
        return f"{prefix} estimate by {self.classifier}"


def iter_model_outputs(
    predictions: Iterable[Prediction],
    estimates: Iterable[Estimate],
    comparisons: Iterable[RangeComparison],
) -> Iterator[tuple[ModelOutput, Cell]]:
    """Yield each output of `predictions`, `estimates` and `comparisons`, with its value."""
    for prediction in predictions:
        for label, probability in prediction.probabilities.items():
            yield ModelOutput("probability", prediction.classifier, label), probability
        if prediction.decision:
            yield ModelOutput("decision", prediction.classifier), prediction.decision.label
    for estimate in estimates:
        yield ModelOutput("estimate", estimate.classifier), estimate.value
        for bound_name, bound in zip(_BOUND_NAMES, estimate.interval, strict=True):
            yield ModelOutput("estimate", estimate.classifier, bound_name), bound
    for comparison in comparisons:
        reason = comparison.reason or "; ".join(dict.fromkeys(comparison.unavailable.values()))
        yield ModelOutput("range_reason", comparison.name), reason
        for name, item in comparison.percentiles.items():
            yield ModelOutput("percentile", comparison.name, name), item.percentile
            yield ModelOutput("range_low", comparison.name, name), item.low
            yield ModelOutput("range_high", comparison.name, name), item.high
