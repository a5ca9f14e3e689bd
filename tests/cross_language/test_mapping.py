"""Phone maps as people type them, the nearest units, and A-stabil."""

from collections import Counter

import numpy as np
import pytest

from gleaner_engine.corpus.utterance import Pronunciation, Span, Utterance
from gleaner_engine.errors import InputError
from gleaner_engine.language.ipa import sounds_of
from gleaner_engine.language.phone_map import read_phone_map
from gleaner_engine.language.phone_mapping import map_units, polyphone_coverage
from gleaner_engine.recipes.parameters import parse_parameters
from gleaner_engine.search.lattice import Lattice, Weights
from gleaner_engine.selection.a_stabil import a_stabil, least_agreement, readings

CLEAN = {"h": "", "ng": "ŋ", "ώ": "ɔ es=o"}


@pytest.mark.parametrize(
    "text",
    [
        "ώ\tɔ\tes=o\nng\tŋ\nh\t-\n",
        "\r\nω\u0301  /ɔ/ es=o # open\r\n\r\nng = [ŋ]\r\nh\t\r\nng\tŋ",
        'Our letters, 2024\n\nLetter;IPA;\n"ώ";"ɔ";"es=o"\nng;ŋ;\n;;\nh;;\n',
        "Mboshi Letters\t\n```tsv\nώ\tƆ\tes=o\nng\tŋ\nh\t-\n```\n",
        "ipa,letter\nɔ es=o,ώ\nŋ,ng\n,h\n",
        "unit\tipa\tnotes\nώ\tɔ es=o\tas in law\nng\tŋ\tsing\nh\t\tnot said\n",
    ],
)
def test_a_phone_map_reads_the_same_however_it_is_saved(text):
    assert read_phone_map(text, "map") == CLEAN
    assert parse_parameters("hmm", {"phone_map": text}) == parse_parameters("hmm", {"phone_map": CLEAN})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a\tb\nω\tO1", "line 2.*'O', which is not IPA"),
        ("a\tb\n\na\td", "line 3.*both 'b' and 'd'"),
        ("a\nb\n", "no entries"),
        ("# nothing\n", "no entries"),
        ("a" * 2000, "too long"),
    ],
)
def test_a_faulty_phone_map_names_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read_phone_map(text, "map")
    with pytest.raises(InputError, match=cause):
        parse_parameters("cross-language", {"phone_map": text})


def test_a_choice_alone_does_not_silence_its_unit():
    assert read_phone_map("w\tes=u\nh\t-\ny\tj\tes=i", "map").ipa == {"h": "", "y": "j"}


def test_units_map_to_the_nearest_by_features_unless_chosen():
    target = sounds_of(["á", "b", "x", "я", "ь", "ŋ", "é"], {}, is_spelled=True)
    source = sounds_of(["AA", "P", "K", "S", "Y", "N", "IY"], {}, is_spelled=False)
    mapping = map_units(target, source, [], {"e": ("IY", "Y")}, "en")
    assert [" ".join(own.units) for own in mapping.values()] == ["AA", "P", "K S", "Y AA", "", "N", "IY Y"]
    assert mapping["x"].distance == 0 < mapping["b"].distance < mapping["ŋ"].distance
    with pytest.raises(InputError, match=r"en=EH for 'e'.*It has: AA P"):
        map_units(target, source, [], {"e": ("EH",)}, "en")


def test_a_unit_that_the_source_hardly_heard_gives_way_to_a_near_one():
    target, source = (sounds_of(own, {}, is_spelled=True) for own in ("kw", "ckuw"))
    mapping = map_units(target, source, ["cucu"] * 20 + ["kw"], {}, "it")
    assert [own.units for own in mapping.values()] == [("c",), ("u",)]


def test_coverage_counts_the_targets_triphones_as_they_occur():
    assert polyphone_coverage(Counter(["ab", "ab", "ac"]), ["abd", "ac"]) == pytest.approx(4 / 6)


def heard(*arcs):
    """A system's readings of one second, in which each (word, acoustic cost, LM cost) is a rival."""
    words, acoustic, lm = zip(*arcs, strict=True)
    source = np.zeros(len(arcs), np.int32)
    entries = tuple(Pronunciation(word, tuple(word)) for word in words)
    labels, times = np.arange(len(arcs), dtype=np.int32), np.array([0, 1000], np.int32)
    lattice = Lattice(entries, times, source, source + 1, labels, np.array(acoustic), np.array(lm))
    return readings(Utterance(Span("0" * 64, 0, 5000, 6000), "a.wav"), lattice, Weights(1.0))


def test_a_stabil_is_a_words_share_of_all_systems_alternatives():
    # The LM prefers "b", and wins under the two heaviest of its five weights.
    wavering, sure, other = (
        heard(("a", 0.0, 1.0), ("b", 1.2, 0.0)),
        heard(("a", 0.0, 0.0)),
        heard(("c", 0.0, 0.0)),
    )
    assert a_stabil(wavering.best, [wavering]).confidence == pytest.approx(0.6)
    assert a_stabil(wavering.best, [wavering, sure, other, other]).confidence == pytest.approx(0.4)
    assert a_stabil(sure.best, [sure, other, other, other]).confidence < least_agreement(4) == 0.3
