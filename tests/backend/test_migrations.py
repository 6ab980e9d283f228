"""Migration of each release's rows in place, on each database."""

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, insert, select

from retinome.backend.analyses.repository import select_analyses
from retinome.backend.analyses.results import load_results
from retinome.db.engine import create_sqlite_engine
from retinome.db.migrations import upgrade_schema
from scripts.record_release import RELEASES_DIRECTORY, extract_release


def reflect_tables(connection):
    metadata = MetaData()
    metadata.reflect(connection)
    return metadata


def read_rows(connection):
    """Return the rows of each table of `connection` by name, in order of primary key."""
    return {
        table.name: [
            dict(row)
            for row in connection.execute(select(table).order_by(*table.primary_key)).mappings()
        ]
        for table in reflect_tables(connection).sorted_tables
    }


def recreate_database(engine, revision, rows_by_table):
    """Replace the database of `engine` by the schema of `revision` with `rows_by_table`."""
    with engine.begin() as connection:
        reflect_tables(connection).drop_all(connection)
        config = Config(RELEASES_DIRECTORY.parents[2] / "alembic.ini")
        config.attributes["connection"] = connection
        command.upgrade(config, revision)
        for table in reflect_tables(connection).sorted_tables:
            if rows := rows_by_table.get(table.name):
                connection.execute(insert(table), rows)


@pytest.mark.parametrize(
    "archive_path", sorted(RELEASES_DIRECTORY.glob("*.zip")), ids=lambda path: path.stem
)
def test_upgrade_schema_keeps_every_value_of_release(archive_path, store, tmp_path):
    extract_release(archive_path, tmp_path / "old")
    release_engine = create_sqlite_engine(tmp_path / "old/data/retinome.db")
    with release_engine.connect() as connection:
        release_rows = read_rows(connection)
    release_engine.dispose()
    (version_row,) = release_rows.pop("alembic_version")
    recreate_database(store.engine, version_row["version_num"], release_rows)
    with store.engine.connect() as connection:
        old_rows = read_rows(connection)
    upgrade_schema(store.engine)
    with store.transaction() as session:
        new_rows = read_rows(session.connection())
        analyses = session.scalars(select_analyses()).all()
        results = load_results(session, [analysis.id for analysis in analyses])
    for name in release_rows:
        for old_row, new_row in zip(old_rows[name], new_rows[name], strict=True):
            assert {column: new_row[column] for column in old_row} == old_row
    assert len(results) == len(release_rows["results"]) > 0
    assert all(analysis.superseded_by is None for analysis in analyses)
