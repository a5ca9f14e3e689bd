"""Round jobs, which replay a recipe until it lacks a stage, and the step jobs that compute that stage."""

import socket
from collections.abc import Collection
from dataclasses import replace
from math import ceil

from sqlalchemy import func, select

from gleaner_engine import artifacts
from gleaner_engine.artifacts import from_json, to_json
from gleaner_engine.corpus.utterance import Corpus
from gleaner_engine.parallel import usable_cores
from gleaner_engine.recipes.catalog import execute, run_recipe
from gleaner_engine.recipes.parameters import parse_parameters
from gleaner_engine.recipes.runner import Call, Done, Stage
from gleaner_engine.recipes.step import STEPS
from gleaner_store import ledger
from gleaner_store.corpus import require_seed_or_model
from gleaner_store.models import latest_promotion, starting_model
from gleaner_store.requests import RoundRequest
from gleaner_store.tables.jobs import JobRow, WorkerRow
from gleaner_store.tables.rounds import RoundRow
from gleaner_workers.freezing import frozen_corpus
from gleaner_workers.lease import Lease
from gleaner_workers.outcomes import record_outcome


class _StageMissing(Exception):
    def __init__(self, stage: Stage, calls: Collection[Call]) -> None:
        self.stage = stage
        self.calls = calls


class _LedgerRunner:
    """Answers a recipe from the results in the ledger. It computes nothing, and never waits."""

    def __init__(self, lease: Lease) -> None:
        self._lease = lease
        self.round_name = str(lease.claim.job_id)

    def announce(self, needs: str) -> None:
        with self._lease.writing() as (_, job):
            job.result = {"needs": needs}

    def run(self, stage: Stage) -> list[Done]:
        keys = [call.key for call in stage.calls]
        with self._lease.store.reading() as session:
            done = ledger.finished_steps(session, self._lease.claim.project_id, keys)
        if missing := {key: call for key, call in zip(keys, stage.calls, strict=True) if key not in done}:
            raise _StageMissing(stage, missing.values())
        return [done[key] for key in keys]


def run_round(lease: Lease) -> None:
    request = from_json(RoundRequest, lease.claim.request)
    parameters = parse_parameters(request.recipe, request.parameters)
    start = _frozen_start(lease, request)
    try:
        outcome = run_recipe(
            _LedgerRunner(lease), request.recipe, parameters, start.corpus, start.start_model, request.sources
        )
    except _StageMissing as missing:
        with lease.writing() as (session, job):
            ledger.start_stage(session, job, missing.stage, missing.calls)
    else:
        record_outcome(lease, start, outcome)


def run_step(lease: Lease) -> None:
    call = from_json(Call, lease.claim.request)
    if call.step not in STEPS or STEPS[call.step].version != call.version:
        # This release's result must not be stored under another's key.
        with lease.writing() as (session, job):
            ledger.replan(session, job)
        return
    with lease.checkpoint(call.key) as checkpoint:
        done = execute(call, replace(lease.workspace(), threads=_threads(lease, call), checkpoint=checkpoint))
        with lease.writing() as (session, job):
            ledger.succeed(session, job, to_json(Done, done))


def _threads(lease: Lease, call: Call) -> int:
    """A lone step has every core. Several share them, since more threads than cores only get in the way."""
    is_here = WorkerRow.name.endswith(f"@{socket.gethostname()}", autoescape=True)
    with lease.store.reading() as session:
        if call.is_for_gpu and ledger.has_gpu_worker(session):
            return lease.store.settings.cores
        workers = session.scalar(select(func.count()).where(is_here)) or 1
        steps = session.scalar(select(JobRow.steps_left).filter_by(id=lease.claim.parent_id)) or 1
    return min(ceil(usable_cores() / min(workers, steps)), lease.store.settings.cores)


def _frozen_start(lease: Lease, request: RoundRequest) -> RoundRow:
    """The corpus and the model as they were at the round's first replay, whatever came since."""
    project_id = lease.claim.project_id
    with lease.store.reading() as session:
        if start := session.get(RoundRow, lease.claim.job_id):
            return start
        require_seed_or_model(session, project_id)
        start = RoundRow(id=lease.claim.job_id, project_id=project_id, is_partial=request.batches is not None)
        start.corpus = artifacts.save(
            lease.store.blobs, Corpus, frozen_corpus(lease.store, session, project_id, request.batches)
        )
        if promotion := latest_promotion(session, project_id):
            start.promotion_id = promotion.id
            start.start_model = starting_model(session, project_id)
    with lease.writing() as (session, _):
        session.add(start)
    return start
