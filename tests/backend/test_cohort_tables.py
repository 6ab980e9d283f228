"""The model columns, the Parquet export and the scores of a cohort."""

import csv
import io

import pyarrow.parquet as pq
import pytest
from sqlalchemy import update

from retinome.backend.analyses.results import prepare_save
from retinome.backend.audit import Actor
from retinome.backend.cohorts.csv_export import (
    build_biomarker_table,
    iter_cohort_csv,
    open_cohort_table,
)
from retinome.backend.cohorts.ingest import CohortIngestor
from retinome.backend.cohorts.labels import read_labels, replace_labels
from retinome.backend.cohorts.repository import create_cohort
from retinome.backend.cohorts.scores import load_scores
from retinome.db.models.jobs import Job
from retinome.exports import parquet_table
from retinome.inputs.uploads import Upload
from retinome.request_metadata import ImageMetadataOverrides
from retinome.studies.cohort.columns import Design
from retinome.studies.cohort.labels import join_labels
from retinome.studies.cohort.loader import load_cohort
from retinome.tabular.reader import read_table
from testkit.analysis_factory import make_analysis, make_prediction
from testkit.cohort_factory import encode_csv
from testkit.scripted_jobs import make_noise_image

ACTOR = Actor("test")
DENSITY = "vessels.whole.density"
IMAGE_COUNT = 20
DECISION = {"label": "dr", "rule": "youden", "threshold": 0.5, "sensitivity": 1, "specificity": 1}
ESTIMATE = {
    "classifier": "sbp",
    "outcome": "sbp",
    "value": 131,
    "interval": (110, 150),
    "explanation": {"base_value": 131, "output": 131, "contributions": []},
    "validation": [],
}


def make_upload(name, data):
    return Upload(name, len(data), lambda count, offset: data[offset : offset + count])


def make_numbered_analysis(number):
    """Return an analysis. Only number 1 has a decision and an estimate, and number 0 abstains."""
    prediction = make_prediction([DENSITY]) | {"decision": DECISION if number == 1 else None}
    prediction["probabilities"] = {"control": 1 - number / 32, "dr": number / 32}
    return make_analysis(
        biomarkers={DENSITY: 0.1 + number / 1000 if number else 0.5},
        quality={"gradable": True, "reasons": [], "score": number / 32},
        predictions=[prediction] if number else [],
        abstentions=[] if number else [{"classifier": "fundus-dr", "reason": "no disc"}],
        estimates=[ESTIMATE] if number == 1 else [],
        notes=[f"Note {number}."],
    )


@pytest.fixture
def cohort(store):
    """The id of a labeled cohort with results, and the ids of its analyses."""
    with store.transaction() as session:
        cohort_id = create_cohort(session, None, ACTOR).id
    uploads = [make_upload(f"{number}.png", make_noise_image()) for number in range(IMAGE_COUNT)]
    ingestor = CohortIngestor(store, cohort_id, ImageMetadataOverrides(), ACTOR)
    analysis_ids = [row.id for row, _ in ingestor.add_uploads(uploads)]
    with store.transaction() as session:
        for number, analysis_id in enumerate(analysis_ids):
            prepare_save(analysis_id, make_numbered_analysis(number))(session)
        session.execute(update(Job).values(status="succeeded"))
    rows = [
        [number, f"{number:03}", ("control", "MS")[number % 2], number * 7 % 11, "mine"]
        for number in range(IMAGE_COUNT)
    ]
    labels = encode_csv([["file", "patient_id", "diagnosis", "glucose", "notes"], *rows])
    replace_labels(store, cohort_id, make_upload("labels.csv", labels), ACTOR)
    return cohort_id, analysis_ids


def test_cohort_exports_have_model_columns_that_study_ignores(store, cohort, monkeypatch):
    cohort_id, _ = cohort
    monkeypatch.setattr(parquet_table, "_ROWS_PER_GROUP", 7)
    csv_text = "".join(iter_cohort_csv(store, cohort_id))
    parquet = b"".join(parquet_table.generate_parquet_chunks(*open_cohort_table(store, cohort_id)))
    csv_rows = list(csv.DictReader(io.StringIO(csv_text)))
    typed_rows = pq.read_table(io.BytesIO(parquet)).to_pylist()
    assert csv_rows == [
        {name: "" if value is None else str(value) for name, value in row.items()}
        for row in typed_rows
    ]
    expected = {
        "patient_id": "001",
        "glucose": 7,
        "labels.notes": "mine",
        "notes": "Note 1.",
        "probability:fundus-dr:dr": 1 / 32,
        "decision:fundus-dr": "dr",
        "estimate:sbp": 131,
        "estimate:sbp:high": 150,
    }
    assert {name: typed_rows[1][name] for name in expected} == expected
    assert typed_rows[0]["abstentions"] == "fundus-dr: no disc"
    assert typed_rows[0]["probability:fundus-dr:dr"] is None
    with store.transaction() as session:
        labels = read_labels(session, cohort_id)
    joined_table = join_labels(build_biomarker_table(store, cohort_id), labels)
    for table in (read_table(csv_text.encode(), "t.csv"), read_table(parquet, "t"), joined_table):
        study_cohort = load_cohort(table, Design(label="diagnosis", subject="patient_id"), ())
        assert study_cohort.features == [DENSITY]
        assert "probability" not in " ".join(study_cohort.notes)


def test_load_scores_compares_page_with_whole_cohort(store, cohort):
    cohort_id, analysis_ids = cohort
    first, second = map(load_scores(store, cohort_id, analysis_ids[:2]).get, analysis_ids[:2])
    assert first.outlier == (pytest.approx((0.5 - 0.1105) / (1.4826 * 0.005)), DENSITY)
    assert (second.quality, second.outlier.is_outlier) == (1 / 32, False)
