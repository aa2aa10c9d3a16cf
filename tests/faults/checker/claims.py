"""A log of claims, which the database keeps for the checker alone.

The audit trail shows a claim only with its outcome, and an attempt's row is rewritten or removed
then, so neither tells when the claim committed. These rows are written with it, and never change.
"""

from collections.abc import Sequence

import psycopg

_TABLE = """
    CREATE SCHEMA checker;
    CREATE TABLE checker.claims (
        id bigserial, tenant_id text COLLATE "C", job_id text, operation text, serial text,
        campus text, event text, detail jsonb
    )"""
# Beside the attempts, so that one node commits both, and its commit times order them.
_ON_CITUS = """
    SET LOCAL citus.multi_shard_modify_mode = 'sequential';
    SELECT create_distributed_table('{}', 'tenant_id', colocate_with => 'bulkjobs.attempts');
    SET LOCAL citus.enable_unsafe_triggers = on"""
# One statement each, since Citus sends its workers the whole text.
_TRIGGERS = (
    """
    CREATE FUNCTION checker.note() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
    SET citus.allow_nested_distributed_execution = on AS $$
    DECLARE
        it bulkjobs.attempts := coalesce(NEW, OLD);
        its_campus text := (
            SELECT campus FROM bulkjobs.targets
            WHERE tenant_id = it.tenant_id AND job_id = it.job_id AND position = it.position
        );
    BEGIN
        INSERT INTO checker.claims VALUES (
            DEFAULT, it.tenant_id, it.job_id, it.operation, it.serial, its_campus,
            TG_ARGV[0], jsonb_build_object('command_id', it.id, 'question', it.question)
        );
        RETURN NULL;
    END $$""",
    """CREATE TRIGGER claimed AFTER INSERT ON bulkjobs.attempts
        FOR EACH ROW EXECUTE FUNCTION checker.note('claimed')""",
    """CREATE TRIGGER deferred AFTER DELETE ON bulkjobs.attempts
        FOR EACH ROW EXECUTE FUNCTION checker.note('unsent')""",
    """CREATE TRIGGER not_queued AFTER UPDATE ON bulkjobs.attempts
        FOR EACH ROW WHEN (OLD.outcome IS NULL AND NEW.outcome NOT IN ('queued', 'unknown'))
        EXECUTE FUNCTION checker.note('unsent')""",
)


def log_claims(superuser_url: str, *, on_citus: bool = False) -> None:
    """Once the product has made its tables, and before it sends anything."""
    add_triggers(superuser_url, "checker.claims", _TABLE, _TRIGGERS, on_citus=on_citus)


def add_triggers(
    superuser_url: str, table: str, create: str, triggers: Sequence[str], *, on_citus: bool
) -> None:
    """And the table that they use."""
    with psycopg.connect(superuser_url) as connection:
        connection.execute(create)
        if on_citus:
            connection.commit()
            connection.execute(_ON_CITUS.format(table))
        for statement in triggers:
            connection.execute(statement)
