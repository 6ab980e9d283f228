"""A Retinome service, started with the `retinome` command as an operator would start it."""

import os
import subprocess
import sys
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

import httpx
from sqlalchemy import text

from retinome.backend.store import Store
from retinome.settings import Settings
from testkit.processes import Process, find_free_port, wait_until

API_KEY = "key-of-the-tests"
LONG_LINK_LIFETIME_S = 10**9
"""Keeps signed URLs equal across requests. With the default, they change every half hour."""
RETINOME_EXECUTABLE = Path(sys.executable).with_name("retinome")
_FAKE_PIPELINE_DIRECTORY = Path(__file__).with_name("fake_pipeline")


def get_fake_pipeline_variables(state_directory):
    """Return the environment variables that make a process use the fake pipeline."""
    return {
        "PYTHONPATH": str(_FAKE_PIPELINE_DIRECTORY),
        "FAKE_PIPELINE_STATE_DIRECTORY": str(state_directory),
    }


class ApiProcess(Process):
    """A `retinome serve` process that listens on `port`."""

    def __init__(self, command, log_path, port, **popen_options):
        super().__init__(command, log_path, **popen_options)
        self.port = port

    def is_ready(self):
        try:
            httpx.get(f"http://127.0.0.1:{self.port}/healthz", timeout=120, verify=False)
        except httpx.ConnectError:
            return False
        except httpx.TransportError:
            pass  # A TLS server rejects this plain HTTP request, which shows that it is serving.
        return True


class Deployment(ExitStack):
    """Context manager that owns the processes, data and logs of one service in `directory`.

    `settings` are fields of `Settings`. With `fake_pipeline`, workers run testkit/fake_pipeline in
    place of the real one. `client` is an authenticated `httpx.Client`.
    """

    def __init__(
        self, directory, *, fake_pipeline=False, executable=RETINOME_EXECUTABLE, **settings
    ):
        super().__init__()
        directory.mkdir(exist_ok=True)
        self.directory = directory
        self.executable = executable
        self.port = find_free_port()
        self.processes = []
        defaults = {"data_dir": directory / "data", "api_key": API_KEY, "concurrency": 1}
        self.settings = defaults | settings
        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith("RETINOME_")
        }
        self.environment |= {
            f"RETINOME_{name.upper()}": str(value)
            for name, value in self.settings.items()
            if value is not None
        }
        if fake_pipeline:
            self.environment |= get_fake_pipeline_variables(directory)
        self.url = f"http://127.0.0.1:{self.port}"
        self.client = self.make_client(API_KEY)

    def make_client(self, api_key):
        """Return an HTTP client that sends `api_key`, or no credentials if it is None."""
        headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        client = httpx.Client(base_url=self.url, headers=headers, timeout=300, verify=False)
        return self.enter_context(client)

    def run_command(self, *arguments):
        """Run `retinome` with `arguments`, and return the `CompletedProcess`."""
        return subprocess.run(
            [self.executable, *arguments], env=self.environment, capture_output=True, text=True
        )

    def start_server(self, *options, command_prefix=()):
        """Start `retinome serve` through `command_prefix`, and return its process, `self.api`."""
        command = [*command_prefix, self.executable, "serve", "--port", self.port, *options]
        self.api = self._create_process(ApiProcess, command, port=self.port)
        return self.enter_context(self.api)

    def start_worker(self, *options, **variables):
        """Start `retinome worker` with `options` and more environment `variables`; return it."""
        command = [self.executable, "worker", *options]
        return self.enter_context(self._create_process(Process, command, variables))

    def post_analysis(self, image, /, headers=None, **fields):
        """POST `image` (bytes, or a dict of file parts) with form `fields`; return the response."""
        files = image if isinstance(image, dict) else {"image": ("eye.png", image)}
        return self.client.post("/v1/analyses", files=files, data=fields, headers=headers)

    def submit_analysis(self, image, **fields):
        """Call `post_analysis`, assert a 202, and return the analysis's id."""
        response = self.post_analysis(image, **fields)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def get_analysis(self, analysis_id, wait_s=0):
        """Return the analysis as JSON, after a long poll of up to `wait_s`."""
        headers = {"Prefer": f"wait={wait_s}"}
        response = self.client.get(f"/v1/analyses/{analysis_id}", headers=headers)
        assert response.status_code == 200, response.text
        return response.json()

    def wait_until_finished(self, analysis_id, timeout_s=300):
        """Return the analysis as JSON once it has succeeded, failed or been canceled."""
        wait_until(lambda: self.get_analysis(analysis_id, wait_s=30)["finished_at"], timeout_s)
        return self.get_analysis(analysis_id)

    def analyze_image(self, image, **fields):
        """Submit `image`, and return the finished analysis as JSON."""
        return self.wait_until_finished(self.submit_analysis(image, **fields))

    def post_revision(self, analysis_id, /, files=None, headers=None, **fields):
        """POST a revision of `analysis_id` with `files` and form `fields`; return the response."""
        path = f"/v1/analyses/{analysis_id}/revisions"
        return self.client.post(path, files=files, data=fields, headers=headers)

    def revise_analysis(self, analysis_id, **parts):
        """Call `post_revision`, assert a 202, and return the finished revision as JSON."""
        response = self.post_revision(analysis_id, **parts)
        assert response.status_code == 202, response.text
        return self.wait_until_finished(response.json()["id"])

    @cached_property
    def store(self):
        """A `Store` on the service's database and storage."""
        store = Store(Settings(**self.settings))
        self.callback(store.engine.dispose)
        return store

    def execute_sql(self, statement, **parameters):
        """Execute and commit `statement`. Return a query's rows as tuples, and otherwise None."""
        with self.store.engine.begin() as connection:
            result = connection.execute(text(statement), parameters)
            return [tuple(row) for row in result] if result.returns_rows else None

    def list_storage_prefixes(self):
        """Return the set of top-level directory names in the local storage."""
        return {path.name for path in (self.directory / "data/files").iterdir()}

    def read_logs(self):
        """Return the concatenated output of every process."""
        return "".join(process.read_output() for process in self.processes)

    def find_log_events(self, event, **fields):
        """Return every process's log records that have this `event` and these `fields`."""
        return [
            record
            for process in self.processes
            for record in process.find_log_events(event, **fields)
        ]

    def wait_for_log_event(self, event, **fields):
        """Wait until `find_log_events` has a record, and return the first."""
        return wait_until(lambda: self.find_log_events(event, **fields))[0]

    def _create_process(self, process_class, command, variables=None, **options):
        log_path = self.directory / f"{len(self.processes)}.log"
        process = process_class(
            command,
            log_path,
            env=self.environment | (variables or {}),
            cwd=self.directory,
            **options,
        )
        self.processes.append(process)
        return process
