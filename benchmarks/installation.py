"""From nothing to the main job: a fresh clone's demo, and installs from a wheel and from a git URL."""

import argparse
import json
import os
import subprocess
import sys
import time
import zipfile
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

import httpx

from benchmarks.harness import fresh, print_table
from gleaner.synthetic import write_corpus

_CHECKOUT = Path(__file__).parent.parent
_PORT, _KEY = 8731, "a-key-for-this-benchmark-alone"


def call(*command: object, folder: Path) -> None:
    subprocess.run(
        list(map(str, command)), cwd=folder, check=True, stdout=sys.stderr, env=_own_caches(folder)
    )


def fresh_demo(folder: Path) -> str:
    call("git", "clone", "--quiet", _CHECKOUT, "clone", folder=folder)
    start = time.perf_counter()
    call(
        "make",
        "-C",
        "clone",
        "demo",
        f"ARGS=--exit-when-done --port {_PORT} --home {folder / 'home'}",
        folder=folder,
    )
    return f"finished in {time.perf_counter() - start:.0f} s"


def installed_job(requirement: str, corpus: Path, folder: Path) -> str:
    call(sys.executable, "-m", "venv", "venv", folder=folder)
    programs = folder / "venv" / "bin"
    call(
        programs / "pip",
        "install",
        "--quiet",
        "-c",
        _CHECKOUT / "constraints.txt",
        requirement,
        folder=folder,
    )
    parts = [part for role in ("seed", "dev", "pool") for part in (f"--{role}", corpus / role)]
    call(programs / "gleaner", "run", *parts, "--recipe", "hmm", "--rounds", 1, "--out", "out", folder=folder)
    by_cli = json.loads((folder / "out" / "report.json").read_bytes())["transcripts"]["selected_utterances"]

    serve = [str(programs / "gleaner"), "serve", "--home", "home", "--port", str(_PORT)]
    with subprocess.Popen(serve, cwd=folder, stdout=sys.stderr, env=_own_caches(folder)) as server:
        try:
            return f"{by_cli} lines selected by CLI, {selected_over_rest(corpus)} over REST"
        finally:
            server.terminate()


def selected_over_rest(corpus: Path) -> int:
    headers, patient = {"Authorization": f"Bearer {_KEY}"}, httpx.HTTPTransport(retries=8)
    with httpx.Client(
        base_url=f"http://127.0.0.1:{_PORT}/v1", headers=headers, transport=patient, timeout=60
    ) as api:
        api.post("/projects", json={"name": "p"}).raise_for_status()
        for role in ("seed", "dev", "pool"):
            archive = BytesIO()
            with zipfile.ZipFile(archive, "w") as members:
                for path in (corpus / role).iterdir():
                    members.write(path, path.name)
            files = {"files": (f"{role}.zip", archive.getvalue())}
            api.post("/projects/p/batches", params={"role": role}, files=files).raise_for_status()
        job = api.post("/projects/p/rounds", json={"recipe": "hmm", "parameters": {"rounds": 1}}).json()[
            "job"
        ]
        while job["finished_at"] is None:
            time.sleep(1)
            job = api.get(f"/jobs/{job['id']}").json()
        return len(
            api.get("/projects/p/transcripts", params={"selected": True, "limit": 1000}).json()["items"]
        )


def rows(work: Path) -> Iterator[list[str]]:
    corpus, demo, wheel, git = folders = [work / name for name in ("corpus", "demo", "wheel", "git")]
    for folder in folders:
        folder.mkdir(parents=True)
    yield ["`make demo` in a fresh clone", fresh_demo(demo)]
    write_corpus(corpus, seed_seconds=120, dev_seconds=60, pool_seconds=180)
    call(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", demo / "clone", folder=wheel)
    yield ["A built wheel", installed_job(str(next(wheel.glob("*.whl"))), corpus, wheel)]
    yield ["A git URL", installed_job(f"git+{(demo / 'clone').as_uri()}", corpus, git)]


def _own_caches(folder: Path) -> dict[str, str]:
    """No compiled kernel or feature is there beforehand."""
    caches = {"NUMBA_CACHE_DIR": str(folder / "kernels"), "GLEANER_CACHE_DIR": str(folder / "cache")}
    return os.environ | caches | {"GLEANER_API_KEY": _KEY, "PYTHONPATH": ""}


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--work", type=Path, required=True, help="a new folder, outside the checkout")
    print_table(["From", "Result"], rows(fresh(arguments.parse_args().work.resolve())))


if __name__ == "__main__":
    main()
