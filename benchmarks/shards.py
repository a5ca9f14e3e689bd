"""What the ledger and the broker cost for a stage of many shards, whose steps themselves do nothing."""

import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

from sqlalchemy import event, func, select

from benchmarks.deployment import Deployment, parser, stack
from benchmarks.harness import fresh, print_table
from gleaner_engine.recipes.runner import Runner, Workspace
from gleaner_engine.recipes.step import Plan, step
from gleaner_store import ledger
from gleaner_store.broker import CPU_QUEUE
from gleaner_store.store import Store
from gleaner_store.sweeper import Sweeper
from gleaner_store.tables.jobs import JobRow
from gleaner_store.tables.projects import ProjectRow
from gleaner_store.tables.rounds import RoundRow
from gleaner_workers import rounds
from gleaner_workers.jobs import run_job


@dataclass(frozen=True)
class Cost:
    messages: int
    longest_queue: int
    replays: int
    statements: int
    lost_attempts: int
    replay_seconds: float
    cpu_seconds: float


@step(version=1)
def empty_shard(workspace: Workspace, number: int) -> int:
    return number


@step(version=1)
def add_up(workspace: Workspace, numbers: Sequence[int]) -> int:
    return sum(numbers)


def measure(store: Store, shards: int, idle_sweeps: int = 100) -> Cost:
    """The shards first wait through so many sweeps with no worker. Then one runs them, beside a sweeper."""
    counts, sweeper, stop = Counter[str](), Sweeper(store), threading.Event()
    event.listen(store.engine, "before_cursor_execute", lambda *_: counts.update(["statements"]))

    def recipe(runner: Runner, *_: object) -> int:
        plan = Plan(runner)
        return plan.one("Adding", add_up(plan.each("Decoding", [empty_shard(own) for own in range(shards)])))

    def record(lease: Any, _: object, total: int) -> None:
        assert total == sum(range(shards))
        with lease.writing() as (session, job):
            ledger.succeed(session, job, {})
        stop.set()

    with store.writing() as session:
        session.add(project := ProjectRow(name=f"{shards} shards"))
        session.flush()
        job = ledger.submit(session, project.id, "round", {"recipe": "hmm", "parameters": {}})
        session.add(RoundRow(id=job.id, project_id=project.id, corpus="0" * 64))
    started, replay_seconds = time.process_time(), 0.0
    with patch.object(rounds, "run_recipe", recipe), patch.object(rounds, "record_outcome", record):
        for job_id in _messages(store, stop):
            counts.update(["messages", "replays"] if job_id == job.id else ["messages"])
            before = time.thread_time()
            run_job(store, job_id, "worker")
            replay_seconds += time.thread_time() - before if job_id == job.id else 0
            if counts["messages"] == 1:
                for _ in range(idle_sweeps):
                    sweeper.sweep()
                longest_queue = store.broker.lengths()[CPU_QUEUE]
                threading.Thread(target=sweeper.run, args=(stop,), daemon=True).start()
    with store.reading() as session:
        lost = session.scalar(select(func.sum(JobRow.failures))) or 0
    cpu_seconds = time.process_time() - started
    return Cost(
        counts["messages"],
        longest_queue,
        counts["replays"],
        counts["statements"],
        lost,
        replay_seconds,
        cpu_seconds,
    )


def _messages(store: Store, stop: threading.Event) -> Iterator[int]:
    with store.broker.app.connection_for_read() as connection:
        while not stop.is_set():
            if message := connection.default_channel.basic_get(CPU_QUEUE, no_ack=True):
                yield from message.payload[0]
            else:
                time.sleep(0.05)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--shards", type=int, nargs="+", default=[2000, 20_000])
    options = arguments.parse_args()

    def rows() -> Iterator[list[object]]:
        for shards in options.shards:
            with Deployment(fresh(options.work / str(shards)), cluster) as site:
                site.store.prepare()
                yield [shards, *(round(value, 2) for value in vars(measure(site.store, shards)).values())]

    with stack(options.stack) as cluster:
        header = ["Messages", "Queued while waiting", "Replays", "SQL statements", "Lost attempts"]
        print_table(["Shards", *header, "Replays' CPU s", "All CPU s"], rows())


if __name__ == "__main__":
    main()
