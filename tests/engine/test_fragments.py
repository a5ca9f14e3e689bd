"""Fragments of words, and the recipe that selects by them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gleaner_engine.acoustic.hmm_set import SILENCE, monophones
from gleaner_engine.blobs import read_blob
from gleaner_engine.language.fragments import Fragment, draw_inventory
from gleaner_engine.language.lexicon import lexicon_of, spell
from gleaner_engine.model import load_model
from gleaner_engine.recipes import fragments
from gleaner_engine.search.phone_graph import transcript_graph
from tests.engine.bench import Bench

UNITS = tuple("abiklmnou")
WORDS = [tuple(word) for word in 30 * ["bana", "milokomiloko"] + ["bulu", "kia", "noma", "amina", "ulbo"]]
INVENTORY = draw_inventory(WORDS, UNITS, longest=6, least_gain=4)


def test_frequent_runs_of_phones_become_fragments_and_rare_ones_do_not():
    assert len(INVENTORY.cut(tuple("bana"))) < 3
    assert len(INVENTORY.cut(tuple("ulbo"))) == 4
    assert Fragment(False, tuple("ba"), True) in INVENTORY.fragments


@pytest.mark.parametrize("longest", [1, 2, 6])
def test_no_fragment_is_longer_than_asked(longest):
    inventory = draw_inventory(WORDS, UNITS, longest, least_gain=1e-9)
    assert max(len(fragment.units) for fragment in inventory.fragments) == longest


@settings(derandomize=True, max_examples=50)
@given(st.lists(st.text(UNITS, min_size=1, max_size=14), min_size=1, max_size=3))
def test_fragments_say_any_words_with_each_phone_in_its_own_place(words):
    unit_ids = monophones(UNITS).unit_ids
    names = [fragment.name for word in words for fragment in INVENTORY.cut(tuple(word))]

    def phones(transcript, lexicon):
        arcs = transcript_graph(transcript, lexicon, unit_ids).arcs
        return arcs[arcs["unit"] != SILENCE][["unit", "position"]].tolist()

    assert phones(names, INVENTORY.lexicon) == phones(words, lexicon_of(map(spell, words)))


@pytest.fixture(scope="module")
def bench(speech_corpus, tmp_path_factory):
    return Bench(speech_corpus, tmp_path_factory.mktemp("bench"), recipe="fragments", rounds=1)


def test_a_round_learns_from_fragments_and_gives_calibrated_words(bench):
    outcome = bench.play()
    seed, student = outcome.versions
    assert student.dev.cer < seed.dev.cer
    assert student.card.parents == (seed.model,)
    assert outcome.report["training"][0]["level"] == "fragment"

    first, last = (load_model(read_blob(bench.blobs, own.model), "model") for own in outcome.versions)
    assert outcome.report["fragments"] > 4 * len(first.recognizer.lexicon.units)
    assert last.recognizer.lexicon == first.recognizer.lexicon and last.calibration
    projections = [own.recognizer.acoustic.front_end.projection for own in (first, last)]
    assert abs(projections[0] - projections[1]).max() > 0.1
    words = {token.word for hypothesis in bench.hypotheses(outcome) for token in hypothesis.tokens}
    assert words and words <= first.recognizer.lexicon.pronunciations.keys()


def test_a_later_rounds_witness_hears_fragments_with_the_weights_that_were_tuned_for_it(bench):
    training = bench.play(parameters={"rounds": 2}, pool=bench.corpus.pool[:8]).report["training"]
    first, second = (load_model(read_blob(bench.blobs, own["model"]), "it") for own in training[:2])
    assert second.witness(0) is not second.recognizer
    assert second.witness(0).weights == first.recognizer.weights != fragments._FIRST_WEIGHTS


def test_selected_words_come_without_their_pauses(bench):
    outcome = bench.play(parameters={"level": "word", "sure_share": 1})
    words, learned = outcome.report["training"][0]["seconds"], outcome.versions[1].card.machine_seconds
    assert learned == pytest.approx(words, rel=0.08)  # New alignments move the words' edges a little.
    assert learned < 0.87 * outcome.report["pool_seconds"]
