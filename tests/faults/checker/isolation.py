"""What the product's own login can see when a query forgets its filter."""

from collections.abc import Iterator

import psycopg
from psycopg import sql

from tests.faults.checker.evidence import Violation

_TENANT_TABLES = """
    SELECT table_name FROM information_schema.columns
    WHERE table_schema = 'bulkjobs' AND column_name = 'tenant_id'"""
_AS_TENANT = """
    SELECT set_config('bulkjobs.tenant', %s, true), set_config('bulkjobs.all_campuses', 'on', true)
"""


def strangers_are_hidden(product_url: str, tenant: str) -> Iterator[Violation]:
    with psycopg.connect(product_url) as connection:
        tables = [name for (name,) in connection.execute(_TENANT_TABLES)]
        for context in ("", tenant):
            connection.execute(_AS_TENANT, [context])
            for table in tables:
                query = sql.SQL("SELECT 1 FROM {} WHERE tenant_id <> %s LIMIT 1")
                query = query.format(sql.Identifier("bulkjobs", table))
                if connection.execute(query, [context]).fetchone():
                    yield Violation("tenants are apart", f"{context!r} sees others' {table}")
