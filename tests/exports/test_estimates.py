"""A regressor's estimate and a classifier's decision in the report, FHIR and DICOM."""

import json
from datetime import UTC, datetime

import pytest
from fhir.resources.R4B.bundle import Bundle

from retinome.biomarkers.catalog import list_biomarker_names
from retinome.exports.dicom.source_context import DicomSourceContext
from retinome.exports.dicom.structured_report import build_structured_report
from retinome.exports.dicom.writer import encode_dicom_file
from retinome.exports.fhir import build_fhir_bundle
from retinome.exports.report.waterfall import build_waterfalls
from retinome.images.io.dicom.dataset import read_header
from testkit import dicom
from testkit.analysis_factory import make_analysis, make_model_outputs

CREATED_AT = datetime(2026, 3, 1, 12, 30, tzinfo=UTC)


@pytest.fixture(scope="module")
def analysis():
    return make_analysis(**make_model_outputs(list_biomarker_names("fundus")))


def test_build_waterfalls_shows_decision_and_estimate(analysis):
    prediction, estimate = build_waterfalls(analysis.result)
    assert "Decision: control, at a threshold of 80%" in prediction.scope
    assert "prevalence of 5%" in prediction.scope
    assert estimate.headline == "Estimate by bp: sbp 131.2"
    assert estimate.scope == "95% prediction interval: 108.0 to 154.4."
    effects = [step.effect for step in estimate.steps]
    assert (effects[0], effects[1], effects[-1]) == ("130.2", "raises it by 0.9", "131.2")


def test_fhir_bundle_has_decision_and_estimate(analysis):
    bundle = build_fhir_bundle(analysis.result, "analysis-1", CREATED_AT)
    Bundle.model_validate_json(json.dumps(bundle))
    report, *_, prediction, estimate = (entry["resource"] for entry in bundle["entry"])
    assert prediction["valueCodeableConcept"] == {"text": "control"}
    assert estimate["valueQuantity"] == {"value": 131.24}
    assert "Estimate by bp: sbp 131.2." in report["conclusion"]


def test_structured_report_has_decision_and_estimate(analysis, tmp_path):
    header = read_header(dicom.to_bytes(dicom.make_photograph(analysis.image.pixels)))
    context = DicomSourceContext(analysis, header, "analysis-1", CREATED_AT)
    items = {
        item.ConceptNameCodeSequence[0].CodeMeaning: item
        for container in build_structured_report(context).ContentSequence
        for group in container.get("ContentSequence", [])
        for item in group.get("ContentSequence", [])
        if "ConceptNameCodeSequence" in item
    }
    assert items["Decision"].TextValue == "control"
    assert items["Estimate of sbp"].MeasuredValueSequence[0].NumericValue == 131.24
    data = encode_dicom_file("measurements", context)
    assert dicom.get_validation_errors(data, tmp_path) == []
