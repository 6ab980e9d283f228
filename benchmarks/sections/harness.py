"""Deployments, timers and table formatting shared by the benchmark sections."""

import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from statistics import median

import psutil

from benchmarks.sections.inputs import InputFactory, Upload
from testkit.deployment import Deployment
from testkit.processes import Process, wait_until
from testkit.servers import Postgres, Redis

Rows = Iterator[tuple[object, ...]]


class Harness(ExitStack):
    """Context manager that owns a benchmark run's temporary directories and PostgreSQL server.

    `use_cpu_time` selects the clock of `time_call`. `scale` multiplies the large workloads' sizes.
    """

    def __init__(
        self, inputs: InputFactory, *, use_cpu_time: bool = False, scale: float = 1
    ) -> None:
        super().__init__()
        self.inputs = inputs
        self.use_cpu_time = use_cpu_time
        self.scale = scale
        self._root_directory = self.enter_context(tempfile.TemporaryDirectory())

    def make_directory(self) -> Path:
        """Return a new empty directory, which is deleted with the harness."""
        return Path(tempfile.mkdtemp(dir=self._root_directory))

    def time_call(self, function: Callable[[], object]) -> float:
        """Return the seconds that `function` takes: wall time, or the process tree's CPU time."""
        clock = time.process_time if self.use_cpu_time else time.perf_counter
        descendant_clock = get_descendant_cpu_time if self.use_cpu_time else lambda: 0.0
        # This order keeps the cost of reading the descendants' clocks out of the measurement.
        descendant_start_time, start_time = descendant_clock(), clock()
        function()
        return clock() - start_time + descendant_clock() - descendant_start_time

    def time_repeated_call(self, function: Callable[[], object], repeat_count: int = 3) -> float:
        """Return the median of `time_call` over `repeat_count` calls of `function`."""
        return median(self.time_call(function) for _ in range(repeat_count))

    def start_embedded(self, stack: ExitStack, *options: object) -> Deployment:
        """Start `retinome serve` with `options`, owned by `stack`, and wait until it is ready."""
        deployment = stack.enter_context(Deployment(self.make_directory()))
        start_server(deployment, *options)
        return deployment

    def start_cluster(self, stack: ExitStack) -> Deployment:
        """Start the API on PostgreSQL and Redis, owned by `stack`, without a worker."""
        directory = self.make_directory()
        broker_url = stack.enter_context(Redis(directory)).url
        urls = {"database_url": self._postgres.create_database(), "broker_url": broker_url}
        deployment = stack.enter_context(Deployment(directory, **urls))
        deployment.run_command("migrate").check_returncode()
        deployment.start_server()
        return deployment

    @cached_property
    def _postgres(self) -> Postgres:
        return self.enter_context(Postgres(self.make_directory()))


def start_server(deployment: Deployment, *options: object) -> None:
    """Start the server of `deployment` with `options`, and wait until `/readyz` succeeds."""
    deployment.start_server(*options)
    wait_until(lambda: deployment.client.get("/readyz").is_success)


def start_worker(deployment: Deployment, concurrency: int = 1) -> Process:
    """Start a Celery worker, and return it once its `concurrency` child processes are ready."""
    worker = deployment.start_worker("--concurrency", concurrency, "--lane", "images")
    wait_for_image_workers(worker, concurrency)
    return worker


def wait_for_image_workers(process: Process, count: int) -> None:
    """Wait until `count` child processes of `process` are ready to analyze images."""
    wait_until(lambda: len(process.find_log_events("worker_ready")) == count)


def request_analysis(deployment: Deployment, upload: Upload) -> dict:
    """POST `upload`, wait for its result in the same request, and return the analysis as JSON."""
    analysis = deployment.post_analysis(upload, {"Prefer": "wait=120"}).raise_for_status().json()
    assert analysis["status"] == "succeeded", analysis
    return analysis


def fetch_url(deployment: Deployment, url: str) -> None:
    """GET `url` from `deployment` and discard the body. Raises on an error status."""
    deployment.client.get(url).raise_for_status()


def wait_for_last_job(deployment: Deployment, timeout_s: float = 300) -> None:
    """Long-poll the newest job. Polling a cohort's counts would take CPU time from the workers."""
    [[job_id]] = deployment.execute_sql("SELECT max(id) FROM jobs")
    deployment.wait_until_finished(job_id, timeout_s)


def get_rss_mb(pid: int, *, peak: bool = False) -> int:
    """Return the current or `peak` resident set size of process `pid`, in megabytes."""
    status = Path(f"/proc/{pid}/status").read_text()
    size_kib = int(status.partition("VmHWM:" if peak else "VmRSS:")[2].split()[0])
    return round(size_kib * 1024 / 1e6)


def format_ms(seconds: float) -> str:
    """Return `seconds` as whole milliseconds, such as `1,250 ms`."""
    return f"{1000 * seconds:,.0f} ms"


def print_table(rows: Iterable[tuple[object, ...]]) -> None:
    """Print `rows` as a Markdown table, as they are produced. The first row is the header."""
    for row_index, row in enumerate(rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
        if row_index == 0:
            print("|---" * len(row) + "|")


def get_descendant_cpu_time() -> float:
    """Return the CPU seconds of this process's terminated children and running descendants."""
    process = psutil.Process()
    cpu_time_s = process.cpu_times().children_user + process.cpu_times().children_system
    for descendant in process.children(recursive=True):
        clock_id = (~descendant.pid << 3) | 2  # The value that clock_getcpuclockid(3) returns.
        with suppress(OSError):
            cpu_time_s += time.clock_gettime(clock_id)
    return cpu_time_s
