"""A regression study, its activation and its estimates, on each database and without a service."""

from types import SimpleNamespace

import numpy as np
import pytest
from sqlalchemy import text, update

from retinome.backend import studies
from retinome.backend.analyses.results import prepare_save
from retinome.backend.analyses.submission import Submission, submit_analysis
from retinome.backend.audit import Actor
from retinome.backend.classifiers import load_active_classifiers
from retinome.db.models.jobs import Job
from retinome.request_metadata import ImageMetadataOverrides
from retinome.studies.recipes import RECIPES
from retinome_worker.tasks.study import run_study_task
from testkit.analysis_factory import make_analysis
from testkit.clinical_tables import DENSITY, encode_columns, make_control_columns
from testkit.cohort_client import make_upload
from testkit.cohort_factory import FAST_RECIPE
from testkit.scripted_jobs import make_noise_image

ACTOR = Actor("test")


def test_regression_study_is_stored_and_its_estimate_is_queried(store, monkeypatch):
    monkeypatch.setitem(RECIPES, "default", FAST_RECIPE)
    columns = make_control_columns(24)
    columns["sbp"] = 230 - 1000 * columns[DENSITY] + np.resize([-3, 1, 2], 48)
    uploads = {"table": make_upload("table.csv", encode_columns(columns))}
    request = studies.StudyOrder(label="sbp", subject="patient", name="bp")
    study = studies.submit_study(store, request, uploads, ACTOR)
    save_study = run_study_task(
        SimpleNamespace(store=store, job=study.job, report_progress=lambda *_: None)
    )
    with store.transaction() as session:
        save_study(session)
        session.execute(update(Job).values(status="succeeded"))
    assert studies.activate_study_classifier(store, study.id, None, ACTOR).outcome == "sbp"
    with store.transaction() as session:
        assert "predictions.csv" in studies.read_study_files(session, study.id)
        [regressor] = [item for item in load_active_classifiers(session) if item.name == "bp"]

    result = make_analysis().result
    result.image.width = columns["width"][0]
    result.biomarkers |= {item.name: columns[item.name][0] for item in regressor.features}
    result.provenance.weights = regressor.origin.weights
    result.provenance.definitions = regressor.origin.definitions
    estimate = regressor.predict(result)
    assert estimate.value == pytest.approx(columns["sbp"][0], abs=6)
    submission = Submission({"image": make_noise_image()}, ImageMetadataOverrides())
    analysis_id = submit_analysis(store, submission, ACTOR).id
    with store.transaction() as session:
        prepare_save(analysis_id, make_analysis(estimates=[estimate]))(session)
        rows = session.execute(text("SELECT classifier, outcome, value, low, high FROM estimates"))
        assert rows.all() == [("bp", "sbp", estimate.value, *estimate.interval)]
        total = session.scalar(
            text(
                "SELECT max(base_value) + sum(shap) FROM explanations JOIN contributions "
                "USING (analysis_id, classifier) WHERE space = 'outcome' AND label = 'sbp'"
            )
        )
    assert total == pytest.approx(estimate.value)
