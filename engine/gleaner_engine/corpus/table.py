"""Tables as spreadsheets save them: any separator, with titles above the header and rows left empty."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from gleaner_engine.errors import InputError

SEPARATORS = "\t,;|"
_HEADER_WITHIN = 50
_LONGEST_HEADER = 100_000
_MOST_LINES_IN_ROW = 50
_FILE_NAME = re.compile(r".+\.(wav|flac|mp3|m4a|ogg|opus|webm|mp4|sph|aiff?)", re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    line: int
    """Counted from 1, which makes it the index of the line below."""
    separator: str
    names: list[str]
    columns: dict[str, int]
    """The place of each field that was looked for and found."""


def find_header(lines: Sequence[str], fields: Mapping[str, Sequence[str]], *needed: str) -> Header | None:
    """The line and separator that name the most fields. Each field lists its names, the surest first."""
    headers = []
    for index, line in enumerate(lines[:_HEADER_WITHIN]):
        for separator in SEPARATORS:
            names = _cells_of_line(line[:_LONGEST_HEADER], separator)
            columns = find_columns(names, fields)
            if columns.keys() >= set(needed):
                headers.append(Header(index + 1, separator, names, columns))
    if not headers:
        return None
    header = max(headers, key=lambda own: (len(own.columns), len(own.names), -own.line))
    keys = [column_key(name) for name in header.names]
    for column in header.columns.values():
        if keys.count(keys[column]) > 1:
            raise InputError(f"It has two columns named {header.names[column]!r}. Rename or delete one.")
    return header


def find_columns(names: Sequence[str], fields: Mapping[str, Sequence[str]]) -> dict[str, int]:
    places = {column_key(name): column for column, name in reversed(list(enumerate(names)))}
    found = {field: [places[own] for own in aliases if own in places] for field, aliases in fields.items()}
    return {field: columns[0] for field, columns in found.items() if columns}


def column_key(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def rows_below(lines: Sequence[str], header: Header) -> Iterator[tuple[int, list[str]]]:
    """Like `rows`, without repeats of the header, as when two tables were joined."""
    for line, cells in rows(lines, header.separator, header.line):
        if cells != header.names:
            yield line, cells


def rows(lines: Sequence[str], separator: str, start: int = 0) -> Iterator[tuple[int, list[str]]]:
    """The line number and trimmed cells of each row that isn't empty."""
    index = start
    while index < len(lines):
        cells, length = _row(lines[index : index + _MOST_LINES_IN_ROW], separator)
        if any(cells):
            yield index + 1, cells
        index += length


def _row(lines: Sequence[str], separator: str) -> tuple[list[str], int]:
    """A cell in quotes may hold line breaks, but a stray quote must not swallow the rows below."""
    reader = csv.reader(
        (f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True, strict=True
    )
    with suppress(csv.Error):
        cells = next(reader)
        if not any(_holds_rows(cell, separator) for cell in cells):
            return _trimmed(cells), reader.line_num
    return _cells_of_line(lines[0], separator), 1


def _holds_rows(cell: str, separator: str) -> bool:
    if "\n" not in cell or separator not in cell:
        return False
    return any(_FILE_NAME.fullmatch(part.strip()) for part in cell.replace("\n", separator).split(separator))


def _cells_of_line(line: str, separator: str) -> list[str]:
    if line.count('"') % 2 == 0:
        with suppress(csv.Error):
            return _trimmed(next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
    return _trimmed(line.split(separator))


def _trimmed(cells: list[str]) -> list[str]:
    return [cell.strip() for cell in cells]
