"""A PostgreSQL server of the deployment's own, which can hold a process at an exact point of its work."""

from contextlib import contextmanager

import psycopg

from tests.support.postgres import Postgres
from tests.support.programs import eventually

BATCHES, OUTBOX, LANDINGS = "ingestion_batch", "messaging_outboxentry", "landing_landing"

_GATE = """
CREATE SEQUENCE arrivals;
CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    IF current_setting('application_name') LIKE '{role}' AND {only_if} THEN
        IF nextval('arrivals') = {nth} THEN PERFORM pg_advisory_xact_lock(1); END IF;
    END IF;
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER gate AFTER {action} ON {table} INITIALLY {timing} FOR EACH ROW EXECUTE FUNCTION gate();
"""


class Database(Postgres):
    def __enter__(self):
        self.url, self._watcher = self.create_database(), None
        return self

    def __exit__(self, *_):
        if self._watcher:
            self._watcher.close()
        self.remove()

    def column(self, query, *parameters):
        with psycopg.connect(self.url, autocommit=True) as connection:
            return [row[0] for row in connection.execute(query, parameters or None)]

    @contextmanager
    def gate(self, role, table, action="INSERT", *, only_if="true", nth=1, at_commit=False):
        """Holds the transaction in which the role writes its `nth` row, until the block ends. Others pass.

        One that is held at its commit will commit, even if its process has been killed by then. It yields a
        function that waits until the transaction is held, and returns the id of the server's process for it.
        """
        timing = "DEFERRED" if at_commit else "IMMEDIATE"
        held = "SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND (classid, objid) = (0, 1) AND NOT granted"
        with psycopg.connect(self.url, autocommit=True) as keeper:
            keeper.execute("SELECT pg_advisory_lock(1)")
            keeper.execute(_GATE.format(role=role, table=table, action=action, only_if=only_if, nth=nth, timing=timing))
            try:
                yield lambda: eventually(lambda: keeper.execute(held).fetchone())[0]
            finally:
                keeper.execute("SELECT pg_advisory_unlock(1)")
                keeper.execute("DROP FUNCTION gate CASCADE")  # waits for the transaction to end
                keeper.execute("DROP SEQUENCE arrivals")

    def holds_lease(self, name):
        return bool(self.column("SELECT 1 FROM messaging_lease WHERE name = %s AND expires_at > now()", name))

    def is_in_transaction(self, role):
        query = "SELECT 1 FROM pg_stat_activity WHERE application_name = %s AND state <> 'idle'"
        return bool(self.column(query, role))

    def writing(self):
        """The processes that have written and not yet committed. None has while the server is down."""
        query = "SELECT application_name FROM pg_stat_get_activity(NULL) WHERE backend_xid IS NOT NULL"
        try:
            self._watcher = self._watcher or psycopg.connect(self.url, autocommit=True)
            return {name for (name,) in self._watcher.execute(query)}
        except psycopg.OperationalError:
            self._watcher = None
            return set()
