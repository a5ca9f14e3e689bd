"""What a round's user sees when things go wrong, whether other work goes on, and whether a retry works."""

import os
import shutil
import subprocess
import tarfile
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import psutil
from sqlalchemy import func, select

from benchmarks.cluster import kill_all
from benchmarks.deployment import Deployment, corpus_of, eventually, parser, stack
from benchmarks.harness import fresh, print_table
from gleaner_store.tables.jobs import JobRow
from gleaner_store.tables.projects import ProjectRow

_ROUND = {"rounds": 0, "size": 0.3}


def allow_planting(site: Deployment) -> None:
    """Before any worker starts."""
    paths = [
        str(Path(__file__).with_name("planted")),
        *site.environment.get("PYTHONPATH", "").split(os.pathsep),
    ]
    site.environment |= {
        "PYTHONPATH": os.pathsep.join(filter(None, paths)),
        "PLANTED": str(site.folder / "planted"),
    }
    plant(site, "")


def plant(site: Deployment, fault: str, project: str = "", kind: str = "step") -> None:
    project_id = fault and site.read(select(ProjectRow.id).filter_by(name=project))
    (site.folder / "planted").write_text(fault and f"{fault} {project_id} {kind}", encoding="utf-8")


def other_work(site: Deployment) -> int:
    """A job of a new project."""
    site.add_project(name := f"other-{uuid.uuid4().hex[:8]}")
    return site.upload(name, "text", {"a.txt": b"some words\n"})


def pause(site: Deployment, seconds: float) -> None:
    """Every process at once, as a laptop's sleep does."""
    family = site.family()
    for process in family:
        with suppress(psutil.NoSuchProcess):
            process.suspend()
    time.sleep(seconds)
    for process in family:
        with suppress(psutil.NoSuchProcess):
            process.resume()


@dataclass
class Trials:
    site: Deployment
    corpus: Path
    expected: Any = None

    def start(self, project: str) -> int:
        for job_id in self.site.add_project(project, self.corpus):
            self.site.succeeded(job_id)
        return self.site.start_round(project, **_ROUND)

    def compared(self, job_id: int) -> str:
        job = self.site.ended(job_id)
        if job["state"] != "succeeded":
            return _seen(job)
        return (
            "Same transcripts" if self.site.outcome(job["project"]) == self.expected else "OTHER TRANSCRIPTS"
        )

    def retried(self, job_id: int) -> str:
        self.site.ask("POST", f"/jobs/{job_id}/retry")
        return self.compared(job_id)

    def calm(self) -> None:
        self.site.succeeded(self.start("calm"))
        self.expected = self.site.outcome("calm")

    def planted(self, fault: str) -> list[str]:
        self.site.add_project(fault, self.corpus)
        plant(self.site, fault, fault)
        job_id = self.site.start_round(fault, **_ROUND)
        eventually(lambda: self.site.read(select(JobRow.attempt).filter_by(parent_id=job_id)))
        other, job = self.site.ended(other_work(self.site)), self.site.ended(job_id)
        plant(self.site, "")
        meanwhile = other["state"] + (
            ", meanwhile" if other["finished_at"] < job["finished_at"] else ", later"
        )
        return [_seen(job), meanwhile, self.retried(job_id)]

    def two_rounds(self) -> list[str]:
        self.site.add_project("twice", self.corpus)
        jobs = [self.site.start_round("twice", **_ROUND) for _ in range(2)]
        second = self.site.ask("GET", f"/jobs/{jobs[1]}")
        other, (first, last) = self.site.ended(other_work(self.site)), map(self.site.succeeded, jobs)
        order = "in turn" if first["finished_at"] <= last["started_at"] else "AT ONCE"
        return [
            f"The second is {second['state']}: {second['stage']}. Both succeed, {order}",
            other["state"],
            self.compared(jobs[1]),
        ]

    def cancel(self) -> list[str]:
        job_id = self.start("cancel")
        training = select(func.count(JobRow.id)).where(JobRow.parent_id == job_id, JobRow.heartbeats > 0)
        eventually(lambda: self.site.read(training))
        job = self.site.ask("POST", f"/jobs/{job_id}/cancel")
        return [_seen(job), self.site.ended(other_work(self.site))["state"], self.retried(job_id)]

    def full_disk(self, disk: Path) -> list[str]:
        job_id = self.start("full")
        self.site.wait_for_a_step()
        with suppress(OSError), (disk / "filler").open("wb", buffering=0) as filler:
            while filler.write(bytes(4096)):
                pass
        job = self.site.ended(job_id)
        refusal = self.site.api.post("/v1/projects/full/batches?role=text", files={"files": bytes(8_000_000)})
        reads = "Reads go on" if self.site.outcome("calm") == self.expected else "READS FAIL"
        (disk / "filler").unlink()
        other = self.site.ended(other_work(self.site))["state"]
        return [
            _seen(job),
            f"{reads}, an upload gets {refusal.status_code}; with room, {other}",
            self.retried(job_id),
        ]

    def pauses(self, times: int) -> list[str]:
        """In as many rounds as it takes."""
        jobs, seconds = [self.start("paused-0")], self.site.store.settings.lease_seconds + 2
        for _ in range(times):
            while not self.site.read(select(JobRow.id).filter_by(parent_id=jobs[-1], state="running")):
                if self.site.ask("GET", f"/jobs/{jobs[-1]}")["finished_at"]:
                    jobs.append(self.start(f"paused-{len(jobs)}"))
                time.sleep(0.1)
            pause(self.site, seconds)
            time.sleep(0.5)
        results = sorted(set(map(self.compared, jobs)))
        again = select(func.sum(JobRow.attempt - 1)).where(JobRow.parent_id.in_(jobs))
        lost = select(func.sum(JobRow.failures)).where(JobRow.parent_id.in_(jobs) | JobRow.id.in_(jobs))
        return [
            f"{self.site.read(lost)} attempts lost, {self.site.read(again)} steps run again",
            "",
            ", ".join(results),
        ]


def upgrade(site: Deployment, corpus: Path, commit: str, expected: Any) -> list[str]:
    """A round that an earlier commit began, and was killed in."""
    source, current = site.folder / "earlier", dict(site.environment)
    archive = subprocess.run(["git", "archive", commit], capture_output=True, check=True).stdout
    with tarfile.open(fileobj=BytesIO(archive)) as files:
        files.extractall(source, filter="data")
    site.environment["PYTHONPATH"] = os.pathsep.join(str(path) for path in source.iterdir() if path.is_dir())
    trials, server = Trials(site, corpus, expected), site.serve(workers=1)
    job_id = trials.start("upgraded")
    site.wait_for_a_step(finished=2)
    kill_all(site.family())
    server.wait()
    site.environment = current
    site.serve(workers=1)
    return [_seen(site.ended(job_id)), site.ended(other_work(site))["state"], trials.compared(job_id)]


def _seen(job: Any) -> str:
    return f"`{job['state']}`" + (f": {job['error']}" if job["error"] else "")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--small-disk", type=Path, help="an empty file system of about 100 MB, to fill")
    arguments.add_argument("--upgrade-from", metavar="COMMIT", help="it must be able to use the stack")
    options = arguments.parse_args()
    folder, corpus, disk = fresh(options.work), corpus_of(options), options.small_disk
    if disk and shutil.disk_usage(disk).total > 1e9:
        arguments.error(f"{disk} is too large to fill.")
    settings: dict[str, object] = {"cores": 1, "lease_seconds": 5, "stall_seconds": 30, "max_attempts": 2}

    def rows() -> Iterator[list[str]]:
        small = {"home": fresh(disk / "home"), "cache_dir": disk / "cache"} if disk else {}
        with Deployment(folder / "faults", cluster, **settings, **small) as site:
            allow_planting(site)
            site.serve(workers=2)
            trials = Trials(site, corpus)
            trials.calm()
            yield ["Two rounds at once", *trials.two_rounds()]
            yield ["A cancel", *trials.cancel()]
            yield ["Ten pauses past the leases", *trials.pauses(10)]
            if disk:
                yield ["A full disk", *trials.full_disk(disk)]
            for fault, name in {
                "crash": "crashes its worker",
                "hang": "hangs",
                "freeze": "hangs with the GIL",
            }.items():
                yield [f"A step that always {name}", *trials.planted(fault)]
        if options.upgrade_from:
            with Deployment(folder / "upgrade", cluster, cores=1, lease_seconds=5) as site:
                yield [
                    "An upgrade in mid-round",
                    *upgrade(site, corpus, options.upgrade_from, trials.expected),
                ]

    with stack(options.stack) as cluster:
        print_table(["Fault", "The round", "Other work", "In the end, or after a retry"], rows())


if __name__ == "__main__":
    main()
