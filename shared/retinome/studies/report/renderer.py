"""Render the report of a study, and its figures as files."""

from typing import NamedTuple

import numpy as np

from retinome.classifiers.predictor import FeatureScaler
from retinome.studies.fitting import FittedStudy
from retinome.studies.importance import TOP_FEATURE_COUNT
from retinome.studies.regression_schemas import RegressionStudy
from retinome.studies.report.environment import render_template
from retinome.studies.report.feature_plots import plot_bars, plot_beeswarm, plot_pairs, plot_tsne
from retinome.studies.report.performance_plots import (
    plot_accuracy_by_feature_count,
    plot_calibration,
    plot_precision_recall,
    plot_roc,
)
from retinome.studies.report.regression_plots import plot_estimates, plot_residuals
from retinome.studies.report.svg import decode_svg_url
from retinome.studies.schemas import Study
from retinome.studies.splits import sample_rows

_MAX_PLOTTED_FEATURES = 15
_MAX_PLOTTED_ROWS = 600
_CLASS_METRIC_TITLES = {
    "auroc": "AUROC",
    "auprc": "AUPRC",
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Precision",
    "f1": "F1",
    "brier": "Brier",
}
_REGRESSION_METRIC_TITLES = {"r2": "R²", "mae": "Mean absolute error", "rmse": "RMS error"}


class _Plot(NamedTuple):
    file_stem: str
    caption: str
    url: str


def render_report(
    study: Study | RegressionStudy, fitted: FittedStudy
) -> tuple[str, dict[str, bytes]]:
    """Return the HTML report of `study`, the results of `fitted`, and each figure by its path."""
    has_classes = isinstance(study, Study)
    performance_plots = _render_performance_plots(study, fitted)
    feature_plots = _render_feature_plots(study, fitted) if study.importance.ranking else []
    html = render_template(
        "classification.html" if has_classes else "regression.html",
        study=study,
        recipe=fitted.plan.recipe,
        metric_titles=_CLASS_METRIC_TITLES if has_classes else _REGRESSION_METRIC_TITLES,
        performance_plots={plot.caption: plot.url for plot in performance_plots},
        feature_plots={plot.caption: plot.url for plot in feature_plots},
    )
    plots = (*performance_plots, *feature_plots)
    return html, {f"figures/{plot.file_stem}.svg": decode_svg_url(plot.url) for plot in plots}


def _render_performance_plots(study: Study | RegressionStudy, fitted: FittedStudy) -> list[_Plot]:
    cv_result = fitted.cv_result
    if isinstance(study, RegressionStudy):
        arguments = (cv_result.outputs[:, 0], cv_result.dataset.y, study.outcome)
        return [
            _Plot("estimates", "Held-out estimates", plot_estimates(*arguments)),
            _Plot("residuals", "Their errors", plot_residuals(*arguments)),
        ]
    curves = (cv_result.probabilities, cv_result.dataset.y, study.classes)
    return [
        _Plot("roc", "ROC curve", plot_roc(*curves)),
        _Plot("precision_recall", "Precision-recall curve", plot_precision_recall(*curves)),
        _Plot("calibration", "Calibration curve", plot_calibration(*curves)),
    ]


def _render_feature_plots(study: Study | RegressionStudy, fitted: FittedStudy) -> list[_Plot]:
    importance, shap_sample = study.importance, fitted.shap_sample
    mean_shap_by_feature = {
        entry.feature: entry.mean_absolute_shap
        for entry in importance.ranking[:_MAX_PLOTTED_FEATURES]
    }
    names = list(mean_shap_by_feature)
    indices = [study.features.index(name) for name in names]
    targets = study.classes[1:] if isinstance(study, Study) else [study.outcome]
    unit = "log odds" if isinstance(study, Study) else "outcome"
    plots = [
        _Plot(
            "importance",
            "Bar plot of the top features",
            plot_bars(mean_shap_by_feature, f"Mean |SHAP| ({unit})"),
        ),
        _Plot(
            "family_importance",
            "Importance by family",
            plot_bars(importance.family_shares, "Fraction of |SHAP|"),
        ),
    ]
    for score_index, target in enumerate(targets):
        shap_values = shap_sample.shap_values[:, indices, score_index]
        url = plot_beeswarm(shap_sample.x[:, indices], shap_values, names, unit)
        caption = f"Beeswarm: SHAP values for {target} (black if the feature is missing)"
        file_stem = f"beeswarm_{score_index + 1}" if len(targets) > 1 else "beeswarm"
        plots.append(_Plot(file_stem, caption, url))
    if isinstance(study, RegressionStudy):
        return plots
    dataset = fitted.plan.cohort.data
    sample = dataset.select_rows(sample_rows(np.arange(len(dataset.y)), _MAX_PLOTTED_ROWS))
    x = sample.x[:, indices]
    return [
        *plots,
        _Plot(
            "accuracy_by_top_features",
            "Accuracy by number of top features, nested",
            plot_accuracy_by_feature_count(importance.accuracy_by_top_features),
        ),
        _Plot(
            "tsne",
            "t-SNE of the top features. They were selected on these rows, so it is optimistic.",
            plot_tsne(FeatureScaler.fit(x).transform(x), sample.y, study.classes),
        ),
        _Plot(
            "pairs",
            "Pair plot of the top features",
            plot_pairs(
                x[:, :TOP_FEATURE_COUNT], sample.y, names[:TOP_FEATURE_COUNT], study.classes
            ),
        ),
    ]
