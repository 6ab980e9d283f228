"""The commands that administer the service's database: migrate, backup, restore and keys."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from retinome.constants import Scope

if TYPE_CHECKING:
    from retinome.backend.store import Store

commands = typer.Typer()
key_commands = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)
commands.add_typer(key_commands, name="keys")


@commands.command()
def migrate() -> None:
    """Upgrade the database schema to this release. The embedded service does this at startup."""
    with _open_configured_store(upgrade=True):
        print("The database is up to date.")


@commands.command()
def backup(
    directory: Annotated[Path, typer.Argument(help="A new or empty directory.")],
    allow_missing: Annotated[
        bool, typer.Option("--allow-missing", help="Succeed even if some uploads are missing.")
    ] = False,
) -> None:
    """Copy the database and the uploaded files to a directory. The service can keep running."""
    from retinome.backend.backup import create_backup

    with _open_configured_store(any_schema=True) as store:
        job_count = create_backup(store, directory, allow_missing=allow_missing)
    print(f"Backed up {job_count:,} jobs to {directory}.")


@commands.command()
def restore(
    directory: Annotated[Path, typer.Argument(help="The output of `retinome backup`.")],
) -> None:
    """Restore a backup into an empty database and storage."""
    from retinome.backend.backup import restore_backup

    with _open_configured_store(upgrade=True) as store:
        print(f"Restored {restore_backup(directory, store):,} jobs.")


@key_commands.command("create")
def create_key(
    name: Annotated[str, typer.Argument(help="The name of its holder in the audit trail.")],
    scope: Annotated[
        Scope, typer.Option(help="submit only sends images; write includes read, and admin write.")
    ] = "read",
) -> None:
    """Create a key and print it. Only its hash is stored, so it cannot be shown again."""
    from retinome.backend import api_keys

    with _open_configured_store() as store, store.transaction() as session:
        secret = api_keys.create_key(session, name, scope)
    print(secret)
    # The default data directory is relative, so name the database that received the key.
    print(f"The key is valid for the database {store.engine.url.database}.", file=sys.stderr)


@key_commands.command("list")
def list_keys() -> None:
    """List the named keys."""
    from retinome.backend import api_keys

    with _open_configured_store() as store, store.transaction() as session:
        for key in api_keys.list_keys(session):
            revocation = f", revoked {key.revoked_at:%Y-%m-%d}" if key.revoked_at else ""
            print(f"{key.name:<24} {key.scope:<6} made {key.created_at:%Y-%m-%d}{revocation}")


@key_commands.command("revoke")
def revoke_key(name: str) -> None:
    """Revoke a key, with immediate effect."""
    from retinome.backend import api_keys

    with _open_configured_store() as store, store.transaction() as session:
        api_keys.revoke_key(session, name)
    print(f"Revoked {name}.")


@contextmanager
def _open_configured_store(*, upgrade: bool = False, any_schema: bool = False) -> Iterator[Store]:
    """Yield the store that the environment's settings name, migrated first if `upgrade`.

    With `any_schema`, the schema is neither checked nor migrated.
    """
    from retinome.backend.store import Store, open_store
    from retinome.backend.transient_errors import translate_backend_errors
    from retinome.settings import Settings

    with translate_backend_errors():
        store = Store(Settings()) if any_schema else open_store(Settings(), upgrade=upgrade)
        try:
            yield store
        finally:
            store.engine.dispose()
