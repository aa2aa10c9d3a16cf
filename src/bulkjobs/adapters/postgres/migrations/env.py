"""Run by Alembic, inside the transaction that `schema.upgrade` has opened."""

from alembic import context

context.configure(
    connection=context.config.attributes["connection"], version_table_schema="bulkjobs"
)
context.run_migrations()
