"""A classifier's applicability domain, and the rules by which it abstains outside it."""

from collections.abc import Sequence

from retinome.biomarkers.networks import find_required_networks
from retinome.biomarkers.versions import get_biomarker_versions
from retinome.classifiers.serialization import FrozenModel
from retinome.constants import Modality
from retinome.schemas import Result
from retinome.text import format_list

# OCTA scan protocols have fixed sizes; other images vary with the eye and the framing.
_MAX_WIDTH_RATIOS: dict[Modality, float] = {"fundus": 1.2, "slo": 1.2, "octa": 1.1}
# The total importance of the features that may be missing, or out of range.
_MAX_UNRELIABLE_IMPORTANCE_FRACTION = 1 / 3
_MAX_LISTED_OUTLIERS = 3


class Feature(FrozenModel):
    """An input biomarker of a classifier, with its range in the training data."""

    name: str
    importance: float
    """Its fraction of the summed mean absolute SHAP values."""
    low: float
    """The training minimum."""
    high: float
    """The training maximum."""
    margin: float
    """The tolerance beyond `low` and `high`, in the biomarker's unit."""
    required: bool
    """Whether every training row had a value."""
    version: int | None = None
    """The biomarker's version in the training rows. None in a file of Retinome 0.1.0, where it
    follows from `TrainingProvenance.definitions`."""
    saturates: bool = False
    """Whether it is a lesion load. A value above `high` is then scored as `high`."""

    def saturate_value(self, value: float | None) -> float | None:
        """Return the input to the model for the measured `value`."""
        return min(value, self.high) if self.saturates and value is not None else value

    def is_in_range(self, value: float) -> bool:
        """Return True if `value` is within `margin` of the training range."""
        is_too_high = value > self.high + self.margin and not self.saturates
        return value >= self.low - self.margin and not is_too_high


class TrainingProvenance(FrozenModel):
    """The modality, the versions and the image sizes behind a classifier's training rows."""

    modality: Modality
    weights: dict[str, str]
    """The version of each network."""
    definitions: str
    width_px: tuple[float, float] | None
    """The minimum and maximum image width; None if unknown."""
    width_mm: tuple[float, float] | None


def find_abstention_reason(
    result: Result, provenance: TrainingProvenance, features: Sequence[Feature]
) -> str | None:
    """Return why a classifier with `provenance` and `features` cannot score `result`, or None."""
    used_features = [feature for feature in features if feature.importance > 0]
    # OCTA's texture and window biomarkers are defined on the pixel grid.
    in_pixels = provenance.modality == "octa" or any("_px" in item.name for item in used_features)
    return (
        _describe_ungradable_image(result)
        or _describe_provenance_mismatch(result, provenance, used_features)
        or describe_width_mismatch(result, provenance, "it was trained on", in_pixels=in_pixels)
        or _describe_missing_features(result, used_features)
        or _describe_out_of_range_features(result, used_features)
    )


def _describe_ungradable_image(result: Result) -> str | None:
    if result.quality.gradable:
        return None
    return f"the image is ungradable: {'; '.join(result.quality.reasons)}"


def _describe_provenance_mismatch(
    result: Result, provenance: TrainingProvenance, features: Sequence[Feature]
) -> str | None:
    if result.image.modality != provenance.modality:
        return f"it was trained on {provenance.modality} images, not {result.image.modality}"
    advice = "analyse its cohort and run its study again"
    required_networks = find_required_networks(feature.name for feature in features)
    changed_networks = [
        network
        for network, version in provenance.weights.items()
        if network in required_networks
        and result.provenance.weights.get(network, version) != version
    ]
    if changed_networks:
        # A correction keeps the stored masks, whose weights can be older than the classifier's.
        return (
            f"the weights of {format_list(changed_networks)} have changed between its training "
            f"and these masks; if the masks are older, re-analyse the image, or else {advice}"
        )
    changed_names = [
        feature.name
        for feature in features
        if _has_changed(feature, provenance.definitions, result.provenance.definitions)
    ]
    if changed_names:
        names = format_list(changed_names)
        return f"the definitions of {names} have changed since it was trained; {advice}"
    return None


def _has_changed(feature: Feature, training_definitions: str, result_definitions: str) -> bool:
    """Return True if `feature` has another version in `result_definitions` than in training.

    If either version is unknown, the two definitions versions must be equal.
    """
    expected = feature.version or get_biomarker_versions(training_definitions).get(feature.name)
    actual = get_biomarker_versions(result_definitions).get(feature.name)
    if expected is None or actual is None:
        return training_definitions != result_definitions
    return actual != expected


def describe_width_mismatch(
    result: Result, provenance: TrainingProvenance, source_text: str, *, in_pixels: bool
) -> str | None:
    """Return how the image's width differs from that of `provenance`, or None if it is similar.

    Widths are compared in millimeters, and also in pixels if `in_pixels`. `source_text` introduces
    the width of `provenance`.
    """
    image, max_ratio = result.image, _MAX_WIDTH_RATIOS[provenance.modality]
    comparisons = []
    if image.um_per_px:
        comparisons.append((image.width * image.um_per_px / 1000, provenance.width_mm, "mm"))
    if in_pixels:
        comparisons.append((image.width, provenance.width_px, "px"))
    for width, bounds, unit in comparisons:
        if bounds and not bounds[0] / max_ratio <= width <= bounds[1] * max_ratio:
            trained = " to ".join(dict.fromkeys(f"{bound:.4g}" for bound in bounds))
            return f"the image is {width:.4g} {unit} wide, and {source_text} {trained} {unit}"
    return None


def _describe_missing_features(result: Result, features: Sequence[Feature]) -> str | None:
    missing = [feature for feature in features if result.biomarkers.get(feature.name) is None]
    if not any(feature.required for feature in missing) and not _exceeds_importance_limit(missing):
        return None
    names = [feature.name for feature in missing]
    causes = dict.fromkeys(result.unavailable.get(name, "not measured") for name in names)
    return f"biomarkers that it needs are missing: {format_list(names)} ({'; '.join(causes)})"


def _describe_out_of_range_features(result: Result, features: Sequence[Feature]) -> str | None:
    values = result.biomarkers
    outliers = [
        feature
        for feature in features
        if (value := values.get(feature.name)) is not None and not feature.is_in_range(value)
    ]
    if not _exceeds_importance_limit(outliers):
        return None
    details = "; ".join(
        f"{feature.name} is {values[feature.name]:.3g}, not {feature.low:.3g} to {feature.high:.3g}"
        for feature in outliers[:_MAX_LISTED_OUTLIERS]
    )
    return f"the image lies outside what it was trained on: {details}"


def _exceeds_importance_limit(features: Sequence[Feature]) -> bool:
    return sum(feature.importance for feature in features) > _MAX_UNRELIABLE_IMPORTANCE_FRACTION
