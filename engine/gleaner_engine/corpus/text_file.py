"""The lines of a user's text file."""

import re
from pathlib import Path

import charset_normalizer

from gleaner_engine.corpus.files import unreadable
from gleaner_engine.errors import InputError

MAX_TEXT_MB = 500
# Left to choose among all code pages, the detector takes the UTF-8 of many small languages for another.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_LINE_END = re.compile(r"\r\r?\n|[\r\n]")


def read_lines(path: Path) -> list[str]:
    try:
        if path.stat().st_size > MAX_TEXT_MB * 1e6:
            raise InputError(f"It is larger than {MAX_TEXT_MB} MB. Give a part of it.")
        data = path.read_bytes()
    except OSError as error:
        raise InputError(unreadable(error)) from error
    best = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
    if best is None or "\0" in (text := str(best)):
        raise InputError("It is not text, or its encoding is unknown. Save it as UTF-8.")
    # Files that were joined keep their byte-order marks.
    return _LINE_END.split(text.replace("\ufeff", ""))
