"""How far an image's biomarkers lie from those of its cohort, to rank images for review."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from statistics import median
from typing import NamedTuple

from retinome.constants import Modality

MIN_OUTLIER_SCORE = 3.5
"""Iglewicz and Hoaglin's limit for a robust z-score."""
_MIN_REFERENCE_COUNT = 8
_SD_PER_MEDIAN_DEVIATION = 1.4826
# These need no scale and are repeatable, and each reveals another kind of failed segmentation.
_TREE_BIOMARKERS = (
    "vessels.whole.density",
    "artery.whole.density",
    "vein.whole.density",
    "vessels.whole.resolved_width_dd",
    "vessels.whole.coarse_fractal_dimension",
    "disc.whole.fovea_distance_dd",
    "cup.whole.cdr_vertical",
)
OUTLIER_BIOMARKERS: dict[Modality, tuple[str, ...]] = {
    "fundus": _TREE_BIOMARKERS,
    "slo": _TREE_BIOMARKERS,
    "octa": (
        "vessels.whole.density",
        "large_vessels.whole.density",
        "faz.whole.diameter_fraction",
        "faz.whole.circularity",
        "deep_vessels.whole.density",
    ),
}


class OutlierScore(NamedTuple):
    """The largest absolute robust z-score among an image's biomarkers, and that biomarker."""

    value: float
    biomarker: str

    @property
    def is_outlier(self) -> bool:
        return self.value >= MIN_OUTLIER_SCORE


class OutlierScorer:
    """The median and the robust standard deviation of each outlier biomarker, by modality."""

    def __init__(self, samples: Iterable[tuple[Modality, str, float | None]]) -> None:
        """`samples` are the (modality, biomarker, value) of a cohort's gradable images."""
        values_by_key = defaultdict(list)
        for modality, name, value in samples:
            if value is not None:
                values_by_key[modality, name].append(value)
        self._statistics: dict[tuple[Modality, str], tuple[float, float]] = {}
        for key, values in values_by_key.items():
            center = median(values)
            spread = _SD_PER_MEDIAN_DEVIATION * median(abs(value - center) for value in values)
            if len(values) >= _MIN_REFERENCE_COUNT and spread > 0:
                self._statistics[key] = center, spread

    def score_image(
        self, modality: Modality, biomarkers: Mapping[str, float | None]
    ) -> OutlierScore | None:
        """Return the score of an image's `biomarkers`; None if none has enough reference values."""
        scores = []
        for name in OUTLIER_BIOMARKERS[modality]:
            value, statistics = biomarkers.get(name), self._statistics.get((modality, name))
            if value is not None and statistics:
                center, spread = statistics
                scores.append(OutlierScore(abs(value - center) / spread, name))
        return max(scores, default=None)
