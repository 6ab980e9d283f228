"""Add chains of revisions, and let an analysis be a member of several cohorts."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("analyses", sa.Column("original_id", ID))
    op.add_column("analyses", sa.Column("revision_id", ID))
    op.create_index(op.f("ix_analyses_original_id"), "analyses", ["original_id"])
    column_types: dict[str, Any] = {
        "input_id": ID,
        "name": sa.Text(),
        "facts": sa.JSON(),
        "is_uploaded": sa.Boolean(),
        "is_excluded": sa.Boolean(),
    }
    for name, column_type in column_types.items():
        op.add_column("cohort_members", sa.Column(name, column_type))
    op.execute(
        "UPDATE cohort_members SET input_id = analysis_id, is_uploaded = true, "
        "is_excluded = false, (name, facts) = "
        "(SELECT coalesce(file_name, ''), facts FROM analyses WHERE id = analysis_id)"
    )
    op.drop_index(op.f("ix_cohort_members_cohort_id_analysis_id"), "cohort_members")
    with op.batch_alter_table("cohort_members") as table:
        for name in column_types:
            table.alter_column(name, nullable=False)
        table.drop_constraint(op.f("pk_cohort_members"), type_="primary")
        table.create_primary_key(op.f("pk_cohort_members"), ["analysis_id", "cohort_id"])
    for name in ("input_id", "name"):
        index_name = op.f(f"ix_cohort_members_cohort_id_{name}")
        op.create_index(index_name, "cohort_members", ["cohort_id", name])
