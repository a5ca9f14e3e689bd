"""Word and character errors against people's transcripts."""

from collections.abc import Iterable, Sequence

from rapidfuzz.distance import Levenshtein

from gleaner_engine.card import Score
from gleaner_engine.corpus.unspaced import join_words


def score(pairs: Iterable[tuple[Sequence[str], Sequence[str]]]) -> Score:
    """The errors in pairs of true and recognised words."""
    word_errors = words = character_errors = characters = 0
    for truth, guess in pairs:
        spelled = join_words(truth)
        word_errors += Levenshtein.distance(truth, guess)
        character_errors += Levenshtein.distance(spelled, join_words(guess))
        words += len(truth)
        characters += len(spelled)
    return Score(word_errors, words, character_errors, characters)


def right_words(truth: Sequence[str], guess: Sequence[str]) -> list[bool]:
    """For each recognised word, whether a cheapest alignment with the truth finds it correct."""
    right = [True] * len(guess)
    for edit in Levenshtein.editops(truth, guess):
        if edit.tag != "delete":
            right[edit.dest_pos] = False
    return right
