"""The patient and the examination date as the header fields of a report."""

from retinome.request_metadata import Visit
from retinome.timestamps import get_local_date

PATIENT_ID_LABEL = "Patient ID"


def format_visit(visit: Visit) -> dict[str, str]:
    """Return the patient id, its issuer and the date that `visit` has, by label."""
    fields = {
        PATIENT_ID_LABEL: visit.patient_id,
        "Issuer": visit.patient_id_issuer,
        "Examined": visit.acquired_at and get_local_date(visit.acquired_at).isoformat(),
    }
    return {label: value for label, value in fields.items() if value}
