"""Lexicons as Kaldi, CMUdict and MFA write them, and as spreadsheets save them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from gleaner_engine.corpus.normalising import Normaliser, is_event
from gleaner_engine.corpus.table import SEPARATORS, find_header, rows, rows_below
from gleaner_engine.corpus.utterance import Pronunciation
from gleaner_engine.errors import InputError

_FIELDS = {
    "word": ("word", "words", "headword", "orthography", "spelling", "grapheme", "graphemes", "lexeme"),
    "units": (
        *("pronunciation", "pronunciations", "pron", "phones", "phonemes", "units", "ipa", "arpabet"),
        *("phonetic", "transcription"),
    ),
}
_COMMENT = re.compile(r"^\s*(;;;|#|//).*|\s#\s+[a-z]{3}.*")
_VARIANT = re.compile(r"\(\d+\)$")
_DECIMAL = re.compile(r"\d*[.,]\d+([eE][-+]?\d+)?|\d[eE]-\d+")
_TITLES_WITHIN = 3


class _Line(NamedTuple):
    number: int
    word: str
    units: tuple[str, ...]


def read_lexicon(lines: Sequence[str], normalise: Normaliser) -> tuple[list[Pronunciation], list[int]]:
    """The distinct pronunciations, and the numbers of the lines that hold none.

    A file that gives hardly any word units is a word list, and its pronunciations are empty.
    """
    parsed = _parse([_COMMENT.sub("", unicodedata.normalize("NFC", line)) for line in lines])
    is_word_list = 10 * sum(not line.units for line in parsed) > 9 * len(parsed)
    titles = 0 if is_word_list else _titles(parsed)
    skipped = [line.number for line in parsed[:titles]]
    found: dict[Pronunciation, None] = {}
    for line in _without_weights(parsed[titles:]):
        word = normalise.word(_VARIANT.sub("", line.word))
        if word and bool(line.units) != is_word_list:
            found[Pronunciation(word, line.units)] = None
        elif not is_event(line.word):
            skipped.append(line.number)
    if not found:
        raise InputError("It holds no pronunciations. Each line needs a word, then its units: cat K AE T.")
    if 2 * sum(len(own.units) == 1 and len(own.units[0]) > 3 for own in found) > len(found):
        raise InputError("Most of its pronunciations are in one piece. Put spaces between units: cat k æ t.")
    return list(found), skipped


def _parse(lines: Sequence[str]) -> list[_Line]:
    if header := find_header(lines, _FIELDS, "word", "units"):
        word, units = header.columns["word"], header.columns["units"]
        # Units may have a cell each, under no heading.
        end = next((at for at in range(units + 1, len(header.names)) if header.names[at]), None)
        return [
            _line(number, "".join(cells[word : word + 1]), cells[units:end])
            for number, cells in rows_below(lines, header)
        ]
    filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    separator = max(SEPARATORS, key=lambda own: sum(own in line for _, line in filled))
    if 2 * sum(separator in line for _, line in filled) <= len(filled):
        return [_spaced(number, line) for number, line in filled]
    table = [(number, [cell for cell in cells if cell]) for number, cells in rows(lines, separator)]
    if 4 * sum(_has_other_columns(cells) for _, cells in table) > len(table):
        raise InputError("It has more columns than two. Add a header that names word and pronunciation.")
    return [
        _spaced(number, cells[0])
        if len(cells) == 1 and separator == "\t"
        else _line(number, cells[0], cells[1:])
        for number, cells in table
    ]


def _has_other_columns(cells: list[str]) -> bool:
    """A cell of several units is the whole pronunciation, so another beside it must be something else."""
    rest = [cell for cell in cells[1:] if not (_DECIMAL.fullmatch(cell) or cell in ("0", "1"))]
    return len(rest) > 1 and any(" " in cell for cell in rest)


def _spaced(number: int, line: str) -> _Line:
    word, *units = line.split()
    return _line(number, word, units)


def _line(number: int, word: str, cells: Sequence[str]) -> _Line:
    units = " ".join(cells)
    if units[:1] + units[-1:] in ("//", "[]"):
        units = units[1:-1]
    return _Line(number, word, tuple(units.split()))


def _titles(lines: list[_Line]) -> int:
    """How many lines at the top are a title: they have a "unit" as long as a word, that no other line has."""
    uses = Counter(unit for line in lines for unit in set(line.units))
    count = 0
    for line in lines[: min(_TITLES_WITHIN, len(lines) - 1)]:
        if line.units and not any(uses[unit] == 1 and re.search(r"[^\W_]{4}", unit) for unit in line.units):
            break
        count += 1
    return count


def _without_weights(lines: list[_Line]) -> list[_Line]:
    """Kaldi and MFA may put probabilities before the units. A bare 1 is one only where all lines have one."""
    has_weights = all(
        line.units[0] == "1" or _DECIMAL.fullmatch(line.units[0]) for line in lines if line.units
    )

    def units_of(line: _Line) -> tuple[str, ...]:
        for at, unit in enumerate(line.units):
            if not (_DECIMAL.fullmatch(unit) or (has_weights and unit in ("0", "1") and at < 4)):
                return line.units[at:]
        return ()

    return [_Line(line.number, line.word, units_of(line)) for line in lines]
