"""What the benchmarks share: the corpora's layout, running `gleaner` as a user would, and tables."""

import argparse
import csv
import json
import re
import shlex
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.measuring import GLEANER, measured
from gleaner_engine.corpus.normalising import normalise


@dataclass(frozen=True)
class Run:
    report: dict[str, Any]
    cpu_seconds: float
    wall_seconds: float
    peak_bytes: int

    def step_seconds(self, label: str) -> float:
        """The CPU time of the first stage with this label."""
        return next(step["cpu_seconds"] for step in self.report["steps"] if step["label"] == label)

    @property
    def seed(self) -> dict[str, Any]:
        return self.report["versions"][0]

    @property
    def final(self) -> dict[str, Any]:
        return next(version for version in self.report["versions"] if version["final"])


def parser(description: str | None, corpora: int | str = "+") -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument(
        "corpora",
        type=Path,
        nargs=corpora,
        metavar="CORPUS",
        help="a folder with seed/, dev/, pool/, pool-truth.csv and, if it has them, text.txt and lexicon.txt",
    )
    arguments.add_argument("--work", type=Path, required=True, help="a folder for models and features")
    return arguments


def with_options(arguments: argparse.ArgumentParser) -> argparse.ArgumentParser:
    arguments.add_argument(
        "--options", type=shlex.split, default=[], help="for `gleaner run`: --options='--rounds 1'"
    )
    return arguments


def out_folder(work: Path, corpus: Path, options: Sequence[str]) -> Path:
    """Benchmarks that ask for the same run share it."""
    return work / "-".join([corpus.name, *re.findall(r"\w+", " ".join(options))])


def resources(corpus: Path, name: str) -> list[Path]:
    return [path for path in [corpus / f"{name}.txt"] if path.exists()]


def pool_truth(corpus: Path) -> dict[str, list[str]]:
    """The words of each pool recording. They are for scoring only."""
    with (corpus / "pool-truth.csv").open(encoding="utf-8", newline="") as file:
        return {row["file_name"]: normalise(row["transcription"]).split() for row in csv.DictReader(file)}


def run_gleaner(
    corpus: Path,
    out: Path,
    *options: str,
    pool: Path | None = None,
    dev: bool = True,
    cache: Path | None = None,
) -> Run:
    """`gleaner run` in a process of its own. Features are cached under `out`, unless a cache is given."""
    command = [*GLEANER, "run", "--seed", corpus / "seed", "--pool", pool or corpus / "pool"]
    command += ["--dev", corpus / "dev"] if dev else []
    for name in ("text", "lexicon"):
        command += [part for path in resources(corpus, name) for part in (f"--{name}", path)]
    run = measured([*command, "--out", out, *options], {"GLEANER_CACHE_DIR": cache or out / "cache"})
    report = json.loads((out / "report.json").read_bytes())
    return Run(report, run.cpu_seconds, run.wall_seconds, run.peak_bytes)


def fresh(folder: Path) -> Path:
    """Timings mean nothing if a run resumes."""
    if folder.exists():
        sys.exit(f"{folder} holds an earlier run. Delete it, or choose another --work.")
    return folder


def warm_kernels(corpus: Path, work: Path) -> None:
    """Compile every kernel, which happens once for each installation, so that no timed run pays for it."""
    clip = min((corpus / "pool").glob("*.opus"), default=corpus / "pool")
    options = ["--recipe", "hmm", "--rounds", "1", "--set", "size=0.1", "--set", "beam=5"]
    run_gleaner(corpus, work / "warm-up", *options, pool=clip)


def errors(version: dict[str, Any]) -> str:
    return f"{version['dev']['wer']:.1f} / {version['dev']['cer']:.1f}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, a row at a time."""
    print("|", " | ".join(header), "|\n|" + "---|" * len(header), flush=True)
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
