"""The FHIR elements that identify the patient, the order and the study of a DICOM source."""

import re
from datetime import datetime
from typing import Any, NamedTuple
from urllib.parse import quote

from pydicom import Dataset

from retinome.exports.codes import HL7_SYSTEM, RETINOME_SYSTEM
from retinome.images.io.dicom.attributes import get_sanitized_value
from retinome.images.io.dicom.timestamps import read_examination_time
from retinome.images.io.dicom.visit import parse_visit
from retinome.request_metadata import Visit

type JsonObject = dict[str, Any]

_PREFIXES_BY_ENTITY_ID_TYPE = {"ISO": "urn:oid:", "UUID": "urn:uuid:", "URI": ""}
_OID_PATTERN = re.compile(r"[0-2](\.(0|[1-9]\d*)){2,}")
_URI_PATTERN = re.compile(r"(https?://|urn:)\S+")


class IdentifierSystems(NamedTuple):
    """The URIs of the namespaces of identifiers whose source names no issuer."""

    patient_id: str | None = None
    accession_number: str | None = None


def build_source_elements(source: Dataset, systems: IdentifierSystems) -> JsonObject:
    """Return `subject`, `basedOn` and `effectiveDateTime`, each if `source` has its value."""
    elements: JsonObject = {}
    if patient_id := get_sanitized_value(source, "PatientID").strip():
        issuer = _get_first_item(source, "IssuerOfPatientIDQualifiersSequence")
        issuer_name = get_sanitized_value(source, "IssuerOfPatientID").strip()
        namespace = _build_namespace("patient-id", issuer, issuer_name, systems.patient_id)
        elements["subject"] = _build_reference("Patient", "MR", patient_id, namespace)
    if accession_number := get_sanitized_value(source, "AccessionNumber").strip():
        issuer = _get_first_item(source, "IssuerOfAccessionNumberSequence")
        issuer_name = get_sanitized_value(issuer, "LocalNamespaceEntityID").strip()
        namespace = _build_namespace("accession", issuer, issuer_name, systems.accession_number)
        order = _build_reference("ServiceRequest", "ACSN", accession_number, namespace)
        elements["basedOn"] = [order]
    if examined_at := read_examination_time(source):
        elements["effectiveDateTime"] = examined_at.isoformat()
    return elements


def build_visit_elements(visit: Visit, source: Dataset, systems: IdentifierSystems) -> JsonObject:
    """Return the `subject` and `effectiveDateTime` of `visit`, where they differ from `source`."""
    elements: JsonObject = {}
    source_visit, issuer = parse_visit(source), visit.patient_id_issuer
    source_patient = source_visit.patient_id, source_visit.patient_id_issuer
    if visit.patient_id and (visit.patient_id, issuer) != source_patient:
        namespace = _build_namespace("patient-id", Dataset(), issuer or "", systems.patient_id)
        elements["subject"] = _build_reference("Patient", "MR", visit.patient_id, namespace)
    if visit.acquired_at and visit.acquired_at != source_visit.acquired_at:
        time = datetime.fromisoformat(visit.acquired_at)
        # FHIR allows a time of day only with its UTC offset.
        elements["effectiveDateTime"] = (time if time.tzinfo else time.date()).isoformat()
    return elements


def build_study_reference(source: Dataset) -> JsonObject:
    """Return a reference to the ImagingStudy of `source`, by its Study Instance UID."""
    study_uid = get_sanitized_value(source, "StudyInstanceUID")
    identifier = {"system": "urn:dicom:uid", "value": f"urn:oid:{study_uid}"}
    return {"type": "ImagingStudy", "identifier": identifier}


def _build_namespace(
    kind: str, issuer: Dataset, issuer_name: str, default_system: str | None
) -> JsonObject:
    """Return the `system` and `assigner` of an identifier. Each issuer gets its own system."""
    entity_id = get_sanitized_value(issuer, "UniversalEntityID").strip()
    prefix = _PREFIXES_BY_ENTITY_ID_TYPE.get(get_sanitized_value(issuer, "UniversalEntityIDType"))
    name = issuer_name or entity_id
    if entity_id and prefix is not None and _URI_PATTERN.fullmatch(prefix + entity_id):
        system = prefix + entity_id
    elif _OID_PATTERN.fullmatch(name):
        system = f"urn:oid:{name}"
    elif _URI_PATTERN.fullmatch(name):
        system = name
    elif name:
        system = f"{RETINOME_SYSTEM}:{kind}:{quote(name, safe='')}"
    else:
        system = default_system or f"{RETINOME_SYSTEM}:{kind}"
    return {"system": system} | ({"assigner": {"display": issuer_name}} if issuer_name else {})


def _build_reference(
    resource_type: str, type_code: str, value: str, namespace: JsonObject
) -> JsonObject:
    identifier_type = {"coding": [{"system": f"{HL7_SYSTEM}/v2-0203", "code": type_code}]}
    identifier = {"type": identifier_type, **namespace, "value": value}
    return {"type": resource_type, "identifier": identifier}


def _get_first_item(dataset: Dataset, keyword: str) -> Dataset:
    return next(iter(dataset.get(keyword) or []), Dataset())
