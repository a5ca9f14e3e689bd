"""Finding the pieces of a long transcript in what its author typed. It imports without numba."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate

import regex

from gleaner_engine.blobs import Digest, digest_of
from gleaner_engine.corpus.normalising import Normaliser
from gleaner_engine.corpus.unspaced import UNSPACED

_OPENING = r"[\p{Ps}\p{Pi}]"
_TOKEN = regex.compile(rf"{_OPENING}*[{UNSPACED}]\p{{M}}*(?:(?!{_OPENING})\p{{P}})*|[^\s{UNSPACED}]+")
"""A word or an unspaced character, with its punctuation."""


def letters_digest(text: str) -> Digest:
    """Of normalised text, however its words were set apart."""
    return digest_of(text.replace(" ", "").encode())


def pieces_as_typed(typed: str, normalise: Normaliser, pieces: Sequence[str]) -> list[str]:
    """Each normalised piece with its capitals, punctuation and notes. The pieces are in the text's order.

    One that starts or ends inside something typed without a space stays as it is.
    """
    blanked, place = typed, 0
    for note in normalise.notes(typed):  # Blanked first, since a note may hold spaces.
        if (found := blanked.find(note, place)) >= 0:
            blanked, place = blanked[:found] + " " * len(note) + blanked[found + len(note) :], found
    tokens = list(_TOKEN.finditer(blanked))
    spelled = [normalise(token[0]).replace(" ", "") for token in tokens]
    letters, ends, place, found_pieces = "".join(spelled), list(accumulate(map(len, spelled))), 0, []
    for piece in pieces:
        wanted, own = piece.replace(" ", ""), piece
        if (start := letters.find(wanted, place)) >= 0:
            place = start + len(wanted)
            first, last = tokens[bisect_right(ends, start)], tokens[bisect_left(ends, place)]
            own = " ".join(typed[first.start() : last.end()].split())
        found_pieces.append(own if normalise(own).replace(" ", "") == wanted else piece)
    return found_pieces
