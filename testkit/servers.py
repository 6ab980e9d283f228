"""Temporary PostgreSQL, Redis and S3 servers on loopback. A missing program skips the test."""

import itertools
import json
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import minio
import psycopg
import pytest
import redis

from testkit.processes import Process, find_free_port, is_port_open


def find_executable(name, *extra_directories):
    """Return the path of `name` on PATH or in `extra_directories`, or else skip the test."""
    search_path = os.pathsep.join([os.environ["PATH"], *map(str, extra_directories)])
    return shutil.which(name, path=search_path) or pytest.skip(f"{name} is not installed")


def make_tmpfs_command_prefix(mount_point, size_mb):
    """Return a prefix that runs a command with a private tmpfs of `size_mb` at `mount_point`."""
    unshare = [find_executable("unshare"), "--map-root-user", "--mount"]
    probe_command = [*unshare, "mount", "-t", "tmpfs", "tmpfs", tempfile.gettempdir()]
    if subprocess.run(probe_command, capture_output=True).returncode:
        pytest.skip("this user cannot mount a tmpfs in a private namespace")
    mount = f"mount -t tmpfs -o size={size_mb}m tmpfs {mount_point}"
    return [*unshare, "sh", "-c", f'mkdir -p {mount_point} && {mount} && exec "$@"', "sh"]


class Postgres(Process):
    """A PostgreSQL server that logs to `directory`, started through `command_prefix`."""

    def __init__(self, directory, command_prefix=()):
        initdb = find_executable("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin")))
        # PostgreSQL does not run as root, and other users cannot access pytest's directories.
        self._data_directory = Path(tempfile.mkdtemp(prefix="retinome-postgres-"))
        popen_options = {"cwd": self._data_directory}
        if os.geteuid() == 0:
            shutil.chown(self._data_directory, "nobody")
            popen_options["user"] = "nobody"
        initdb_options = ["-U", "retinome", "-A", "trust", "-E", "UTF8", "-N"]
        subprocess.run(
            [initdb, "-D", self._data_directory, *initdb_options],
            check=True,
            capture_output=True,
            **popen_options,
        )
        self.port = find_free_port()
        self._database_numbers = itertools.count()
        server = Path(initdb).resolve().with_name("postgres")
        options = ["-D", self._data_directory, "-h", "127.0.0.1", "-p", self.port, "-k", ""]
        command = [*command_prefix, server, *options]
        super().__init__(command, directory / "postgres.log", **popen_options)

    def __exit__(self, *_):
        self.close()
        shutil.rmtree(self._data_directory)

    def close(self):
        if self.popen:
            self.stop(signal.SIGINT)
        super().close()

    def is_ready(self):
        try:
            self._connect().close()
        except psycopg.OperationalError:
            return False
        return True

    def create_database(self):
        """Create an empty database and return its URL."""
        name = f"test_{next(self._database_numbers)}"
        with self._connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._make_url(name)

    def create_database_in_tablespace(self, name):
        """Create a database and a tablespace in the data subdirectory `name`; return the URL."""
        with self._connect() as connection:
            connection.execute(f"CREATE TABLESPACE {name} LOCATION '{self._data_directory / name}'")
            connection.execute(f"CREATE DATABASE {name} TABLESPACE {name}")
        return self._make_url(name)

    @contextmanager
    def fill_tablespace(self, name):
        """Keep the disk of the tablespace `name` full until the block exits."""
        with self._connect() as connection:
            connection.execute(
                f"CREATE TABLE filler (n int) WITH (autovacuum_enabled=off) TABLESPACE {name}"
            )
            with pytest.raises(psycopg.errors.DiskFull):
                connection.execute("INSERT INTO filler SELECT generate_series(1, 100000000)")
            yield
            connection.execute("DROP TABLE filler")

    def _connect(self):
        return psycopg.connect(self._make_url("postgres"), autocommit=True)

    def _make_url(self, database_name):
        return f"postgresql://retinome@127.0.0.1:{self.port}/{database_name}"


class Redis(Process):
    """A Redis server without persistence, so that a restart empties it."""

    def __init__(self, directory):
        self.port = find_free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        options = ["--bind", "127.0.0.1", "--port", self.port, "--save", ""]
        command = [find_executable("redis-server"), *options]
        super().__init__(command, directory / "redis.log", cwd=directory)

    def is_ready(self):
        return is_port_open(self.port)

    def make_client(self):
        """Return a new redis-py client for this server."""
        return redis.Redis.from_url(self.url)


class S3(Process):
    """A SeaweedFS S3 server with one bucket. It verifies each request's signature."""

    _ACCESS_KEY = "retinome"
    _SECRET_KEY = "not-a-real-secret"
    _BUCKET = "uploads"

    def __init__(self, directory):
        executable = find_executable("weed")
        credentials = [{"accessKey": self._ACCESS_KEY, "secretKey": self._SECRET_KEY}]
        identity = {"name": "test", "credentials": credentials, "actions": ["Admin"]}
        config_path = directory / "s3.json"
        config_path.write_text(json.dumps({"identities": [identity]}))
        self.port = find_free_port()
        components = ("master", "volume", "filer")
        options = {
            **{f"{component}.port": find_free_port() for component in components},
            **{f"{component}.port.grpc": find_free_port() for component in (*components, "s3")},
            "s3.port": self.port,
            "s3.port.iceberg": 0,
            "s3.config": config_path,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "dir": directory,
            "master.volumeSizeLimitMB": 64,
            "master.telemetry": "false",
            "volume.max": 20,
        }
        flags = [f"-{name}={value}" for name, value in options.items()]
        command = [executable, "server", "-s3", *flags]
        super().__init__(command, directory / "weed.log", cwd=directory)
        self._client = minio.Minio(
            endpoint=f"127.0.0.1:{self.port}",
            access_key=self._ACCESS_KEY,
            secret_key=self._SECRET_KEY,
            secure=False,
            region="us-east-1",
        )

    def is_ready(self):
        if is_port_open(self.port) and not self._client.bucket_exists(self._BUCKET):
            self._client.make_bucket(self._BUCKET)
        return is_port_open(self.port) and self._client.bucket_exists(self._BUCKET)

    def get_settings(self, prefix):
        """Return the `Settings` fields that store files in this server under `prefix`."""
        return {
            "storage_url": f"s3://{self._BUCKET}/{prefix}",
            "s3_endpoint": f"http://127.0.0.1:{self.port}",
            "s3_access_key": self._ACCESS_KEY,
            "s3_secret_key": self._SECRET_KEY,
            # A new server delays its first write by about 15 s, while it waits for its volumes.
            "s3_timeout_s": 60,
        }

    def list_object_keys(self, prefix):
        """Return the sorted keys of the objects under `prefix`, relative to it."""
        objects = self._client.list_objects(self._BUCKET, f"{prefix}/", recursive=True)
        return sorted(item.object_name.removeprefix(f"{prefix}/") for item in objects)
