"""The text of a user's file."""

import re
from pathlib import Path

import chardet

from gleaner_engine.corpus.files import unreadable
from gleaner_engine.errors import InputError

MAX_TEXT_MB = 500
MAX_ANNOTATIONS_MB = 100
"""Of a file that annotates one recording."""
_SURE = 0.25
_LINE_END = re.compile(r"\r\r?\n|\r")


def read_bytes(path: Path, most_mb: int) -> bytes:
    try:
        if path.stat().st_size > most_mb * 1e6:
            raise InputError(f"It is larger than {most_mb} MB. Split it, or give a part of it.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(unreadable(error)) from error


def decode(data: bytes) -> str:
    """With a line feed for each line end, and without the byte-order marks that joined files keep."""
    guess = chardet.detect(data, max_bytes=len(data) or 1, exclude_encodings=["hz", "utf-7"])
    text = data.decode(guess["encoding"], "replace") if guess["encoding"] else "\0"
    if "\0" in text:
        raise InputError("It is not text. Save it as plain text in UTF-8.")
    if guess["confidence"] < _SURE and text != data.decode("cp1252", "replace"):
        raise InputError(
            f"Its encoding can't be told: it is not UTF-8, and {guess['encoding']} and Windows-1252 would "
            "give different letters. Save it as UTF-8."
        )
    return _LINE_END.sub("\n", text.replace("\ufeff", ""))


def read_lines(path: Path, most_mb: int = MAX_TEXT_MB) -> list[str]:
    return decode(read_bytes(path, most_mb)).split("\n")
