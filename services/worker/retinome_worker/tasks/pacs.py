"""The task that sends the DICOM results of an analysis to the PACS.

Every attempt sends the same instance UIDs, so a retry creates no duplicates in the PACS.
"""

import secrets
from collections.abc import Mapping

from pydicom import Dataset, uid
from pynetdicom import AE, evt
from pynetdicom.association import Association

from retinome.addresses import DicomNode, parse_dicom_node
from retinome.backend.analyses.documents import load_dicom_source_context
from retinome.backend.analyses.repository import get_analysis
from retinome.backend.analyses.superseding import check_not_superseded
from retinome.errors import UnavailableError
from retinome.exports.dicom.writer import DICOM_BUILDERS, encode_dicom_file
from retinome.images.io.dicom.dataset import read_instance
from retinome.settings import Settings
from retinome_worker.attempt import Attempt
from retinome_worker.tasks.c_store_deadline import AssociationDeadline
from retinome_worker.tasks.http_client import UndeliverableError, post_request, record_last_error
from retinome_worker.tasks.pacs_responses import check_c_store_statuses, check_stow_response

_CONNECT_TIMEOUT_S = 10
_TRANSFER_SYNTAXES = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]


def run_pacs_task(attempt: Attempt) -> None:
    """Send the results of the analysis `job.after_id` to `pacs_url`, by C-STORE or STOW-RS."""
    settings = attempt.store.settings
    if settings.pacs_url is None:
        raise UndeliverableError("This worker has no RETINOME_PACS_URL.")
    context = load_dicom_source_context(attempt.store, str(attempt.job.after_id))
    files: dict[str, bytes] = {kind: encode_dicom_file(kind, context) for kind in DICOM_BUILDERS}
    with attempt.store.transaction() as session:
        check_not_superseded(get_analysis(session, context.analysis_id))
    with record_last_error(attempt):
        if settings.pacs_url.startswith("dicom:"):
            _send_by_c_store(files, parse_dicom_node(settings.pacs_url), settings)
        else:
            _send_by_stow(files, settings.pacs_url, settings)


def _send_by_stow(files: Mapping[str, bytes], base_url: str, settings: Settings) -> None:
    boundary = secrets.token_hex(16)
    part_header = f"--{boundary}\r\nContent-Type: application/dicom\r\n\r\n".encode()
    parts = b"".join(part_header + file + b"\r\n" for file in files.values())
    body = parts + f"--{boundary}--\r\n".encode()
    headers = {
        "Content-Type": f'multipart/related; type="application/dicom"; boundary={boundary}',
        "Accept": "application/dicom+json",
    }
    if settings.pacs_token:
        headers["Authorization"] = f"Bearer {settings.pacs_token.get_secret_value()}"
    url = f"{base_url.rstrip('/').removesuffix('/studies')}/studies"
    response = post_request(url, body, headers, settings.pacs_timeout_s, read_body=True)
    check_stow_response(response, len(files))


def _send_by_c_store(files: Mapping[str, bytes], node: DicomNode, settings: Settings) -> None:
    """Store the `files` whose SOP class `node` accepts, then raise if it rejected any class."""
    datasets = {kind: read_instance(file) for kind, file in files.items()}
    with AssociationDeadline(settings.pacs_timeout_s) as deadline:
        association = _open_association(datasets, node, settings, deadline)
        accepted_classes = {context.abstract_syntax for context in association.accepted_contexts}
        try:
            statuses = {
                kind: _store_instance(association, dataset)
                for kind, dataset in datasets.items()
                if dataset.SOPClassUID in accepted_classes
            }
        finally:
            association.release()
        for kind, status in statuses.items():
            if status is None:
                raise UnavailableError(
                    f"The PACS closed the association before it stored the {kind}."
                )
    check_c_store_statuses([status for status in statuses.values() if status is not None])
    rejected_class_names = [
        dataset.SOPClassUID.name for kind, dataset in datasets.items() if kind not in statuses
    ]
    if rejected_class_names:
        raise UndeliverableError(
            f"The PACS does not accept {', '.join(rejected_class_names)}. "
            f"It stored {len(statuses)} other instances."
        )


def _open_association(
    datasets: Mapping[str, Dataset],
    node: DicomNode,
    settings: Settings,
    deadline: AssociationDeadline,
) -> Association:
    """Return an association, which is not established if `node` rejects every SOP class."""
    calling_ae_title = settings.dicom_ae_title
    sender = AE(calling_ae_title)
    sender.connection_timeout = min(_CONNECT_TIMEOUT_S, settings.pacs_timeout_s)
    sender.dimse_timeout = sender.network_timeout = settings.pacs_timeout_s
    for dataset in datasets.values():
        sender.add_requested_context(dataset.SOPClassUID, _TRANSFER_SYNTAXES)
    try:
        association = sender.associate(
            node.host,
            node.port,
            ae_title=node.title,
            evt_handlers=[(evt.EVT_CONN_OPEN, deadline.start_timer)],
        )
    except OSError as error:
        raise UnavailableError(f"The PACS cannot be reached: {error.strerror}.") from error
    if association.is_rejected:
        raise UnavailableError(
            f"The PACS rejected the association from {calling_ae_title} to {node.title}."
        )
    if not association.is_established and not association.rejected_contexts:
        raise UnavailableError("The PACS cannot be reached.")
    return association


def _store_instance(association: Association, dataset: Dataset) -> int | None:
    """Return the C-STORE status, or None if the association ended without a response."""
    if not association.is_established:
        return None
    status: int | None = association.send_c_store(dataset).get("Status")
    return status
