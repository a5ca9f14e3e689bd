"""Ten times the text and ten times the vocabulary at once: each command's time and memory, and each stage's.

The speech is the corpus's, with three minutes of its pool. The words are made from those of `--words`.
"""

import gc
import sys
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from benchmarks.harness import fresh, parser, print_table, resources
from benchmarks.made_up_text import write_resources
from benchmarks.measuring import GLEANER, Measured, measured
from gleaner.inputs import Inputs, read_inputs
from gleaner_engine.corpus.lexicon_file import read_lexicon
from gleaner_engine.corpus.normalising import normalise
from gleaner_engine.corpus.text_file import read_lines
from gleaner_engine.corpus.utterance import Corpus
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.folder_blobs import FolderBlobs
from gleaner_engine.language.found_text import Sieve
from gleaner_engine.language.interpolation import interpolate
from gleaner_engine.language.kneser_ney import estimate
from gleaner_engine.language.open_vocabulary import estimate_open_vocabulary
from gleaner_engine.language.queries import queries_for
from gleaner_engine.model import dump_model, load_model
from gleaner_engine.recipes.language import given_pronunciations, pronounced, sentences
from gleaner_engine.search.hmm_recognizer import HmmRecognizer
from gleaner_engine.search.look_ahead import build_look_ahead
from gleaner_engine.search.phone_graph import prefix_tree
from gleaner_engine.search.recognizer import recognize_all
from gleaner_engine.search.state_graph import Expander

T = TypeVar("T")
TARGET = 11
_WORDS_AN_ENTRY = 50
_FLOOR = "Floor: `Counter(text.split())`"


def commands(corpus: Path, folder: Path, encoder: str) -> dict[str, Measured]:
    text, clip, seed = folder / "text.txt", min((corpus / "pool").glob("*.opus")), corpus / "seed"
    run: list[object] = ["run", "--seed", seed, "--dev", corpus / "dev", "--pool", corpus / "pool"]
    run += ["--text", text, "--rounds", 1, "--set", "hours=0.05", "--threads", 1]
    hmm, ctc = [*run, "--recipe", "hmm"], [*run, "--encoder", encoder, "--set", "effort=0.05"]
    listed, partial = (["--lexicon", folder / f"{own}.txt"] for own in ("lexicon", "partial"))
    wanted: dict[str, list[object]] = {
        "`run`, `hmm`, no lexicon": [*hmm, "--out", folder / "spelled"],
        "`run`, `hmm`, a lexicon": [*hmm, *listed, "--out", folder / "listed"],
        "`run`, `hmm`, a lexicon of half the words": [*hmm, *partial, "--out", folder / "partial"],
        "`transcribe` of one clip, `hmm`": ["transcribe", folder / "listed" / "final.model", clip],
        "`run`, `encoder`": [*ctc, *listed, "--out", folder / "encoder"],
        "`transcribe` of one clip, `encoder`": ["transcribe", folder / "encoder" / "final.model", clip],
        "`queries`": ["queries", "--seed", seed, "--text", text],
        "`sift`": ["sift", "--seed", seed, text],
    }
    environment = {"GLEANER_CACHE_DIR": folder.parent / "cache"}
    return {name: measured([*GLEANER, *command], environment) for name, command in wanted.items()}


def stages(corpus: Path, folder: Path, peer: Path | None) -> dict[str, float]:
    """CPU seconds. It reads the model that `commands` made."""
    blobs, seconds = FolderBlobs(folder / "blobs"), dict[str, float]()

    def timed(name: str, work: Callable[[], T]) -> T:
        gc.collect()
        began, result = time.process_time(), work()
        seconds[name] = time.process_time() - began
        return result

    def read(inputs: Inputs) -> Corpus:
        return read_inputs(inputs, blobs, folder / "scratch", 1, ()).corpus

    timed(_FLOOR, lambda: Counter((folder / "text.txt").read_text(encoding="utf-8").split()))
    speech, nothing = (
        read(Inputs(corpus / "seed", None, corpus / "dev", [], [])),
        Inputs(None, None, None, [], []),
    )
    texts = timed(
        "Reading and normalising", lambda: read(replace(nothing, texts=resources(folder, "text")))
    ).texts
    timed("Reading the lexicon", lambda: read(replace(nothing, lexicons=resources(folder, "lexicon"))))
    half = list(given_pronunciations(read(replace(nothing, lexicons=resources(folder, "partial"))), blobs))
    text = timed("Numbering the words", lambda: sentences(replace(speech, texts=texts), blobs))
    model = timed("Counting and Kneser-Ney, a trigram", lambda: estimate(text, text.symbols, 3))
    if peer:
        lines = "".join(f"<s> {' '.join(own)} </s>\n" for own in text)
        (folder / "peer.txt").write_text(lines, encoding="utf-8")
        command = [
            peer,
            f"-tr={folder / 'peer.txt'}",
            "-n=3",
            "-lm=wb",
            "-ps=no",
            f"-obin={folder / 'peer.lm'}",
        ]
        seconds["Peer of those two: IRSTLM, Witten-Bell"] = measured(command).cpu_seconds
    seed = [own.words for own in speech.seed]
    timed("Interpolation", lambda: interpolate([model, estimate(seed, text.symbols, 3)], np.full(2, 0.5)))
    timed("The open vocabulary", lambda: estimate_open_vocabulary(text).table)
    timed("Letter-to-sound", lambda: pronounced(speech, half, text.counts))
    timed("Sifting", lambda: Sieve(text.only(np.s_[:2000])).sift_each([text]))
    timed("Queries", lambda: queries_for(seed, text))

    loaded = timed(
        "Loading a model", lambda: load_model((folder / "listed" / "final.model").read_bytes(), "It")
    )
    timed("Saving it", lambda: dump_model(loaded))
    own = loaded.recognizer
    assert isinstance(own, HmmRecognizer)
    hmm_set, ids = own.acoustic.hmm_set, own.language_model.ids
    graph = timed("The prefix tree", lambda: Expander(hmm_set).expand(prefix_tree(own.lexicon, hmm_set)))
    symbols = np.array([ids[entry.word] for entry in own.lexicon.entries], np.int32)
    timed("Look-ahead", lambda: build_look_ahead(graph, own.language_model, symbols))
    cache = FeatureCache(blobs, folder.parent / "cache", 10**10)
    for utterances in (speech.dev[:1], speech.dev):  # The first builds the network.
        timed("Searching dev", lambda: list(recognize_all(own, utterances, cache, 1)))  # noqa: B023
    return seconds


def main() -> None:
    arguments = parser(__doc__, corpora=1)
    arguments.add_argument("--words", type=Path, required=True, help="a lexicon in the corpus's phones")
    arguments.add_argument("--vocabulary", type=int, default=200_000, help="the larger one")
    arguments.add_argument("--encoder", default="fast")
    arguments.add_argument("--peer", type=Path, help="IRSTLM's `tlm`")
    given = arguments.parse_args()
    gc.set_threshold(50_000)  # As the command does.
    [corpus], work = given.corpora, fresh(given.work)
    files = (*resources(corpus, "lexicon"), given.words)
    real = [entry for path in files for entry in read_lexicon(read_lines(path), normalise)[0]]
    sizes, results = (given.vocabulary // 10, given.vocabulary), []
    for vocabulary in (0, *sizes):  # The first compiles the kernels, and stores the features.
        folder = work / str(vocabulary)
        write_resources(folder, real, vocabulary, _WORDS_AN_ENTRY * (vocabulary or len(real)))
        results.append((commands(corpus, folder, given.encoder), stages(corpus, folder, given.peer)))
    _, (small, small_stages), (large, large_stages) = results

    names = [f"{_WORDS_AN_ENTRY * own:,} words of {own:,}" for own in sizes]
    ratios = {name: large[name].cpu_seconds / small[name].cpu_seconds for name in small}
    costs = {
        name: [
            f"{own[name].cpu_seconds:.1f} s, {own[name].peak_bytes / 1e6:,.0f} MB" for own in (small, large)
        ]
        for name in small
    }
    print_table(["Command", *names, "Times"], ([own, *costs[own], f"{ratios[own]:.1f}"] for own in small))
    print()
    pairs = ((name, small_stages[name], own) for name, own in large_stages.items())
    print_table(
        ["Stage, CPU seconds", *names, "Times"],
        ([name, f"{less:.2f}", f"{more:.2f}", f"{more / less:.1f}"] for name, less, more in pairs),
    )
    sys.exit(max(ratios.values()) > TARGET)


if __name__ == "__main__":
    main()
