"""Scores of the networks on labelled data sets, through the same steps as an analysis."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from retinome.constants import UNSUPPORTED_IMAGE_TYPES, Modality, Structure
from retinome.errors import UnsupportedImageError
from retinome.images.fov.detector import detect_fov
from retinome.images.image import Image
from retinome.images.io.reader import read_path
from retinome.segmentation.inference import segment_image
from retinome.segmentation.modality import ImageClassification, classify_image
from retinome.segmentation.model_runner import ModelRunner
from retinome.segmentation.quality import check_quality_score
from retinome.training import mask_metrics
from retinome.training.case import Case
from retinome.types import FloatArray, Mask

_FOVEA_ERROR_METRIC = "fovea error, % of width (median)"
_QUALITY_METRIC = "quality score AUROC"
_POOLED_SUFFIX = "Dice, pooled"
_BOOTSTRAP_RESAMPLE_COUNT = 2000

_Observation = float | tuple[float, float]
"""One image's value of a metric, or its pair of inputs to a metric over all images."""


@dataclass(frozen=True)
class Score:
    """One metric on one data set."""

    dataset: str
    metric: str
    image_count: int
    value: float
    interval: tuple[float, float]
    """95%, by a bootstrap over images."""


def evaluate_networks(model_runner: ModelRunner, cases: Iterable[Case]) -> list[Score]:
    """Return each metric that the labels of `cases` allow, by data set."""
    values_by_key: dict[tuple[str, str], list[_Observation]] = defaultdict(list)
    for case in cases:
        for metric, value in _score_case(model_runner, case).items():
            values_by_key[case.dataset, metric].append(value)
    return [_summarize_values(*key, values) for key, values in values_by_key.items()]


def infer_modality(model_runner: ModelRunner, image: Image) -> Modality | None:
    """Return the modality that the pixels of `image` show, or None if it is unsupported."""
    return _get_supported_modality(
        classify_image(model_runner, image.pixels, detect_fov(image.pixels))
    )


def _get_supported_modality(classification: ImageClassification) -> Modality | None:
    try:
        return classification.get_modality()
    except UnsupportedImageError:
        return None


def _score_case(model_runner: ModelRunner, case: Case) -> dict[str, _Observation]:
    image = read_path(case.path)
    classification = classify_image(model_runner, image.pixels, detect_fov(image.pixels))
    inferred_modality = _get_supported_modality(classification)
    if case.modality is None and case.row.get("kind") in UNSUPPORTED_IMAGE_TYPES:
        return {f"{case.row['kind']} refused": inferred_modality is None}
    modality = case.modality or inferred_modality or "fundus"
    fov_mask = detect_fov(image.pixels, modality)
    result = segment_image(model_runner, image, modality, fov_mask, {})
    scores = _score_masks(result.segmentation.masks, case)
    if expected_fovea := case.get_point("fovea"):
        fovea = result.segmentation.fovea
        error_px = np.hypot(*np.subtract(fovea, expected_fovea)) if fovea else np.inf
        scores[_FOVEA_ERROR_METRIC] = min(100.0, 100 * float(error_px) / image.shape[1])
    if case.row.get("eye") and modality != "octa":
        scores["eye accuracy"] = result.eye == case.row["eye"]
    if case.modality:
        scores["modality accuracy"] = inferred_modality == case.modality
    if case.row.get("quality") and classification.quality_score is not None:
        scores[_QUALITY_METRIC] = (classification.quality_score, case.row["quality"] == "gradable")
    has_low_score = check_quality_score(classification.quality_score, modality)
    is_gradable = not (result.ungradable_reasons or has_low_score)
    if case.row.get("quality"):
        scores[f"gradable share, of the {case.row['quality']}"] = is_gradable
    return scores | {"gradable share": is_gradable}


def _score_masks(masks: Mapping[Structure, Mask], case: Case) -> dict[str, _Observation]:
    labels = {name: case.read_mask(name) for name in masks if case.has_label(name)}
    scores: dict[str, _Observation] = {}
    for name, expected in labels.items():
        predicted = masks[name]
        if name.endswith("_lesions"):
            total_area = np.count_nonzero(predicted) + np.count_nonzero(expected)
            overlap_area = np.count_nonzero(predicted & expected)
            scores[f"{name} {_POOLED_SUFFIX}"] = (float(2 * overlap_area), float(total_area))
            continue
        scores[f"{name} Dice"] = mask_metrics.compute_dice(predicted, expected)
        if name in ("vessels", "large_vessels"):
            scores[f"{name} clDice"] = mask_metrics.compute_centerline_dice(predicted, expected)
    if "artery" in labels and "vein" in labels:
        predicted_trees = (masks["artery"], masks["vein"])
        expected_trees = (labels["artery"], labels["vein"])
        scores["artery and vein fragments"] = mask_metrics.count_fragments(*predicted_trees)
        scores["fragments in the labels"] = mask_metrics.count_fragments(*expected_trees)
        accuracy = mask_metrics.compute_type_accuracy(*predicted_trees, *expected_trees)
        scores["type accuracy"] = accuracy
    if "cup" in labels and "disc" in labels:
        predicted_ratio, expected_ratio = (
            mask_metrics.compute_vertical_cup_ratio(source["cup"], source["disc"])
            for source in (masks, labels)
        )
        scores["cup-to-disc ratio error"] = abs(predicted_ratio - expected_ratio)
    return scores


def _compute_statistic(metric: str, values: FloatArray) -> FloatArray:
    """Reduce `values` of shape (resamples, images) or (resamples, images, 2) over the images."""
    if metric == _FOVEA_ERROR_METRIC:
        return np.asarray(np.median(values, axis=1))
    if metric.endswith(_POOLED_SUFFIX):
        overlap_areas, total_areas = values.sum(axis=1).T
        return np.asarray(np.where(total_areas, overlap_areas / np.maximum(total_areas, 1), 1))
    if metric == _QUALITY_METRIC:
        # The Mann-Whitney form of the AUROC.
        ranks, is_positive = rankdata(values[..., 0], axis=1), values[..., 1]
        positive_counts, negative_counts = is_positive.sum(axis=1), (1 - is_positive).sum(axis=1)
        wins = (ranks * is_positive).sum(axis=1) - positive_counts * (positive_counts + 1) / 2
        with np.errstate(invalid="ignore"):
            return np.asarray(wins / (positive_counts * negative_counts))
    return np.asarray(values.mean(axis=1))


def _summarize_values(dataset: str, metric: str, observations: list[_Observation]) -> Score:
    values = np.array(observations, float)
    rng = np.random.default_rng(0)
    resamples = rng.choice(values, (_BOOTSTRAP_RESAMPLE_COUNT, len(values)))
    low, high = np.nanquantile(_compute_statistic(metric, resamples), [0.025, 0.975])
    [value] = _compute_statistic(metric, values[None])
    return Score(dataset, metric, len(values), float(value), (float(low), float(high)))
