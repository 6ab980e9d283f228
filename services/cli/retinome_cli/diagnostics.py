"""The checks of `retinome doctor`. They migrate nothing, and leave no file behind."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from sqlalchemy import Engine
from sqlalchemy.orm import Session

from retinome.backend import workers
from retinome.backend.transient_errors import translate_backend_errors
from retinome.db.engine import create_database_engine
from retinome.db.migrations import check_schema
from retinome.db.models.base import generate_id
from retinome.errors import ConfigurationError, RetinomeError, UnavailableError
from retinome.runtime.gpus import CudaReport, list_problems, may_use_gpu, select_gpus
from retinome.settings import Settings
from retinome.storage.factory import open_storage
from retinome_worker.processes import plan

_BROKER_TIMEOUT_S = 5


class Finding(NamedTuple):
    """The outcome of a check. The message of a warning or an error says what to change."""

    level: Literal["ok", "warning", "error"]
    message: str


Check = Callable[[Settings], Iterator[Finding]]


def run_checks(settings: Settings) -> Iterator[tuple[str, Finding]]:
    """Yield each check's name with each of its findings. A failed check stops no other."""
    checks: dict[str, tuple[Check, str]] = {
        "device": (_check_device, ""),
        "weights": (_check_weights, "Check RETINOME_WEIGHTS_DIR, or reinstall Retinome."),
        "database": (_check_database, "Check RETINOME_DATABASE_URL and RETINOME_DATA_DIR."),
        "broker": (_check_broker, "Check RETINOME_BROKER_URL, and that Redis is running."),
        "storage": (_check_storage, "Check RETINOME_STORAGE_URL and its permissions."),
        "sample": (_check_sample, "Correct the device and the weights first."),
    }
    for name, (check, advice) in checks.items():
        try:
            with translate_backend_errors():
                for finding in check(settings):
                    yield name, finding
        except Exception as error:
            prefix = "" if isinstance(error, RetinomeError) else f"{type(error).__name__}: "
            message = " ".join(f"{prefix}{error}".split()).rstrip(".")
            yield name, Finding("error", f"{message}. {advice}".strip())


def _check_device(settings: Settings) -> Iterator[Finding]:
    report = CudaReport()
    if may_use_gpu(settings.device):
        report = plan.probe_cuda_in_subprocess()
    elif settings.device == "auto":
        yield Finding("ok", "No GPU driver is visible, so the networks run on the CPU.")
    gpus = select_gpus(settings.device, report)
    for problem in list_problems(report):
        yield Finding("warning", problem)
    for gpu in gpus:
        yield Finding("ok", f"{gpu.device} ({gpu.name}) works; {gpu.free_bytes / 1e9:.1f} GB free.")
    core_count, memory_bytes = plan.measure_host()
    capacity = plan.compute_process_count(core_count, memory_bytes, gpus)
    devices = plan.assign_devices(settings.concurrency or capacity, gpus)
    message = (
        f"Image processes: {len(devices)}, on {', '.join(dict.fromkeys(devices))} "
        f"(cores: {core_count}, available memory: {memory_bytes / 1e9:.1f} GB)."
    )
    if len(devices) > capacity:
        yield Finding("warning", f"{message} Lower RETINOME_CONCURRENCY to {capacity}.")
    else:
        yield Finding("ok", message)


def _check_weights(settings: Settings) -> Iterator[Finding]:
    from retinome.constants import NETWORK_NAMES
    from retinome.segmentation.model_runner import ModelRunner

    runner = ModelRunner(settings.weights_dir, "cpu")
    versions = ", ".join(f"{name} {runner.get_version(name)}" for name in NETWORK_NAMES)
    yield Finding("ok", f"{versions}.")


def _check_database(settings: Settings) -> Iterator[Finding]:
    if settings.database_url is None and not (settings.data_dir / "retinome.db").exists():
        yield _check_new_directory(settings.data_dir)
        return
    with _open_engine(settings) as engine:
        try:
            check_schema(engine)
        except ConfigurationError as error:
            # The embedded service migrates its database itself.
            yield Finding("error" if settings.broker_url else "warning", str(error))
            return
        yield Finding("ok", f"{engine.dialect.name} {engine.url.database} is up to date.")
        if settings.broker_url:
            with Session(engine) as session:
                try:
                    workers.check_workers(session)
                except UnavailableError as error:
                    yield Finding("warning", str(error))


def _check_broker(settings: Settings) -> Iterator[Finding]:
    if settings.broker_url is None:
        yield Finding("ok", "None is set, so `retinome serve` runs the jobs itself.")
        return
    from redis import Redis

    timeouts = {"socket_timeout": _BROKER_TIMEOUT_S, "socket_connect_timeout": _BROKER_TIMEOUT_S}
    with Redis.from_url(settings.broker_url, retry=None, **timeouts) as client:
        client.ping()
    yield Finding("ok", "Redis responds.")


def _check_storage(settings: Settings) -> Iterator[Finding]:
    if settings.storage_url is None and not (settings.data_dir / "files").exists():
        yield _check_new_directory(settings.data_dir / "files")
        return
    storage, prefix = open_storage(settings), generate_id()
    storage.check()
    try:
        storage.write(prefix, {"doctor": b"retinome"})
        storage.read(prefix, "doctor")
    finally:
        storage.remove(prefix)
    yield Finding("ok", "A file was written, read and deleted.")


def _check_sample(settings: Settings) -> Iterator[Finding]:
    import skimage.data

    from retinome import pipeline

    pipeline.warm_up()
    pixels, start_time = skimage.data.retina(), time.perf_counter()
    result = pipeline.analyze(pixels)
    duration_s = time.perf_counter() - start_time
    runtime = f"on {result.provenance.device} in {result.provenance.precision}"
    if result.quality.gradable:
        yield Finding("ok", f"A photograph was analysed {runtime} in {duration_s:.2f} s.")
    else:
        reasons = "; ".join(result.quality.reasons)
        raise ConfigurationError(f"A good photograph is ungradable {runtime}: {reasons}")


def _check_new_directory(path: Path) -> Finding:
    path = path.resolve()
    parent = next(candidate for candidate in (path, *path.parents) if candidate.exists())
    if parent.is_dir() and os.access(parent, os.W_OK | os.X_OK):
        return Finding("ok", f"The first start will create it in {path}.")
    return Finding("error", f"{parent} is not a writable directory. Set RETINOME_DATA_DIR.")


@contextmanager
def _open_engine(settings: Settings) -> Iterator[Engine]:
    engine = create_database_engine(settings)
    try:
        yield engine
    finally:
        engine.dispose()
