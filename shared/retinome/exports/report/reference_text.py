"""The report's text on reference ranges."""

from retinome.biomarkers.key_biomarkers import remove_unit_suffix
from retinome.exports import display_text
from retinome.schemas import Result


def describe_percentile(result: Result, name: str) -> tuple[str, bool]:
    """Return the text on the percentile of the biomarker `name`, and whether it is out of range.

    The range may have the same measure in another unit. The text is empty if no range applies.
    """
    if (comparison := result.find_applied_range()) is None or result.biomarkers[name] is None:
        return "", False
    names = [
        other
        for other in (name, *comparison.percentiles, *comparison.unavailable)
        if remove_unit_suffix(other) == remove_unit_suffix(name)
    ]
    for other in names:
        if item := comparison.percentiles.get(other):
            low, high = (
                display_text.format_quantity(other, limit) for limit in (item.low, item.high)
            )
            if item.status != "within":
                return (
                    f"Percentile {item.percentile:g}, {item.status} the range {low} to {high}",
                    True,
                )
            return f"Percentile {item.percentile:.0f}, range {low} to {high}", False
    reason = next(filter(None, map(comparison.unavailable.get, names)), "it has no reference range")
    return f"No percentile: {display_text.replace_internal_names(reason)}", False


def describe_ranges(result: Result) -> list[str]:
    """Return a sentence on the range that applies to `result`, or on why each does not."""
    if comparison := result.find_applied_range():
        return [
            f"Reference ranges of {comparison.name} ({comparison.version}): 2.5th to 97.5th "
            "percentile of controls of this age and sex."
        ]
    return [
        f"The reference range {item.name} does not apply: {item.reason}."
        for item in result.reference_ranges
    ]
