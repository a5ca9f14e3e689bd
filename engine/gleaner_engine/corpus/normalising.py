"""The one spelling that transcripts, texts, lexicons and language models are all brought to."""

import html
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from gleaner_engine.corpus.unspaced import UNSPACED

_JOINERS = "-=~_:·\u200c\u200d"
"""Part of a word only inside it: morpheme boundaries, marks of length, and the zero-width joiners."""
_IN_NUMBERS = ".,"
_SAME = dict.fromkeys("’‘`´", "'") | dict.fromkeys("‐‑", "-") | {"\u200b": " "}
_EVENT = re.compile(r"<.*>|\[.*\]|\{.*\}|\+\+.*\+\+|![a-z]+|-pau-", re.IGNORECASE)
_MARKUP = re.compile(r"&#?\w{2,8};|\x1b\[[\d;]*m")
"""What copying from a page or a terminal leaves in a text."""
_APOSTROPHES = re.compile(r"'(?<!\S')'*(?!\S)")
"""With no letter, they are quotation marks."""
_WILDCARD = re.compile(r"(?<!\*)\*(?!\*)")
_LONGEST_NOTE = 200
_LETTER = rf"(?:[^\W_{UNSPACED}]|[\u0300-\u036f\u0900-\u0dff])"
"""Of a script with spaces. Accents and the vowel signs of India count."""


def _checked_pattern(pattern: str) -> str:
    parts = _WILDCARD.split(pattern)
    if len(parts) > 2 or not "".join(parts).strip():
        raise ValueError("a pattern is the mark itself, with at most one * for what varies, such as [*]")
    return pattern


_Text = Annotated[str, Field(max_length=100, pattern=r"^[^\x00-\x1f]*$")]
_Spelling = Annotated[str, Field(max_length=100, pattern=r"^[^\x00-\x20]+$")]
_Pattern = Annotated[_Text, AfterValidator(_checked_pattern)]


class Normalising(BaseModel):
    """How typed text becomes the words that are learned and scored."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    case: Literal["lower", "turkish", "keep"] = Field(
        default="lower", description="`turkish` lowers I to ı. `keep` is for capitals that are other sounds."
    )
    keep: _Text = Field(default="", description="Punctuation or symbols that are letters here, such as `!|`.")
    equivalents: dict[_Spelling, _Text] = Field(
        default={}, max_length=1000, description="Letters to replace wherever they occur, such as ş by ș."
    )
    equivalent_words: dict[_Spelling, _Text] = Field(
        default={}, max_length=100_000, description="Whole words to replace, such as ok by okay."
    )
    digraphs: tuple[_Spelling, ...] = Field(
        default=(),
        max_length=1000,
        description="Letters that are one sound together, where no lexicon is given.",
    )
    notes: tuple[_Pattern, ...] = Field(
        default=("[*]", "<*>", "{*}", "((*))"),
        max_length=100,
        description="What is typed but not said. One * stands for any text.",
    )
    unintelligible: tuple[_Pattern, ...] = Field(
        default=(
            *("xxx", "xxxx", "xxxxx", "???", "***", "[?]", "(?)", "(())", "(( ))", "<unk>", "[unk]"),
            *("[unintelligible*]", "(unintelligible*)", "<unintelligible>", "[inaudible*]", "(inaudible*)"),
            *("<inaudible>", "[unclear*]", "(unclear)", "<unclear>", "[crosstalk*]"),
        ),
        max_length=100,
        description="Marks for speech that wasn't made out. An utterance with one is not learned from.",
    )


class Normaliser:
    """A setting, made ready to apply."""

    def __init__(self, setting: Normalising) -> None:
        self._case, self._kept = setting.case, setting.keep.replace(" ", "")
        self._characters = _Characters(self._kept)
        self._unintelligible = _marks(setting.unintelligible)
        self._unsaid = _marks((*setting.unintelligible, *setting.notes))
        self._respell = _replacer(
            {self.fold(old): self.fold(new) for old, new in setting.equivalents.items()}
        )
        self._stray = _strays(self._kept)
        self._words = {self._spell(old): self._spell(new) for old, new in setting.equivalent_words.items()}
        self.digraphs = tuple(sorted({self._spell(digraph) for digraph in setting.digraphs} - {""}))

    def __call__(self, text: str) -> str:
        """Words in NFC, with one space between them and no punctuation or notes."""
        return self._with_equivalents(self._spaced(self.without_notes(text)).split())

    def lines(self, text: str) -> list[str]:
        """Each line as a call would give it. Many at once are much faster."""
        spaced = self._spaced(self.without_notes(text))
        return [self._with_equivalents(line.split()) for line in spaced.split("\n")]

    def word(self, word: str) -> str | None:
        """A lexicon's or a language model's word, unless no normalised text could hold it as one word."""
        normal = self(word)
        is_letters = word[:1] in self._kept
        return normal if normal and " " not in normal and (is_letters or not is_event(word)) else None

    def is_unintelligible(self, text: str) -> bool:
        return self._unintelligible.search(unicodedata.normalize("NFC", text)) is not None

    def notes(self, text: str) -> list[str]:
        return self._unsaid.findall(unicodedata.normalize("NFC", text))

    def without_notes(self, text: str) -> str:
        if "&" in text or "\x1b" in text:
            text = _MARKUP.sub(_unescaped, text)
        return self._unsaid.sub(" ", unicodedata.normalize("NFC", text))

    def fold(self, text: str) -> str:
        composed = unicodedata.normalize("NFC", text)
        if self._case == "keep":
            return composed
        if self._case == "turkish":
            composed = composed.replace("I", "ı")
        return unicodedata.normalize("NFC", composed.replace("İ", "i").lower())

    def _spell(self, text: str) -> str:
        return " ".join(self._spaced(text).split())

    def _spaced(self, text: str) -> str:
        """With spaces for all that is no part of a word."""
        kept = self._respell(self.fold(text)).translate(self._characters)
        return unicodedata.normalize("NFC", _APOSTROPHES.sub("", self._stray.sub(" ", kept)))

    def _with_equivalents(self, words: Iterable[str]) -> str:
        return " ".join(filter(None, (self._words.get(own, own) for own in words)) if self._words else words)


class _Characters(dict[int, str]):
    """A table for `str.translate` that is filled as characters are met."""

    def __init__(self, kept: str) -> None:
        super().__init__({ord(character): same for character, same in _SAME.items()})
        self.update({ord(character): character for character in f"\n'{_JOINERS}{_IN_NUMBERS}{kept}"})

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        is_tone_mark = category == "Sk" and (
            "\u02b0" <= character <= "\u02ff" or "\ua700" <= character <= "\ua7ff"
        )
        if category == "Cf" or "\ufe00" <= character <= "\ufe0f":
            self[code] = ""
        elif category[0] in "LMN" or category in ("Co", "Cn") or is_tone_mark:
            self[code] = character
        else:
            self[code] = " "
        return self[code]


def _unescaped(markup: re.Match[str]) -> str:
    return html.unescape(markup[0]).replace("\n", " ") if markup[0][0] == "&" else ""


def _strays(kept: str) -> re.Pattern[str]:
    """Joiners that are not between letters, and the marks of numbers that are not between digits."""
    outside = re.escape("".join(own for own in _JOINERS + _IN_NUMBERS if own not in kept))
    letter = rf"[^\s{outside}]"
    is_inside = rf"(?<={letter}[{re.escape(_JOINERS)}]){letter}|(?<=\d[{_IN_NUMBERS}])\d"
    return re.compile(f"[{outside}](?!{is_inside})" if outside else "(?!)")


def _marks(patterns: Iterable[str]) -> re.Pattern[str]:
    """Brackets match unless they are inside a word, as an infix's are. Other marks must stand alone."""
    bracketed: list[str] = []
    alone: list[str] = []
    firsts = set()
    for pattern in sorted((unicodedata.normalize("NFC", own.strip()) for own in patterns), key=len)[::-1]:
        opening, *closing = map(re.escape, _WILDCARD.split(pattern))
        firsts.add(re.escape(pattern[0]) if opening else "")
        inside = r"[^\n]" if opening and any(closing) else r"\S"
        lazy = "?" if any(closing) else ""
        expression = f"{inside}{{0,{_LONGEST_NOTE}}}{lazy}".join([opening, *closing])
        is_bracketed = pattern[0] in "[(<{" and pattern[-1] in "])>}"
        (bracketed if is_bracketed else alone).append(expression)
    brackets, marks = ("|".join(own) or "(?!)" for own in (bracketed, alone))
    mark = rf"(?<!{_LETTER})(?:{brackets}|(?:{marks})(?!{_LETTER}))|(?:{brackets})(?!{_LETTER})"
    # Most places are ruled out by their first character, which is far faster.
    is_open = not firsts or "" in firsts
    return re.compile(mark if is_open else f"(?=[{''.join(sorted(firsts))}])(?:{mark})", re.IGNORECASE)


def _replacer(spellings: Mapping[str, str]) -> Callable[[str], str]:
    """In one pass, the longest first, so that nothing is replaced twice."""
    if not spellings:
        return str
    found = re.compile("|".join(map(re.escape, sorted(spellings, key=len, reverse=True))))
    return lambda text: found.sub(lambda match: spellings[match[0]], text)


def is_event(word: str) -> bool:
    """Whether this is a toolkit's name for silence or noise, such as `<sil>`, `[laughs]` or `!SIL`."""
    return _EVENT.fullmatch(word) is not None


normalise = Normaliser(Normalising())
normalise_word = normalise.word
