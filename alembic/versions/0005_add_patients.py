"""Add the patient and the acquisition time of analyses, and the indexes of the list filters."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    for name in ("patient_id", "patient_id_issuer", "acquired_at"):
        op.add_column("analyses", sa.Column(name, sa.Text(), nullable=True))
    op.add_column("analyses", sa.Column("acquired_at_utc", sa.DateTime(timezone=True)))
    op.create_index(
        op.f("ix_analyses_patient_id_patient_id_issuer_id"),
        "analyses",
        ["patient_id", "patient_id_issuer", "id"],
    )
    op.create_index(
        op.f("ix_analyses_id_acquired_at_utc_eye_gradable"),
        "analyses",
        ["id", "acquired_at_utc", "eye", "gradable"],
        sqlite_where=sa.text("superseded_by IS NULL"),
    )
    op.create_table(
        "pending_visits",
        sa.Column("analysis_id", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["analysis_id"],
            ["analyses.id"],
            name=op.f("fk_pending_visits_analysis_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("analysis_id", name=op.f("pk_pending_visits")),
    )
    # A DICOM file without valid UIDs has no row in dicom_instances.
    op.execute(
        "INSERT INTO pending_visits SELECT id FROM analyses WHERE lower(file_name) LIKE '%.dcm' "
        "OR id IN (SELECT analysis_id FROM dicom_instances)"
    )
