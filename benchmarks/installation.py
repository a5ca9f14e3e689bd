"""From nothing to the main job: a fresh clone's demo, and installs from a wheel and from a git URL."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import fresh, print_table

_CHECKOUT = Path(__file__).parent.parent
_ROUND = ("--recipe", "hmm", "--rounds", "1")


def call(folder: Path, *command: object, **variables: str) -> str:
    """Returns what it printed."""
    environment = _as_a_new_user(folder) | variables
    return subprocess.check_output(list(map(str, command)), cwd=folder, env=environment, encoding="utf-8")


def fresh_demo(folder: Path) -> str:
    call(folder, "git", "clone", "--quiet", _CHECKOUT, "clone")
    start = time.perf_counter()
    call(folder, "make", "-C", "clone", "demo", f"ARGS=--exit-when-done --port 0 --home {folder / 'home'}")
    return f"finished in {time.perf_counter() - start:.0f} s"


def installed_job(folder: Path, url: str) -> str:
    """The tutorial's sample, through `gleaner run` and through a server."""
    call(folder, sys.executable, "-m", "venv", "venv")
    pip, gleaner = (folder / "venv" / "bin" / name for name in ("pip", "gleaner"))
    call(
        folder, pip, "install", "--constraint", _CHECKOUT / "constraints.txt", f"gleaner-speech[demo] @ {url}"
    )
    call(folder, gleaner, "sample", "files")
    call(
        folder, gleaner, "run", "--seed", "files/transcribed", "--pool", "files/raw", *_ROUND, "--out", "out"
    )
    by_command = (folder / "out" / "pool.jsonl").read_bytes().count(b"\n")

    serve, environment = [str(gleaner), "serve", "--home", "home", "--port", "0"], _as_a_new_user(folder)
    with subprocess.Popen(
        serve, cwd=folder, env=environment, stdout=subprocess.PIPE, encoding="utf-8"
    ) as server:
        try:
            assert server.stdout is not None
            address = next(word for line in server.stdout for word in line.split() if word.startswith("http"))
            for command in (
                ("create", "p"),
                ("upload", "p", "files/transcribed", "--role", "seed"),
                ("upload", "p", "files/raw", "--role", "pool"),
                ("round", "p", *_ROUND),
                ("transcripts", "p"),
            ):
                lines = call(folder, gleaner, "remote", *command, GLEANER_URL=address).splitlines()
        finally:
            server.terminate()
    return f"{by_command} lines by `gleaner run`, and {len(lines)} from a server"


def rows(work: Path) -> Iterator[list[str]]:
    demo, wheel, git = folders = [work / name for name in ("demo", "wheel", "git")]
    for folder in folders:
        folder.mkdir(parents=True)
    yield ["`make demo` in a fresh clone", fresh_demo(demo)]
    call(wheel, sys.executable, "-m", "pip", "wheel", "--no-deps", demo / "clone")
    yield ["A built wheel", installed_job(wheel, next(wheel.glob("*.whl")).as_uri())]
    yield ["A git URL", installed_job(git, f"git+{(demo / 'clone').as_uri()}")]


def _as_a_new_user(folder: Path) -> dict[str, str]:
    """No setting, compiled kernel or feature is there beforehand."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("GLEANER_", "NUMBA_", "PYTHONPATH"))
    }
    caches = {"NUMBA_CACHE_DIR": str(folder / "kernels"), "GLEANER_CACHE_DIR": str(folder / "cache")}
    return kept | caches | {"GLEANER_API_KEY": "a-key-for-this-benchmark-alone"}


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--work", type=Path, required=True, help="a new folder, outside the checkout")
    print_table(["From", "Result"], rows(fresh(arguments.parse_args().work.resolve())))


if __name__ == "__main__":
    main()
