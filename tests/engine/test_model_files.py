"""What model files hold besides one recogniser's arrays. The stored ones are never written again."""

from dataclasses import replace

import pytest

from gleaner_engine.blobs import digest_of
from gleaner_engine.card import UnitSettings
from gleaner_engine.corpus.utterance import Pronunciation, Span, Utterance
from gleaner_engine.errors import InputError
from gleaner_engine.model import FOLDS, Member, dump_model, load_model
from gleaner_engine.model_file import read_model_file, write_model_file
from gleaner_engine.recipes.stored import feature_cache
from gleaner_engine.selection.error_rates import score
from tests.engine.bench import Bench
from tests.engine.test_stored_models import FORMATS


def stored(name):
    return load_model((FORMATS / name).read_bytes(), name)


def test_a_released_model_keeps_its_searched_units_and_its_phone_map(speech_corpus, tmp_path):
    model, bench = stored("units-format-1.model"), Bench(speech_corpus, tmp_path)
    assert model.card.units == UnitSettings((("a", 4),), (("n", "m"),), (("l", "a"),), 2, 1.5)
    assert model.card.phone_map == (("ŝ", "ʃ"), ("ŭ", "w"))
    assert model.recognizer.units_of("la") == ("l a",)
    heard = model.transcribe(bench.corpus.dev, feature_cache(bench.workspace), threads=1)
    assert score((own.utterance.words, own.text.split()) for own in heard).cer < model.card.dev.cer + 5


def test_a_released_vote_of_other_recognisers_still_gives_their_words():
    known, other = (Utterance(Span(digest_of(own), 0, 1000, 3000), "a.wav") for own in (b"given", b"other"))
    heard = {own.utterance: own for own in stored("given-format-1.model").transcribe([known, other], None, 1)}
    assert [(own.word, own.start_ms) for own in heard[known].tokens] == [
        ("ngá", 1000),
        ("yé", 1500),
        ("bea", 2000),
    ]
    assert heard[other].tokens == ()


def test_a_long_lexicon_is_stored_once_outside_the_header_and_loaded_once():
    model = stored("hmm-format-2.model")
    recognizer = model.recognizer
    assert Pronunciation("ptki", tuple("ptki")) in recognizer.lexicon.entries
    assert "ptki" in recognizer.language_model.ids
    student = Member(
        replace(recognizer, lexicon=replace(recognizer.lexicon), beams=replace(recognizer.beams, beam=5)),
        FOLDS,
    )
    data = dump_model(replace(model, members=(*model.members, student)))
    assert b"ptki" not in data[: 8 + int.from_bytes(data[:8], "little")]
    assert data.count(b'"word":"ptki"') == 1
    first, second = (own.recognizer for own in load_model(data, "it").members)
    assert first.lexicon is second.lexicon and first.language_model is second.language_model
    assert first.lexicon == recognizer.lexicon and second.beams.beam == 5


def test_a_list_that_is_cut_short_is_refused():
    file = read_model_file((FORMATS / "hmm-format-2.model").read_bytes(), "it")
    name = file.structure["members"][0]["recognizer"]["lexicon"]["entries"]
    with pytest.raises(InputError, match="not a model that this Gleaner can use"):
        load_model(write_model_file(replace(file, arrays=file.arrays | {name: file.arrays[name][:-9]})), "it")
