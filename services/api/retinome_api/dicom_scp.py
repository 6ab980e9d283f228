"""The DICOM storage SCP (C-STORE). It runs only if a port and its allowed callers are set."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydicom import Dataset
from pynetdicom import AE, _config, evt
from pynetdicom.association import Association
from pynetdicom.events import Event
from pynetdicom.pdu import P_DATA_TF
from pynetdicom.presentation import PresentationContext

from retinome.backend.analyses.dicom_ingest import STATUS_OUT_OF_RESOURCES, ingest_instance
from retinome.backend.audit import Actor
from retinome.backend.log_config import bind_log_context
from retinome.db.models.base import generate_id
from retinome.errors import ConfigurationError
from retinome.images.io.dicom.attributes import to_long_string
from retinome.images.io.dicom.transfer_syntaxes import SUPPORTED_TRANSFER_SYNTAXES, is_lossy
from retinome_api.dependencies import AppContext
from retinome_api.dicom_server import DicomServer

log = logging.getLogger(__name__)

_CALLING_AE_TITLE_NOT_RECOGNIZED = (1, 1, 3)
"""The result, source and reason fields of the A-ASSOCIATE-RJ PDU."""
_VERIFICATION_SOP_CLASS_UID = "1.2.840.10008.1.1"
_MAX_PDU_BYTES = 128 * 1024
_COMMAND_FRAGMENT_FLAG = 0b1
"""The bit of a fragment's first byte that distinguishes a command from a dataset."""


@contextmanager
def run_dicom_scp(context: AppContext, host: str, port: int) -> Iterator[None]:
    """Serve C-STORE and C-ECHO on `host`:`port` in background threads until the block exits."""
    # A study may contain any SOP class, private ones included, and the sender must not fail on it.
    _config.UNRESTRICTED_STORAGE_SERVICE = True
    _config.LOG_HANDLER_LEVEL = "none"
    settings = context.store.settings
    application_entity = AE(settings.dicom_ae_title)
    application_entity.acse_timeout = application_entity.network_timeout = settings.client_timeout_s
    application_entity.require_called_aet = True
    application_entity.maximum_pdu_size = _MAX_PDU_BYTES
    application_entity.add_supported_context(_VERIFICATION_SOP_CLASS_UID)
    handlers: list[Any] = [(evt.EVT_CONN_OPEN, _handle_connection, [context])]
    try:
        server: Any = application_entity.make_server(
            (host, port), evt_handlers=handlers, server_class=DicomServer
        )
    except OSError as error:
        raise ConfigurationError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Set another RETINOME_DICOM_PORT."
        ) from error
    server.settings = settings
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield
    finally:
        server.stop()


def _handle_connection(event: Event, context: AppContext) -> None:
    _AssociationHandler(context, event.assoc)


def _prefer_lossless_syntaxes(contexts: list[PresentationContext]) -> None:
    """Edit the proposed `contexts` in place: pynetdicom accepts the first syntax of each.

    Lossless syntaxes come first, then lossy ones, then those that cannot be decoded. A context
    with only the last kind is rejected if its SOP class has a better one, so that the sender
    transcodes. Otherwise it is accepted, so that its instances fail with the cause.
    """

    def get_rank(syntax: str) -> tuple[bool, bool]:
        return syntax not in SUPPORTED_TRANSFER_SYNTAXES, is_lossy(syntax)

    def is_readable(context: PresentationContext) -> bool:
        return any(syntax in SUPPORTED_TRANSFER_SYNTAXES for syntax in context.transfer_syntax)

    readable_classes = {context.abstract_syntax for context in contexts if is_readable(context)}
    for context in contexts:
        context.transfer_syntax.sort(key=get_rank)
        if context.abstract_syntax in readable_classes and not is_readable(context):
            # pynetdicom accepts every storage context, but negotiates this class. The response
            # has only the context's id and the result "transfer syntaxes not supported".
            context.abstract_syntax = _VERIFICATION_SOP_CLASS_UID


class _AssociationHandler:
    """Binds itself to the events of one `association`, which keeps it alive."""

    def __init__(self, context: AppContext, association: Association) -> None:
        self._context = context
        self._address = str(association.requestor.address)
        self._allowed_titles = {
            caller.title
            for caller in context.store.settings.dicom_callers
            if caller.matches_address(self._address)
        }
        self._actor: Actor | None = None
        self._instance_bytes = 0
        self._buffered_bytes = 0
        association.bind(evt.EVT_REQUESTED, self._authorize_association)
        association.bind(evt.EVT_PDU_RECV, self._truncate_instance)
        association.bind(evt.EVT_C_STORE, self._store_instance)

    def _authorize_association(self, event: Event) -> None:
        request = event.assoc.requestor.primitive
        title = request.calling_ae_title.strip() if request else ""
        if request and title in self._allowed_titles:
            _prefer_lossless_syntaxes(request.presentation_context_definition_list)
            self._actor = Actor(f"(C-STORE {title})", self._address, generate_id())
        else:
            log.warning("DICOM caller not listed", extra={"address": self._address, "title": title})
            event.assoc.acse.send_reject(*_CALLING_AE_TITLE_NOT_RECOGNIZED)
            event.assoc.kill()

    def _truncate_instance(self, event: Event) -> None:
        """Discard the fragments beyond `max_upload_mb`: pynetdicom buffers an instance in memory.

        The truncated instance is still over the limit, so it fails and the association continues.
        """
        if not isinstance(event.pdu, P_DATA_TF):
            return
        max_bytes = self._context.store.settings.max_upload_mb * 1e6
        for item in event.pdu.presentation_data_value_items:
            fragment = item.presentation_data_value or b"\0"
            if fragment[0] & _COMMAND_FRAGMENT_FLAG:
                self._instance_bytes = 0
            elif self._instance_bytes > max_bytes:
                item.presentation_data_value = fragment[:1]
                continue
            else:
                self._instance_bytes += len(fragment) - 1
            self._buffered_bytes += len(fragment)
        # Only a sender that does not wait for responses, or never ends a command, exceeds this.
        if self._buffered_bytes > 2 * (max_bytes + _MAX_PDU_BYTES):
            log.warning("DICOM association exceeds its buffer limit")
            if socket := event.assoc.dul.socket:
                socket.close()

    def _store_instance(self, event: Event) -> Dataset:
        """Ingest the instance of `event`, and return the status of the C-STORE response."""
        self._buffered_bytes = 0
        response = Dataset()
        response.Status = STATUS_OUT_OF_RESOURCES
        if self._actor is None:
            return response
        with bind_log_context(request_id=self._actor.request_id):
            try:
                data = event.encoded_dataset()
                result = ingest_instance(
                    self._context.store, self._context.dispatcher, data, self._actor
                )
            except Exception:
                log.exception("instance not stored")
                return response
        response.Status = result.status
        if result.reason:
            ascii_reason = result.reason.encode("ascii", "replace").decode()
            response.ErrorComment = to_long_string(ascii_reason)
        return response
