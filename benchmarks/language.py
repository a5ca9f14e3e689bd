"""What letter-to-sound, interpolation and the sieve for found text each gain.

Found text is made of the second half of the corpus's text, twice, and the files given as `--other`.
"""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

from benchmarks.harness import parser, print_table
from benchmarks.steps import prepared_plan
from gleaner_engine.corpus.normalising import normalise
from gleaner_engine.language.found_text import Sieve
from gleaner_engine.language.interpolation import interpolate, known_costs, mixture_weights
from gleaner_engine.language.kneser_ney import estimate
from gleaner_engine.language.letter_to_sound import learn_letter_to_sound
from gleaner_engine.language.lexicon import Lexicon, lexicon_of
from gleaner_engine.language.text import Sentence
from gleaner_engine.recipes.gmm_systems import Build, Builder
from gleaner_engine.recipes.hmm import train_hmm
from gleaner_engine.recipes.language import given_pronunciations, pronounced, texts
from gleaner_engine.recipes.parameters import HmmParameters
from gleaner_engine.recipes.stored import feature_cache
from gleaner_engine.search.hmm_recognizer import HmmRecognizer
from gleaner_engine.search.recognizer import recognize_all
from gleaner_engine.search.tuning import score_lattices, tune_weights

_FOLDS, _ORDER = 5, 4


def folds_of(lexicon: Lexicon) -> list[set[str]]:
    words = random.Random(0).sample(sorted(lexicon.pronunciations), len(lexicon.pronunciations))
    return [set(words[fold::_FOLDS]) for fold in range(_FOLDS)]


def pronunciation_row(lexicon: Lexicon) -> list[str]:
    """Each word is scored against the nearest of its pronunciations."""
    scored = []
    for held_out in folds_of(lexicon):
        rules = learn_letter_to_sound([entry for entry in lexicon.entries if entry.word not in held_out])
        for word in held_out:
            ways, guess = lexicon.pronunciations[word], rules.units_of(word)
            scored.append(min((Levenshtein.distance(guess, way), len(way)) for way in ways))
    wrong, units = np.array(scored).T
    return [f"{len(scored)}", f"{100 * np.mean(wrong == 0):.1f}", f"{100 * wrong.sum() / units.sum():.1f}"]


def decoding_rows(builder: Builder, recognizer: HmmRecognizer, whole: Lexicon) -> Iterator[list[str]]:
    """The acoustic and language models stay the same."""
    held_out = folds_of(whole)[0]
    rest = [entry for entry in whole.entries if entry.word not in held_out]
    lexicons = {
        "Whole": whole,
        "Without a fifth of its words": lexicon_of(rest),
        "Those by letter-to-sound": pronounced(builder.corpus, rest, Counter(held_out)).lexicon,
    }
    for name, lexicon in lexicons.items():
        cache = feature_cache(builder.workspace)
        heard = dict(recognize_all(replace(recognizer, lexicon=lexicon), builder.corpus.dev, cache, 1))
        graded = list(heard.values()), [utterance.words for utterance in heard]
        score = score_lattices(*graded, tune_weights(*graded, recognizer.weights, 0.5))
        yield [name, f"{score.wer:.1f} / {score.cer:.1f}"]


def text_rows(builder: Builder, text: list[Sentence], other: list[Sentence]) -> Iterator[list[str]]:
    """Every model knows the same words, so that perplexities compare."""
    seed, dev = ([own.words for own in part] for part in (builder.corpus.seed, builder.corpus.dev))
    own, near = text[: len(text) // 2], text[len(text) // 2 :]
    found = [*near, *other, *near]
    [sifted] = Sieve(seed).sift_each([found], own)
    words = {word for sentence in (*seed, *text) for word in sentence}

    def row(name: str, *sources: Sequence[Sentence]) -> list[str]:
        models = [estimate(source, words, _ORDER) for source in sources]
        mixed = interpolate(models, mixture_weights(np.array([known_costs(model, dev) for model in models])))
        return [name, f"{np.exp(known_costs(mixed, dev).mean()):.1f}"]

    yield row("The seed", seed)
    yield row("Seed and text, pooled", seed + own)
    yield row("Seed and text, interpolated", seed, own)
    yield row("Those and their pool, interpolated (the first model)", seed, own, seed + own)
    yield row("All found text too, pooled", seed + own + found)
    yield row("All found text too, interpolated", seed, own, found, seed + own + found)
    kept = list(sifted.kept)
    yield row("Sifted found text too (the last model)", seed, own, kept, seed + own + kept)
    for name, part in (("the corpus's", set(near) - {*seed, *own}), ("the other", set(other))):
        yield [f"Kept of {name} sentences", f"{len(part.intersection(kept))} of {len(part)}"]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--other", type=Path, nargs="*", default=[], help="other languages and domains")
    given = arguments.parse_args()
    lines = (line for path in given.other for line in path.read_text(encoding="utf-8").splitlines())
    other = [words for line in lines if (words := tuple(normalise(line).split()))]
    for folder in given.corpora:
        print(f"\n{folder.name}\n")
        plan, workspace, corpus = prepared_plan(folder, given.work)
        builder = Builder(workspace, Build("hmm", corpus.transcribed, HmmParameters()))
        if text := [line for own in texts(builder.corpus, workspace.blobs) for line in own]:
            print_table(["Language model", "Perplexity on dev"], text_rows(builder, text, other))
        if (lexicon := lexicon_of(given_pronunciations(builder.corpus, workspace.blobs))).entries:
            print_table(["Words held out", "Said exactly", "Phone errors"], [pronunciation_row(lexicon)])
            recognizer = builder.recognizer(plan.one("Training", train_hmm(builder.build)).model)
            print_table(["Lexicon", "WER / CER"], decoding_rows(builder, recognizer, lexicon))


if __name__ == "__main__":
    main()
