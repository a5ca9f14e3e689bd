"""What units sound like: their IPA, and the features and distances of IPA segments."""

import csv
import re
import unicodedata
from collections.abc import Collection, Mapping
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from anyascii import anyascii

from gleaner_engine.arrays import Floats

Segments = tuple[str, ...]


def _pairs(text: str) -> dict[str, str]:
    return dict(pair.split(":") for pair in text.split())


_ARPABET = _pairs(
    "AA:ɑ AE:æ AH:ʌ AO:ɔ AW:aʊ AX:ə AXR:əɹ AY:aɪ B:b CH:t͡ʃ D:d DH:ð DX:ɾ EH:ɛ EL:l̩ EM:m̩ EN:n̩ ER:əɹ EY:e "
    "F:f G:ɡ HH:h IH:ɪ IX:ɨ IY:i JH:d͡ʒ K:k L:l M:m N:n NG:ŋ OW:o OY:ɔɪ P:p Q:ʔ R:ɹ S:s SH:ʃ T:t TH:θ "
    "UH:ʊ UW:u UX:ʉ V:v W:w Y:j Z:z ZH:ʒ"
)
_LOOK_ALIKES = str.maketrans(
    _pairs("g:ɡ ε:ɛ ǝ:ə γ:ɣ ι:ɪ ɩ:ɪ ɷ:ʊ υ:ʊ φ:ɸ ɚ:əɹ ɝ:əɹ ʧ:t͡ʃ ʤ:d͡ʒ ʦ:t͡s ʣ:d͡z") | {":": "ː"}
)
_SPELLINGS = _pairs(
    "c:k q:k x:ks y:j j:d͡ʒ ç:s ñ:ɲ č:t͡ʃ š:ʃ ş:ʃ ž:ʒ ö:ø ü:y ß:s ch:t͡ʃ sh:ʃ zh:ʒ kh:x gh:ɣ ng:ŋ ny:ɲ "
    "th:θ dh:ð ph:f ts:t͡s dz:d͡z"
)
"""What most orthographies mean by the letters that they don't use as the IPA does."""
_TONES = re.compile("[\u0300-\u0302\u0304\u030b\u030c\u030f]")
_LONGEST_SEGMENT = 6


def segments(ipa: str) -> Segments:
    """The sounds in a string of IPA. Tones, stress and whatever is not IPA are passed over."""
    rest, found = _TONES.sub("", unicodedata.normalize("NFD", ipa)).translate(_LOOK_ALIKES), []
    while rest:
        starts = (rest[:length] for length in range(_LONGEST_SEGMENT, 0, -1))
        longest = next((start for start in starts if start in _table()), "")
        found += [longest] if longest else []
        rest = rest[len(longest) or 1 :]
    return tuple(found)


def strangers(ipa: str) -> list[str]:
    """The characters that are neither segments nor marks on them."""
    return [
        character
        for character in unicodedata.normalize("NFD", ipa)
        if unicodedata.category(character) not in ("Mn", "Lm", "Sk")
        and character not in ".:' "
        and not segments(character)
    ]


def unaccented(letters: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", letters))


def forms_of(unit: str) -> tuple[str, ...]:
    """The entries of a phone map that may speak for a unit, best first."""
    return unit, unaccented(unit), unit.upper(), unaccented(unit).upper(), unit.lower()


def sounds_of(units: Collection[str], given: Mapping[str, str], is_spelled: bool) -> dict[str, Segments]:
    """The segments of each of a language's units, which are letters or a lexicon's phones.

    `given` has IPA for some of them, and a letter's holds whatever accents it bears. The rest are read as
    ARPAbet if most of them are that, and else as IPA or by their spelling. A silent unit has no segments.
    """
    bare = {unit: unit.upper().rstrip("012") for unit in units}
    is_arpabet = (
        not is_spelled
        and sum(own in _ARPABET for own in bare.values()) > 0.8 * len(units)
        and any(len(own) > 1 and own[0] in "AEIOU" for own in bare.values())
    )

    def sound(unit: str) -> Segments:
        for form in forms_of(unit):
            if form in given and (form == unit or form not in units or is_spelled):
                return segments(given[form])
        if is_arpabet and bare[unit] in _ARPABET:
            return segments(_ARPABET[bare[unit]])
        return (() if is_spelled else _as_phone(unit)) or _as_spelled(unit.lower())

    return {unit: sound(unit) for unit in units}


@cache
def feature_names() -> tuple[str, ...]:
    """panphon's, such as `syl`, `nas` and `voi`, without those for tone."""
    return tuple(_rows("feature_weights.csv")[0])


def features(segment: str) -> Floats:
    """+1, -1 or 0 for each of `feature_names`."""
    return np.array([{"+": 1, "-": -1, "0": 0}[_table()[segment][name]] for name in feature_names()], float)


@cache
def distance(segment: str, other: str) -> float:
    """By panphon's weights: a change of voicing is about 0.25, and from a vowel to a stop about 9."""
    return float(np.abs(features(segment) - features(other)) @ _weights()) + 0.01 * (segment != other)


def _as_phone(unit: str) -> Segments:
    """Lexicons seldom write an affricate's tie bar."""
    return min(segments(unit), segments(f"{unit[0]}\u0361{unit[1:]}"), key=len)


def _as_spelled(letters: str) -> Segments:
    """Accents are passed over, since they mark tone or stress more often than another sound."""
    for form in (unicodedata.normalize("NFC", letters), unaccented(letters)):
        if form in _SPELLINGS:
            return segments(_SPELLINGS[form])
    if found := segments(unaccented(letters)):
        return found
    latin = re.findall("|".join([*(own for own in _SPELLINGS if len(own) > 1), "[a-z]"]), anyascii(letters))
    return tuple(segment for own in latin for segment in segments(_SPELLINGS.get(own, own)))


@cache
def _table() -> dict[str, dict[str, str]]:
    rows = _rows("ipa_all.csv")
    return {unicodedata.normalize("NFD", row["ipa"]): row for row in rows if row["syl"] != "0"}


@cache
def _weights() -> Floats:
    return np.array(list(_rows("feature_weights.csv")[0].values()), float)


def _rows(name: str) -> list[dict[str, str]]:
    """panphon's own loader takes seconds, and reads its tables in the locale's encoding."""
    table = Path(str(distribution("panphon").locate_file(f"panphon/data/{name}")))
    return list(csv.DictReader(table.read_text(encoding="utf-8").splitlines()))
