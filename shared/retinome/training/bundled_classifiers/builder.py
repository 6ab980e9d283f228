"""Train a bundled classifier, and evaluate it through `Classifier.predict`, which may abstain."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from retinome.classifiers.classifier import Classifier
from retinome.studies.classifier_builder import make_validation
from retinome.studies.schemas import Performance
from retinome.studies.splits import sample_rows
from retinome.studies.statistics.metrics import compute_performance, exceeds_chance
from retinome.training.bundled_classifiers import acceptance
from retinome.training.bundled_classifiers.acceptance import Check
from retinome.training.bundled_classifiers.perturbations import PERTURBATIONS
from retinome.training.bundled_classifiers.result_cache import LabeledResult, ResultCache
from retinome.training.bundled_classifiers.specifications import (
    GRADE_COLUMN,
    SEVERE_GRADES,
    ClassifierSpec,
)
from retinome.training.bundled_classifiers.trainer import train_classifier
from retinome.training.case import Case

_STABILITY_IMAGES_PER_DATASET = 20
_MAX_LOW_PROBABILITY = 0.25


class Evaluation(NamedTuple):
    """The performance of a classifier on one set of images."""

    cohort_name: str
    image_count: int
    prediction_count: int
    """The number of images on which the classifier did not abstain."""
    performance: Performance | None
    """On the images with a prediction; None if they lack a class."""
    control_count: int
    low_control_count: int
    """The number of controls with a probability under _MAX_LOW_PROBABILITY."""


class BuildResult(NamedTuple):
    """A trained classifier, its evaluations, and the checks that decide whether it is bundled."""

    classifier: Classifier
    evaluations: list[Evaluation]
    checks: list[Check]

    @property
    def is_accepted(self) -> bool:
        return all(check.passed for check in self.checks)


def build_bundled_classifier(spec: ClassifierSpec, cache: ResultCache) -> BuildResult:
    """Return the classifier of `spec`, trained and evaluated on the results from `cache`."""
    internal, external = (
        {dataset.title: cache.load_examples(dataset) for dataset in datasets}
        for datasets in (spec.training_datasets, spec.external_datasets)
    )
    training_examples = _select_split(*internal.values(), is_test=False)
    classifier = train_classifier(spec, training_examples)

    # The prevalences of the training datasets differ, so pooling their test rows would reward a
    # classifier for recognizing the camera.
    test_sets = {
        f"{title} test rows": _select_split(examples, is_test=True)
        for title, examples in internal.items()
    }
    two_class_sets = [items for items in external.values() if len({x.label for x in items}) > 1]
    if two_class_sets:
        test_sets["Test rows of other cameras"] = _select_split(*two_class_sets, is_test=True)
    test_evaluations = [evaluate_classifier(classifier, *entry) for entry in test_sets.items()]
    validations = [
        make_validation(evaluation.cohort_name, evaluation.performance)
        for evaluation in test_evaluations
        if evaluation.performance
    ]

    # The remaining evaluations are printed, but not stored in the classifier.
    evaluations = test_evaluations + [
        evaluate_classifier(classifier, f"{title}, all rows", examples)
        for title, examples in external.items()
    ]
    for title, examples in internal.items():
        other_sets = (items for other_title, items in internal.items() if other_title != title)
        ablated = train_classifier(spec, _select_split(*other_sets, is_test=False))
        evaluations.append(evaluate_classifier(ablated, f"{title}, trained without it", examples))
    for description, ablated_spec in {
        "lesions alone": replace(spec, vessel_biomarkers=()),
        "the paper's 19 alone": replace(spec, lesion_scales={}),
    }.items():
        ablated = train_classifier(ablated_spec, training_examples)
        evaluations += [
            evaluate_classifier(ablated, f"{name}, {description}", examples)
            for name, examples in test_sets.items()
        ]

    beats_chance = bool(validations) and all(
        exceeds_chance(validation.auroc_interval) for validation in validations
    )
    checks = [
        Check("the AUROC's interval is above 0.5 on every set of test rows", beats_chance),
        *_check_robustness(spec, classifier, training_examples, cache),
    ]
    return BuildResult(classifier.copy_with(validation=validations), evaluations, checks)


def evaluate_classifier(
    classifier: Classifier, cohort_name: str, examples: Sequence[LabeledResult]
) -> Evaluation:
    """Return the performance of the binary `classifier` on `examples`, named `cohort_name`."""
    scores = np.array(
        [acceptance.predict_case_probability(classifier, example.result) for example in examples]
    )
    has_prediction = ~np.isnan(scores)
    labels = np.array([classifier.classes.index(example.label) for example in examples])
    _, subjects = np.unique([example.subject for example in examples], return_inverse=True)
    scores, labels, subjects = (values[has_prediction] for values in (scores, labels, subjects))
    performance = None
    if len(set(labels)) > 1:
        performance = compute_performance(np.column_stack([1 - scores, scores]), labels, subjects)
    is_low = scores[labels == 0] < _MAX_LOW_PROBABILITY
    return Evaluation(
        cohort_name, len(examples), len(scores), performance, len(is_low), int(is_low.sum())
    )


def sample_stability_cases(spec: ClassifierSpec, cache: ResultCache) -> list[Case]:
    """Return a fixed random sample of the training rows of each dataset of `spec`."""
    sample = []
    for dataset in (*spec.training_datasets, *spec.external_datasets):
        cases = [case for case in cache.list_cases(dataset) if case.split != "test"]
        indices = sample_rows(np.arange(len(cases)), _STABILITY_IMAGES_PER_DATASET)
        sample += [cases[index] for index in indices]
    return sample


def format_report(build_result: BuildResult) -> str:
    """Return the evaluations and checks of `build_result` as Markdown for docs/studies.md."""
    status = "" if build_result.is_accepted else " (not bundled)"
    lines = [
        f"| `{build_result.classifier.name}`{status} | Predictions | AUROC | Sensitivity "
        f"| Specificity | Controls under {_MAX_LOW_PROBABILITY:.0%} |",
        "|---|---|---|---|---|---|",
    ]
    for evaluation in build_result.evaluations:
        cells = [
            evaluation.cohort_name,
            f"{evaluation.prediction_count} of {evaluation.image_count}",
            *_format_metric_cells(evaluation.performance),
            f"{evaluation.low_control_count} of {evaluation.control_count}",
        ]
        lines.append(f"| {' | '.join(cells)} |")
    checks = [
        f"- {'Passed' if passed else 'Failed'}: {description}."
        for description, passed in build_result.checks
    ]
    return "\n".join([*lines, "", *checks, ""])


def _select_split(*datasets: Sequence[LabeledResult], is_test: bool) -> list[LabeledResult]:
    return [example for examples in datasets for example in examples if example.is_test == is_test]


def _check_robustness(
    spec: ClassifierSpec,
    classifier: Classifier,
    training_examples: Sequence[LabeledResult],
    cache: ResultCache,
) -> Iterator[Check]:
    cases = sample_stability_cases(spec, cache)
    originals = cache.load_results(cases)
    for name in PERTURBATIONS:
        perturbed = cache.load_results(cases, name)
        yield acceptance.check_stability(classifier, name, originals, perturbed)
    severe_results = [
        example.result
        for example in training_examples
        if example.case.row.get(GRADE_COLUMN) in SEVERE_GRADES
    ]
    yield acceptance.check_severe_disease(classifier, severe_results)
    healthy_result = next(
        result
        for result in (example.result for example in training_examples)
        if result and acceptance.predict_case_probability(classifier, result) < 0.5
    )
    yield acceptance.check_extreme_load(classifier, healthy_result)


def _format_metric_cells(performance: Performance | None) -> list[str]:
    if performance is None:
        return [""] * 3
    low, high = performance.intervals["auroc"]
    return [
        f"{performance.auroc:.2f} ({low:.2f} to {high:.2f})",
        f"{performance.sensitivity:.2f}",
        f"{performance.specificity:.2f}",
    ]
