"""The one spelling that transcripts, texts, lexicons and language models are all brought to."""

import re
import unicodedata

_JOINERS = "-=~_:·\u200c\u200d"
"""Part of a word only inside it: morpheme boundaries, marks of length, and the zero-width joiners."""
_IN_NUMBERS = ".,"
_SAME = dict.fromkeys("’‘`´", "'") | dict.fromkeys("‐‑", "-") | {"\u200b": " "}

_IN_WORD = f"[^ {re.escape(_JOINERS + _IN_NUMBERS)}]"
_WORD = re.compile(rf"{_IN_WORD}+(?:(?:[{re.escape(_JOINERS)}]|(?<=\d)[{_IN_NUMBERS}](?=\d)){_IN_WORD}+)*")
_EVENT = re.compile(r"<.*>|\[.*\]|\{.*\}|\+\+.*\+\+|![a-z]+|-pau-", re.IGNORECASE)


class _Characters(dict[int, str]):
    """A table for `str.translate` that is filled as characters are met."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        is_tone_mark = category == "Sk" and (
            "\u02b0" <= character <= "\u02ff" or "\ua700" <= character <= "\ua7ff"
        )
        if character in _SAME:
            self[code] = _SAME[character]
        elif character in f"'{_JOINERS}{_IN_NUMBERS}":
            self[code] = character
        elif category == "Cf" or "\ufe00" <= character <= "\ufe0f":
            self[code] = ""
        elif category[0] in "LMN" or category in ("Co", "Cn") or is_tone_mark:
            self[code] = character
        else:
            self[code] = " "
        return self[code]


_CHARACTERS = _Characters()


def normalise(text: str) -> str:
    """Lower-case words in NFC, with one space between them and no punctuation."""
    kept = unicodedata.normalize("NFC", text).lower().translate(_CHARACTERS)
    words = (word for word in _WORD.findall(kept) if word.strip("'"))
    return unicodedata.normalize("NFC", " ".join(words))


def normalise_word(word: str) -> str | None:
    """A lexicon's or a language model's word, unless no normalised text could hold it as one word."""
    normal = normalise(word)
    return normal if normal and " " not in normal and not is_event(word) else None


def is_event(word: str) -> bool:
    """Whether this is a toolkit's name for silence or noise, such as `<sil>`, `[laughs]` or `!SIL`."""
    return _EVENT.fullmatch(word) is not None
