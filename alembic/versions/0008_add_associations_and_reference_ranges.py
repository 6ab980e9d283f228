"""Add estimates, associations and reference ranges."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("study_outcomes", sa.Column("files", sa.LargeBinary(), nullable=True))
    op.create_table(
        "estimates",
        sa.Column("analysis_id", ID, nullable=False),
        sa.Column("classifier", sa.Text(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("value", sa.Double(), nullable=False),
        sa.Column("low", sa.Double(), nullable=False),
        sa.Column("high", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["analysis_id"],
            ["analyses.id"],
            name=op.f("fk_estimates_analysis_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("analysis_id", "classifier", name=op.f("pk_estimates")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "table_jobs",
        sa.Column("id", ID, nullable=False),
        sa.Column("request", sa.JSON(), nullable=False),
        sa.Column("table_name", sa.Text(), nullable=False),
        sa.Column("cohort_id", ID, nullable=True),
        sa.ForeignKeyConstraint(
            ["cohort_id"], ["cohorts.id"], name=op.f("fk_table_jobs_cohort_id")
        ),
        sa.ForeignKeyConstraint(
            ["id"], ["jobs.id"], name=op.f("fk_table_jobs_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_table_jobs")),
    )
    op.create_index(op.f("ix_table_jobs_cohort_id"), "table_jobs", ["cohort_id"])
    op.create_table(
        "table_job_files",
        sa.Column("job_id", ID, nullable=False),
        sa.Column("name", ID, nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["job_id"],
            ["table_jobs.id"],
            name=op.f("fk_table_job_files_job_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("job_id", "name", name=op.f("pk_table_job_files")),
    )
    op.create_table(
        "reference_ranges",
        sa.Column("name", ID, nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("description", sa.JSON(), nullable=False),
        sa.Column("file", sa.LargeBinary(), nullable=False),
        sa.Column("is_active", sa.Boolean(), nullable=False),
        sa.Column("fit_id", ID, nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["fit_id"],
            ["table_jobs.id"],
            name=op.f("fk_reference_ranges_fit_id"),
            ondelete="SET NULL",
        ),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_reference_ranges")),
    )
