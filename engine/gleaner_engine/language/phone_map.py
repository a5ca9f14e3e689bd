"""The user's phone map: the IPA of letters or phones, and any choices of a source's units for them."""

import csv
import re
import unicodedata
from collections.abc import Mapping
from itertools import dropwhile

from gleaner_engine.errors import InputError
from gleaner_engine.language.ipa import strangers

MOST_ENTRIES = 10_000
_LONGEST_ENTRY = 1000
_LONGEST_FIRST_UNIT = 5
"""What is longer, above the first entry, is a title."""
_HEADING = re.compile(r"\bipa\b", re.IGNORECASE)
_COMMENT = re.compile(r"(^|[\s,;])\"?#.*|^```.*")
_SILENT = {"-", "∅"}


class PhoneMap(dict[str, str]):
    """From a unit to its IPA, followed by any choices such as `es=k+s`. It is never changed."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    @property
    def ipa(self) -> dict[str, str]:
        """An entry that has choices alone says nothing of its unit's sound."""
        words = {unit: [own for own in value.split() if "=" not in own] for unit, value in self.items()}
        return {unit: " ".join(own) for unit, own in words.items() if own or not self[unit]}

    def choices(self) -> dict[str, dict[str, tuple[str, ...]]]:
        """For each source that is named, the units of it that were chosen for some of the target's."""
        chosen: dict[str, dict[str, tuple[str, ...]]] = {}
        for unit, value in self.items():
            for source, _, units in (word.partition("=") for word in value.split() if "=" in word):
                chosen.setdefault(source, {})[unit] = tuple(filter(None, units.split("+")))
        return chosen


def phone_map_of(entries: Mapping[str, str]) -> PhoneMap:
    """Checked, and in one form however it was typed. A fault is a ValueError."""
    if len(entries) > MOST_ENTRIES:
        raise ValueError(f"a phone map may have {MOST_ENTRIES} entries at most")
    return PhoneMap(sorted(_entry(unit, value) for unit, value in entries.items()))


def read_phone_map(text: str, name: str) -> PhoneMap:
    """A unit and its IPA on each line, parted by a tab, spaces, a comma or a semicolon."""
    lines = text.splitlines()
    if len(lines) > 2 * MOST_ENTRIES or max(map(len, lines), default=0) > _LONGEST_ENTRY:
        raise InputError(f"{name} is too long for a phone map. Give a letter and its IPA on each line.")
    rows = [(number, cells) for number, line in enumerate(lines, 1) if any(cells := _cells(line))]
    headings = [at for at, (_, cells) in enumerate(rows) if any(map(_HEADING.search, cells))]
    column = None
    if headings:
        column = next(at for at, cell in enumerate(rows[headings[-1]][1]) if _HEADING.search(cell))
    entries: dict[str, str] = {}
    body = rows[headings[-1] + 1 if headings else 0 :]
    for number, cells in dropwhile(lambda row: not headings and len(row[1][0]) > _LONGEST_FIRST_UNIT, body):
        try:
            unit, value = _entry(*_unit_and_value(cells, column))
            if entries.setdefault(unit, value) != value:
                raise ValueError(f"{unit!r} is given as both {entries[unit]!r} and {value!r}")
        except ValueError as error:
            raise InputError(f"{name}, line {number}: {error}.") from error
    if not any(entries.values()) and not any(_SILENT.intersection(cells) for _, cells in body):
        raise InputError(f"{name} has no entries. Give a letter, a tab and its IPA on each line.")
    return PhoneMap(sorted(entries.items()))


def _cells(line: str) -> list[str]:
    line = _COMMENT.sub("", line)
    for delimiter in "\t;,|":
        if delimiter in line:
            return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter))]
    return re.split(r"\s+(?:(?:=|->|→)\s+)?", line.strip(), maxsplit=1)


def _unit_and_value(cells: list[str], column: int | None) -> tuple[str, str]:
    """`column` is the one headed IPA, if any is. The unit is beside it, and notes are passed over."""
    cells = [*cells, "", ""]
    if column is None:
        column = 1 + next(at for at, cell in enumerate(cells) if cell)
    choices = [cell for at, cell in enumerate(cells) if "=" in cell and at > column]
    return cells[min(column, len(cells)) - 1 if column else 1], " ".join(
        [*cells[column : column + 1], *choices]
    )


def _entry(unit: str, value: str) -> tuple[str, str]:
    unit, words = unicodedata.normalize("NFC", unit.strip()), unicodedata.normalize("NFC", value).split()
    if not unit or len(unit) + len(value) > _LONGEST_ENTRY:
        raise ValueError(f"{unit[:20]!r} is empty or too long")
    ipa = [word.strip("/[]") for word in words if "=" not in word and word not in _SILENT]
    ipa = [word if word.isascii() else word.lower() for word in ipa]  # ASCII capitals may be X-SAMPA.
    if found := strangers("".join(ipa)):
        raise ValueError(f"{' '.join(ipa)!r}, given for {unit!r}, holds {found[0]!r}, which is not IPA")
    return unit, " ".join([*ipa, *(word for word in words if "=" in word)])
