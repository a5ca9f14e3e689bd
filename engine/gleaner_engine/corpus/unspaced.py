"""Scripts that are written without spaces, whose characters stand in for words."""

from collections.abc import Collection, Iterable, Iterator

import regex

UNSPACED = (
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Yi}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tai_Tham}\p{Tai_Le}"
    r"\p{New_Tai_Lue}\p{Tai_Viet}\p{Javanese}\p{Balinese}ー]"
)
_CHARACTER = regex.compile(rf"{UNSPACED}\p{{M}}*")
_PIECE = regex.compile(rf"{UNSPACED}\p{{M}}*|[\S--{UNSPACED}]+", regex.VERSION1)
_SPACE_WITHIN = regex.compile(rf"(?<={UNSPACED}\p{{M}}*) (?={UNSPACED})")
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
    pieces, start = _PIECE.findall(run), 0
    while start < len(pieces):
        ends = range(min(start + _LONGEST_WORD, len(pieces)), start + 1, -1) if vocabulary else ()
        end = next((end for end in ends if "".join(pieces[start:end]) in vocabulary), start + 1)
        yield "".join(pieces[start:end])
        start = end
