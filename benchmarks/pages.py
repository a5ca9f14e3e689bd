"""Every page, filter and summary in a project of a million utterances, against one of ten thousand."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, suppress

import numpy as np
import psutil

from benchmarks.deployment import Deployment, parser, stack
from benchmarks.harness import fresh, print_table
from benchmarks.made_up_project import BATCH_UTTERANCES, SPEAKER_UTTERANCES, fill

TARGET = 2.0
_TURNS, _REPEATS = 3, 6


def paths(utterances: int) -> Iterator[tuple[str, str]]:
    """A name, and a path under the project. Where a filter names something, it is the last of its kind."""
    batch, speaker = utterances // BATCH_UTTERANCES, f"speaker {utterances // SPEAKER_UTTERANCES - 1}"
    near_the_end = utterances - 300
    yield "Project summary", ""
    yield "Promise", "/promise"
    yield "Models", "/models"
    yield "Jobs", "/jobs?limit=10"
    yield "Rounds", "/rounds"
    yield "Speakers", "/speakers?limit=50"
    yield "One speaker", f"/speakers/{speaker}"
    yield "A word that 1% of lines have", "/hits?word=okondzi&origin=machine"
    yield "The same, among the unlikely", f"/hits?word=okondzi&cursor={batch + 1}-900000-0"
    yield "A word that is only ever nearly spelled", "/hits?word=okondzia&origin=machine"
    yield "A word that no line has", "/hits?word=zzzzzzzzz"
    yield "A text that all lines have", "/search?text=or&limit=50"
    yield "A text that no line has", "/search?text=zzz"
    for name in ("curve", "coverage", "doubts"):
        yield name.capitalize(), f"/{name}"
    for name, query in {
        "first page": "",
        "a page near the end": f"cursor={batch + 1}-{near_the_end}",
        "selected": "selected=true",
        "selected, by word": "selected=true&level=word",
        "not selected, by word": "selected=false&level=word",
        "selected at 2% error": "selected=true&max_error=0.02&limit=50",
        "selected at 2% error, by word": "selected=true&level=word&max_error=0.02&limit=50",
        "the 1% least confident": "max_confidence=0.01&limit=50",
        "the 0.7% most confident": "min_confidence=0.993&limit=50",
        "the 100 most confident": f"min_confidence={1 - 100 / utterances}&limit=50",
        "a confidence that none has": "min_confidence=1",
        "speaker": f"speaker={speaker}",
        "batch": f"batch={batch}",
        "recording": f"recording={utterances}",
        "speaker, batch and confidence": f"speaker={speaker}&batch={batch}&min_confidence=0.5",
        "batch and the 0.7% most confident": f"batch={batch}&min_confidence=0.993",
        "origin human": "origin=human",
    }.items():
        yield f"Transcripts: {name}", f"/transcripts?{query}"
    for kind in ("utterances", "recordings"):
        for name, query in {
            "first page": "",
            "a page near the end": f"cursor={near_the_end}",
            "speaker": f"speaker={speaker}",
            "batch": f"batch={batch}",
            **({"the end of dev": "role=dev&cursor=1900"} if kind == "utterances" else {}),
        }.items():
            yield f"{kind.capitalize()}: {name}", f"/{kind}?{query}"


def dashboard_paths(utterances: int) -> Iterator[tuple[str, str]]:
    """The dashboard's pages, and what their scripts ask for. The made-up project has no audio."""
    batch, speaker = utterances // BATCH_UTTERANCES, f"speaker {utterances // SPEAKER_UTTERANCES - 1}"
    yield "Dashboard: the review queue", "/v1/projects/p/review?limit=8"
    for part in ("transcript", "alternatives", "selection"):
        yield f"Dashboard: a line's {part}", f"/v1/utterances/{utterances}/{part}"
    for name, path in {
        "overview": "",
        "files": "/files",
        "an upload": f"/files/{batch}",
        "rounds": "/rounds",
        "a round": f"/rounds/{batch + 1}",
        "corpus": "/corpus",
        "corpus near the end": f"/corpus?cursor={batch + 1}-{utterances - 300}",
        "corpus selected at 2% error": "/corpus?show=selected&max_error=0.02",
        "corpus of a speaker": f"/corpus?speaker={speaker}",
        "corpus by people": "/corpus?show=human",
        "corpus searched": "/corpus?text=word",
        "corpus searched in vain": "/corpus?text=nothing",
        "a word found": "/corpus/find?word=okondzi&origin=machine",
        "a word not found": "/corpus/find?word=nothing",
        "sounds": "/corpus/sounds",
        "export": "/corpus/export",
        "review": "/review",
        "check": "/review/check",
        "history": "/review/history",
        "models": "/models",
        "settings": "/settings",
    }.items():
        yield f"Dashboard: {name}", f"/dashboard/p/p{path}"


def timed(server: Deployment, path: str) -> tuple[float, float, int]:
    """The CPU seconds of the server and of any PostgreSQL, the best latency, and the items on the page."""
    databases = [own for own in psutil.Process().children(recursive=True) if own.name() == "postgres"]

    def cpu_seconds() -> float:
        total = 0.0
        for process in (server.processes[0], *databases):
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])
        return total

    before = cpu_seconds()
    responses = [server.api.get(path).raise_for_status() for _ in range(_REPEATS)]
    latency = min(response.elapsed.total_seconds() for response in responses)
    is_page = path.startswith("/dashboard")
    items = responses[0].text.count("<spoken-line") if is_page else len(responses[0].json().get("items", [0]))
    return (cpu_seconds() - before) / _REPEATS, latency, items


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--utterances", type=int, default=1_000_000)
    arguments.add_argument("--only-dashboard", action="store_true")
    given = arguments.parse_args()

    def every_path(size: int) -> Iterator[tuple[str, str]]:
        if not given.only_dashboard:
            yield from ((name, f"/v1/projects/p{path}") for name, path in paths(size))
        yield from dashboard_paths(size)

    sizes, rows, worst = (10_000, given.utterances), [], 0.0
    with stack(given.stack) as cluster, ExitStack() as running:
        servers = [running.enter_context(Deployment(fresh(given.work / str(own)), cluster)) for own in sizes]
        for server, size in zip(servers, sizes, strict=True):
            fill(server.store, size)
            server.serve(workers=0)
        for (name, few), (_, many) in zip(*map(every_path, sizes), strict=True):
            pairs = list(zip(servers, (few, many), strict=True))
            for server, path in pairs:  # The first of its kind compiles its queries.
                server.api.get(path).raise_for_status()
            turns = np.array([[timed(*pair) for pair in pairs] for _ in range(_TURNS)])
            cpu, latency = 1000 * turns[..., 0].mean(axis=0), 1000 * turns[..., 1].min(axis=0)
            worst = max(worst, cpu[1] / cpu[0])
            both = (" / ".join(f"{own:.0f}" for own in pair) for pair in (turns[0, :, 2], latency, cpu))
            rows.append((name, *both, f"{cpu[1] / cpu[0]:.2f}"))
        deletions = [
            server.api.delete("/v1/projects/p/recordings/5000").raise_for_status() for server in servers
        ]
    print(f"Each cell has {sizes[0]:,} utterances, then {sizes[1]:,}.\n")
    print_table(["Request", "Items", "Best latency (ms)", "CPU (ms)", "Ratio of CPU"], rows)
    print(f"\nThe worst ratio is {worst:.2f}. The target is {TARGET}.")
    seconds = " and ".join(f"{response.elapsed.total_seconds():.1f}" for response in deletions)
    print(f"Deleting a recording, which is no page, took {seconds} s.")
    sys.exit(int(worst > TARGET))


if __name__ == "__main__":
    main()
