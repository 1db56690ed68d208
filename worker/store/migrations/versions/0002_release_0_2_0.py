"""Release 0.2.0: the keys behind datasets and jobs, batch titles and sizes, and label refusals."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

NEW_COLUMNS = (
    ("datasets", "key_id", sa.Text),
    ("datasets", "file_name", sa.Text),
    ("datasets", "deleted_at", sa.Double),
    ("batches", "title", sa.Text),
    ("batches", "size", sa.Integer),
    ("jobs", "key_id", sa.Text),
    ("jobs", "needs_patients_scope", sa.Boolean),
)
BACKFILL_STATEMENTS = (
    """UPDATE datasets SET key_id = audit."key" FROM audit
    WHERE audit.action = 'upload' AND audit.resource = datasets.id""",
    """UPDATE jobs SET key_id = audit."key" FROM audit
    WHERE audit.action = 'run' AND audit.resource = jobs.id""",
    """UPDATE jobs SET key_id = audit."key" FROM audit
    WHERE audit.action = 'run' AND audit.resource = jobs.batch_id""",
    # Release 0.1.0 let a key without `patients` query any dataset of its owner.
    """UPDATE jobs SET needs_patients_scope = TRUE FROM datasets, keys
    WHERE datasets.id = jobs.dataset_id AND keys.id = jobs.key_id
    AND CAST(keys.scopes AS TEXT) NOT LIKE '%patients%'
    AND COALESCE(datasets.key_id, '') <> jobs.key_id""",
    "UPDATE batches SET size = (SELECT COUNT(*) FROM jobs WHERE jobs.batch_id = batches.id)",
)


def upgrade() -> None:
    for table_name, column_name, column_type in NEW_COLUMNS:
        op.add_column(table_name, sa.Column(column_name, column_type()))
    op.create_table(
        "label_refusals",
        sa.Column("owner", sa.Text(), primary_key=True),
        sa.Column("label", sa.Text(), primary_key=True),
        sa.Column("created_at", sa.Double(), nullable=False),
    )
    op.create_index("ix_label_refusals_created_at", "label_refusals", ["created_at"])
    for statement in BACKFILL_STATEMENTS:
        op.execute(statement)
