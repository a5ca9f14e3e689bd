"""The job ledger and its sweeper, with the test playing the workers."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from gleaner_engine.artifacts import to_json
from gleaner_engine.recipes.runner import Call, Done, Stage
from gleaner_store import ledger, sweeper
from gleaner_store.broker import CPU_QUEUE
from gleaner_store.sweeper import Sweeper
from gleaner_store.tables.columns import now
from gleaner_store.tables.jobs import JobRow

DONE = to_json(Done, Done("value", 1.0, 1.0))
CALLS = [Call("decode", 1, {"shard": shard}) for shard in range(2)]


def submit(store, kind):
    with store.writing() as session:
        return ledger.submit(session, 1, kind, {}).id


def claim(store, job_id):
    with store.writing() as session:
        return ledger.claim(session, job_id, "worker")


def act(store, held, change, *arguments):
    with store.writing() as session:
        change(session, ledger.hold(session, held), *arguments)


def job(store, job_id):
    with store.reading() as session:
        return session.get(JobRow, job_id)


def messages(store):
    """Empties the queue, and returns the job ids that it held."""
    ids = []
    with store.broker.app.connection_for_read() as connection:
        while message := connection.default_channel.basic_get(CPU_QUEUE, no_ack=True):
            ids += message.payload[0]
    return ids


def sweep(store, times, with_sweeper=None):
    with_sweeper = with_sweeper or Sweeper(store)
    for _ in range(times):
        with_sweeper.sweep()


def start_round(store):
    round_id = submit(store, "round")
    act(store, claim(store, round_id), ledger.start_stage, Stage("Decoding", CALLS, 0.2, 0.6), CALLS)
    return round_id, messages(store)[1:]


def test_a_message_is_sent_only_after_the_commit(store):
    with pytest.raises(RuntimeError), store.writing() as session:
        ledger.submit(session, 1, "batch", {})
        raise RuntimeError
    assert messages(store) == []
    job_id = submit(store, "batch")
    assert messages(store) == [job_id]


def test_of_many_claims_one_wins(store):
    job_id = submit(store, "batch")
    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(lambda _: claim(store, job_id), range(8)))
    assert sum(held is not None for held in claims) == 1


def test_a_round_waits_for_every_earlier_job_and_a_batch_for_earlier_batches(store):
    first, second, round_id, later_round = (
        submit(store, kind) for kind in ("batch", "batch", "round", "round")
    )
    assert messages(store) == [first]
    act(store, claim(store, first), ledger.fail, "unreadable")
    assert messages(store) == [second]
    act(store, claim(store, second), ledger.succeed, {})
    assert messages(store) == [round_id]
    later_batch = submit(store, "batch")
    act(store, claim(store, later_batch), ledger.succeed, {})
    assert messages(store) == [later_batch]
    act(store, claim(store, round_id), ledger.cancel)
    assert messages(store) == [later_round]


def test_a_round_is_replayed_once_its_last_step_ends(store):
    round_id, (one, two) = start_round(store)
    act(store, claim(store, one), ledger.succeed, DONE)
    assert messages(store) == []
    assert job(store, round_id).progress == pytest.approx(0.4)
    act(store, claim(store, two), ledger.succeed, DONE)
    assert messages(store) == [round_id]
    with store.reading() as session:
        keys = [call.key for call in CALLS]
        assert ledger.finished_steps(session, 1, keys) == dict.fromkeys(keys, Done("value", 1.0, 1.0))
        assert ledger.finished_steps(session, 2, keys) == {}


def test_progress_stays_when_a_step_starts_again(store):
    round_id, (one, two) = start_round(store)
    held = claim(store, one)
    act(store, held, ledger.renew, 0.5)
    assert job(store, round_id).progress == pytest.approx(0.3)
    act(store, held, ledger.retry, "it crashed.", 3)
    act(store, claim(store, two), ledger.renew, 0.0)
    assert (job(store, round_id).progress, job(store, round_id).stage) == (pytest.approx(0.3), "Decoding")


def test_a_failed_step_ends_its_round_and_stops_the_others(store):
    round_id, (one, two) = start_round(store)
    other = claim(store, two)
    act(store, claim(store, one), ledger.fail, "a.wav is unreadable")
    assert (job(store, round_id).state, job(store, round_id).error) == ("failed", "a.wav is unreadable")
    with pytest.raises(ledger.ClaimLost):
        act(store, other, ledger.succeed, DONE)


def test_a_silent_worker_loses_its_job_and_cannot_commit_later(store):
    job_id = submit(store, "batch")
    messages(store)
    stale = claim(store, job_id)
    sweep(store, 4)
    assert messages(store) == [job_id]
    fresh = claim(store, job_id)
    with pytest.raises(ledger.ClaimLost):
        act(store, stale, ledger.succeed, {})
    act(store, fresh, ledger.succeed, {})
    assert job(store, job_id).state == "succeeded"


def test_sleep_costs_no_attempt(store, monkeypatch):
    job_id = submit(store, "batch")
    held, the_sweeper = claim(store, job_id), Sweeper(store)
    for night in range(1, 11):
        monkeypatch.setattr(sweeper, "now", lambda days=night: now() + timedelta(days))
        sweep(store, 2, the_sweeper)
        act(store, held, ledger.renew, 0.0)
    assert (job(store, job_id).state, job(store, job_id).failures) == ("running", 0)


def test_attempts_back_off_and_then_stop(store, monkeypatch):
    job_id = submit(store, "batch")
    act(store, claim(store, job_id), ledger.retry, "it crashed.", 3)
    sweep(store, 1)
    monkeypatch.setattr(ledger, "now", lambda: now() + timedelta(hours=1))
    act(store, claim(store, job_id), ledger.retry, "it crashed.", 3)
    sweep(store, 1)
    assert claim(store, job_id) is None
    monkeypatch.setattr(sweeper, "now", lambda: now() + timedelta(hours=2))
    sweep(store, 1)
    act(store, claim(store, job_id), ledger.retry, "it crashed.", 3)
    assert job(store, job_id).state == "failed"
    assert job(store, job_id).error == "Gave up after 3 attempts. The last ended because it crashed."


def test_a_lost_message_is_sent_again_and_a_waiting_one_is_not(store):
    job_id = submit(store, "batch")
    sweep(store, 10)
    assert messages(store) == [job_id]
    sweep(store, 10)
    assert messages(store) == [job_id]
    assert job(store, job_id).failures == 0
