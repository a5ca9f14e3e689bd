"""`gleaner find` and `gleaner check`."""

import json
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from gleaner.inputs import MOST_LISTED, Inputs, read_inputs
from gleaner.kept_corpus import KeptCorpus, kept_corpus
from gleaner.local_runner import LocalRunner
from gleaner.out_folder import OutFolder
from gleaner.terminal import listed, say
from gleaner_engine import artifacts
from gleaner_engine.corpus.keeping import keeping_in
from gleaner_engine.corpus.normalising import Normaliser, Normalising
from gleaner_engine.corpus.unspaced import join_words
from gleaner_engine.corpus.utterance import Utterance
from gleaner_engine.errors import InputError
from gleaner_engine.features.cache_settings import cache_budget_bytes, cache_dir
from gleaner_engine.folder_blobs import FolderBlobs
from gleaner_engine.lines import excerpt
from gleaner_engine.recipes.runner import Json, Workspace
from gleaner_engine.search.spotting import SURE, as_whole_words, matches, places, proxies, wanted_text
from gleaner_engine.transcript import Hypothesis


def print_hits(folder: Path, word: str, min_score: float, normalising: Normalising) -> None:
    wanted = wanted_text(word, Normaliser(normalising))
    with kept_corpus(OutFolder(folder), (), folder) as kept:
        if kept.run.hypotheses is None:
            raise InputError(f"{folder} is from a release that kept no rivals of its words. Run it again.")
        hits = [*_written(kept, wanted), *_heard(kept, kept.run.hypotheses, wanted, min_score)]
    for hit in sorted(hits, key=lambda own: -own["score"]):
        print(json.dumps(hit, ensure_ascii=False))


def _written(kept: KeptCorpus, wanted: str) -> Iterator[Json]:
    for recording in kept.recordings(kept.run.max_error):
        for line in recording.lines:
            if (
                line.confidence is None
                and as_whole_words(wanted) in f" {join_words(line.normalised.split())} "
            ):
                where = excerpt(Utterance(line.span, recording.audio, line.speaker), line.text)
                yield where | {"origin": "human", "score": 1.0, "places": []}


def _heard(kept: KeptCorpus, shards: tuple[str, ...], wanted: str, min_score: float) -> Iterator[Json]:
    def pool() -> Iterator[Hypothesis]:
        return (own for shard in shards for own in artifacts.load(kept, list[Hypothesis], shard))

    letters = Counter(letter for own in pool() for token in own.tokens for letter in token.word)
    weights = proxies(wanted, "".join(letter for letter, _ in letters.most_common()))
    for hypothesis in pool():
        if found := places(own for own in matches(hypothesis, weights) if own.score >= min_score * SURE**2):
            where = excerpt(hypothesis.utterance, hypothesis.text)
            yield where | {"origin": "machine", "score": found[0]["score"], "places": found}


def print_doubts(inputs: Inputs, encoder: str | None, threads: int) -> None:
    # Imported here so that finding a word loads no numba.
    from gleaner_engine.recipes.catalog import execute
    from gleaner_engine.recipes.checking import check_transcripts

    home, budget_bytes = cache_dir(), cache_budget_bytes()
    with tempfile.TemporaryDirectory(prefix="gleaner-") as name, keeping_in(home, budget_bytes) as keeping:
        blobs = FolderBlobs(Path(name, "blobs"))
        read = read_inputs(inputs, blobs, Path(name), threads, (), keeping)
        if read.rejected:
            say("Refused:", *listed([rejection for _, rejection in read.rejected], MOST_LISTED))
        workspace = Workspace(blobs, home, budget_bytes, threads, lambda _: None)
        checked = check_transcripts(
            LocalRunner(Path(name, "done"), workspace, execute), blobs, read.corpus, encoder
        )
    if checked.too_long:
        say(f"Not checked, since they last over 30 seconds: {checked.too_long} lines.")
    typed = {entry.utterance.span: entry.text_as_typed for entry in read.entries}
    for doubt in checked.doubts:
        where = excerpt(doubt.utterance, typed[doubt.utterance.span] or "")
        print(json.dumps(where | doubt.finding(), ensure_ascii=False))
