"""Selection of the storage backend."""

from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from retinome.errors import ConfigurationError
from retinome.settings import Settings
from retinome.storage.base import Storage
from retinome.storage.local import LocalStorage


def open_storage(settings: Settings) -> Storage:
    """Return the storage of `settings.storage_url`, which defaults to `data_dir`/files."""
    if settings.storage_url is None:
        return LocalStorage(settings.data_dir / "files")
    url = urlsplit(settings.storage_url)
    if url.scheme == "s3":
        from retinome.storage.s3 import S3Storage  # The client is slow to import.

        return S3Storage(url.netloc, url.path, settings)
    if url.scheme == "file" and not url.netloc:
        return LocalStorage(Path(url2pathname(url.path)))
    if not url.scheme:
        return LocalStorage(Path(settings.storage_url))
    raise ConfigurationError("RETINOME_STORAGE_URL must be file:///path or s3://bucket/prefix.")
