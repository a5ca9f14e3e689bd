"""Units get their IPA from a map, from ARPAbet, from IPA or from their spelling."""

import pytest

from gleaner_engine.language.ipa import distance, feature_names, features, segments, sounds_of


@pytest.mark.parametrize(
    ("ipa", "expected"),
    [("ˈt͡ʃáː˥", ("t͡ʃ", "aː")), ("ga:", ("ɡ", "aː")), ("ʧ?1", ("t͡ʃ",)), ("", ())],
)
def test_segments_pass_over_tone_and_stress(ipa, expected):
    assert segments(ipa) == expected


def test_letters_are_read_by_their_spelling_in_any_script():
    sounds = sounds_of(["á", "y", "x", "ñ", "ε", "ж", "ь", "sh", "'"], {}, is_spelled=True)
    assert ["".join(own) for own in sounds.values()] == ["a", "j", "ks", "ɲ", "ɛ", "ʒ", "", "ʃ", ""]


def test_a_given_letter_holds_under_its_accents_unless_they_are_given_too():
    sounds = sounds_of(["ω", "ώ", "e", "é", "h"], {"ω": "ɔ", "e": "ə", "é": "e", "h": ""}, is_spelled=True)
    assert ["".join(own) for own in sounds.values()] == ["ɔ", "ɔ", "ə", "e", ""]


def test_a_lexicons_phones_are_arpabet_only_if_most_of_them_are():
    assert sounds_of(["AH0", "y", "SH"], {}, False) == {"AH0": ("ʌ",), "y": ("j",), "SH": ("ʃ",)}
    assert sounds_of(["y", "tʃ", "aɪ"], {}, False) == {"y": ("y",), "tʃ": ("t͡ʃ",), "aɪ": ("a", "ɪ")}
    assert sounds_of(["y", "m", "t"], {}, False)["y"] == ("y",)


def test_near_sounds_are_near():
    assert 0 == distance("b", "b") < distance("b", "p") < distance("b", "s") < distance("b", "a")
    assert dict(zip(feature_names(), features("m"), strict=True))["nas"] == 1
