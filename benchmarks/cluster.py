"""Throw-away PostgreSQL, Redis and S3 servers on loopback, for benchmarks and `pytest --stack=cluster`."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

import fsspec
import psutil
import psycopg
import redis

HOST = "127.0.0.1"
S3_ENVIRONMENT = {
    "AWS_ACCESS_KEY_ID": "dummy",
    "AWS_SECRET_ACCESS_KEY": "dummy-secret",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}
_BUCKET = "gleaner"
_MEMORY = Path("/dev/shm")
"""Where there is one, the servers' files go here: each test makes a database of hundreds."""


class Daemon:
    def __init__(
        self, command: list[str], log: Path, answer: Callable[[], object], user: str | None = None
    ) -> None:
        """`answer` raises until the server is ready."""
        self._command = command
        self._log = log
        self._answer = answer
        self._user = user

    def start(self) -> None:
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                self._command, stdout=log, stderr=log, cwd=self._log.parent, user=self._user
            )

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + 300
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(Exception):
                self._answer()
                return
            time.sleep(0.2)
        raise RuntimeError(f"{self._command[0]} did not start: {self._log.read_text('utf-8')[-2000:]}")

    def kill(self) -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(self._process.pid)
            parent.suspend()  # Or it replaces its children as they die.
            kill_all([*parent.children(recursive=True), parent])
        self._process.wait()


class Cluster:
    def __init__(self, folder: Path) -> None:
        self._numbers = count(1)
        database, self._redis_port, s3, *others = free_ports(10)
        self._database = f"postgresql://postgres@{HOST}:{database}"
        self.s3_endpoint = f"http://{HOST}:{s3}"
        self.postgresql = self._postgresql(folder / "postgresql", database)
        self.redis = Daemon(
            [
                _program("redis-server"),
                *f"--bind {HOST} --port {self._redis_port} --databases 9999".split(),
                "--save",
                "",
            ],  # A restart loses the queue.
            folder / "redis.log",
            lambda: redis.Redis(HOST, self._redis_port).ping(),
        )
        self.s3 = self._seaweedfs(folder, s3, others)

    def new_urls(self) -> dict[str, str]:
        """The settings of an empty database, queue and storage."""
        number = next(self._numbers)
        with psycopg.connect(self._database, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE gleaner_{number}")
        return {
            "database_url": f"{self._database}/gleaner_{number}",
            "broker_url": f"redis://{HOST}:{self._redis_port}/{number}",
            "storage_url": f"s3://{_BUCKET}/{number}?endpoint_url={self.s3_endpoint}",
        }

    def _postgresql(self, folder: Path, port: int) -> Daemon:
        folder.mkdir()
        user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None  # It won't run as root.
        if user:
            shutil.chown(folder, user)
        making = [
            _program("initdb"),
            *["-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"],
        ]
        subprocess.run(making, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)
        command = [_program("postgres"), *f"-D data -h {HOST} -p {port} -F -N 200".split(), "-k", ""]
        command += ["-c", "dynamic_shared_memory_type=mmap"]  # So that a kill leaves nothing elsewhere.
        return Daemon(command, folder / "log", lambda: psycopg.connect(self._database).close(), user)

    def _seaweedfs(self, folder: Path, s3_port: int, ports: list[int]) -> Daemon:
        keys = {
            "accessKey": S3_ENVIRONMENT["AWS_ACCESS_KEY_ID"],
            "secretKey": S3_ENVIRONMENT["AWS_SECRET_ACCESS_KEY"],
        }
        identity = {"name": "gleaner", "credentials": [keys], "actions": ["Admin"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}), encoding="utf-8")
        (folder / "s3").mkdir()
        names = [f"{part}.port{kind}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")]
        command = [_program("weed"), "-logtostderr", "server", f"-ip={HOST}", f"-ip.bind={HOST}", "-dir=s3"]
        command += ["-master.telemetry=false", "-master.electionTimeout=1s", "-master.volumeSizeLimitMB=1000"]
        command += [
            "-volume.max=50",
            "-s3",
            "-s3.config=s3.json",
            f"-s3.port={s3_port}",
            "-s3.port.iceberg=0",
        ]
        command += [f"-{name}={port}" for name, port in zip([*names, "s3.port.grpc"], ports, strict=True)]

        def answer() -> None:
            socket.create_connection((HOST, s3_port)).close()
            files = fsspec.filesystem("s3", endpoint_url=self.s3_endpoint, use_listings_cache=False)
            files.makedirs(_BUCKET, exist_ok=True)
            files.pipe_file(f"{_BUCKET}/ready", b"yes")

        return Daemon(command, folder / "s3.log", answer)


@contextmanager
def running_cluster() -> Iterator[Cluster]:
    """It puts dummy credentials for S3 in this process's environment, in place of any others."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(S3_ENVIRONMENT)
    has_room = _MEMORY.is_dir() and shutil.disk_usage(_MEMORY).free > 4e9
    with (
        tempfile.TemporaryDirectory(prefix="gleaner-", dir=_MEMORY if has_room else None) as folder,
        ExitStack() as stops,
    ):
        Path(folder).chmod(0o711)
        cluster = Cluster(Path(folder))
        daemons = (cluster.s3, cluster.postgresql, cluster.redis)
        for daemon in daemons:
            daemon.start()
            stops.callback(daemon.kill)
        for daemon in daemons:
            daemon.wait_until_ready()
        yield cluster


def free_ports(number: int) -> list[int]:
    with ExitStack() as sockets:
        return [
            sockets.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(number)
        ]


def kill_all(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _program(name: str) -> str:
    debians = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    if found := shutil.which(name) or (debians and str(debians[-1])):
        return found
    raise RuntimeError(f"{name} is not on the PATH. docs/deployment.md says what the cluster's tests need.")
