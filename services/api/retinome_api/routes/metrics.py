"""/metrics for Prometheus. Job metrics come from the database, so they cover every worker."""

from collections.abc import Mapping, Sequence

from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest

from retinome.backend.jobs.outbox import DeliveryBacklog, DeliveryKind, collect_delivery_backlogs
from retinome.backend.jobs.queue import JobStatistics, collect_job_statistics
from retinome.backend.workers import Worker, list_workers
from retinome.constants import LANES
from retinome_api.dependencies import AppContextDep
from retinome_api.openapi_examples import get_example
from retinome_api.router_factory import create_protected_router

router = create_protected_router("Operations", is_audited=False)


@router.get(
    "/metrics",
    response_class=PlainTextResponse,
    responses={200: get_example("metrics", "text/plain")},
)
def read_metrics(context: AppContextDep) -> PlainTextResponse:
    """Return the request, job, worker and delivery metrics in the Prometheus text format."""
    with context.store.transaction() as session:
        registries = (
            _build_job_registry(collect_job_statistics(session)),
            _build_worker_registry(list_workers(session)),
            _build_delivery_registry(collect_delivery_backlogs(session)),
        )
    content = generate_latest() + b"".join(map(generate_latest, registries))
    return PlainTextResponse(content, media_type=CONTENT_TYPE_LATEST)


def _build_job_registry(statistics: JobStatistics) -> CollectorRegistry:
    registry = CollectorRegistry()

    def create_gauge(name: str, description: str, *extra_labels: str) -> Gauge:
        return Gauge(name, description, ("lane", *extra_labels), registry=registry)

    count_gauge = create_gauge("retinome_jobs", "Jobs in the database.", "status")
    for (lane, status), job_count in statistics.counts.items():
        count_gauge.labels(lane, status).set(job_count)
    age_gauge = create_gauge(
        "retinome_oldest_ready_job_seconds", "How long the oldest ready job has waited."
    )
    for lane, age_s in statistics.oldest_ready_age_s.items():
        age_gauge.labels(lane).set(round(age_s, 3))
    duration_gauge = create_gauge(
        "retinome_recent_job_seconds",
        "Mean run time of the jobs that succeeded in the last five minutes.",
    )
    for lane, duration_s in statistics.mean_recent_duration_s.items():
        duration_gauge.labels(lane).set(duration_s)
    return registry


def _build_worker_registry(workers: Sequence[Worker]) -> CollectorRegistry:
    registry = CollectorRegistry()
    worker_gauge = Gauge(
        "retinome_workers", "Workers that can run a job now.", ["lane"], registry=registry
    )
    for lane in LANES:
        worker_gauge.labels(lane).set(sum(worker.is_ready_for(lane) for worker in workers))
    process_gauge = Gauge(
        "retinome_worker_processes",
        "Processes of the images lane.",
        ["hostname", "status", "device", "precision"],
        registry=registry,
    )
    weights_gauge = Gauge(
        "retinome_worker_weights",
        "Ready processes that have loaded this version of a network.",
        ["network", "version"],
        registry=registry,
    )
    for worker in workers:
        for process in worker.processes:
            labels = (worker.hostname, process.status, process.device, process.precision or "")
            process_gauge.labels(*labels).inc()
            if process.status == "ready":
                for network, version in process.weights.items():
                    weights_gauge.labels(network, version).inc()
    return registry


def _build_delivery_registry(backlogs: Mapping[DeliveryKind, DeliveryBacklog]) -> CollectorRegistry:
    registry = CollectorRegistry()
    overdue_gauge = Gauge(
        "retinome_overdue_deliveries",
        "Unfinished deliveries that have failed an attempt, or are over five minutes old.",
        ["kind"],
        registry=registry,
    )
    age_gauge = Gauge(
        "retinome_oldest_pending_delivery_seconds",
        "The age of the oldest unfinished delivery.",
        ["kind"],
        registry=registry,
    )
    for kind, backlog in backlogs.items():
        overdue_gauge.labels(kind).set(backlog.overdue_count)
        age_gauge.labels(kind).set(round(backlog.oldest_age_s, 3))
    return registry
