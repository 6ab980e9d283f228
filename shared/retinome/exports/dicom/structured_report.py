"""Export biomarkers, quality and predictions as a DICOM Structured Report (TID 1500)."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from highdicom import sr
from pydicom import Dataset, uid
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from retinome.exports import display_text
from retinome.exports.codes import get_ucum_code, list_validation_metrics
from retinome.exports.dicom.content_items import (
    MeasurementGroupItems,
    encode_numeric_item,
    encode_text_item,
    insert_items,
)
from retinome.exports.dicom.source_context import DicomSourceContext, Predecessor, make_private_code
from retinome.schemas import (
    Estimate,
    EstimateExplanation,
    Explanation,
    Prediction,
    RegressionValidation,
    Validation,
)

type _MeasurementGroup = tuple[sr.MeasurementsAndQualitativeEvaluations, MeasurementGroupItems]
"""A group without its numeric and text items, and those items."""
type _TextItem = tuple[Code, str]

_LATERALITY_CODES = {"L": codes.SCT.Left, "R": codes.SCT.Right, None: None}
_NO_UNITS = Code("1", "UCUM", "no units")
_OUTCOME_UNIT = Code("[arb'U]", "UCUM", "arbitrary unit")
"""A study does not know the unit of its outcome."""


def build_structured_report(context: DicomSourceContext) -> Dataset:
    """Return the result in `context` as groups: summary, structures, predictions, validations."""
    result = context.analysis.result
    device = sr.DeviceObserverIdentifyingAttributes(uid=context.make_uid("device"), name="Retinome")
    modality = result.image.modality
    groups = [
        _build_summary_group(context),
        *_generate_structure_groups(context),
        *(_build_prediction_group(context, prediction) for prediction in result.predictions),
        *(_build_estimate_group(context, estimate) for estimate in result.estimates),
        *_generate_validation_groups(context),
    ]
    content = sr.MeasurementReport(
        observation_context=sr.ObservationContext(
            observer_device_context=sr.ObserverContext(codes.DCM.Device, device)
        ),
        procedure_reported=make_private_code(modality, display_text.MODALITY_NAMES[modality]),
        imaging_measurements=[group for group, _ in groups],
    )
    dataset = sr.ComprehensiveSR(
        evidence=[context.sanitized_source],
        content=content[0],
        is_complete=True,
        **context.make_instance_arguments("measurements"),
    )
    context.finalize_dataset(dataset)
    # Added last, because `finalize_dataset` gives every reference the SOP class of the source.
    if context.predecessors:
        dataset.PredecessorDocumentsSequence = [
            _build_report_reference(predecessor) for predecessor in context.predecessors
        ]
    return insert_items(dataset, [items for _, items in groups])


def _build_report_reference(predecessor: Predecessor) -> Dataset:
    """Return the hierarchical reference to the Structured Report of `predecessor`."""
    study, series, instance = Dataset(), Dataset(), Dataset()
    instance.ReferencedSOPClassUID = uid.ComprehensiveSRStorage
    instance.ReferencedSOPInstanceUID = predecessor.make_uid("measurements")
    series.SeriesInstanceUID = predecessor.make_uid("measurements/series")
    series.ReferencedSOPSequence = [instance]
    study.StudyInstanceUID = predecessor.study_uid
    study.ReferencedSeriesSequence = [series]
    return study


def _build_summary_group(context: DicomSourceContext) -> _MeasurementGroup:
    result = context.analysis.result
    quality = display_text.format_quality(result.quality)
    versions = display_text.format_versions(result.provenance)
    comments = [
        display_text.RESEARCH_USE_NOTICE,
        *result.notes,
        *map(display_text.format_abstention, result.abstentions),
    ]
    text_items = [
        (make_private_code("quality", "Image quality"), quality),
        (make_private_code("versions", "Versions"), versions),
        *((codes.DCM.Comment, comment) for comment in comments),
    ]
    measurements = []
    if result.quality.score is not None:
        concept = make_private_code("quality.score", "Image quality score")
        measurements.append(encode_numeric_item(concept, result.quality.score, _NO_UNITS))
    return _build_group(context, "summary", measurements, text_items)


def _generate_structure_groups(context: DicomSourceContext) -> Iterator[_MeasurementGroup]:
    """Yield a group per structure. A null biomarker becomes a text item that gives the reason."""
    result = context.analysis.result
    items_by_structure: dict[str, tuple[list[bytes], list[_TextItem]]]
    items_by_structure = defaultdict(lambda: ([], []))
    for name, value in result.biomarkers.items():
        measurements, text_items = items_by_structure[name.partition(".")[0]]
        concept = make_private_code(name, display_text.format_biomarker_name(name))
        if value is None:
            text_items.append((concept, f"Not measured: {result.unavailable.get(name, 'unknown')}"))
        else:
            code = get_ucum_code(name)
            unit = _NO_UNITS if code == "1" else Code(code, "UCUM", display_text.get_unit(name))
            measurements.append(encode_numeric_item(concept, value, unit))
    for structure, (measurements, text_items) in items_by_structure.items():
        yield _build_group(context, structure, measurements, text_items)


def _build_prediction_group(
    context: DicomSourceContext, prediction: Prediction
) -> _MeasurementGroup:
    explanation = prediction.explanation
    entries = [
        (f"probability.{label}", f"Probability of {label}", probability)
        for label, probability in prediction.probabilities.items()
    ]
    text_items = []
    if decision := prediction.decision:
        entries.append(("threshold", "Decision threshold", decision.threshold))
        text_items.append((make_private_code("decision", "Decision"), decision.label))
    if prediction.prevalence:
        entries.append(("prevalence", "Assumed prevalence", prediction.prevalence))
    measurements = [
        encode_numeric_item(make_private_code(code, meaning), value, _NO_UNITS)
        for code, meaning, value in (*entries, *_list_shap_entries(explanation, explanation.class_))
    ]
    return _build_group(context, f"classifier {prediction.classifier}", measurements, text_items)


def _build_estimate_group(context: DicomSourceContext, estimate: Estimate) -> _MeasurementGroup:
    entries = [
        ("estimate", f"Estimate of {estimate.outcome}", estimate.value),
        ("estimate.low", "Lower 95% prediction limit", estimate.interval[0]),
        ("estimate.high", "Upper 95% prediction limit", estimate.interval[1]),
        *_list_shap_entries(estimate.explanation, estimate.outcome),
    ]
    measurements = [
        encode_numeric_item(make_private_code(code, meaning), value, _OUTCOME_UNIT)
        for code, meaning, value in entries
    ]
    return _build_group(context, f"classifier {estimate.classifier}", measurements, [])


def _list_shap_entries(
    explanation: Explanation | EstimateExplanation, target_name: str
) -> list[tuple[str, str, float]]:
    """Return the code, meaning and value of the base value and of each SHAP value."""
    entries = [("shap_base", f"SHAP base for {target_name}", explanation.base_value)]
    for contribution in explanation.contributions:
        label = display_text.format_biomarker_name(contribution.biomarker)
        entries.append((f"shap.{contribution.biomarker}", f"SHAP: {label}", contribution.shap))
    return entries


def _generate_validation_groups(context: DicomSourceContext) -> Iterator[_MeasurementGroup]:
    """Yield a group for each cohort that the classifier of a prediction was validated on."""
    cohort_concept = make_private_code("validation.cohort", "Validation cohort")
    result = context.analysis.result
    outputs: list[Prediction | Estimate] = [*result.predictions, *result.estimates]
    for prediction in outputs:
        validations: Sequence[Validation | RegressionValidation] = prediction.validation
        for number, validation in enumerate(validations, 1):
            measurements = [
                encode_numeric_item(
                    make_private_code(f"validation.{code}", f"Validation: {label}"),
                    value,
                    _OUTCOME_UNIT if code == "mae" else _NO_UNITS,
                )
                for code, label, value in list_validation_metrics(validation)
            ]
            name = f"classifier {prediction.classifier} validation {number}"
            yield _build_group(context, name, measurements, [(cohort_concept, validation.cohort)])


def _build_group(
    context: DicomSourceContext,
    name: str,
    measurements: Sequence[bytes],
    text_items: Sequence[_TextItem],
) -> _MeasurementGroup:
    source = context.sanitized_source
    laterality = _LATERALITY_CODES[context.analysis.result.image.eye]
    group = sr.MeasurementsAndQualitativeEvaluations(
        tracking_identifier=sr.TrackingIdentifier(context.make_uid(f"tracking/{name}"), name),
        finding_sites=[sr.FindingSite(codes.SCT.Retina, laterality=laterality)],
        source_images=[
            sr.SourceImageForMeasurementGroup(source.SOPClassUID, source.SOPInstanceUID)
        ],
    )
    return group, (measurements, [encode_text_item(*item) for item in text_items])
