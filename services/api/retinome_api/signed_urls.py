"""Signed URLs: time-limited read access to one path without a key, as an `<img>` needs."""

import hashlib
import hmac
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from urllib.parse import urlencode

from fastapi import Request

from retinome_api.dependencies import AppContext

SIGNED_URL_PARAMETERS = ("by", "expires", "signature")
_SIGNATURE_HEX_DIGITS = 32


@dataclass(frozen=True)
class UrlSigner:
    """Signs URLs for the key `key_name`: they are audited under it, and revoked with it."""

    owner_key: str = field(repr=False)
    key_name: str
    expiry_timestamp: int
    """Seconds since the Unix epoch."""

    @property
    def expires_at(self) -> datetime:
        return datetime.fromtimestamp(self.expiry_timestamp, UTC)

    def sign_path(self, path: str) -> str:
        """Return `path` with the query parameters `by`, `expires` and `signature`."""
        expires = str(self.expiry_timestamp)
        signature = _compute_signature(self.owner_key, path, self.key_name, expires)
        query = urlencode({"by": self.key_name, "expires": expires, "signature": signature})
        return f"{path}?{query}"


def create_url_signer(context: AppContext, key_name: str) -> UrlSigner:
    """Return a signer for `key_name` that expires in 0.5 to 1 times `link_lifetime_s`.

    The expiry is a multiple of half the lifetime, so that repeated reads return equal URLs.
    """
    interval_s = context.store.settings.link_lifetime_s / 2
    expiry_timestamp = int((time.time() // interval_s + 2) * interval_s)
    return UrlSigner(context.owner_key, key_name, expiry_timestamp)


def verify_signed_url(context: AppContext, request: Request) -> str | None:
    """Return the key name in the URL of `request`, or None if the URL is forged or expired."""
    key_name, expires, signature = (
        request.query_params.get(parameter, "") for parameter in SIGNED_URL_PARAMETERS
    )
    expected = _compute_signature(context.owner_key, request.scope["path"], key_name, expires)
    is_authentic = hmac.compare_digest(signature.encode(), expected.encode())
    return key_name if is_authentic and time.time() < int(expires) else None


def _compute_signature(owner_key: str, path: str, key_name: str, expires: str) -> str:
    message = repr((path, key_name, expires)).encode()
    digest = hmac.new(_derive_signing_key(owner_key), message, "sha256").hexdigest()
    return digest[:_SIGNATURE_HEX_DIGITS]


@cache
def _derive_signing_key(owner_key: str) -> bytes:
    # scrypt is slow, which resists brute-forcing a human-chosen `owner_key` from a signed URL.
    return hashlib.scrypt(owner_key.encode(), salt=b"retinome links", n=2**14, r=8, p=1)
