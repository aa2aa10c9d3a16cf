"""The schema of 0.2, by subject."""

from pathlib import Path

from alembic import op
from sqlalchemy import Connection

from bulkjobs.adapters.postgres.value_index import key_of_tag
from bulkjobs.domain.text import folded

revision = "0002"
down_revision = "0001"

_KEYS = (
    ("devices", "name_key", folded),
    ("devices", "asset_tag_key", key_of_tag),
    ("value_index", "key", folded),
)


def upgrade() -> None:
    connection = op.get_bind().execution_options(no_parameters=True)
    *scripts, closing = sorted(Path(__file__).with_name(revision).glob("*.sql"))
    for script in scripts:
        connection.exec_driver_sql(script.read_text(encoding="utf-8"))
    _fold_keys_beyond_ascii(connection)
    connection.exec_driver_sql(closing.read_text(encoding="utf-8"))


def _fold_keys_beyond_ascii(connection: Connection) -> None:
    for table, key, fold in _KEYS:
        query = (
            f"SELECT DISTINCT {key} FROM bulkjobs.{table} WHERE octet_length({key}) > length({key})"
        )
        old = list(connection.exec_driver_sql(query).scalars())
        connection.exec_driver_sql(
            f"""UPDATE bulkjobs.{table} SET {key} = new
                FROM unnest(%s::text[], %s::text[]) AS keys (old, new) WHERE {key} = old""",
            (old, list(map(fold, old))),
        )
