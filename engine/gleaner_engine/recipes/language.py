"""A corpus's lexicon and language model, from its transcripts, texts and the user's own files."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from gleaner_engine import artifacts
from gleaner_engine.blobs import Blobs
from gleaner_engine.corpus.batch import Rejection
from gleaner_engine.corpus.utterance import Corpus, Pronunciation
from gleaner_engine.errors import InputError
from gleaner_engine.language.arpa import read_arpa
from gleaner_engine.language.kneser_ney import estimate
from gleaner_engine.language.lexicon import Lexicon, lexicon_of, spell
from gleaner_engine.language.ngram import SPECIAL_SYMBOLS, NgramModel


@dataclass(frozen=True)
class Language:
    lexicon: Lexicon
    model: NgramModel
    warnings: tuple[Rejection, ...]
    is_spelled: bool
    """The user gave no pronunciations."""
    digraphs: tuple[str, ...]

    def units_of(self, word: str) -> tuple[str, ...]:
        """One way to say a word, which may be new if words are spelled. Nothing if it can't be said."""
        if ways := self.lexicon.pronunciations.get(word):
            return ways[0]
        units = spell(word, self.digraphs).units if self.is_spelled else ()
        return units if set(units) <= set(self.lexicon.units) else ()


def language_of(corpus: Corpus, blobs: Blobs, order: int) -> Language:
    """Nothing from the dev set goes into it."""
    given = given_language_model(corpus, blobs)
    listed = list(given_pronunciations(corpus, blobs))
    lexicon = lexicon_of(listed)
    is_spelled = not lexicon.entries
    if is_spelled:
        words = {word for sentence in sentences(corpus, blobs) for word in sentence}
        words |= {entry.word for entry in listed}
        lexicon = _from_spelling(corpus, words | set(given.symbols[len(SPECIAL_SYMBOLS) :] if given else ()))

    known = lexicon.pronunciations
    if not any(word in known for utterance in corpus.seed for word in utterance.words):
        first = corpus.seed[0]
        raise InputError(
            f"The lexicon has none of the seed's words, such as {first.words[0]!r} in {first.audio}. "
            "Check that it is for this language, or leave it out to say words as they are spelled."
        )
    if given and given.ids.keys().isdisjoint(known):
        raise InputError("The ARPA model has no word that can be said. Check that it is for this language.")
    warnings = tuple(
        Rejection(utterance.audio, f"The lexicon lacks {', '.join(missing)}. The other words are trained on.")
        for utterance in corpus.seed
        if (missing := [repr(word) for word in dict.fromkeys(utterance.words) if word not in known])
    )
    return Language(
        lexicon,
        given or estimate(sentences(corpus, blobs), known, order),
        warnings,
        is_spelled,
        corpus.digraphs,
    )


def sentences(corpus: Corpus, blobs: Blobs) -> Iterator[Sequence[str]]:
    """The seed's transcripts, then the lines of the texts.

    A line that is a dev transcript is left out: it would make the model look far better than it is.
    """
    yield from (utterance.words for utterance in corpus.seed)
    dev = {utterance.words for utterance in corpus.dev}
    yield from (line for line in _text_lines(corpus, blobs) if line not in dev)


def text_warnings(corpus: Corpus, blobs: Blobs) -> list[Rejection]:
    warnings = []
    dev = {utterance.words for utterance in corpus.dev}
    if count := sum(line in dev for line in _text_lines(corpus, blobs)):
        reason = f"{count} lines are transcripts of dev or held-out audio, so they are left out."
        warnings.append(Rejection("The texts", reason))
    if corpus.arpa:
        reason = (
            "It is used in place of word n-grams from the seed and the texts. If it was made from "
            "transcripts of dev or held-out audio, the scores and the promised error are too low."
        )
        warnings.append(Rejection("The ARPA model", reason))
    return warnings


def _text_lines(corpus: Corpus, blobs: Blobs) -> Iterator[tuple[str, ...]]:
    for digest in corpus.texts:
        with io.TextIOWrapper(blobs.open(digest), "utf-8") as lines:
            yield from (tuple(words) for line in lines if (words := line.split()))


def given_pronunciations(corpus: Corpus, blobs: Blobs) -> Iterator[Pronunciation]:
    for digest in corpus.lexicons:
        yield from artifacts.load(blobs, list[Pronunciation], digest)


def given_language_model(corpus: Corpus, blobs: Blobs) -> NgramModel | None:
    if corpus.arpa is None:
        return None
    with io.TextIOWrapper(blobs.open(corpus.arpa), "utf-8") as lines:
        return read_arpa(lines, "The ARPA model", str)  # Its words were normalised when it came in.


def _from_spelling(corpus: Corpus, words: set[str]) -> Lexicon:
    """The words whose letters all occur in the seed. There is no audio to learn the others from."""
    spelled = partial(spell, digraphs=corpus.digraphs)
    heard = {unit for utterance in corpus.seed for word in utterance.words for unit in spelled(word).units}
    return lexicon_of(entry for entry in map(spelled, words) if heard.issuperset(entry.units))
