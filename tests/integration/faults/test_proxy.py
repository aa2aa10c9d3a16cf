"""The proxy must notice COMMIT however the driver sends it, and nothing else."""

import psycopg
import pytest

from tests.faults.proxy import CommitSpotter, CuttingProxy, Fate
from tests.faults.waiting import wait_for

INSERT = "INSERT INTO notes VALUES ('COMMIT')"


def simple(connection):
    connection.execute(f"BEGIN; {INSERT}")
    connection.execute("COMMIT")


def behind_other_statements(connection):
    connection.execute("BEGIN; LOCK notes IN ROW EXCLUSIVE MODE")
    connection.execute(f"{INSERT}; commit;")


def pipelined(connection):
    connection.execute("BEGIN; LOCK notes IN ROW EXCLUSIVE MODE")
    connection.pgconn.enter_pipeline_mode()
    connection.pgconn.send_query_params(INSERT.encode(), None)
    connection.pgconn.send_query_params(b"COMMIT", None)
    connection.pgconn.pipeline_sync()
    wait_for(connection.pgconn.consume_input, 10)  # ends by raising, once the cut is noticed


def prepared(connection):
    connection.pgconn.prepare(b"finish", b"COMMIT")
    connection.execute(f"BEGIN; {INSERT}")
    connection.pgconn.exec_prepared(b"finish", None)
    connection.execute("SELECT 1")


@pytest.mark.parametrize("fate", Fate)
@pytest.mark.parametrize("commit", [simple, behind_other_statements, pipelined, prepared])
def test_the_sender_is_cut_off_and_the_commit_meets_its_fate(timed_postgres, commit, fate):
    url = timed_postgres.url()
    with CuttingProxy(timed_postgres.port) as proxy, psycopg.connect(url) as direct:
        direct.execute("DROP TABLE IF EXISTS notes; CREATE TABLE notes (note text); COMMIT")
        proxy.coming.append(fate)
        sender = psycopg.connect(proxy.through(url), autocommit=True)

        with pytest.raises(psycopg.OperationalError):
            commit(sender)

        sender.close()
        direct.execute("BEGIN; LOCK notes")  # waits for the sender's transaction to end
        rows = direct.execute("SELECT * FROM notes").fetchall()
    assert (proxy.cuts, len(rows)) == (1, 0 if fate is Fate.IS_LOST else 1)


def test_a_commit_that_arrives_a_byte_at_a_time_is_spotted_at_its_last():
    def message(tag, body):
        return tag + (len(body) + 4).to_bytes(4) + body

    stream = message(b"", b"\0\3\0\0user\0me\0\0")
    stream += message(b"Q", b"BEGIN ISOLATION LEVEL READ COMMITTED\0") + message(b"Q", b"COMMIT\0")
    spotter = CommitSpotter()

    spotted = [at for at, byte in enumerate(stream) if spotter.commits(bytes([byte]))]

    assert spotted == [len(stream) - 1]
