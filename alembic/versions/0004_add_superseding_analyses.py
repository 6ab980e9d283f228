"""Add the links between an analysis and the one that supersedes it, and to its label row."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("analyses", sa.Column("supersedes", ID, nullable=True))
    op.add_column("analyses", sa.Column("superseded_by", ID, nullable=True))
    op.add_column("analyses", sa.Column("predecessors", sa.JSON(), nullable=True))
    op.add_column("cohort_members", sa.Column("label_index", sa.Integer(), nullable=True))
    _assign_label_rows()


def _assign_label_rows() -> None:
    """Assign each label row to the oldest member with its name, as any other was added later."""
    connection = op.get_bind()
    labels = sa.table("cohort_labels", sa.column("cohort_id"), sa.column("images", sa.JSON()))
    select_oldest_members = sa.text(
        "SELECT file_name, min(id) FROM analyses JOIN cohort_members ON analysis_id = id "
        "WHERE cohort_id = :cohort_id GROUP BY file_name"
    )
    assign_row = sa.text("UPDATE cohort_members SET label_index = :index WHERE analysis_id = :id")
    for cohort_id, names in connection.execute(sa.select(labels)).all():
        members = connection.execute(select_oldest_members, {"cohort_id": cohort_id})
        ids_by_name: dict[str, str] = dict(members.all())
        assignments = [
            {"index": index, "id": ids_by_name[name]}
            for index, name in enumerate(names)
            if name in ids_by_name
        ]
        if assignments:
            connection.execute(assign_row, assignments)
