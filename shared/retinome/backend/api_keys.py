"""API keys: the owner key, from the settings or a private file, and named keys in the database."""

import hashlib
import re
import secrets
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from retinome.backend import audit
from retinome.constants import Scope
from retinome.db.models.auth import ApiKey
from retinome.db.models.base import get_utc_now
from retinome.errors import ConflictError, InvalidInputError, NotFoundError
from retinome.settings import Settings

OWNER_KEY_NAME = "owner"
_KEY_NAME_PATTERN = re.compile(r"\w[\w.@ -]{0,63}")
_CLI_ACTOR = audit.Actor("(command line)")


def get_owner_key_path(settings: Settings) -> Path:
    """Return the path of the file that stores the owner key if `settings.api_key` is unset."""
    return settings.data_dir / "api-key"


def get_or_create_owner_key(settings: Settings) -> tuple[str, bool]:
    """Return the owner key's secret, and True if this call generated it."""
    if settings.api_key:
        return settings.api_key.get_secret_value(), False
    path = get_owner_key_path(settings)
    if path.exists() and (stored_secret := path.read_text().strip()):
        return stored_secret, False
    secret = _generate_secret()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.touch(mode=0o600)
    path.write_text(f"{secret}\n")
    return secret, True


def create_key(session: Session, name: str, scope: Scope) -> str:
    """Create the key `name` with `scope`, and return its secret. Only a hash of it is stored."""
    if not _KEY_NAME_PATTERN.fullmatch(name):
        raise InvalidInputError(
            f"The key name {name!r} is invalid. Use 1 to 64 letters, digits, spaces and ._@-, "
            "starting with a letter or digit."
        )
    if name == OWNER_KEY_NAME or session.get(ApiKey, name) is not None:
        raise ConflictError(
            f"The key name {name} is taken. Names are never reused, because the audit trail "
            "refers to them."
        )
    secret = _generate_secret()
    session.add(ApiKey(name=name, digest=hash_secret(secret), scope=scope))
    audit.record_event(session, _CLI_ACTOR, "create_key", name)
    return secret


def revoke_key(session: Session, name: str) -> None:
    """Revoke the key `name`, or raise NotFoundError."""
    key = session.get(ApiKey, name)
    if key is None:
        raise NotFoundError(f"No key is named {name}. Run `retinome keys list` to see the names.")
    key.revoked_at = key.revoked_at or get_utc_now()
    audit.record_event(session, _CLI_ACTOR, "revoke_key", name)


def list_keys(session: Session) -> list[ApiKey]:
    """Return all named keys, including revoked ones, oldest first."""
    return list(session.scalars(select(ApiKey).order_by(ApiKey.created_at)))


def find_key(session: Session, secret: str) -> ApiKey | None:
    """Return the unrevoked named key that has `secret`, or None."""
    return session.scalar(
        select(ApiKey).where(ApiKey.digest == hash_secret(secret), ApiKey.revoked_at.is_(None))
    )


def is_key_active(session: Session, name: str) -> bool:
    """Return True if `name` is the owner key or an unrevoked named key."""
    key = session.get(ApiKey, name)
    return key.revoked_at is None if key else name == OWNER_KEY_NAME


def hash_secret(secret: str) -> str:
    """Return the SHA-256 hex digest of `secret`. With 256 random bits, it needs no slow hash."""
    return hashlib.sha256(secret.encode()).hexdigest()


def _generate_secret() -> str:
    return f"rtn_{secrets.token_hex(32)}"
