"""Classification metrics, with 95% confidence intervals from a bootstrap over subjects.

A resample is a vector of row weights, so each metric is computed for all resamples at once.
`labels` and `subjects` hold the class index and the subject index of each row.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy import stats

from retinome.studies.schemas import ClassPair, Gain, Interval, Performance
from retinome.studies.splits import assign_subject_classes, count_smallest_class_subjects
from retinome.types import BoolArray, FloatArray, IntArray

_RESAMPLE_COUNT = 1000
_INTERVAL_PERCENTILES = (2.5, 97.5)
_Z_95 = stats.norm.ppf(0.975)
_CHANCE_AUROC = 0.5


def compute_performance(
    probabilities: FloatArray,
    labels: IntArray,
    subjects: IntArray,
    decisions: IntArray | None = None,
) -> Performance:
    """Return the metrics of `probabilities` (rows, classes). `labels` must contain every class.

    `decisions` are the predicted classes, by default the most probable ones.
    """
    class_count = probabilities.shape[1]
    weights = sample_bootstrap_weights(labels, subjects)
    predicted_labels = probabilities.argmax(1) if decisions is None else decisions
    metrics_by_class = [
        _compute_binary_metrics(
            probabilities[:, label], predicted_labels == label, labels == label, weights
        )
        for label in list_positive_classes(class_count)
    ]
    metrics = {
        name: np.mean([class_metrics[name] for class_metrics in metrics_by_class], axis=0)
        for name in metrics_by_class[0]
    }
    metrics["accuracy"] = weights @ (predicted_labels == labels) / weights.sum(1)
    sample_size = count_smallest_class_subjects(labels, subjects)
    confusion = np.bincount(labels * class_count + predicted_labels, minlength=class_count**2)
    return Performance(
        rows=len(labels),
        subjects=len(np.unique(subjects)),
        **{name: values[0] for name, values in metrics.items()},
        intervals={
            name: _compute_interval(values, sample_size) for name, values in metrics.items()
        },
        confusion=confusion.reshape(class_count, class_count).tolist(),
    )


def compute_auroc(
    scores: FloatArray, labels: IntArray, subjects: IntArray
) -> tuple[float, Interval]:
    """Return the mean one-vs-rest AUROC of `scores` (rows, classes), and its interval."""
    aurocs = _resample_aurocs(scores, labels, subjects)
    return aurocs[0], _compute_interval(aurocs, count_smallest_class_subjects(labels, subjects))


def compare_class_pairs(
    log_odds: FloatArray, labels: IntArray, subjects: IntArray, class_names: Sequence[str]
) -> list[ClassPair]:
    """Return the AUROC of `log_odds` (rows, classes - 1) within each pair of over two classes."""
    if len(class_names) == 2:
        return []
    logits, pairs = np.pad(log_odds, ((0, 0), (1, 0))), []
    for reference, case in combinations(range(len(class_names)), 2):
        rows = np.isin(labels, (reference, case))
        scores = logits[rows][:, [reference, case]] - logits[rows][:, [reference]]
        auroc, interval = compute_auroc(scores, (labels[rows] == case).astype(int), subjects[rows])
        pairs.append(
            ClassPair(
                reference=class_names[reference],
                case=class_names[case],
                auroc=auroc,
                auroc_interval=interval,
            )
        )
    return pairs


def compute_auroc_gain(
    baseline_scores: FloatArray, scores: FloatArray, labels: IntArray, subjects: IntArray
) -> Gain:
    """Return the AUROC of `scores` minus that of `baseline_scores`, on the same resamples."""
    baseline_aurocs = _resample_aurocs(baseline_scores, labels, subjects)
    return summarize_gain(_resample_aurocs(scores, labels, subjects) - baseline_aurocs)


def summarize_gain(differences: FloatArray) -> Gain:
    """Return the gain in `differences`: its value on all rows, then that on each resample."""
    return Gain(value=differences[0], interval=compute_percentile_interval(differences))


def compute_percentile_interval(values: FloatArray) -> Interval:
    """Return the range of the central 95% of `values`."""
    low, high = np.percentile(values, _INTERVAL_PERCENTILES)
    return low, high


def _resample_aurocs(scores: FloatArray, labels: IntArray, subjects: IntArray) -> FloatArray:
    weights = sample_bootstrap_weights(labels, subjects)
    aurocs_by_class = [
        _compute_auroc_and_auprc(scores[:, label], labels == label, weights)[0]
        for label in list_positive_classes(scores.shape[1])
    ]
    return np.asarray(np.mean(aurocs_by_class, axis=0))


def exceeds_chance(auroc_interval: Interval) -> bool:
    """Return True if all of `auroc_interval` is above 0.5."""
    return auroc_interval[0] > _CHANCE_AUROC


def list_positive_classes(class_count: int) -> range:
    """Return the classes to evaluate one-vs-rest: all, or only class 1 if `class_count` is 2."""
    return range(1 if class_count == 2 else 0, class_count)


def sample_bootstrap_weights(labels: IntArray, subjects: IntArray) -> FloatArray:
    """Return row weights (1 + resamples, rows): all ones, then subjects resampled by class.

    A resample that lacks a class is dropped.
    """
    subject_indices, subject_classes = assign_subject_classes(labels, subjects)
    rng = np.random.default_rng(0)
    subject_weights = np.ones((1 + _RESAMPLE_COUNT, len(subject_classes)))
    for label, size in zip(*np.unique(subject_classes, return_counts=True), strict=True):
        draw_counts = rng.multinomial(size, np.full(size, 1 / size), _RESAMPLE_COUNT)
        subject_weights[1:, subject_classes == label] = draw_counts
    weights = subject_weights[:, subject_indices]
    has_every_class = (weights @ np.eye(labels.max() + 1)[labels]).all(1)
    return np.asarray(weights[has_every_class])


def _compute_binary_metrics(
    probabilities: FloatArray, is_predicted: BoolArray, is_positive: BoolArray, weights: FloatArray
) -> dict[str, FloatArray]:
    """Return each metric of one class against the rest, with one value per row of `weights`."""
    true_positives = weights @ (is_predicted & is_positive)
    true_negatives = weights @ (~is_predicted & ~is_positive)
    positives, predicted_positives = weights @ is_positive, weights @ is_predicted
    auroc, auprc = _compute_auroc_and_auprc(probabilities, is_positive, weights)
    return {
        "auroc": auroc,
        "auprc": auprc,
        "sensitivity": true_positives / positives,
        "specificity": true_negatives / (weights @ ~is_positive),
        "precision": true_positives / np.maximum(predicted_positives, 1),
        "f1": 2 * true_positives / (positives + predicted_positives),
        "brier": weights @ (probabilities - is_positive) ** 2 / weights.sum(1),
    }


def _compute_auroc_and_auprc(
    scores: FloatArray, is_positive: BoolArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the AUROC and the average precision of `scores`, one per row of `weights`."""
    order = np.argsort(-scores)
    threshold_starts = np.flatnonzero(np.diff(scores[order], prepend=np.inf))
    sorted_weights = weights[:, order]
    # The weight of the positive and of the negative rows at each distinct score.
    positives = np.add.reduceat(sorted_weights * is_positive[order], threshold_starts, axis=1)
    negatives = np.add.reduceat(sorted_weights, threshold_starts, axis=1) - positives
    true_positives, false_positives = positives.cumsum(1), negatives.cumsum(1)
    total_positives, total_negatives = true_positives[:, -1], false_positives[:, -1]
    concordant_pairs = (negatives * (true_positives - positives / 2)).sum(1)
    predicted_positives = np.maximum(true_positives + false_positives, 1)
    precision_sums = (positives * true_positives / predicted_positives).sum(1)
    return concordant_pairs / (total_positives * total_negatives), precision_sums / total_positives


def _compute_interval(resampled_values: FloatArray, sample_size: int) -> Interval:
    """Return the percentile interval of `resampled_values`, a metric in [0, 1]."""
    low, high = compute_percentile_interval(resampled_values)
    # Every resample of a perfect result is perfect, so the interval would have zero width.
    # Use the Wilson bound for `sample_size` subjects instead.
    wilson_margin = _Z_95**2 / (sample_size + _Z_95**2)
    return 1 - wilson_margin if low == 1 else low, wilson_margin if high == 0 else high
