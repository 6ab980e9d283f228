"""Startup and shutdown of `retinome serve`: the store, the dispatcher, maintenance and the API."""

import threading
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from retinome.backend.api_keys import get_or_create_owner_key, get_owner_key_path
from retinome.backend.jobs.dispatcher import JobDispatcher
from retinome.backend.log_config import configure_logging
from retinome.backend.store import Store, open_store
from retinome.backend.transient_errors import translate_backend_errors
from retinome.settings import Settings
from retinome_api.dependencies import AppContext
from retinome_api.long_poll import JobCompletionNotifier
from retinome_api.server import ApiServer, create_listening_socket
from retinome_cli.demo import run_demo
from retinome_worker.maintenance import start_maintenance_thread

_LOOPBACK_BY_WILDCARD_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def run_service(
    host: str,
    port: int,
    concurrency: int | None,
    tls_cert: Path | None,
    tls_key: Path | None,
    *,
    demo: bool,
) -> None:
    """Serve the API until SIGTERM or SIGINT. The parameters are the options of `retinome serve`."""
    settings = Settings()
    settings.concurrency = concurrency or settings.concurrency
    if demo and "log_level" not in settings.model_fields_set:
        settings.log_level = "WARNING"
    configure_logging(settings.log_level)
    server_socket = create_listening_socket(host, port)
    with translate_backend_errors():
        store = open_store(settings)
        owner_key, is_new_key = get_or_create_owner_key(settings)
    dispatcher = _create_dispatcher(store)
    context = AppContext(store, dispatcher, owner_key, JobCompletionNotifier(settings.max_wait_s))
    server = ApiServer(context, tls_cert, tls_key)
    url = _format_base_url(host, server_socket.getsockname()[1], uses_tls=tls_cert is not None)
    print(f"Retinome is at {url}; its API is described at {url}/docs", flush=True)
    if is_new_key:
        print(f"Your key is {owner_key}", flush=True)
    if not settings.api_key:
        print(f"The key is stored in {get_owner_key_path(settings).resolve()}", flush=True)
    dispatcher.start(context.notifier.notify)
    try:
        if demo:
            threading.Thread(target=run_demo, args=(url, owner_key, settings), daemon=True).start()
        with start_maintenance_thread(store, dispatcher), _run_dicom_scp_if_enabled(context, host):
            server.serve_until_signal(server_socket)
    finally:
        dispatcher.stop()
        store.engine.dispose()


def _create_dispatcher(store: Store) -> JobDispatcher:
    if store.settings.broker_url:
        from retinome_worker.cluster.dispatcher import CeleryDispatcher

        return CeleryDispatcher(store, store.settings.broker_url)
    from retinome_worker.embedded.dispatcher import EmbeddedDispatcher

    return EmbeddedDispatcher(store)


def _run_dicom_scp_if_enabled(context: AppContext, host: str) -> AbstractContextManager[None]:
    if port := context.store.settings.dicom_port:
        from retinome_api.dicom_scp import run_dicom_scp

        return run_dicom_scp(context, host, port)
    return nullcontext()


def _format_base_url(host: str, port: int, *, uses_tls: bool) -> str:
    """Return the URL at which a local client reaches a server that is bound to `host`."""
    address = _LOOPBACK_BY_WILDCARD_ADDRESS.get(host, host)
    if ":" in address:
        address = f"[{address}]"
    return f"{'https' if uses_tls else 'http'}://{address}:{port}"
