"""The configuration, read from `RETINOME_*` environment variables."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import parse_qs, urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from retinome import addresses as peers
from retinome.errors import ConfigurationError

_ENV_PREFIX = "RETINOME_"
_HttpUrl = Annotated[str, AfterValidator(peers.validate_http_url)]
_DicomCaller = Annotated[peers.DicomCaller, BeforeValidator(peers.parse_dicom_caller)]
_URI_PATTERN = r"^(https?://|urn:)\S+$"
_WEBHOOK_SECRET_PATTERN = re.compile(r"(whsec_)?([A-Za-z0-9+/]{4}){8,}([A-Za-z0-9+/]{2,3}=*)?")


class Settings(BaseSettings):
    """The settings of docs/operations.md. An invalid value raises ConfigurationError."""

    model_config = SettingsConfigDict(env_prefix=_ENV_PREFIX, env_ignore_empty=True)

    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    weights_dir: Path | None = None
    concurrency: PositiveInt | None = None

    data_dir: Path = Path("retinome-data")
    database_url: str | None = Field(None, pattern=r"^(postgres|sqlite)", repr=False)
    broker_url: str | None = Field(None, pattern=r"^rediss?://", repr=False)
    storage_url: str | None = None
    s3_endpoint: str = Field("https://s3.amazonaws.com", pattern=r"^https?://")
    s3_region: str = "us-east-1"
    s3_access_key: str | None = None
    s3_secret_key: SecretStr | None = None

    api_key: SecretStr | None = None
    cors_origins: Annotated[list[str], NoDecode] = []
    retention_days: PositiveFloat | None = None
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"

    link_lifetime_s: PositiveInt = 3600
    webhook_urls: Annotated[list[_HttpUrl], NoDecode] = Field([], repr=False)
    webhook_secret: SecretStr | None = None
    pacs_url: Annotated[str, AfterValidator(peers.validate_pacs_url)] | None = Field(
        None, repr=False
    )
    pacs_token: SecretStr | None = None
    dicom_ae_title: Annotated[str, AfterValidator(peers.validate_ae_title)] = "RETINOME"
    dicom_port: int | None = Field(None, ge=1, le=65535)
    dicom_callers: Annotated[list[_DicomCaller], NoDecode] = []
    dicom_unsupported_status: Literal["failure", "warning"] = "failure"
    scan_wait_s: PositiveFloat = 5
    fhir_patient_id_system: str | None = Field(None, pattern=_URI_PATTERN)
    fhir_accession_system: str | None = Field(None, pattern=_URI_PATTERN)

    max_upload_mb: PositiveFloat = 256
    max_cohort_upload_mb: PositiveFloat = 20_000
    max_cohort_files: PositiveInt = 20_000
    max_table_mb: PositiveFloat = 128
    max_queued: PositiveInt = 20_000
    max_wait_s: PositiveInt = 120
    max_attempts: PositiveInt = 3
    time_limit_s: PositiveFloat = 300
    study_time_limit_s: PositiveFloat = 6 * 3600
    lease_s: PositiveFloat = 20
    client_timeout_s: PositiveFloat = 60
    database_timeout_s: PositiveFloat = 10
    s3_timeout_s: PositiveFloat = 15
    webhook_timeout_s: PositiveFloat = 15
    pacs_timeout_s: PositiveFloat = 120

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            # Pydantic's own message repeats the value, which may contain a password.
            messages = (
                f"{_ENV_PREFIX}{str(detail['loc'][0]).upper()}: {detail['msg']}."
                for detail in error.errors()
            )
            raise ConfigurationError(" ".join(messages)) from None

    @property
    def heartbeat_interval_s(self) -> float:
        """The interval at which a worker renews its lease."""
        return self.lease_s / 10

    @property
    def retry_backoff_s(self) -> float:
        """The base of the retry delay of analyses and studies, which doubles with each attempt."""
        return self.lease_s / 20

    @property
    def maintenance_interval_s(self) -> float:
        """The interval between maintenance runs."""
        return self.lease_s / 10

    @property
    def shutdown_grace_s(self) -> float:
        """The time that running jobs have to finish when the embedded service stops."""
        return self.lease_s / 4

    @property
    def freeze_timeout_s(self) -> float:
        """The time after which a stopped child is killed: before its locks cost others a lease."""
        return self.lease_s / 2

    @property
    def resend_grace_s(self) -> float:
        """The time after which an unclaimed job without a broker message is sent again."""
        return self.lease_s / 4

    @property
    def upload_deadline_s(self) -> float:
        """The time allowed for storing an upload, after which maintenance removes its files."""
        return self.lease_s * 10

    @field_validator("broker_url")
    @classmethod
    def _require_broker_certificate(cls, url: str | None) -> str | None:
        """Celery verifies no certificate unless the URL says so."""
        if url is None or not url.startswith("rediss:"):
            return url
        query = urlsplit(url).query
        if "ssl_cert_reqs" in parse_qs(query):
            return url
        return f"{url.removesuffix('?')}{'&' if query else '?'}ssl_cert_reqs=required"

    @field_validator("cors_origins", "webhook_urls", mode="before")
    @classmethod
    def _split_list(cls, value: object) -> object:
        return value.replace(",", " ").split() if isinstance(value, str) else value

    @field_validator("dicom_callers", mode="before")
    @classmethod
    def _split_callers(cls, value: object, info: ValidationInfo) -> object:
        if info.data.get("dicom_port") and not value:
            raise ValueError("RETINOME_DICOM_PORT is set, so list the senders as TITLE@address")
        return value.split(",") if isinstance(value, str) else value

    @field_validator("webhook_secret")
    @classmethod
    def _check_webhook_secret(
        cls, secret: SecretStr | None, info: ValidationInfo
    ) -> SecretStr | None:
        text = secret.get_secret_value() if secret else ""
        if info.data.get("webhook_urls") and not _WEBHOOK_SECRET_PATTERN.fullmatch(text):
            raise ValueError(
                "webhooks need at least 32 base64 characters; run `openssl rand -base64 32`"
            )
        return secret
