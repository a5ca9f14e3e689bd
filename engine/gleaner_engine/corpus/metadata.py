"""metadata.csv: what its rows say about recordings, and which file each row means."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from gleaner_engine.corpus.batch import Rejection
from gleaner_engine.corpus.files import File
from gleaner_engine.corpus.table import Header, column_key, find_header, rows_below
from gleaner_engine.corpus.text_file import read_lines
from gleaner_engine.errors import InputError

TEXT_COLUMNS = ("transcription", "transcript", "transcriptions", "transcripts", "sentence", "text")
_FIELDS = {
    "file": (
        *("filename", "audiofilepath", "filepath", "audiopath", "audiofilename", "audiofile", "wavfilename"),
        *("wavpath", "wavfile", "soundfile", "path", "file", "audio", "wav", "recording", "clip"),
    ),
    "speaker": ("speaker", "speakerid", "speakername", "spk", "spkid", "clientid", "participant"),
    "text": TEXT_COLUMNS,
}
_START_COLUMNS = {"start", "starttime", "begin", "begintime", "startms", "offset"}


@dataclass(frozen=True, slots=True)
class Label:
    """What the user says about a recording."""

    speaker: str | None = None
    text: str | None = None
    """As typed."""
    metadata: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class _Row:
    path: str
    """As the table spells it, with forward slashes."""
    place: str
    label: Label | None
    """None where the cells don't line up with the header."""


def is_table(file: File) -> bool:
    return file.suffix in (".csv", ".tsv") or (file.suffix == ".txt" and _is_named_metadata(file))


def read_labels(
    tables: list[File], recordings: list[File], with_text: bool
) -> tuple[dict[File, Label | None], list[Rejection]]:
    """The label of each recording that a table names, in the tables' order; None if its rows were refused."""
    rows_of: dict[File, list[_Row]] = defaultdict(list)
    rejected = []
    finder = _Finder(recordings)
    with_metadata = {posixpath.dirname(table.name) for table in tables if _is_named_metadata(table)}
    for table in tables:
        folder = posixpath.dirname(table.name)
        try:
            if folder in with_metadata and not _is_named_metadata(table):
                raise InputError("The metadata table beside it was read instead. Move its rows there.")
            rows = _read_rows(table, with_text)
        except InputError as error:
            rejected.append(Rejection(table.name, str(error)))
            continue
        for row, files in zip(rows, finder.find(folder, [row.path for row in rows]), strict=True):
            if len(files) == 1:
                rows_of[files[0]].append(row)
            else:
                rejected.append(Rejection(row.path or table.name, _unmatched(row, files)))

    labels: dict[File, Label | None] = {}
    for file, rows in rows_of.items():
        label = rows[0].label
        if ragged := next((row for row in rows if row.label is None), None):
            label = None
            rejected.append(Rejection(file.name, _unmatched(ragged, [])))
        elif other := next((row for row in rows if row.label != label), None):
            label = None
            reason = f"The rows at {rows[0].place} and {other.place} differ. Keep one row for each file."
            rejected.append(Rejection(file.name, reason))
        labels[file] = label
    return labels, rejected


def _is_named_metadata(file: File) -> bool:
    return posixpath.splitext(posixpath.basename(file.name))[0].lower() == "metadata"


def _unmatched(row: _Row, files: list[File]) -> str:
    if row.label is None:
        return (
            f"The row at {row.place} has more or fewer cells than the header. "
            "Fill in every column, and put quotes around a cell that holds the separator."
        )
    if files:
        return f"The row at {row.place} could mean {files[0].name} or {files[1].name}. Give its whole path."
    if not row.path:
        return f"The row at {row.place} names no file. Fill in its file name."
    return f"The row at {row.place} names it, but the batch has no such file. Add the file, or fix the name."


def _read_rows(table: File, with_text: bool) -> list[_Row]:
    lines = read_lines(table.path)
    header = find_header(lines, _FIELDS, "file")
    if header is None:
        raise InputError("It has no file_name column. Begin it with the row file_name,speaker,transcription.")
    if with_text and "text" not in header.columns:
        raise InputError(
            f"It has no transcription column, only: {', '.join(header.names)}. Rename or add one."
        )
    if with_text and (timed := [name for name in header.names if column_key(name) in _START_COLUMNS]):
        raise InputError(
            f"Its {timed[0]!r} column suggests that rows are parts of recordings, but each must be a whole "
            "file. Cut the audio into clips, or rename the column if it means something else."
        )
    rows = []
    for line, cells in rows_below(lines, header):
        path = "".join(cells[header.columns["file"] :][:1]).replace("\\", "/")
        rows.append(_Row(path, f"line {line} of {table.name}", _label(cells, header, with_text)))
    return rows


def _label(cells: list[str], header: Header, with_text: bool) -> Label | None:
    width = max(column for column, name in enumerate(header.names) if name) + 1
    if len(cells) < width or any(cells[len(header.names) :]):
        return None
    known = {name: cells[column] or None for name, column in header.columns.items()}
    others = {
        name or f"column {column + 1}": cell
        for column, (name, cell) in enumerate(zip(header.names, cells, strict=False))
        if column not in header.columns.values() and (name or cell)
    }
    return Label(known.get("speaker"), known.get("text") if with_text else None, others)


class _Finder:
    """Finds a row's file although its letter case, extension or leading folders were typed otherwise."""

    def __init__(self, files: Iterable[File]) -> None:
        self._by_name = {file.name: file for file in files}
        self._by_base: dict[str, list[File]] = defaultdict(list)
        for name, file in self._by_name.items():
            base = posixpath.basename(name).casefold()
            for key in {base, posixpath.splitext(base)[0]}:
                self._by_base[key].append(file)

    def find(self, folder: str, paths: list[str]) -> list[list[File]]:
        """The files that each path may mean. A file that one row names exactly is no other row's guess."""
        exact = [self._by_name.get(posixpath.normpath(posixpath.join(folder, path))) for path in paths]
        taken = set(exact)
        return [
            [file] if file else [guess for guess in self._guesses(folder, path) if guess not in taken]
            for path, file in zip(paths, exact, strict=True)
        ]

    def _guesses(self, folder: str, path: str) -> list[File]:
        *folders, base = posixpath.normpath(path).casefold().split("/")
        if ".." in folders:
            return []
        inside = f"{folder}/" if folder else ""
        same, overlapping = [], []
        for file in self._by_base.get(base, ()):
            own = file.name.removeprefix(inside).casefold().split("/")[:-1]
            pairs = zip(reversed(own), reversed(folders), strict=False)
            if file.name.startswith(inside) and all(mine == theirs for mine, theirs in pairs):
                overlapping.append(file)
                same += [file] * (own == folders)
        return same or overlapping
