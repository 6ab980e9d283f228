"""Add the DICOM instances of analyses."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "dicom_instances",
        sa.Column("analysis_id", ID, nullable=False),
        sa.Column("part", sa.Text(), nullable=False),
        sa.Column("study_uid", sa.Text(), nullable=False),
        sa.Column("instance_uid", sa.Text(), nullable=False),
        sa.Column("arrival", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(
            ["analysis_id"],
            ["analyses.id"],
            name=op.f("fk_dicom_instances_analysis_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("analysis_id", "part", name=op.f("pk_dicom_instances")),
        sa.UniqueConstraint(
            "study_uid", "arrival", name=op.f("uq_dicom_instances_study_uid_arrival")
        ),
    )
    op.create_index(op.f("ix_dicom_instances_instance_uid"), "dicom_instances", ["instance_uid"])
