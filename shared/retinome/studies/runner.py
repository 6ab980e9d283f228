"""Run a study plan, and produce its results, report, model and other files."""

from typing import NamedTuple

from threadpoolctl import threadpool_limits

from retinome.classifiers.trained_model import TrainedModel
from retinome.studies.classification import summarize_classification
from retinome.studies.dataset import is_continuous
from retinome.studies.fitting import count_study_steps, fit_study
from retinome.studies.outputs.predictions import render_predictions
from retinome.studies.outputs.tables import render_tables
from retinome.studies.plan import StudyPlan
from retinome.studies.progress import ProgressCallback, ProgressTracker
from retinome.studies.regression import summarize_regression
from retinome.studies.regression_schemas import RegressionStudy
from retinome.studies.report.renderer import render_report
from retinome.studies.schemas import Study


class StudyArtifacts(NamedTuple):
    """The contents of `study.json`, `report.html` and `classifier.json`, and the other files."""

    study: Study | RegressionStudy
    report_html: str
    classifier: TrainedModel
    files: dict[str, bytes]
    """The predictions, tables and figures, by relative path."""


# The matrices are small, so more BLAS threads would only take cores from concurrent analyses.
@threadpool_limits.wrap(limits=1)
def run_study(
    plan: StudyPlan, classifier_name: str, on_progress: ProgressCallback | None = None
) -> StudyArtifacts:
    """Run `plan` and return its artifacts, which are deterministic.

    The final model is named `classifier_name`. `on_progress` is called after every step.
    """
    tracker = ProgressTracker(count_study_steps(plan), on_progress)
    fitted = fit_study(plan, tracker)
    tracker.start_stage("Writing the report")
    is_regression = is_continuous(plan.cohort.data.y)
    summarize = summarize_regression if is_regression else summarize_classification
    study, model, build_columns = summarize(fitted, classifier_name)
    report_html, figures = render_report(study, fitted)
    files = render_predictions(fitted, build_columns) | render_tables(study) | figures
    study.files = list(files)
    tracker.finish()
    return StudyArtifacts(study, report_html, model, files)
