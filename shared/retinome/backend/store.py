"""The service's persistent state: the database and the storage of uploaded files."""

from contextlib import AbstractContextManager

from sqlalchemy import select
from sqlalchemy.orm import Session, sessionmaker

from retinome.backend.visit_backfill import backfill_visits
from retinome.db.engine import create_database_engine
from retinome.db.migrations import check_schema, upgrade_schema
from retinome.db.models.jobs import Job
from retinome.settings import Settings
from retinome.storage.factory import open_storage


class Store:
    """The database engine and the file storage that `settings` configure."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.engine = create_database_engine(settings)
        self.storage = open_storage(settings)
        self._session_factory = sessionmaker(
            self.engine, expire_on_commit=False, info={"settings": settings}
        )

    def transaction(self) -> AbstractContextManager[Session]:
        """Return a context manager that commits on exit, or rolls back if its block raises."""
        return self._session_factory.begin()

    def check_health(self) -> None:
        """Raise if the database or the storage is unavailable."""
        with self.transaction() as session:
            session.execute(select(Job.id).limit(1))
        self.storage.check()


def open_store(settings: Settings, *, upgrade: bool = False) -> Store:
    """Return the store of `settings`, after checking its schema and its storage.

    An embedded service's schema is always upgraded. A cluster's is upgraded only if `upgrade` is
    True, because other processes may be using it.
    """
    store = Store(settings)
    is_upgraded = upgrade or settings.broker_url is None
    if is_upgraded:
        upgrade_schema(store.engine)
    else:
        check_schema(store.engine)
    store.storage.check()
    if is_upgraded:
        backfill_visits(store.engine, store.storage)
    return store
