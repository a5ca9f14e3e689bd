"""Rounds and uploads through `kill -9`s of workers, of the API and, on a cluster, of Redis and PostgreSQL."""

import random
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any

import psutil
from sqlalchemy import func, select

from benchmarks.cluster import Cluster, kill_all
from benchmarks.deployment import Deployment, corpus_of, eventually, parser, stack
from benchmarks.harness import fresh, print_table
from gleaner_store.tables.corpus import HumanTranscriptRow, RecordingRow, ResourceRow, UtteranceRow
from gleaner_store.tables.finding import SpotRow
from gleaner_store.tables.jobs import JobRow
from gleaner_store.tables.models import ModelRow, PromotionRow
from gleaner_store.tables.rounds import ConfidenceRow, HypothesisRow, RoundRow

_TABLES = (
    RecordingRow,
    UtteranceRow,
    HumanTranscriptRow,
    ModelRow,
    PromotionRow,
    RoundRow,
    HypothesisRow,
    ConfidenceRow,
    SpotRow,
)
_ROUND = {"rounds": 1, "size": 0.3}
_VICTIMS = ("worker", "API", "worker", "worker", "whole server")


@dataclass
class Tally:
    kills: Counter[str] = field(default_factory=Counter)
    rounds: int = 0
    identical: int = 0
    uploads: int = 0
    lost_uploads: int = 0
    surplus_rows: int = 0
    """Beyond what as many undisturbed rounds and uploads store."""


def disturb(site: Deployment, cluster: Cluster | None, corpus: Path, kills: int) -> Tally:
    """One undisturbed round, and then the same round in new projects until the kills are done."""
    tally, done = Tally(), Event()
    server, _ = site.serve(workers=1), site.worker()
    site.add_project("calm", corpus)
    site.succeeded(site.start_round("calm", **_ROUND))
    expected, rows = site.outcome("calm"), _rows(site)
    site.add_project("notes")

    def run_rounds() -> None:
        while not done.is_set():
            site.add_project(name := f"disturbed-{tally.rounds}", corpus)
            ended = site.ended(site.start_round(name, **_ROUND))
            tally.rounds += 1
            tally.identical += ended["state"] == "succeeded" and site.outcome(name) == expected

    def upload_texts() -> list[int]:
        jobs: list[int] = []
        while not done.wait(5):
            jobs.append(site.upload("notes", "text", {"note.txt": f"note {'a' * len(jobs)}a\n".encode()}))
            site.ended(jobs[-1])
        return jobs

    with ThreadPoolExecutor() as clients:
        rounds, uploads = clients.submit(run_rounds), clients.submit(upload_texts)
        try:
            _kill(site, server, cluster, kills, tally.kills)
        finally:
            done.set()
        rounds.result()
        tally.uploads = len(uploads.result())
    texts = select(func.count(ResourceRow.id)).filter_by(file="note.txt")
    states = [site.ended(job_id)["state"] for job_id in uploads.result()]
    tally.lost_uploads = tally.uploads - min(states.count("succeeded"), site.read(texts))
    wanted = [(1 + tally.rounds) * own for own in rows]
    wanted[-1] += tally.uploads
    tally.surplus_rows = sum(abs(found - own) for found, own in zip(_rows(site), wanted, strict=True))
    return tally


def _kill(
    site: Deployment, server: psutil.Popen, cluster: Cluster | None, kills: int, killed: Counter[str]
) -> None:
    """Each falls while a round has a job running, and after one has ended since the kill before."""
    dice = random.Random(0)
    of_rounds = JobRow.kind.in_(("round", "step"))
    finished = select(func.count(JobRow.id)).where(of_rounds, JobRow.state == "succeeded")
    busy = select(JobRow.worker).where(of_rounds, JobRow.state == "running")
    for number in range(kills):
        victim = _VICTIMS[number % len(_VICTIMS)]
        eventually(partial(site.read, finished.having(func.count(JobRow.id) > site.read(finished))), 0.3)
        time.sleep(dice.uniform(0, 0.3))
        worker = eventually(lambda: _process_of(site, site.read(busy)), pause=0.05)
        kill_all({"worker": [worker], "API": [server]}.get(victim) or [server, *server.children()])
        killed[victim] += 1
        print(f"Kill {number + 1}: {victim}", file=sys.stderr, flush=True)
        if victim != "worker":
            server.wait()
            server = site.serve(workers=1)
        if cluster and number % 5 == 2:
            name, daemon = ("Redis", cluster.redis) if number % 2 else ("PostgreSQL", cluster.postgresql)
            eventually(lambda: site.read(busy), pause=0.05)
            daemon.kill()
            time.sleep(2)
            daemon.start()
            daemon.wait_until_ready()
            killed[name] += 1


def _process_of(site: Deployment, worker: str | None) -> psutil.Process | None:
    with suppress(psutil.NoSuchProcess):
        return next((own for own in (site.family() if worker else ()) if worker in own.cmdline()), None)
    return None


def _rows(site: Deployment) -> list[Any]:
    """Of each table, then finished steps, then jobs that users see."""
    counts = [select(func.count()).select_from(table) for table in _TABLES]
    jobs = select(func.count(JobRow.id))
    counts += [jobs.filter_by(kind="step", state="succeeded"), jobs.filter_by(parent_id=None)]
    return [site.read(query) for query in counts]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--kills", type=int, default=50)
    options = arguments.parse_args()
    folder = fresh(options.work)
    with stack(options.stack) as cluster, Deployment(folder, cluster, cores=1, lease_seconds=10) as site:
        tally = disturb(site, cluster, corpus_of(options), options.kills)
    kills = ", ".join(f"{name} {number}" for name, number in tally.kills.items())
    print_table(
        ["Stack", "Kills", "Rounds as if undisturbed", "Accepted uploads lost", "Rows too many or too few"],
        [
            [
                options.stack,
                kills,
                f"{tally.identical} of {tally.rounds}",
                f"{tally.lost_uploads} of {tally.uploads}",
                tally.surplus_rows,
            ]
        ],
    )


if __name__ == "__main__":
    main()
