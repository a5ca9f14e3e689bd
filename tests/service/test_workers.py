"""What a worker does about checkpoints, upgrades, outages, full disks and GPUs, with steps planted for it."""

import errno
import json
import logging
import os
import shutil
import socket
import threading
from dataclasses import dataclass, replace
from types import SimpleNamespace

import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import func, select
from sqlalchemy.exc import OperationalError

from benchmarks.shards import measure
from gleaner_engine.recipes.runner import Call, Done, Stage, Workspace
from gleaner_engine.recipes.step import STEPS, Plan, step
from gleaner_service import metrics
from gleaner_store import faults, ledger, logs
from gleaner_store.sweeper import Sweeper
from gleaner_store.tables.jobs import JobRow, WorkerRow
from gleaner_store.tables.rounds import RoundRow
from gleaner_workers import rounds
from gleaner_workers.gpus import own_gpu
from gleaner_workers.jobs import run_job
from tests.service.client import job, ok, upload


@dataclass(frozen=True)
class Count:
    passes: int


@pytest.fixture
def start(store, api, monkeypatch):
    """Starts a round whose one step is this function of a workspace, and whose result is the step's."""

    def declare(function, version=1):
        def planted(workspace: Workspace) -> int:
            return function(workspace)

        step(version)(planted)

    def record(lease, _, result):
        with lease.writing() as (session, held):
            ledger.succeed(session, held, {"value": result})

    def begin(function):
        declare(function)
        with store.writing() as session:
            return ledger.submit(session, 1, "round", {"recipe": "hmm", "parameters": {}}).id

    def frozen(lease, _):
        return RoundRow(id=lease.claim.job_id, corpus="")

    monkeypatch.setattr(rounds, "_frozen_start", frozen)
    monkeypatch.setattr(
        rounds, "run_recipe", lambda runner, *_: Plan(runner).one("Trying", STEPS["planted"]())
    )
    monkeypatch.setattr(rounds, "record_outcome", record)
    begin.declare = declare
    yield begin
    STEPS.pop("planted", None)


def lost_attempts(store):
    with store.reading() as session:
        return session.scalar(select(func.sum(JobRow.failures)))


def finish(store, work, api, job_id):
    for _ in range(1000):
        work()
        if (ended := job(api, job_id))["finished_at"]:
            return ended
        Sweeper(store).sweep()
        threading.Event().wait(0.02)
    raise AssertionError("It never ended.")


def test_a_worker_that_stops_leaves_a_checkpoint_for_the_next(store, api, work, start):
    stopping, passes = threading.Event(), []

    def count_to_five(workspace):
        for done in range((workspace.checkpoint.load(Count) or Count(0)).passes + 1, 6):
            passes.append(done)
            if done == 3:
                stopping.set()
            workspace.checkpoint.keep(lambda done=done: Count(done))
        return len(passes)

    round_id = start(count_to_five)
    work(1)
    run_job(store, round_id + 1, "leaving", stopping)
    assert passes == [1, 2, 3]
    assert finish(store, work, api, round_id)["result"] == {"value": 5}
    assert (lost_attempts(store), store.blobs.objects.under("checkpoints")) == (0, [])


def test_a_step_that_an_earlier_release_planned_is_planned_again(store, api, work, start):
    round_id = start(lambda _: 1)
    work(1)
    old_key = STEPS["planted"]().call.key
    start.declare(lambda _: 2, version=2)
    assert finish(store, work, api, round_id)["result"] == {"value": 2}
    with store.reading() as session:
        assert ledger.finished_steps(session, 1, [old_key]) == {}


def test_a_full_disk_fails_the_round_at_once_and_a_retry_works(store, api, work, start):
    def write(_):
        raise OSError(errno.ENOSPC, "No space left on device", "/cache/block")

    round_id = start(write)
    assert "holds /cache/block is full" in finish(store, work, api, round_id)["error"]
    start.declare(lambda _: 1)
    ok(api.post(f"/v1/jobs/{round_id}/retry"))
    assert (finish(store, work, api, round_id)["state"], lost_attempts(store)) == ("succeeded", 0)


def test_a_home_that_fills_lets_go_of_its_reserve_to_say_so(store, api, work, monkeypatch):
    job_id, reserve = upload(api, "text", [("a.txt", b"word")]), store.settings.home / "reserve"
    assert faults.has_room(store.settings) and reserve.exists() == (store.engine.name == "sqlite")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    assert "is full" in finish(store, work, api, job_id)["error"] and not reserve.exists()


def test_a_database_that_goes_away_costs_no_attempt(store, api, work, start):
    outages = 3 * [OperationalError("SELECT", {}, OSError(), connection_invalidated=True)]

    def lose_the_database(_):
        if outages:
            raise outages.pop()
        return 1

    assert (finish(store, work, api, start(lose_the_database))["state"], lost_attempts(store)) == (
        "succeeded",
        0,
    )


def test_messages_and_statements_grow_with_the_shards_and_not_with_the_wait(store):
    few, many = (measure(store, shards, idle_sweeps=10) for shards in (10, 40))
    assert (few.replays, many.replays, many.longest_queue, many.lost_attempts) == (3, 3, 4, 0)
    assert 44 <= many.messages <= 50 and many.statements < 5 * few.statements


def test_logs_name_the_job_and_metrics_count_it(store, api, work, start, caplog):
    caplog.handler.setFormatter(logs._Formatter(is_json=True))
    round_id = start(lambda _: logging.getLogger("gleaner_engine").warning("Odd.") or 1 / 0)
    finish(store, work, api, round_id)
    records = [json.loads(line) for line in caplog.text.splitlines()]
    assert {
        "job_id": round_id + 1,
        "parent_id": round_id,
        "attempt": 1,
        "message": "Odd.",
    }.items() <= records[0].items()
    assert "ZeroDivisionError" in records[1]["message"]
    samples = [
        own
        for family in text_string_to_metric_families(metrics.render(store).decode())
        for own in family.samples
    ]
    jobs = {
        (own.labels["kind"], own.labels["state"]): own.value for own in samples if own.name == "gleaner_jobs"
    }
    assert jobs == {("round", "failed"): 1, ("step", "failed"): 1}


def test_each_worker_takes_a_gpu_of_its_own_and_the_rest_take_none(monkeypatch, tmp_path):
    import torch

    def visible():
        return os.environ["CUDA_VISIBLE_DEVICES"]

    monkeypatch.setattr("tempfile.gettempdir", lambda: tmp_path)
    monkeypatch.setattr(shutil, "which", lambda _: "nvidia-smi")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: visible() != "-1")
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: f"GPU {visible()}")
    taken, workers = [], [own_gpu() for _ in range(3)]
    for worker in workers:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,5")
        taken.append(worker.__enter__())
    assert taken == ["GPU 2", "GPU 5", None]


def test_the_steps_of_a_stage_share_this_machines_cores(api, store, monkeypatch):
    given, store = [], replace(store, settings=store.settings.model_copy(update={"cores": 6}))
    calls = [Call("decode", STEPS["decode"].version, {"shard": number}) for number in range(5)]
    monkeypatch.setattr(rounds, "usable_cores", lambda: 8)
    monkeypatch.setattr(rounds, "execute", lambda _, own: given.append(own.threads) or Done(0, 0, 0))
    with store.writing() as session:
        names = [*(f"{number}@{socket.gethostname()}" for number in range(4)), "0@another machine"]
        session.add_all(WorkerRow(name=name) for name in names)
        parent = ledger.submit(session, 1, "round", {})
        ledger.start_stage(session, parent, Stage("", calls, 0, 1), calls)
    for number in range(1, 6):
        run_job(store, parent.id + number, "test")
    assert given == [2, 2, 3, 4, 6]
