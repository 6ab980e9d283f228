"""Schema upgrades and the schema version check, with Alembic."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, Engine

from retinome.db.engine import suspend_timeout
from retinome.errors import ConfigurationError

_SCRIPT_DIRECTORY = Path(__file__).parent / "alembic"
"""A copy of the top-level `alembic` directory in a wheel, and a symlink to it in a checkout."""
# An upgrade is one exclusive transaction, so concurrent starts cannot race and a crash cannot
# leave a partial schema.
_LOCK_STATEMENTS = {"sqlite": "BEGIN IMMEDIATE", "postgresql": "SELECT pg_advisory_xact_lock(7368)"}


def upgrade_schema(engine: Engine, revision: str = "head") -> None:
    """Apply the pending migrations up to `revision` to the database of `engine`."""
    with engine.connect() as connection, suspend_timeout(connection), connection.begin():
        connection.exec_driver_sql(_LOCK_STATEMENTS[engine.dialect.name])
        if not is_schema_current(connection):
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(_SCRIPT_DIRECTORY).replace("%", "%%"))
            command.upgrade(config, revision)


def check_schema(engine: Engine) -> None:
    """Raise ConfigurationError unless the database of `engine` has the latest revision."""
    with engine.connect() as connection:
        if not is_schema_current(connection):
            raise ConfigurationError("The database schema is out of date. Run `retinome migrate`.")


def get_schema_revision(connection: Connection) -> str | None:
    """Return the revision of the database of `connection`, or None if it has no schema."""
    return MigrationContext.configure(connection).get_current_revision()


def is_schema_current(connection: Connection) -> bool:
    """Return True at the latest revision. Raises ConfigurationError for a later release's."""
    scripts = ScriptDirectory(str(_SCRIPT_DIRECTORY))
    revision = get_schema_revision(connection)
    head_revision = scripts.get_current_head()
    if revision and revision not in {script.revision for script in scripts.walk_revisions()}:
        raise ConfigurationError(
            f"The database has schema revision {revision}, from a later release; this release "
            f"supports up to {head_revision}. Upgrade Retinome."
        )
    return revision == head_revision
