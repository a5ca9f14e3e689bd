"""The job ledger and its sweeper, with the test playing the workers."""

from concurrent.futures import ThreadPoolExecutor, wait
from datetime import timedelta

import pytest

from gleaner_engine.artifacts import to_json
from gleaner_engine.recipes.runner import Call, Done, Stage
from gleaner_store import ledger, sweeper
from gleaner_store.broker import GPU_QUEUE
from gleaner_store.sweeper import Sweeper
from gleaner_store.tables.columns import now
from gleaner_store.tables.jobs import JobRow, WorkerRow
from tests.store.playing import act, claim, job, messages, submit

DONE = to_json(Done, Done("value", 1.0, 1.0))
CALLS = [Call("decode", 1, {"shard": shard}) for shard in range(2)]


def sweep(store, times, with_sweeper=None):
    with_sweeper = with_sweeper or Sweeper(store)
    for _ in range(times):
        with_sweeper.sweep()


def start_round(store, calls=CALLS):
    round_id = submit(store, "round")
    act(store, claim(store, round_id), ledger.start_stage, Stage("Decoding", calls, 0.2, 0.6), calls)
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


def test_of_steps_that_end_together_one_replays_the_round(store):
    for _ in range(5):
        round_id, steps = start_round(store)
        with ThreadPoolExecutor(2) as pool:
            list(
                pool.map(
                    lambda held: act(store, held, ledger.succeed, DONE), [claim(store, s) for s in steps]
                )
            )
        assert messages(store) == [round_id]
        act(store, claim(store, round_id), ledger.succeed, {})


def test_a_long_stage_keeps_no_other_job_waiting(store):
    _, steps = start_round(store, [Call("decode", 1, {"shard": shard}) for shard in range(100)])
    other = submit(store, "transcription")
    act(store, claim(store, steps[0]), ledger.succeed, DONE)
    assert (len(steps), messages(store)) == (4, [other, steps[-1] + 1])


def test_an_export_waits_for_earlier_work_and_holds_up_none(store):
    first, export = submit(store, "round"), submit(store, "export")
    act(store, claim(store, first), ledger.succeed, {})
    later = submit(store, "round")
    assert messages(store) == [first, export, later]


def test_a_retried_round_waits_for_the_one_that_began_meanwhile(store):
    first, second = submit(store, "round"), submit(store, "round")
    act(store, stale := claim(store, first), ledger.fail, "no room")
    with store.writing() as session:
        ledger.restart(session, session.get(JobRow, first))
    assert (messages(store), job(store, first).error) == ([first, second], None)
    act(store, claim(store, second), ledger.succeed, {})
    assert messages(store) == [first] and claim(store, first)
    with pytest.raises(ledger.ClaimLost):
        act(store, stale, ledger.succeed, {})


GPU_CALLS = [Call("train", 1, {}, is_for_gpu=True), Call("count", 1, {})]


def test_with_no_gpu_worker_nothing_waits_for_one(store):
    assert (len(start_round(store, GPU_CALLS)[1]), messages(store, GPU_QUEUE)) == (2, [])


def test_gpu_work_waits_for_a_gpu_worker_only_while_that_lives(store):
    with store.writing() as session:
        session.add(WorkerRow(name="strong", gpu="A GPU"))
    round_id, [on_cpu] = start_round(store, GPU_CALLS)
    claim(store, on_cpu)
    sweep(store, 3, the_sweeper := Sweeper(store))
    assert (messages(store), store.broker.lengths()[GPU_QUEUE]) == ([], 1)
    sweep(store, 4, the_sweeper)
    assert round_id + 1 in messages(store) + (sweep(store, 2, the_sweeper) or messages(store))
    assert job(store, round_id + 1).failures == 0


def test_no_job_begins_while_a_deletion_has_its_project_locked(store):
    job_id = submit(store, "round")
    with ThreadPoolExecutor(1) as worker:
        with store.writing() as session:
            ledger.lock_project(session, 1)
            claimed = worker.submit(claim, store, job_id)
            assert not wait([claimed], timeout=0.2).done
        assert claimed.result().job_id == job_id
