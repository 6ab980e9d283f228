"""Convert a fitted pipeline to the model that is stored and served."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from retinome.biomarkers.catalog import CATALOG
from retinome.biomarkers.networks import find_required_networks
from retinome.biomarkers.versions import get_biomarker_versions
from retinome.classifiers.applicability import Feature, TrainingProvenance
from retinome.classifiers.classifier import Classifier
from retinome.schemas import Validation
from retinome.studies.cohort.loader import Cohort
from retinome.studies.model_selection.trainer import FittedPipeline
from retinome.studies.schemas import Performance
from retinome.studies.shap_background import limit_background
from retinome.types import FloatArray, IntArray

_RANGE_MARGIN_STD = 1.5
"""How far outside its training range a feature is still accepted, in standard deviations."""
_MAX_BACKGROUND_ROWS = 2000


def build_classifier(
    name: str,
    pipeline: FittedPipeline,
    cohort: Cohort,
    importance: FloatArray,
    validations: list[Validation],
) -> Classifier:
    """Return the classifier `name`, made of `pipeline` and the feature ranges of `cohort`.

    `importance` has one entry per feature of `cohort`. Predictions report `validations`.
    """
    return Classifier(
        format="retinome-classifier/1",
        **get_model_fields(name, pipeline, cohort, importance),
        classes=cohort.classes.names,
        validation=validations,
    )


def get_model_fields(
    name: str, pipeline: FittedPipeline, cohort: Cohort, importance: FloatArray
) -> dict[str, Any]:
    """Return the fields that a classifier and a regressor share. See `build_classifier`."""
    model = limit_background(pipeline.predictor.model, _MAX_BACKGROUND_ROWS)
    indices = pipeline.selection.feature_indices
    features = make_features(cohort, indices, importance[indices])
    return {
        "name": name,
        "algorithm": pipeline.learner.display_name,
        "origin": make_origin(cohort, features),
        "features": features,
        "predictor": pipeline.predictor.model_copy(update={"model": model}),
    }


def shift_classifier(classifier: Classifier, log_odds_shift: float) -> Classifier:
    """Return `classifier` with `log_odds_shift` added to its intercepts, so to its base values."""
    predictor, calibration = classifier.predictor, classifier.predictor.calibration
    shifted = calibration.model_copy(update={"intercept": calibration.intercept + log_odds_shift})
    return classifier.copy_with(predictor=predictor.model_copy(update={"calibration": shifted}))


def make_features(cohort: Cohort, indices: IntArray, importance: FloatArray) -> list[Feature]:
    """Return the features of `cohort` at `indices`; `importance` has an entry for each index."""
    versions = get_biomarker_versions(cohort.provenance.definitions) if cohort.provenance else {}
    fractions = importance / (importance.sum() or 1)
    return [
        Feature(
            name=(name := cohort.features[index]),
            importance=fraction,
            low=np.nanmin(values),
            high=np.nanmax(values),
            margin=_RANGE_MARGIN_STD * np.nanstd(values),
            required=not np.isnan(values).any(),
            version=versions.get(name),
            saturates=_is_lesion_load(name),
        )
        for index, fraction, values in zip(
            indices, fractions, cohort.data.x.T[indices], strict=True
        )
    ]


def make_origin(cohort: Cohort, features: Sequence[Feature]) -> TrainingProvenance | None:
    """Return the provenance of `cohort`, with only the networks on which `features` depend."""
    if cohort.provenance is None:
        return None
    networks = find_required_networks(feature.name for feature in features)
    weights = {key: value for key, value in cohort.provenance.weights.items() if key in networks}
    return cohort.provenance.model_copy(update={"weights": weights})


def _is_lesion_load(name: str) -> bool:
    """Return True if a higher value of the biomarker `name` means more lesions."""
    return name in CATALOG and CATALOG[name].family == "lesions" and "distance" not in name


def make_validation(cohort_name: str, performance: Performance) -> Validation:
    """Return the summary of `performance` on `cohort_name` that a classifier stores."""
    return Validation(
        cohort=cohort_name,
        subjects=performance.subjects,
        auroc=performance.auroc,
        auroc_interval=performance.intervals["auroc"],
        accuracy=performance.accuracy,
        sensitivity=performance.sensitivity,
        specificity=performance.specificity,
    )
