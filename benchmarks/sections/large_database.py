"""List and export times over many stored analyses, on SQLite and PostgreSQL.

One IR-SLO scan is analyzed and its rows are duplicated. Each copy takes 30 kB of disk.
"""

from contextlib import ExitStack
from functools import partial
from itertools import batched
from typing import NamedTuple

from sqlalchemy import bindparam, insert, select

from benchmarks.sections.harness import Harness, Rows, format_ms, get_rss_mb, start_worker
from benchmarks.sections.inputs import SLO
from retinome.backend.store import Store
from retinome.db.models import Base
from retinome.db.models.base import generate_id
from testkit.cohort_client import CohortClient
from testkit.deployment import Deployment

_ANALYSIS_COUNT = 100_000
_INSERT_BATCH_SIZE = 2000
_PAGE_SIZE = 50
_CHUNK_SIZE_BYTES = 1 << 20
_ID_COLUMN_BY_TABLE = {
    "jobs": "id",
    "analyses": "id",
    "results": "analysis_id",
    "cohort_members": "analysis_id",
}


class _ChunkStatistics(NamedTuple):
    line_count: int
    size_bytes: int
    api_rss_mb: int


def run_section(harness: Harness) -> Rows:
    """Yield each query's time on SQLite and on PostgreSQL."""
    analysis_count = round(_ANALYSIS_COUNT * harness.scale)
    with ExitStack() as stack:
        sqlite_results = _measure_queries(harness, harness.start_embedded(stack), analysis_count)
    with ExitStack() as stack:
        deployment = harness.start_cluster(stack)
        start_worker(deployment)
        postgres_results = _measure_queries(harness, deployment, analysis_count)
    yield f"Query over {analysis_count:,} analyses", "SQLite", "PostgreSQL"
    yield from zip(sqlite_results, sqlite_results.values(), postgres_results.values(), strict=True)


def _measure_queries(
    harness: Harness, deployment: Deployment, analysis_count: int
) -> dict[str, str]:
    """Fill `deployment` with `analysis_count` analyses, and return formatted results by label."""
    cohort = CohortClient(deployment)
    [item] = cohort.add_files({"scan.png": harness.inputs.make_uploads(SLO, 1)[0]["image"]})
    cohort.wait_until_finished()
    # Backdated, so that the copies fall outside the five-minute window of `/metrics`.
    deployment.execute_sql("UPDATE jobs SET finished_at = '2020-01-01 00:00:00'")
    copy_ids = duplicate_analysis(deployment.store, item["id"], analysis_count - 1)
    urls_by_label = {
        f"First page of {_PAGE_SIZE}": "/v1/analyses",
        "Last page": f"/v1/analyses?cursor={copy_ids[_PAGE_SIZE]}",
        "Filter by `status=succeeded`": "/v1/analyses?status=succeeded",
        "Filter by `status=failed`, no matches": "/v1/analyses?status=failed",
        "Filter by reference": "/v1/analyses?reference=none",
        "Cohort status counts": cohort.path,
        "`/metrics`": "/metrics",
    }
    results = {
        label: format_ms(harness.time_repeated_call(partial(_stream_url, deployment, url)))
        for label, url in urls_by_label.items()
    }

    initial_rss_mb = get_rss_mb(deployment.api.popen.pid)
    chunks: list[_ChunkStatistics] = []
    export_time_s = harness.time_call(
        lambda: chunks.extend(_stream_url(deployment, f"{cohort.path}/biomarkers.csv"))
    )
    assert sum(chunk.line_count for chunk in chunks) == 1 + analysis_count
    export_size_mb = sum(chunk.size_bytes for chunk in chunks) / 1e6
    peak_rss_mb = max(chunk.api_rss_mb for chunk in chunks)
    return results | {
        f"Cohort CSV export, {export_size_mb:,.0f} MB": f"{export_time_s:.0f} s",
        "API RSS before the export, and its peak during it": f"{initial_rss_mb}, {peak_rss_mb} MB",
    }


def _stream_url(deployment: Deployment, url: str) -> list[_ChunkStatistics]:
    """GET `url`, and return statistics for each chunk of the response."""
    with deployment.client.stream("GET", url) as response:
        return [
            _ChunkStatistics(chunk.count(b"\n"), len(chunk), get_rss_mb(deployment.api.popen.pid))
            for chunk in response.raise_for_status().iter_bytes(_CHUNK_SIZE_BYTES)
        ]


def duplicate_analysis(store: Store, source_id: str, copy_count: int) -> list[str]:
    """Insert `copy_count` copies of the analysis `source_id`, and return their ids."""
    copy_ids = [generate_id() for _ in range(copy_count)]
    for batch_ids in batched(copy_ids, _INSERT_BATCH_SIZE, strict=False):
        with store.engine.begin() as connection:
            for table_name, id_column in _ID_COLUMN_BY_TABLE.items():
                table = Base.metadata.tables[table_name]
                id_names = [name for name in (id_column, "input_id") if name in table.c]
                copied_columns = [
                    column for column in table.c if column.name not in (*id_names, "fingerprint")
                ]
                id_values = [bindparam("copy_id").label(name) for name in id_names]
                source_row = select(*id_values, *copied_columns).where(
                    table.c[id_column] == source_id
                )
                statement = insert(table).from_select([*id_names, *copied_columns], source_row)
                connection.execute(statement, [{"copy_id": copy_id} for copy_id in batch_ids])
    return copy_ids
