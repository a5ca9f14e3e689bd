"""The CPU time of each of a server's features through each interface, beside its floor.

A cell counts the caller, the API and the workers, from the request to the end of its job.
"""

import hashlib
import json
import os
import shutil
import time
import wave
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks.callers import INTERFACES, Rest, python
from benchmarks.cluster import Cluster
from benchmarks.deployment import Deployment, corpus_of, parser, stack
from benchmarks.harness import fresh, print_table, run_gleaner, warm_kernels
from benchmarks.made_up_project import SPEAKER_UTTERANCES, fill
from gleaner_engine.corpus.audio import read_spans
from gleaner_engine.corpus.reader import read_batch
from gleaner_engine.corpus.utterance import Span

Row = list[str]
Work = Callable[..., object]

_LEAST_SECONDS, _MOST_REPEATS = 0.4, 100
"""What is quicker is repeated, since processes count their time in hundredths."""


def spent() -> float:
    """By this process and all that it has started."""
    total = time.process_time() + sum(os.times()[2:4])
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def seconds_of(work: Work, warms: bool = False) -> float:
    """With `warms`, a first call is not counted."""
    if warms:
        work()
    repeats, done, began = 1, 0, spent()
    while True:
        for _ in range(repeats - done):
            work()
        done, seconds = repeats, spent() - began
        if seconds >= _LEAST_SECONDS or done >= _MOST_REPEATS:
            return seconds / done
        repeats = min(max(round(done * _LEAST_SECONDS / seconds), done + 1), _MOST_REPEATS)


def shown(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def row_of(feature: str, floor_name: str, floor: float, costs: dict[str, float]) -> Row:
    cells = (f"{shown(costs[own])} ({costs[own] / floor:.1f})" if own in costs else "" for own in INTERFACES)
    return [feature, f"{floor_name}: {shown(floor)}", *cells]


class Bench:
    def __init__(self, server: Deployment) -> None:
        self._callers = {name: kind(server) for name, kind in INTERFACES.items()}

    def costs(self, method: str, arguments: Callable[[], tuple[Any, ...]], warms: bool) -> dict[str, float]:
        """Through each interface that has the method."""
        works = {name: getattr(own, method) for name, own in self._callers.items() if hasattr(own, method)}
        return {
            name: seconds_of(lambda work=work: work(*arguments()), warms and name != "`remote`")
            for name, work in works.items()
        }


def pages(work: Path, cluster: Cluster | None, lines: int) -> Iterator[Row]:
    """In a made-up project, which has no audio."""
    with Deployment(work, cluster) as server:
        fill(server.store, lines)
        floor = seconds_of(partial(python, "-c", "import celery, fastapi, grpc, sqlalchemy.orm, uvicorn"))
        began = spent()
        server.serve(workers=0, with_grpc=True)
        yield row_of("Start, up to `/healthz`", "importing its libraries", floor, {"REST": spent() - began})

        bench, healthz = Bench(server), seconds_of(partial(server.api.get, "/healthz"), warms=True)
        of = f"of {lines:,} lines"
        began = spent()
        server.ask("GET", "/projects/p/review?limit=8")
        yield row_of(
            f"The first review after a batch, {of}", "`/healthz`", healthz, {"REST": spent() - began}
        )

        page = server.ask("GET", "/projects/p/transcripts?limit=1000")["items"]
        dumped = seconds_of(lambda: json.loads(json.dumps(page))) * (lines - 2000) / len(page)
        costs = bench.costs("transcripts", lambda: ("p",), warms=False)
        yield row_of(f"All transcripts, {of}", "`json.dumps` and `loads`", dumped, costs)

        last = count(lines, -1)
        features: list[tuple[str, str, Callable[[], tuple[Any, ...]]]] = [
            ("A summary", "details", lambda: ("p",)),
            (f"{lines // SPEAKER_UTTERANCES:,} speakers", "speakers", lambda: ("p",)),
            ("Finding a word", "find", lambda: ("p", "okondzi")),
            ("Eight lines to review", "review", lambda: ("p",)),
            ("A correction", "correct", lambda: ("p", next(last))),
            ("Deleting a recording", "delete", lambda: ("p", next(last))),
        ]
        for feature, method, arguments in features:
            yield row_of(f"{feature}, {of}", "`/healthz`", healthz, bench.costs(method, arguments, True))


def write_noise(path: Path, seconds: float, rate: int, random: np.random.Generator) -> None:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(random.integers(-3000, 3000, round(seconds * rate), np.int16).tobytes())


def inputs(folder: Path, files: int) -> Iterator[tuple[str, Any, Path]]:
    """A name, a role and a path."""
    random, clips = np.random.default_rng(files), folder / "clips"
    clips.mkdir(parents=True)
    write_noise(folder / "long.wav", files / 2, 48_000, random)
    yield f"one WAV of {(folder / 'long.wav').stat().st_size / 1e6:.0f} MB", "pool", folder / "long.wav"

    for number in range(files):
        write_noise(clips / f"{number}.wav", 1, 16_000, random)
    table = "".join(f"{number}.wav,speaker {number // 2}\n" for number in range(files))
    (clips / "metadata.csv").write_text(f"file_name,speaker\n{table}", encoding="utf-8")
    yield f"{files:,} clips by {files // 2:,} speakers", "pool", clips
    with zipfile.ZipFile(folder / "clips.zip", "w") as archive:
        for path in clips.iterdir():
            archive.write(path, path.name)
    yield "the same in a zip", "pool", folder / "clips.zip"

    words = sorted({"".join(own) for own in random.choice(list("aeioubdgklmnprst"), (25 * files, 7))})
    text = "".join(f"{' '.join(line)}\n" for line in random.choice(words, (25 * files, 10)))
    (folder / "text.txt").write_text(text, encoding="utf-8")
    yield f"a text of {250 * files:,} words", "text", folder / "text.txt"
    (folder / "lexicon.txt").write_text("".join(f"{own}\t{' '.join(own)}\n" for own in words), "utf-8")
    yield f"a lexicon of {len(words):,} words", "lexicon", folder / "lexicon.txt"


def read_and_copy(path: Path, role: Any, work: Path) -> None:
    """What `gleaner inspect` does once it has started, and one safe copy of each file."""
    batch = read_batch(path, role, work / "unpacked")
    for number, own in enumerate([own.file for own in batch.recordings] or [path]):
        with (work / str(number)).open("wb") as copy:
            copy.write(data := own.read_bytes())
            os.fsync(copy.fileno())
        hashlib.sha256(data)


def uploads(work: Path, cluster: Cluster | None, files: int) -> Iterator[Row]:
    with Deployment(work, cluster, cores=1) as server:
        server.serve(workers=1, with_grpc=True)
        bench, numbers, floors = Bench(server), count(), work / "floor"

        def new_project(role: str, path: Path) -> tuple[str, str, Path]:
            server.add_project(name := f"p{next(numbers)}")
            return name, role, path

        for _, role, path in inputs(work / "warm-up", 2):
            Rest(server).upload(*new_project(role, path))
            read_batch(path, role, floors)
        for name, role, path in inputs(work / "inputs", files):
            floors.mkdir(exist_ok=True)
            floor = seconds_of(partial(read_and_copy, path, role, floors))
            costs = bench.costs("upload", partial(new_project, role, path), warms=False)
            yield row_of(f"Uploading {name}", "reading and copying it", floor, costs)
            shutil.rmtree(floors)


def speech(work: Path, cluster: Cluster | None, corpus: Path) -> Iterator[Row]:
    warm_kernels(corpus, work)
    run = run_gleaner(corpus, work / "run", "--recipe", "hmm", "--rounds", "1")
    with Deployment(work, cluster) as server:
        began = spent()
        server.serve(workers=server.store.settings.cores, with_grpc=True)
        server.add_project("p", corpus)
        server.succeeded(server.start_round("p", rounds=1))
        _, lines = server.outcome("p")
        served = spent() - began
        written = map(json.loads, (work / "run" / "pool.jsonl").read_bytes().splitlines())
        if {own["audio"]: own["words"] for own in written} != {line[0]: line[2] for line in lines}:
            raise RuntimeError("The server's transcripts are not those of `gleaner run`.")
        feature = f"An `hmm` round on {corpus.name}, with the start and the uploads"
        yield row_of(feature, "`gleaner run`", run.cpu_seconds, {"REST": served})

        bench, [line] = Bench(server), server.ask("GET", "/projects/p/transcripts?limit=1")["items"]
        clip, outs = corpus / "pool" / line["audio"], (work / f"export-{number}" for number in count())

        def decode() -> None:
            with clip.open("rb") as file:
                list(read_spans(file, [Span("", 0, 0, round(1000 * line["end"]))]))

        def gleaner(*arguments: object) -> None:
            python("-m", "gleaner", *arguments, environment=os.environ | {"GLEANER_CACHE_DIR": str(work)})

        costs = bench.costs("audio", lambda: ("p", line["id"]), warms=True)
        yield row_of("A line's audio", "decoding it", seconds_of(decode, warms=True), costs)
        floor = seconds_of(partial(gleaner, "transcribe", work / "run" / "final.model", clip))
        costs = bench.costs("transcribe", lambda: ("p", clip), warms=True)
        yield row_of("Transcribing a clip", "`gleaner transcribe`", floor, costs)
        options = ["export", work / "run", "--format", "elan", "--include", "all", "--out"]
        floor = seconds_of(lambda: gleaner(*options, next(outs)))
        costs = bench.costs("export", lambda: ("p", next(outs)), warms=False)
        yield row_of(f"Exporting {corpus.name} for ELAN", "`gleaner export`", floor, costs)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--lines", type=int, nargs="*", default=[10_000, 100_000], help="in a project")
    arguments.add_argument("--files", type=int, nargs="*", default=[200, 2000], help="in an upload")
    arguments.add_argument("--no-round", action="store_true", help="leave out what needs a model")
    given = arguments.parse_args()
    work = fresh(given.work).absolute()

    def rows(cluster: Cluster | None) -> Iterator[Row]:
        for lines in given.lines:
            yield from pages(work / f"{lines}-lines", cluster, lines)
        for files in given.files:
            yield from uploads(work / f"{files}-files", cluster, files)
        if not given.no_round:
            yield from speech(work / "speech", cluster, corpus_of(given))

    with stack(given.stack) as cluster:
        print_table(["Feature: CPU time (times its floor)", "Floor", *INTERFACES], rows(cluster))


if __name__ == "__main__":
    main()
