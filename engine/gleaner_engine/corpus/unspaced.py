"""Scripts that are written without spaces, whose characters stand in for words."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator

_SOUTH_EAST_ASIAN = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u1950-\u19df\u1a20-\u1aaf\u1b00-\u1b7f\ua980-\ua9ff\uaa60-\uaadf"
)
"""Thai, Lao, Myanmar, Khmer, the Tai scripts, Balinese and Javanese."""
_EAST_ASIAN = (
    "\u3005-\u3007\u3041-\u30ff\u3400-\u9fff\ua000-\ua48f\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
)
"""Han, kana and Yi."""
UNSPACED = _SOUTH_EAST_ASIAN + _EAST_ASIAN
"""Ranges for a character class."""

_CHARACTER = re.compile(f"[{UNSPACED}]")
_PIECE = re.compile(f"[{UNSPACED}]|[^{UNSPACED}]+")
_SPACE_WITHIN = re.compile(f"(?<=[{UNSPACED}]) (?=[{UNSPACED}])")
_LONGEST_WORD = 16
"""In characters, each with its marks."""


def has_unspaced(text: str) -> bool:
    return not text.isascii() and _CHARACTER.search(text) is not None


def split_words(text: str, vocabulary: Collection[str] = ()) -> str:
    """Normalised text with spaces after each unspaced character, or the longest word known there."""
    if not has_unspaced(text):
        return text
    return " ".join(word for run in text.split() for word in _words(run, vocabulary))


def join_words(words: Iterable[str]) -> str:
    """As it would be written: with no space between two characters of an unspaced script."""
    text = " ".join(words)
    return _SPACE_WITHIN.sub("", text) if has_unspaced(text) else text


def _words(run: str, vocabulary: Collection[str]) -> Iterator[str]:
    pieces: list[str] = []
    for piece in _PIECE.findall(run):
        if pieces and unicodedata.category(piece[0]).startswith("M"):
            pieces[-1] += piece
        else:
            pieces.append(piece)
    start = 0
    while start < len(pieces):
        ends = range(min(start + _LONGEST_WORD, len(pieces)), start + 1, -1) if vocabulary else ()
        end = next((end for end in ends if "".join(pieces[start:end]) in vocabulary), start + 1)
        yield "".join(pieces[start:end])
        start = end
