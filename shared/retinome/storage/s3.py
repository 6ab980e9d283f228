"""Storage in an S3 bucket."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self
from urllib.parse import urlsplit

import urllib3
from minio import Minio
from minio.commonconfig import CopySource
from minio.error import MinioException
from minio.helpers import MIN_PART_SIZE

from retinome.circuit_breaker import CircuitBreaker
from retinome.errors import ConfigurationError, NotFoundError, UnavailableError
from retinome.settings import Settings
from retinome.storage.base import MISSING_FILE_MESSAGE


class S3Storage:
    """A `Storage` under `root_prefix` of `bucket`.

    Credentials come only from `settings`, so no host other than the endpoint is contacted.
    """

    def __init__(self, bucket: str, root_prefix: str, settings: Settings) -> None:
        if not (settings.s3_access_key and settings.s3_secret_key):
            raise ConfigurationError(
                "S3 storage needs RETINOME_S3_ACCESS_KEY and RETINOME_S3_SECRET_KEY."
            )
        endpoint = urlsplit(settings.s3_endpoint)
        self._bucket = bucket
        self._root_prefix = root_prefix.strip("/")
        self._client = Minio(
            endpoint=endpoint.netloc,
            access_key=settings.s3_access_key,
            secret_key=settings.s3_secret_key.get_secret_value(),
            secure=endpoint.scheme == "https",
            region=settings.s3_region,
            http_client=urllib3.PoolManager(
                maxsize=10,
                timeout=settings.s3_timeout_s,
                retries=_RetryExceptTimeout(
                    2, backoff_factor=0.1, status_forcelist=(500, 502, 503)
                ),
            ),
        )
        self._breaker = CircuitBreaker(settings.s3_timeout_s, _make_unavailable_error)

    def write(self, prefix: str, files: Mapping[str, bytes]) -> None:
        with self._guard_request():
            for name, data in files.items():
                key = self._build_key(prefix, name)
                # One request: no deletion would find the parts of an interrupted multipart upload.
                part_size = max(len(data), MIN_PART_SIZE)
                self._client.put_object(
                    self._bucket, key, io.BytesIO(data), len(data), part_size=part_size
                )

    def copy(self, source_prefix: str, prefix: str, names: Sequence[str]) -> None:
        with self._guard_request():
            for name in names:
                source = CopySource(self._bucket, self._build_key(source_prefix, name))
                self._client.copy_object(self._bucket, self._build_key(prefix, name), source)

    def read(self, prefix: str, name: str) -> bytes:
        with self._guard_request():
            return self._client.get_object(self._bucket, self._build_key(prefix, name)).data

    def list_names(self, prefix: str) -> list[str]:
        key_prefix = self._build_key(prefix, "")
        with self._guard_request():
            objects = self._client.list_objects(self._bucket, key_prefix)
            return [str(item.object_name).removeprefix(key_prefix) for item in objects]

    def remove(self, prefix: str) -> None:
        for name in self.list_names(prefix):
            with self._guard_request():
                self._client.remove_object(self._bucket, self._build_key(prefix, name))

    def check(self) -> None:
        with self._guard_request():
            if not self._client.bucket_exists(self._bucket):
                raise ConfigurationError(f"The S3 bucket {self._bucket} does not exist. Create it.")

    def _build_key(self, prefix: str, name: str) -> str:
        return f"{self._root_prefix}/{prefix}/{name}".lstrip("/")

    @contextmanager
    def _guard_request(self) -> Iterator[None]:
        """Re-raise client exceptions as NotFoundError or UnavailableError."""
        try:
            with self._breaker.guard_call():
                yield
        except (MinioException, urllib3.exceptions.HTTPError) as error:
            reason = getattr(error, "code", "no response")
            if reason == "NoSuchKey":
                raise NotFoundError(MISSING_FILE_MESSAGE) from error
            raise _make_unavailable_error(reason) from error


class _RetryExceptTimeout(urllib3.Retry):
    """Retries a dropped connection or a server error. Retrying a timeout would multiply it."""

    def increment(self, *arguments: Any, **options: Any) -> Self:
        error = options.get("error")
        # urllib3 wraps the socket's TimeoutError in one of three types, depending on the phase.
        if error and any(isinstance(item, TimeoutError) for item in (error.__cause__, *error.args)):
            raise error
        return super().increment(*arguments, **options)


def _make_unavailable_error(reason: str = "no response") -> UnavailableError:
    return UnavailableError(f"The S3 storage cannot be used: {reason}.")
