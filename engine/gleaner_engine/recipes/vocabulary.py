"""The open vocabulary of a corpus, which every CTC recogniser of it searches."""

from collections.abc import Sequence

from gleaner_engine.blobs import Blobs
from gleaner_engine.corpus.utterance import Corpus
from gleaner_engine.language.open_vocabulary import OpenVocabulary, estimate_open_vocabulary
from gleaner_engine.language.text import Sentence
from gleaner_engine.recipes.language import given_language_model, given_pronunciations, remembered, sentences


def open_vocabulary_of(corpus: Corpus, blobs: Blobs, guessed: Sequence[Sequence[str]] = ()) -> OpenVocabulary:
    """`guessed` are a model's transcripts. They count only if the corpus has no sentence of its own."""
    is_needed = guessed and not sentences(corpus, blobs)
    return _estimated(corpus, blobs, tuple(map(tuple, guessed)) if is_needed else ())


@remembered
def _estimated(corpus: Corpus, blobs: Blobs, guessed: tuple[Sentence, ...]) -> OpenVocabulary:
    words = {entry.word for entry in given_pronunciations(corpus, blobs)}
    text = guessed or sentences(corpus, blobs)
    return estimate_open_vocabulary(text, words, given_language_model(corpus, blobs))
