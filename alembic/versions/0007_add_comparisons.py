"""Add comparisons."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
ANALYSIS_COLUMNS = ("baseline_id", "follow_up_id")


def upgrade() -> None:
    op.create_table(
        "comparisons",
        sa.Column("id", ID, nullable=False),
        *(sa.Column(name, ID, nullable=False) for name in ANALYSIS_COLUMNS),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("registration", sa.JSON(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        *(
            sa.ForeignKeyConstraint(
                [name], ["analyses.id"], name=op.f(f"fk_comparisons_{name}"), ondelete="CASCADE"
            )
            for name in ANALYSIS_COLUMNS
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_comparisons")),
    )
    for name in ANALYSIS_COLUMNS:
        op.create_index(op.f(f"ix_comparisons_{name}"), "comparisons", [name])
