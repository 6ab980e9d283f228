"""Add the table of running workers, and each job's count of worker faults."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column(
        "jobs", sa.Column("worker_fault_count", sa.Integer(), nullable=False, server_default="0")
    )
    op.create_table(
        "workers",
        sa.Column("id", ID, nullable=False),
        sa.Column("report", sa.JSON(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_workers")),
    )
