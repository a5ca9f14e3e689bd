"""A server and its workers as real processes, on either stack, for benchmarks that disturb or time them."""

import argparse
import os
import signal
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import httpx
import psutil
from sqlalchemy import Select, func, select
from sqlalchemy.exc import SQLAlchemyError

from benchmarks.cluster import Cluster, free_ports, kill_all, running_cluster
from gleaner.synthetic import write_corpus
from gleaner_store.settings import Settings
from gleaner_store.store import open_store
from gleaner_store.tables.jobs import JobRow, WorkerRow

T = TypeVar("T")

KEY = "key-for-benchmarks"
_PARTS = {"seed": "seed", "dev": "dev", "text": "text.txt", "lexicon": "lexicon.txt", "pool": "pool"}


def parser(description: str | None) -> argparse.ArgumentParser:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # So that the servers are stopped too.
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--work", type=Path, required=True, help="a new folder for homes and logs")
    arguments.add_argument("--stack", choices=["embedded", "cluster"], default="embedded")
    arguments.add_argument("--corpus", type=Path, help="by default, four minutes of synthetic speech")
    return arguments


def corpus_of(options: argparse.Namespace) -> Path:
    if options.corpus is None:
        options.corpus = options.work / "corpus"
        write_corpus(options.corpus, seed_seconds=90, dev_seconds=40, pool_seconds=120)
    return options.corpus


@contextmanager
def stack(name: str) -> Iterator[Cluster | None]:
    with ExitStack() as servers:
        yield servers.enter_context(running_cluster()) if name == "cluster" else None


def eventually(check: Callable[[], T | None], pause: float = 0.1) -> T:
    """Poll for a true value. The deadline only keeps a broken run from hanging."""
    deadline = time.monotonic() + 1800
    while not (value := check()):
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(pause)
    return value


class Deployment:
    """On a cluster, each `worker` has a home and a cache of its own, as on a machine of its own."""

    def __init__(self, folder: Path, cluster: Cluster | None, **settings: object) -> None:
        self.folder = folder.absolute()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith("GLEANER_")
        }
        self.processes: list[psutil.Popen] = []
        self.poll_seconds = 1.0
        self._is_shared = cluster is None
        self._given: dict[str, Any] = {"home": self.folder / "home", "api_key": KEY, "log_level": "info"}
        self._given |= (cluster.new_urls() if cluster else {}) | settings
        self._port, self.grpc_port = free_ports(2)
        self.store = open_store(
            Settings(**{k: v for k, v in self._given.items() if k in Settings.model_fields})
        )
        self.api = httpx.Client(
            base_url=f"http://127.0.0.1:{self._port}",
            headers={"Authorization": f"Bearer {KEY}"},
            timeout=600,
            trust_env=False,
        )

    def __enter__(self) -> "Deployment":
        return self

    def __exit__(self, *_: object) -> None:
        kill_all(self.family())
        for process in self.processes:
            process.wait()
        self.api.close()
        self.store.engine.dispose()

    def serve(self, workers: int, with_grpc: bool = False) -> psutil.Popen:
        """Returns once it answers."""
        options = f"--port {self._port} --workers {workers}" + f" --grpc-port {self.grpc_port}" * with_grpc
        server = self._start("home", "serve", *options.split())

        def answers() -> bool:
            if server.poll() is not None:
                raise RuntimeError(f"The server stopped. See {self.folder / 'log'}.")
            with suppress(httpx.TransportError):
                return bool(self.api.get("/healthz"))
            return False

        eventually(answers, pause=0.5)
        return server

    def worker(self, name: str = "worker") -> psutil.Popen:
        return self._start("home" if self._is_shared else name, "worker")

    def family(self) -> list[psutil.Process]:
        """Every live process, parents first."""
        found = []
        for process in self.processes:
            with suppress(psutil.NoSuchProcess):
                found += [process, *process.children(recursive=True)] if process.poll() is None else []
        return found

    def ask(self, method: str, path: str, **request: Any) -> Any:
        """As a careful client asks: again and again, under one idempotency key, while the server is away."""
        headers = {"Idempotency-Key": uuid.uuid4().hex}

        def answer() -> httpx.Response | None:
            with suppress(httpx.TransportError):
                response = self.api.request(method, f"/v1{path}", headers=headers, **request)
                return None if response.status_code == 503 else response
            return None

        response = eventually(answer, pause=0.5)
        if response.is_error:
            raise RuntimeError(f"{method} {path} was answered with {response.text}")
        return response.json()

    def upload(self, project: str, role: str, files: Mapping[str, bytes]) -> int:
        form = [("files", file) for file in files.items()]
        return self.ask("POST", f"/projects/{project}/batches?role={role}", files=form)["job"]["id"]

    def add_project(self, name: str, corpus: Path | None = None) -> list[int]:
        """Returns the jobs of its uploads."""
        self.ask("POST", "/projects", json={"name": name})
        parts = {role: corpus / own for role, own in _PARTS.items() if corpus and (corpus / own).exists()}
        return [self.upload(name, role, files_in(path)) for role, path in parts.items()]

    def start_round(self, project: str, **parameters: object) -> int:
        body = {"recipe": "hmm", "parameters": parameters}
        return self.ask("POST", f"/projects/{project}/rounds", json=body)["job"]["id"]

    def ended(self, job_id: int) -> Any:
        def job() -> Any:
            now = self.ask("GET", f"/jobs/{job_id}")
            return now["finished_at"] and now

        return eventually(job, pause=self.poll_seconds)

    def succeeded(self, job_id: int) -> Any:
        if (job := self.ended(job_id))["state"] != "succeeded":
            raise RuntimeError(f"Job {job_id} {job['state']}: {job['error']}")
        return job

    def outcome(self, project: str) -> list[Any]:
        """Its models' digests, and its transcripts with their words, times and confidences."""
        lines, cursor = [], ""
        while cursor is not None:
            page = self.ask("GET", f"/projects/{project}/transcripts", params={"cursor": cursor})
            lines += [
                [line[key] for key in ("audio", "confidence", "words", "selected")] for line in page["items"]
            ]
            cursor = page["next_cursor"]
        models = self.ask("GET", f"/projects/{project}/models")["items"]
        return [[model["digest"] for model in models], sorted(lines, key=lambda line: line[0])]

    def read(self, query: Select[Any]) -> Any:
        """One value from the database, once that answers."""

        def found() -> list[Any] | None:
            with suppress(SQLAlchemyError), self.store.reading() as session:
                return [session.scalar(query)]
            return None

        return eventually(found)[0]

    def wait_for_workers(self, number: int) -> None:
        eventually(lambda: self.read(select(func.count(WorkerRow.name))) >= number)

    def wait_for_a_step(self, finished: int = 0) -> None:
        """Until one runs, and so many have succeeded."""
        steps = select(func.count(JobRow.id)).filter_by(kind="step")
        eventually(lambda: self.read(steps.filter_by(state="succeeded")) >= finished)
        eventually(lambda: self.read(steps.filter_by(state="running")), pause=0.05)

    def _start(self, home: str, *arguments: str) -> psutil.Popen:
        given = {"cache_dir": self.folder / f"{home}-cache"} | self._given
        given |= {} if home == "home" else {"home": self.folder / home}
        environment = self.environment | {f"GLEANER_{name.upper()}": str(own) for name, own in given.items()}
        with (self.folder / "log").open("ab") as log:
            command = [sys.executable, "-P", "-m", "gleaner", *arguments]
            self.processes.append(
                psutil.Popen(command, env=environment, stdout=log, stderr=subprocess.STDOUT)
            )
        return self.processes[-1]


def files_in(path: Path) -> dict[str, bytes]:
    return {own.name: own.read_bytes() for own in (sorted(path.iterdir()) if path.is_dir() else [path])}
