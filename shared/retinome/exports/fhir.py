"""Export a result as a FHIR R4 bundle."""

from datetime import UTC, datetime

from pydicom import Dataset

from retinome.constants import Eye
from retinome.exports import display_text, prediction_text
from retinome.exports.codes import (
    HL7_SYSTEM,
    RETINOME_SYSTEM,
    get_ucum_code,
    list_validation_metrics,
    make_deterministic_uuid,
)
from retinome.exports.fhir_source import (
    IdentifierSystems,
    JsonObject,
    build_source_elements,
    build_study_reference,
    build_visit_elements,
)
from retinome.request_metadata import Visit
from retinome.schemas import Estimate, Prediction, Provenance, Result

_REPLACES_EXTENSION_URL = "http://hl7.org/fhir/StructureDefinition/diagnosticReport-replaces"
_SNOMED_SYSTEM = "http://snomed.info/sct"
_UCUM_SYSTEM = "http://unitsofmeasure.org"
_BODY_SITES: dict[Eye | None, tuple[str, str]] = {
    "L": ("8966001", "Left eye structure"),
    "R": ("18944008", "Right eye structure"),
    None: ("81745001", "Structure of eye proper"),
}


def build_fhir_bundle(
    result: Result,
    analysis_id: str,
    issued: datetime,
    *,
    source: Dataset | None = None,
    systems: IdentifierSystems | None = None,
    visit: Visit | None = None,
    reference: str | None = None,
    supersedes: str | None = None,
) -> JsonObject:
    """Return `result` as a collection of a DiagnosticReport, a Device and Observations.

    Resource ids derive from `analysis_id`. A naive `issued` is in UTC. `source` is the header of
    the DICOM source, and `systems` has the default namespaces of its identifiers. `reference` is
    the client's own identifier, and `supersedes` the id of the analysis that this one replaces.
    `visit` replaces the patient and the acquisition time of `result`.
    """

    def make_url(resource_name: str) -> str:
        return make_deterministic_uuid(analysis_id, resource_name).urn

    timestamp = (issued if issued.tzinfo else issued.replace(tzinfo=UTC)).isoformat()
    common_fields: JsonObject = {
        "meta": {"security": [{"system": f"{HL7_SYSTEM}/v3-ActReason", "code": "HRESCH"}]},
        "status": "preliminary",
        "issued": timestamp,
    }
    if source is not None:
        common_fields |= build_source_elements(source, systems or IdentifierSystems())
    common_fields |= build_visit_elements(
        visit or result.image, source or Dataset(), systems or IdentifierSystems()
    )
    observation_fields = common_fields | {
        "resourceType": "Observation",
        "category": [_make_concept(f"{HL7_SYSTEM}/observation-category", "imaging", "Imaging")],
        "bodySite": _make_concept(_SNOMED_SYSTEM, *_BODY_SITES[result.image.eye]),
        "device": {"reference": make_url("device")},
    }
    observations = _build_observation_values(result)
    title = f"Retinal biomarkers: {display_text.MODALITY_NAMES[result.image.modality]}"
    report: JsonObject = common_fields | {
        "resourceType": "DiagnosticReport",
        "identifier": [_make_identifier("analysis", analysis_id)],
        "code": _make_concept(f"{RETINOME_SYSTEM}:report", result.image.modality, title),
        "result": [{"reference": make_url(name)} for name in observations],
        "conclusion": _format_conclusion(result),
    }
    if reference and reference.strip():
        report["identifier"].append(_make_identifier("reference", reference))
    if source is not None:
        report["imagingStudy"] = [build_study_reference(source)]
    if supersedes:
        old_report = {
            "type": "DiagnosticReport",
            "identifier": _make_identifier("analysis", supersedes),
        }
        report["extension"] = [{"url": _REPLACES_EXTENSION_URL, "valueReference": old_report}]
    resources = {"report": report, "device": _build_device(result.provenance)}
    resources |= {name: observation_fields | fields for name, fields in observations.items()}
    return {
        "resourceType": "Bundle",
        "id": str(make_deterministic_uuid(analysis_id, "bundle")),
        "type": "collection",
        "timestamp": timestamp,
        "entry": [
            {"fullUrl": make_url(name), "resource": resource}
            for name, resource in resources.items()
        ],
    }


def _format_conclusion(result: Result) -> str:
    """Return the predictions and abstentions of `result`, then its quality and the notice."""
    sentences = [
        *map(_format_prediction, result.predictions),
        *map(_format_estimate, result.estimates),
        *map(display_text.format_abstention, result.abstentions),
        f"Image quality: {display_text.format_quality(result.quality)}",
        display_text.RESEARCH_USE_NOTICE,
    ]
    return " ".join(sentences)


def _format_prediction(prediction: Prediction) -> str:
    """Return a sentence with the probabilities of `prediction`, highest first, and its AUROCs."""
    probabilities = ", ".join(
        f"{display_text.format_identifier(label)} {display_text.format_probability(probability)}"
        for label, probability in sorted(
            prediction.probabilities.items(), key=lambda item: -item[1]
        )
    )
    aurocs = "; ".join(
        f"AUROC {validation.auroc:.2f} on {validation.cohort}"
        for validation in prediction.validation
    )
    suffix = f" ({aurocs})" if aurocs else ""
    sentence = f"Prediction by {prediction.classifier}: {probabilities}{suffix}."
    return " ".join([sentence, *prediction_text.describe_operating_point(prediction)])


def _format_estimate(estimate: Estimate) -> str:
    sentences = [
        f"{prediction_text.format_estimate(estimate)}.",
        prediction_text.describe_estimate_interval(estimate),
        *map(prediction_text.describe_regression_validation, estimate.validation),
    ]
    return " ".join(sentences)


def _build_observation_values(result: Result) -> dict[str, JsonObject]:
    """Return the code and value of the quality, each biomarker and each classifier, by name."""
    quality_system = f"{RETINOME_SYSTEM}:quality"
    observations: dict[str, JsonObject] = {
        "quality": {
            "code": _make_concept(quality_system, "gradable", "The image is gradable"),
            "valueBoolean": result.quality.gradable,
            "note": [
                {"text": text}
                for text in (display_text.format_quality(result.quality), *result.notes)
            ],
        }
    }
    if result.quality.score is not None:
        concept = _make_concept(quality_system, "score", "Image quality score")
        component = {"code": concept} | _make_quantity(result.quality.score, "1", "1")
        observations["quality"]["component"] = [component]
    for name, value in result.biomarkers.items():
        observations[name] = {"code": _make_biomarker_concept(name)} | (
            _make_absent_value(result.unavailable.get(name, "not measured"))
            if value is None
            else _make_quantity(value, display_text.get_unit(name), get_ucum_code(name))
        )
    for prediction in result.predictions:
        observations[f"classifier/{prediction.classifier}"] = _build_prediction_value(prediction)
    for estimate in result.estimates:
        observations[f"classifier/{estimate.classifier}"] = _build_estimate_value(estimate)
    for abstention in result.abstentions:
        observations[f"classifier/{abstention.classifier}"] = {
            "code": _make_classifier_concept(abstention.classifier),
            **_make_absent_value(abstention.reason),
        }
    return observations


def _build_prediction_value(prediction: Prediction) -> JsonObject:
    explanation = prediction.explanation
    probability_components = [
        {"code": {"text": f"Probability of {label}"}}
        | _make_quantity(probability, "probability", "1")
        for label, probability in prediction.probabilities.items()
    ]
    shap_values = {"base value": explanation.base_value} | {
        contribution.biomarker: contribution.shap for contribution in explanation.contributions
    }
    shap_components = [
        {"code": {"text": f"SHAP for {explanation.class_}: {name}"}}
        | _make_quantity(shap_value, explanation.space, "1")
        for name, shap_value in shap_values.items()
    ]
    predicted_class = max(prediction.probabilities, key=prediction.probabilities.__getitem__)
    decision = prediction.decision
    threshold = decision.threshold if decision else None
    parameters = {"Threshold": threshold, "Prevalence": prediction.prevalence}
    parameter_components = [
        {"code": {"text": name}} | _make_quantity(value, "probability", "1")
        for name, value in parameters.items()
        if value is not None
    ]
    return {
        "code": _make_classifier_concept(prediction.classifier),
        "valueCodeableConcept": {"text": decision.label if decision else predicted_class},
        "component": [
            *probability_components,
            *parameter_components,
            *shap_components,
            *_build_validation_components(prediction),
        ],
    }


def _build_estimate_value(estimate: Estimate) -> JsonObject:
    """The quantities have no unit, because a study does not know that of its outcome."""
    explanation, outcome = estimate.explanation, estimate.outcome
    values = {
        "Lower 95% prediction limit": estimate.interval[0],
        "Upper 95% prediction limit": estimate.interval[1],
        f"SHAP for {outcome}: base value": explanation.base_value,
        **{
            f"SHAP for {outcome}: {item.biomarker}": item.shap for item in explanation.contributions
        },
    }
    components = [
        {"code": {"text": name}, "valueQuantity": {"value": value}}
        for name, value in values.items()
    ]
    text = f"Estimate of {outcome} by {estimate.classifier}"
    return {
        "code": _make_classifier_concept(estimate.classifier) | {"text": text},
        "valueQuantity": {"value": estimate.value},
        "component": components + _build_validation_components(estimate),
    }


def _build_validation_components(output: Prediction | Estimate) -> list[JsonObject]:
    return [
        {
            "code": _make_concept(
                f"{RETINOME_SYSTEM}:validation", code, f"Validation on {validation.cohort}: {label}"
            )
        }
        | (
            {"valueQuantity": {"value": value}}
            if code == "mae"
            else _make_quantity(value, "1", "1")
        )
        for validation in output.validation
        for code, label, value in list_validation_metrics(validation)
    ]


def _build_device(provenance: Provenance) -> JsonObject:
    versions = {
        "code": provenance.code,
        "definitions": provenance.definitions,
        **{f"weights {name}": version for name, version in provenance.weights.items()},
        **{f"classifier {name}": version for name, version in provenance.classifiers.items()},
    }
    return {
        "resourceType": "Device",
        "deviceName": [{"name": "Retinome", "type": "model-name"}],
        "version": [{"type": {"text": name}, "value": value} for name, value in versions.items()],
    }


def _make_identifier(kind: str, value: str) -> JsonObject:
    return {"system": f"{RETINOME_SYSTEM}:{kind}", "value": value}


def _make_biomarker_concept(name: str) -> JsonObject:
    label = display_text.format_biomarker_name(name)
    return _make_concept(f"{RETINOME_SYSTEM}:biomarker", name, label)


def _make_classifier_concept(name: str) -> JsonObject:
    return _make_concept(f"{RETINOME_SYSTEM}:classifier", name, f"Prediction by {name}")


def _make_absent_value(reason: str) -> JsonObject:
    concept = _make_concept(f"{HL7_SYSTEM}/data-absent-reason", "not-performed", reason)
    return {"dataAbsentReason": concept}


def _make_quantity(value: float, unit: str, code: str) -> JsonObject:
    return {"valueQuantity": {"value": value, "unit": unit, "system": _UCUM_SYSTEM, "code": code}}


def _make_concept(system: str, code: str, text: str) -> JsonObject:
    return {"coding": [{"system": system, "code": code}], "text": text}
