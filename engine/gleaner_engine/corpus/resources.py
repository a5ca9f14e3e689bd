"""Texts, lexicons and ARPA models, brought to the forms that a corpus names by digest."""

import json

from gleaner_engine.artifacts import to_json
from gleaner_engine.corpus.batch import Rejection, Resource, Role, Spelling
from gleaner_engine.corpus.files import File
from gleaner_engine.corpus.lexicon_file import read_lexicon
from gleaner_engine.corpus.metadata import TEXT_COLUMNS, is_table
from gleaner_engine.corpus.normalising import Normaliser
from gleaner_engine.corpus.table import find_header, rows_below
from gleaner_engine.corpus.text_file import read_lines
from gleaner_engine.corpus.utterance import Pronunciation
from gleaner_engine.errors import InputError

_MARKED_UP = {
    *(".pdf", ".rtf", ".doc", ".docx", ".odt", ".xls", ".xlsx", ".ods", ".html", ".htm", ".xml"),
    *(".json", ".jsonl", ".eaf", ".textgrid", ".srt", ".vtt", ".trs", ".cha"),
}
_ARPA_HEADER_WITHIN = 200
_LINES_AT_ONCE = 1000


def read_resource(
    file: File, role: Role, normalise: Normaliser, spelling: Spelling
) -> tuple[Resource, list[Rejection]]:
    """What the file holds, and which of its lines were left out. Its characters are added to `spelling`."""
    if file.suffix in _MARKED_UP:
        raise InputError(f"A {role} is not read from this kind of file. Save it as plain text or CSV.")
    lines = read_lines(file.path)
    if any(line.strip().lower() == "\\data\\" for line in lines[:_ARPA_HEADER_WITHIN]):
        if role == "lexicon":
            raise InputError("It is an ARPA language model, not a lexicon. Give it as text.")
        return _arpa(file, lines, normalise), []
    if role == "lexicon":
        return _lexicon(file, lines, normalise, spelling)
    return _text(file, lines, normalise, spelling), []


def _text(file: File, lines: list[str], normalise: Normaliser, spelling: Spelling) -> Resource:
    if is_table(file):
        header = find_header(lines, {"text": TEXT_COLUMNS}, "text")
        if header is None:
            raise InputError("It has no column named text. Add a header, or save it as plain text in a .txt.")
        # In a table of one column, a separator is punctuation.
        column = header.columns["text"]
        own = slice(column, None if column == len(header.names) - 1 else column + 1)
        lines = [" ".join(cells[own]) for _, cells in rows_below(lines, header)]
    parts = []
    for first in range(0, len(lines), _LINES_AT_ONCE):
        typed = "\n".join(lines[first : first + _LINES_AT_ONCE]).replace("<s>", " ").replace("</s>", " ")
        normal = "".join(f"{sentence}\n" for sentence in normalise.lines(typed) if sentence)
        spelling.count(typed, normal, file.name, normalise)
        parts.append(normal.encode())
    data = b"".join(parts)
    if not data:
        raise InputError("It holds no words. A text has one sentence on each line.")
    return Resource(file.name, "text", data, data.count(b"\n"), file.path)


def _lexicon(
    file: File, lines: list[str], normalise: Normaliser, spelling: Spelling
) -> tuple[Resource, list[Rejection]]:
    pronunciations, skipped = read_lexicon(lines, normalise)
    words = " ".join(own.word for own in pronunciations)
    spelling.count(words, words, file.name, normalise)
    data = json.dumps(to_json(list[Pronunciation], pronunciations), ensure_ascii=False, separators=(",", ":"))
    resource = Resource(file.name, "lexicon", data.encode(), len(pronunciations), file.path)
    if not skipped:
        return resource, []
    shown = ", ".join(map(str, skipped[:10])) + (f" and {len(skipped) - 10} more" if skipped[10:] else "")
    reason = f"Lines that aren't one word and its units were left out, and the rest taken: {shown}."
    return resource, [Rejection(file.name, reason)]


def _arpa(file: File, lines: list[str], normalise: Normaliser) -> Resource:
    # Imported here so that reading anything else needs no numba.
    from gleaner_engine.language.arpa import read_arpa, write_arpa

    model = read_arpa(lines, file.name, normalise.word)
    return Resource(file.name, "arpa", "".join(write_arpa(model)).encode(), len(model.history) - 1, file.path)
