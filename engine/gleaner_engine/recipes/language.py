"""A corpus's lexicon and language model, from its transcripts, texts and the user's own files."""

import heapq
import io
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from functools import partial, wraps
from itertools import filterfalse
from typing import Concatenate, ParamSpec, TypeVar

from gleaner_engine import artifacts
from gleaner_engine.blobs import Blobs, Digest, read_blob
from gleaner_engine.card import Groups, Joins
from gleaner_engine.corpus.batch import Rejection
from gleaner_engine.corpus.utterance import Corpus, Pronunciation
from gleaner_engine.errors import InputError
from gleaner_engine.language.arpa import read_arpa
from gleaner_engine.language.kneser_ney import estimate
from gleaner_engine.language.lexicon import Lexicon, lexicon_of, recoding, spell
from gleaner_engine.language.ngram import SPECIAL_SYMBOLS, NgramModel
from gleaner_engine.language.text import Text, joined, read_text, text_of

P = ParamSpec("P")
R = TypeVar("R")
Guess = Callable[[str], tuple[str, ...]]

_MOST_GUESSED = 20_000
"""Of the texts' words that a lexicon lacks. The rarer ones of a large text are mostly typos."""


@dataclass(frozen=True)
class Language:
    lexicon: Lexicon
    model: NgramModel
    warnings: tuple[Rejection, ...]
    guess: Guess
    """For a word that the lexicon lacks."""

    def units_of(self, word: str) -> tuple[str, ...]:
        """One way to say a word, which may be new. Nothing if it can't be said."""
        if ways := self.lexicon.pronunciations.get(word):
            return ways[0]
        units = self.guess(word)
        return units if set(units) <= set(self.lexicon.units) else ()

    def recoded(self, groups: Groups, joins: Joins = ()) -> "Language":
        recode = recoding(groups, joins)
        lexicon = lexicon_of(Pronunciation(own.word, recode(own.units)) for own in self.lexicon.entries)
        return replace(self, lexicon=lexicon, guess=lambda word: recode(self.guess(word)))


@dataclass(frozen=True)
class Pronounced:
    """A `Language` before it has a model."""

    lexicon: Lexicon
    guess: Guess
    warnings: tuple[Rejection, ...] = ()

    def with_model(self, model: NgramModel) -> Language:
        return Language(self.lexicon, model, self.warnings, self.guess)


def remembered(
    build: Callable[Concatenate[Corpus, Blobs, P], R],
) -> Callable[Concatenate[Corpus, Blobs, P], R]:
    """The last result is kept, so that a round's many steps read and count a large text once."""
    last: dict[object, R] = {}
    lock = threading.Lock()

    @wraps(build)
    def recall(corpus: Corpus, blobs: Blobs, /, *args: P.args, **kwargs: P.kwargs) -> R:
        with lock:
            if (key := (corpus, args, *kwargs.items())) not in last:
                last.clear()
                last[key] = build(corpus, blobs, *args, **kwargs)
            return last[key]

    return recall


@remembered
def language_of(corpus: Corpus, blobs: Blobs, order: int) -> Language:
    """Nothing from the dev set goes into it."""
    given, text = given_language_model(corpus, blobs), sentences(corpus, blobs)
    words = text.counts + Counter(given.symbols[len(SPECIAL_SYMBOLS) :]) if given else text.counts
    said = pronounced(corpus, list(given_pronunciations(corpus, blobs)), words)
    known = said.lexicon.pronunciations
    if given and given.ids.keys().isdisjoint(known):
        raise InputError("The ARPA model has no word that can be said. Check that it is for this language.")
    return said.with_model(given or estimate(text, known, order))


def pronounced(corpus: Corpus, listed: Sequence[Pronunciation], words: Counter[str]) -> Pronounced:
    """The listed words and the counted ones, with a warning for each seed utterance that has others.

    A word with no pronunciation is said by letter-to-sound, or as it is spelled if none has one.
    """
    given = lexicon_of(listed)
    known = given.pronunciations
    if known and not any(word in known for utterance in corpus.seed for word in utterance.words):
        first = corpus.seed[0]
        raise InputError(
            f"The lexicon has none of the seed's words, such as {first.words[0]!r} in {first.audio}. "
            "Check that it is for this language, or leave it out to say words as they are spelled."
        )
    guess = given.guess if known else _by_spelling(corpus)
    spoken = (word for utterance in corpus.seed for word in utterance.words)
    lexicon = completed(given, words, guess, {*spoken, *(entry.word for entry in listed)})

    def lack(word: str) -> str:
        ways = lexicon.pronunciations.get(word)
        return f"{word!r} (taken to be {' '.join(ways[0])})" if ways else f"{word!r} (not trained on)"

    expected = known or lexicon.pronunciations
    warnings = tuple(
        Rejection(utterance.audio, f"The lexicon lacks {', '.join(missing)}.")
        for utterance in corpus.seed
        if (missing := [lack(word) for word in dict.fromkeys(utterance.words) if word not in expected])
    )
    return Pronounced(lexicon, guess, warnings)


def completed(given: Lexicon, words: Counter[str], guess: Guess, needed: Set[str] = frozenset()) -> Lexicon:
    """With guesses for the `needed` words that it lacks, and the commonest others: all, if it has none."""
    known = given.pronunciations.keys()
    unlisted = list(words.keys() - known)
    if known:
        unlisted = heapq.nsmallest(_MOST_GUESSED, unlisted, key=lambda word: (-words[word], word))
    if not (wanted := {*unlisted, *needed} - known):
        return given
    return lexicon_of([*given.entries, *(Pronunciation(word, guess(word)) for word in wanted)])


def sentences(corpus: Corpus, blobs: Blobs) -> Text:
    """The seed's transcripts, then the lines of the texts."""
    return joined([text_of(utterance.words for utterance in corpus.seed), *texts(corpus, blobs)])


def texts(corpus: Corpus, blobs: Blobs) -> list[Text]:
    """A line that is a dev transcript is left out: it would flatter the model."""
    is_dev = _dev_lines(corpus).__contains__
    return [read_text(b"\n".join(filterfalse(is_dev, _lines(blobs, own)))) for own in corpus.texts]


def text_warnings(corpus: Corpus, blobs: Blobs) -> list[Rejection]:
    warnings = []
    dev = _dev_lines(corpus)
    if count := sum(line in dev for digest in corpus.texts for line in _lines(blobs, digest)):
        reason = f"{count} lines are transcripts of dev or held-out audio, so they are left out."
        warnings.append(Rejection("The texts", reason))
    if corpus.arpa:
        reason = (
            "It is used in place of word n-grams from the seed and the texts. If it was made from "
            "transcripts of dev or held-out audio, the scores and the promised error are too low."
        )
        warnings.append(Rejection("The ARPA model", reason))
    return warnings


def _dev_lines(corpus: Corpus) -> set[bytes]:
    return {" ".join(utterance.words).encode() for utterance in corpus.dev if utterance.words}


def _lines(blobs: Blobs, text: Digest) -> list[bytes]:
    return read_blob(blobs, text).splitlines()


def given_pronunciations(corpus: Corpus, blobs: Blobs) -> Iterator[Pronunciation]:
    for digest in corpus.lexicons:
        yield from artifacts.load(blobs, list[Pronunciation], digest)


def given_language_model(corpus: Corpus, blobs: Blobs) -> NgramModel | None:
    if corpus.arpa is None:
        return None
    with io.TextIOWrapper(blobs.open(corpus.arpa), "utf-8") as lines:
        return read_arpa(lines, "The ARPA model", str)  # Its words were normalised when it came in.


def _by_spelling(corpus: Corpus) -> Guess:
    """Only words whose letters all occur in the seed. There is no audio to learn the others from."""
    spelled = partial(spell, digraphs=corpus.digraphs)
    heard = {unit for utterance in corpus.seed for word in utterance.words for unit in spelled(word).units}
    return lambda word: units if heard.issuperset(units := spelled(word).units) else ()
