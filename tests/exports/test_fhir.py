"""The FHIR bundle of a result."""

import json
from datetime import datetime

import pytest
from fhir.resources.R4B.bundle import Bundle

from retinome.biomarkers.catalog import CATALOG
from retinome.constants import MODALITIES
from retinome.exports.codes import UCUM_CODES
from retinome.exports.fhir import build_fhir_bundle
from retinome.exports.fhir_source import IdentifierSystems
from testkit import dicom
from testkit.analysis_factory import NO_SCALE_REASON, make_analysis
from testkit.image_files import RGB_PIXELS

ISSUED = datetime(2026, 3, 1, 12, 30)


def make_source(**tags):
    return dicom.make_photograph(RGB_PIXELS, **tags)


def build_report(**arguments):
    """Return the validated DiagnosticReport, with `arguments` passed to `build_fhir_bundle`."""
    bundle = build_fhir_bundle(make_analysis().result, "analysis-1", ISSUED, **arguments)
    Bundle.model_validate_json(json.dumps(bundle))
    return bundle["entry"][0]["resource"]


def build_observations(result):
    """Return the Observations in the bundle of `result`, by code."""
    bundle = build_fhir_bundle(result, "analysis-1", ISSUED)
    resources = [entry["resource"] for entry in bundle["entry"]]
    return {
        resource["code"]["coding"][0]["code"]: resource
        for resource in resources
        if resource["resourceType"] == "Observation"
    }


@pytest.mark.parametrize("modality", MODALITIES)
def test_bundle_is_valid_and_references_resolve(modality):
    abstentions = [{"classifier": "other", "reason": "a biomarker is missing"}]
    result = make_analysis(modality, scaled=False, abstentions=abstentions).result
    bundle = build_fhir_bundle(
        result, "analysis-1", ISSUED, source=make_source(), supersedes="analysis-0"
    )
    report, device, *observations = Bundle.model_validate_json(json.dumps(bundle)).entry
    urls = [entry.fullUrl for entry in observations]
    assert report.resource.status == "preliminary"
    assert "research use only" in report.resource.conclusion
    assert [link.reference for link in report.resource.result] == urls
    assert {entry.resource.device.reference for entry in observations} == {device.fullUrl}
    assert {entry.resource.subject.identifier.value for entry in observations} == {"P-0042"}
    assert len(set(urls)) == len(result.biomarkers) + 3  # Quality, prediction and abstention.


def test_observation_has_value_unit_and_body_site():
    result = make_analysis(eye="R").result
    observation = build_observations(result)["artery.whole.width_um"]
    assert observation["valueQuantity"]["value"] == result.biomarkers["artery.whole.width_um"]
    assert observation["valueQuantity"]["code"] == "um"
    assert observation["bodySite"]["text"] == "Right eye structure"


def test_observation_of_null_biomarker_has_absent_reason():
    observation = build_observations(make_analysis(scaled=False).result)["artery.whole.width_um"]
    assert "valueQuantity" not in observation
    assert observation["dataAbsentReason"]["text"] == NO_SCALE_REASON


def test_prediction_shap_components_sum_to_output():
    components = build_observations(make_analysis().result)["fundus-dr"]["component"]
    values = {
        component["code"]["text"]: component["valueQuantity"]["value"] for component in components
    }
    shap_values = [value for name, value in values.items() if name.startswith("SHAP")]
    assert values["Probability of dr"] == 0.7311
    assert values["Validation on Drawn: Sensitivity"] == 0.75
    assert sum(shap_values) == pytest.approx(1)


def test_report_identifies_order_study_and_predecessor():
    systems = IdentifierSystems(accession_number="urn:oid:1.2.9")
    report = build_report(source=make_source(), systems=systems, supersedes="analysis-0")
    accession = report["basedOn"][0]["identifier"]
    assert (accession["system"], accession["value"]) == ("urn:oid:1.2.9", "A17")
    assert report["imagingStudy"][0]["identifier"]["value"] == f"urn:oid:{dicom.STUDY_UID}"
    assert report["extension"][0]["valueReference"]["identifier"]["value"] == "analysis-0"


def test_report_without_source_has_reference_but_no_subject():
    report = build_report(reference="visit 3")
    assert report["identifier"][1] == {"system": "urn:retinome:reference", "value": "visit 3"}
    assert report.keys().isdisjoint({"subject", "basedOn", "effectiveDateTime"})


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({}, "2024-05-17"),
        ({"TimezoneOffsetFromUTC": "+0200"}, "2024-05-17T09:30:00+02:00"),
        ({"AcquisitionDateTime": "20240518101500-0500"}, "2024-05-18T10:15:00-05:00"),
        ({"AcquisitionDateTime": "20240518", "TimezoneOffsetFromUTC": "+0200"}, "2024-05-18"),
        ({"StudyTime": "", "TimezoneOffsetFromUTC": "+0200"}, "2024-05-17"),
        ({"AcquisitionDateTime": "00010101000000+0200"}, "2024-05-17T09:30:00+02:00"),
        ({"AcquisitionDate": "19000101"}, "2024-05-17"),
        ({"StudyDate": "", "ContentDate": "20240519"}, "2024-05-19"),
        ({"StudyDate": "", "ContentDate": ""}, None),
    ],
)
def test_report_has_examination_time_only_with_known_offset(tags, expected):
    assert build_report(source=make_source(**tags)).get("effectiveDateTime") == expected


@pytest.mark.parametrize(
    ("issuer_name", "entity_id", "expected_system"),
    [
        ("", "", "https://ehr.example/mrn"),
        ("Eye Clinic", "", "urn:retinome:patient-id:Eye%20Clinic"),
        ("1.2.3.4", "", "urn:oid:1.2.3.4"),
        ("Eye Clinic", "1.2.5", "urn:oid:1.2.5"),
    ],
)
def test_subject_identifier_has_system_of_issuer(issuer_name, entity_id, expected_system):
    qualifiers = dicom.make_dataset(UniversalEntityID=entity_id, UniversalEntityIDType="ISO")
    source = make_source(
        IssuerOfPatientID=issuer_name, IssuerOfPatientIDQualifiersSequence=[qualifiers]
    )
    report = build_report(source=source, systems=IdentifierSystems("https://ehr.example/mrn"))
    assert report["subject"]["identifier"]["system"] == expected_system


def test_quality_observation_has_score():
    result = make_analysis(quality={"gradable": True, "reasons": [], "score": 0.9}).result
    (component,) = build_observations(result)["gradable"]["component"]
    assert component["valueQuantity"]["value"] == 0.9


def test_conclusion_starts_with_prediction():
    expected = "Prediction by fundus-dr: DR 73%, control 27% (AUROC 0.85 on Drawn). Image quality"
    assert build_report()["conclusion"].startswith(expected)


def test_ucum_codes_cover_catalog_units():
    assert {entry.unit for entry in CATALOG.values()} <= UCUM_CODES.keys()
