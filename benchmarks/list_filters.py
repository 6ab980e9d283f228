"""Processor times of the filters of `GET /v1/analyses` over 100,000 analyses, on both databases.

    python -m benchmarks.list_filters

The analyses are ten years of visits of 12,500 patients, and have no results: a list reads none.
"""

import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
from sqlalchemy import insert

from retinome.backend.store import Store
from retinome.db.models import Base
from retinome.db.models.base import generate_id
from testkit.deployment import Deployment
from testkit.scripted_jobs import make_noise_image
from testkit.servers import Postgres

_ANALYSIS_COUNT = 100_000
_PATIENT_COUNT = 12_500
_REPEAT_COUNT = 6
_FIRST_VISIT = datetime(2016, 1, 1, tzinfo=UTC)
_VISIT_INTERVAL = timedelta(days=3650) / _ANALYSIS_COUNT
_QUERIES = (
    "",
    "patient_id=P00042",
    "patient_id=P00042&eye=L&gradable=true&acquired_after=2016-01-01",
    "patient_id=unknown",
    "patient_id_issuer=unknown",
    "eye=L",
    "gradable=false",
    "eye=L&gradable=false",
    "acquired_after=2010-01-01",
    "acquired_after=2030-01-01",
    "acquired_before=2016-02-01",
    "acquired_before=2021-01-01",
    "acquired_after=2017-01-01&acquired_before=2018-01-01",
    "acquired_after=2017-01-01&acquired_before=2017-01-02&eye=L&gradable=true",
    "acquired_after=2010-01-01&acquired_before=2030-01-01",
    "q=p0004",
    "q=unknown",
)


def main() -> None:
    """Print the mean processor time that the servers spend on each query, as a Markdown table."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        directory.chmod(0o755)
        (directory / "postgres").mkdir()
        sqlite_times_ms = _time_queries(directory / "sqlite")
        with Postgres(directory / "postgres") as postgres:
            url = postgres.create_database()
            postgres_times_ms = _time_queries(directory / "service", database_url=url)
    print("| Query | SQLite | PostgreSQL |\n|---|---|---|")
    for query, *times_ms in zip(_QUERIES, sqlite_times_ms, postgres_times_ms, strict=True):
        print(f"| `{query}` | {times_ms[0]:.0f} ms | {times_ms[1]:.0f} ms |")


def _time_queries(directory: Path, **settings: str) -> list[float]:
    with Deployment(directory, fake_pipeline=True, **settings) as deployment:
        deployment.start_server()
        _insert_analyses(deployment.store)
        if settings:  # PostgreSQL's autovacuum does this within a minute.
            deployment.execute_sql("ANALYZE")

        def time_query(query: str) -> float:
            start_time_s = _get_server_time_s()
            for _ in range(_REPEAT_COUNT):
                deployment.client.get(f"/v1/analyses?{query}").raise_for_status()
            return 1000 * (_get_server_time_s() - start_time_s) / _REPEAT_COUNT

        deployment.analyze_image(make_noise_image())  # This waits for the worker's start.
        time_query("")
        return [time_query(query) for query in _QUERIES]


def _get_server_time_s() -> float:
    """Return the processor time of all descendants, which other programs do not inflate."""
    times = (child.cpu_times() for child in psutil.Process().children(recursive=True))
    return sum(
        item.user + item.system + item.children_user + item.children_system for item in times
    )


def _insert_analyses(store: Store) -> None:
    job = {"kind": "analysis", "lane": "images", "max_attempts": 1, "time_limit_s": 1}
    analyses = []
    for index in range(_ANALYSIS_COUNT):
        acquired_at = _FIRST_VISIT + index * _VISIT_INTERVAL
        analysis = {
            "id": generate_id(),
            "sender": "owner",
            "reference": f"A{index:08}",
            "file_name": f"IMG_{index:06}.jpg",
            "parts": ["image"],
            "facts": {},
            "modality": "fundus",
            "eye": "LR"[index % 2],
            "gradable": index % 19 > 0,
            "patient_id": f"P{index // 2 % _PATIENT_COUNT:05}",
            "acquired_at": acquired_at.isoformat(),
            "acquired_at_utc": acquired_at,
        }
        analyses.append(analysis)
    jobs = [{**job, "id": analysis["id"], "status": "succeeded"} for analysis in analyses]
    with store.engine.begin() as connection:
        connection.execute(insert(Base.metadata.tables["jobs"]), jobs)
        connection.execute(insert(Base.metadata.tables["analyses"]), analyses)


if __name__ == "__main__":
    main()
