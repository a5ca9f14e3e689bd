"""Searching, finding words and explaining the selection at a million utterances, against ten thousand."""

import argparse
import random
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fastapi.testclient import TestClient
from sqlalchemy import String, cast, insert, literal, select, update
from sqlalchemy.orm import Session

from benchmarks.harness import fresh, print_table
from benchmarks.made_up_project import fill
from gleaner_engine.corpus.utterance import Span, Utterance
from gleaner_engine.selection.promise import Promise
from gleaner_engine.transcript import Hypothesis, Rival, Token
from gleaner_service.keys import install_first_key
from gleaner_service.rest.app import create_app
from gleaner_store.rounds import standing_rounds
from gleaner_store.settings import Settings
from gleaner_store.store import open_store
from gleaner_store.tables.finding import SpotRow
from gleaner_store.tables.rounds import ConfidenceRow, HypothesisRow
from gleaner_workers.indexing import Indexer

TARGET = 2.0
_KEY, _FIRST_OF_THE_POOL, _REPEATS = "key-for-a-benchmark", 2001, 7
_LETTERS = "aeiouáéíóúbdfgklmnprstvwyz"
_P = "/v1/projects/p"
PATHS = {
    "Find a word that 1% of lines have": f"{_P}/hits?word=okondzi&origin=machine",
    "The same, among the unlikely": f"{_P}/hits?word=okondzi&cursor=ROUND-900000-0",
    "A word that is only ever nearly spelled": f"{_P}/hits?word=okondzia&origin=machine",
    "A word that no line has": f"{_P}/hits?word=zzzzzzzzz",
    "Search for a text that all lines have": f"{_P}/search?text=or&limit=50",
    "A text that no line has": f"{_P}/search?text=zzz",
    "Alternatives": "/v1/utterances/2051/alternatives",
    "Why a line is selected": "/v1/utterances/2051/selection",
    "Curve": f"{_P}/curve",
    "Coverage": f"{_P}/coverage",
    "Doubts": f"{_P}/doubts",
}


def index(session: Session, round_id: int, utterances: int) -> float:
    """Each line has an entry, and one in a hundred has real words. Returns the CPU seconds for one."""
    draw, ids, heard = random.Random(0), HypothesisRow.utterance_id, {}
    filler = select(literal(round_id), cast(ids // 50, String), ids % 1000 + 1, ids)
    session.execute(insert(SpotRow).from_select(["round_id", "spelling", "chance", "utterance_id"], filler))
    for key in range(_FIRST_OF_THE_POOL + 50, utterances, 100):
        words = ["okondzi", *("".join(draw.choices(_LETTERS, k=5)) for _ in range(7))]
        tokens = tuple(
            Token(own, (), 300 * n, 300 * n + 300, draw.random() ** 0.2) for n, own in enumerate(words)
        )
        rivals = (
            Rival(own.word[1:] + last, own.start_ms, own.end_ms, 0.05) for own in tokens for last in "aeio"
        )
        heard[key] = Hypothesis(Utterance(Span("", 0, 0, 3000), ""), tokens, 0.5, rivals=tuple(rivals))
        line = {"round_id": round_id, "utterance_id": key}
        timed = [[own.word, [], own.start_ms, own.end_ms] for own in tokens]
        session.execute(update(HypothesisRow), [line | {"words": timed}])
        session.execute(update(ConfidenceRow), [line | {"words": [own.confidence for own in tokens]}])
    indexer, began = Indexer(round_id, Promise((), (), 0, 0)), time.process_time()
    indexer.add(session, heard)
    indexer.finish(session)
    return (time.process_time() - began) / len(heard)


@contextmanager
def project(home: Path, utterances: int) -> Iterator[tuple[TestClient, int, float]]:
    store = open_store(Settings.model_validate({"home": home, "api_key": _KEY}))
    fill(store, utterances)
    with store.writing() as session:
        install_first_key(session, store.settings)
        round_id = standing_rounds(session, 1)[0].id
        seconds = index(session, round_id, utterances)
    headers = {"Authorization": f"Bearer {_KEY}"}
    with TestClient(create_app(store, "127.0.0.1"), "http://localhost", headers=headers) as client:
        yield client, round_id, seconds


def timed(client: TestClient, path: str) -> tuple[int, float]:
    """The items on the page, and the least CPU milliseconds that it took."""
    times = []
    for _ in range(_REPEATS):
        began, response = time.process_time(), client.get(path).raise_for_status()
        times.append(1000 * (time.process_time() - began))
    return len(response.json().get("items", [0])), min(times)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--work", type=Path, required=True)
    arguments.add_argument("--utterances", type=int, default=1_000_000)
    given, rows, worst = arguments.parse_args(), [], 0.0
    with (
        project(fresh(given.work / "few"), 10_000) as few,
        project(fresh(given.work / "many"), given.utterances) as many,
    ):
        for name, path in PATHS.items():
            items, ms = zip(
                *(timed(own, path.replace("ROUND", str(at))) for own, at, _ in (few, many)), strict=True
            )
            rows.append(
                [name, "{} / {}".format(*items), "{:.0f} / {:.0f}".format(*ms), f"{ms[1] / ms[0]:.2f}"]
            )
            worst = max(worst, ms[1] / ms[0])
    print(f"Each cell has 10,000 utterances, then {given.utterances:,}.\n")
    print_table(["Request", "Items", "CPU (ms)", "Ratio"], rows)
    print(f"\nThe worst ratio is {worst:.2f}. Indexing a line took {1000 * many[2]:.1f} ms.")
    sys.exit(worst > TARGET)


if __name__ == "__main__":
    main()
