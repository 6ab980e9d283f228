"""Fit the regressions of an `AssociationPlan`, and control their false discovery rate."""

import math
from typing import Any

import numpy as np
from scipy.stats import false_discovery_control

from retinome import __version__
from retinome.biomarkers.catalog import CATALOG
from retinome.studies.associations.models.base import Estimate, NotEstimableError
from retinome.studies.associations.models.linear import LinearModel
from retinome.studies.associations.plan import (
    MIN_EVENT_COUNT,
    AssociationPlan,
    count_rarer_outcome,
    count_subjects,
    standardize,
)
from retinome.studies.associations.schemas import Association, Associations
from retinome.studies.progress import ProgressCallback, ProgressTracker
from retinome.text import format_list
from retinome.types import BoolArray, FloatArray

_MAX_LOG_RATIO = 700  # exp() overflows above 709.
_RATIO_FIELDS = {"logistic": "odds_ratio", "cox": "hazard_ratio"}
_EMPTY_REASON = "it has no values"
_CONSTANT_REASON = "it is constant"


def run_associations(
    plan: AssociationPlan, on_progress: ProgressCallback | None = None
) -> Associations:
    """Return the association of each biomarker of `plan`, reporting to `on_progress`."""
    on_step = ProgressTracker(len(plan.features), on_progress).start_stage("Fitting the models")
    linear_model = LinearModel(plan.sample)
    rows = []
    for name, values in plan.features.items():
        rows.append(_associate_biomarker(plan, linear_model, name, values))
        on_step()
    _add_q_values(rows, "p_value", "q_value")
    _add_q_values(rows, "change_p_value", "change_q_value")
    rows.sort(key=lambda row: math.inf if row.p_value is None else row.p_value)
    design = plan.design
    return Associations(
        code_version=__version__,
        model=plan.outcome.model,
        outcome=design.outcome,
        classes=plan.outcome.classes,
        time=design.time,
        covariates=list(dict.fromkeys(plan.sample.covariate_names)),
        per=design.per,
        **_count_rows(plan, np.ones(len(plan.sample.outcome), bool)),
        warnings=[*plan.warnings, *_describe_failures(rows)],
        notes=plan.notes,
        associations=rows,
    )


def _associate_biomarker(
    plan: AssociationPlan, linear_model: LinearModel, name: str, values: FloatArray
) -> Association:
    is_present = ~np.isnan(values)
    unit = CATALOG[name].unit if name in CATALOG else None
    row = Association(biomarker=name, unit=unit, **_count_rows(plan, is_present))
    try:
        if not row.row_count:
            raise NotEstimableError(_EMPTY_REASON)
        z_scores = values.copy()
        with np.errstate(over="ignore", invalid="ignore"):
            z_scores[is_present], deviation = standardize(values[is_present])
        if not 0 < deviation < math.inf:
            raise NotEstimableError("its values overflow" if deviation else _CONSTANT_REASON)
        row.sd = deviation
        if plan.likelihood_model:
            _check_event_count(plan, is_present)
        effects = linear_model.fit(z_scores, row.subject_count)
        if effects.on_biomarker and plan.outcome.model != "cox":
            _set_biomarker_change(row, effects.on_biomarker, deviation * plan.design.per)
        estimate = effects.on_outcome
        if plan.likelihood_model:
            estimate = plan.likelihood_model.fit(z_scores, row.subject_count)
        _set_effect(row, estimate, _RATIO_FIELDS.get(plan.outcome.model))
    except NotEstimableError as error:
        row.reason = str(error)
    return row


def _count_rows(plan: AssociationPlan, row_mask: BoolArray) -> dict[str, Any]:
    sample = plan.sample
    event_count = None
    if plan.likelihood_model:
        event_count = count_subjects(sample, row_mask & (sample.outcome == 1))
    return {
        "row_count": int(np.count_nonzero(row_mask)),
        "subject_count": count_subjects(sample, row_mask),
        "event_count": event_count,
    }


def _check_event_count(plan: AssociationPlan, row_mask: BoolArray) -> None:
    if count_rarer_outcome(plan.sample, row_mask)[1] < MIN_EVENT_COUNT:
        raise NotEstimableError(
            f"too few events: it has values for under {MIN_EVENT_COUNT} subjects of one outcome"
        )


def _set_effect(row: Association, estimate: Estimate, ratio_field: str | None) -> None:
    row.beta_per_sd, row.standard_error, row.degrees_of_freedom = estimate
    row.ci_low, row.ci_high = interval = estimate.compute_interval()
    row.p_value = estimate.compute_p_value()
    if ratio_field:
        ratio, row.ratio_ci_low, row.ratio_ci_high = (
            math.exp(min(value, _MAX_LOG_RATIO)) for value in (estimate.value, *interval)
        )
        setattr(row, ratio_field, ratio)


def _set_biomarker_change(row: Association, estimate: Estimate, scale_factor: float) -> None:
    row.biomarker_change, row.change_ci_low, row.change_ci_high = (
        scale_factor * value for value in (estimate.value, *estimate.compute_interval())
    )
    row.change_p_value = estimate.compute_p_value()


def _add_q_values(rows: list[Association], p_field: str, q_field: str) -> None:
    if rows := [row for row in rows if getattr(row, p_field) is not None]:
        q_values = false_discovery_control([getattr(row, p_field) for row in rows])
        for row, q_value in zip(rows, q_values.tolist(), strict=True):
            setattr(row, q_field, q_value)


def _describe_failures(rows: list[Association]) -> list[str]:
    """Return a sentence for each reason, with the biomarkers that have no estimate for it."""
    names_by_reason: dict[str, list[str]] = {}
    for row in rows:
        if row.reason:
            names_by_reason.setdefault(row.reason, []).append(row.biomarker)
    return [
        f"No estimate for {format_list(names, 5)} ({reason})."
        for reason, names in names_by_reason.items()
    ]
