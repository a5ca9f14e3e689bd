"""Playing the API and the workers against the ledger."""

from gleaner_store import ledger
from gleaner_store.broker import CPU_QUEUE
from gleaner_store.tables.jobs import JobRow


def submit(store, kind, request=None):
    with store.writing() as session:
        return ledger.submit(session, 1, kind, request or {}).id


def claim(store, job_id):
    with store.writing() as session:
        return ledger.claim(session, job_id, "worker")


def act(store, held, change, *arguments):
    with store.writing() as session:
        change(session, ledger.hold(session, held), *arguments)


def job(store, job_id):
    with store.reading() as session:
        return session.get(JobRow, job_id)


def messages(store, queue=CPU_QUEUE):
    """Empties the queue, and returns the job ids that it held."""
    ids = []
    with store.broker.app.connection_for_read() as connection:
        while message := connection.default_channel.basic_get(queue, no_ack=True):
            ids += message.payload[0]
    return ids
