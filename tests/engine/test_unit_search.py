"""The search for units: its kernels against every path, planted designs, and the whole recipe."""

from dataclasses import replace
from itertools import combinations, product
from xml.etree import ElementTree

import numpy as np
import pytest

from gleaner_engine.acoustic.hmm_set import monophones
from gleaner_engine.blobs import digest_of, read_blob
from gleaner_engine.card import UnitSettings
from gleaner_engine.corpus.utterance import Pronunciation, Span, Utterance
from gleaner_engine.errors import InputError
from gleaner_engine.language.fragments import Fragment
from gleaner_engine.language.ipa import sounds_of
from gleaner_engine.language.lexicon import lexicon_of, recoding, spell
from gleaner_engine.model import load_model
from gleaner_engine.recipes.parameters import parse_parameters
from gleaner_engine.search.alignment import viterbi
from gleaner_engine.search.chain import align_chain
from gleaner_engine.search.phone_graph import transcript_graph
from gleaner_engine.search.state_graph import Expander
from gleaner_engine.unit_search import designs
from gleaner_engine.unit_search.material import Spoken, folds_of
from gleaner_engine.unit_search.phone_loop import recognize_phones
from gleaner_engine.unit_search.plots import plots
from gleaner_engine.unit_search.trial import count_errors, run_trial
from tests.engine.bench import Bench


def chain_paths(states, frames):
    for cuts in combinations(range(1, frames), len(states) - 1):
        yield np.repeat(states, np.diff([0, *cuts, frames]))


@pytest.mark.parametrize("seed", range(4))
def test_both_searches_find_the_best_of_all_paths(seed):
    scores = np.random.default_rng(seed).normal(0, 3, (6, 6)).astype(np.float32)
    first_state, penalties = np.array([0, 1, 3, 6], np.int32), np.array([-0.1, -2, -9])

    def best(units):
        states = [state for unit in units for state in range(first_state[unit], first_state[unit + 1])]
        return max((scores[range(6), path].sum() for path in chain_paths(states, 6)), default=-np.inf)

    every = {units: best(units) for length in range(1, 7) for units in product(range(3), repeat=length)}
    expected = [list(max(every, key=lambda units: every[units] + own * len(units))) for own in penalties]
    assert recognize_phones(scores, first_state, penalties) == expected
    chain = np.array([3, 4, 5, 0])
    assert scores[
        range(6), chain[align_chain(scores, chain, np.zeros(len(chain), bool))]
    ].sum() == pytest.approx(best((2, 0)))


def test_only_accuracy_counts_insertions():
    errors = count_errors(["abcde", "fghij"], ["axcde", "ghijkk"])
    assert (errors.substitutions, errors.deletions, errors.insertions) == (1, 1, 2)
    assert errors.figures == {"correct": 80, "accuracy": 60, "per": 40}


@pytest.mark.parametrize(("states", "fewest_frames"), [(1, 1), (3, 3), (4, 3), (5, 3), (7, 4)])
def test_in_words_a_long_unit_may_skip_states(states, fewest_frames):
    hmm_set = monophones(["a"], [3, states])
    graph = Expander(hmm_set).expand(transcript_graph(["a"], lexicon_of([spell("a")]), hmm_set.unit_ids))
    paths = [
        viterbi(graph, graph.pdf.astype(np.intp), np.zeros((n, 10), np.float32), np.inf) for n in range(1, 8)
    ]
    assert [len(path) > 0 for path in paths] == [n >= fewest_frames for n in range(1, 8)]
    assert graph.state[paths[fewest_frames - 1][[0, -1]]].tolist() == [0, states - 1]


def planted(sounds, words, count=60):
    """Speech in which each phone passes through the given means, for three frames each."""
    chance, spoken = np.random.default_rng(0), []
    for number in range(count):
        said = (("",), *(tuple(words[own]) for own in chance.integers(len(words), size=5)), ("",))
        means = [np.repeat(sounds.get(phone, [-9] * 3), 3) for word in said for phone in word]
        features = np.concatenate(means)[:, None] + chance.normal(0, 0.4, (sum(map(len, means)), 1))
        spoken.append(Spoken(features, said, np.array(list(map(len, means))), number % 3))
    return spoken


def uniform(states, units):
    return designs.with_states(UnitSettings(), dict.fromkeys(units, states), 7)


def test_phones_that_differ_only_in_order_need_their_states():
    spoken = planted({"a": [0, 2, 4, 6], "b": [6, 4, 2, 0], "c": [2, 6, 0, 4]}, ["ab", "ca", "bcb"])
    accuracy = {n: run_trial(spoken, uniform(n, "abc"), 0, print).best.errors.accuracy for n in (1, 4)}
    assert accuracy[1] < 60 and accuracy[4] > 98


def test_twins_are_merged_and_merging_earns_nothing_by_itself():
    spoken = planted({"a": [0, 0], "á": [0, 0], "k": [4, 4], "s": [8, 8]}, ["ka", "sa", "ska", "ká", "sá"])
    apart = run_trial(spoken, uniform(2, "aáks"), 0, print)
    groups = designs.confused_groups(apart.matrix, 0.25)
    merged = run_trial(spoken, replace(uniform(2, "aks"), groups=groups), 0, print).best
    assert groups == (("a", "á"),)
    assert merged.as_merged.accuracy > 95 > 90 > merged.errors.accuracy
    assert sum(apart.matrix.values()) == apart.best.errors.phones + apart.best.errors.insertions


def test_a_trial_never_learns_from_the_fold_that_it_tests():
    spoken = planted({"a": [0, 0], "k": [4, 4]}, ["ka"])
    swapped = {"a": "k", "k": "z"}
    lying = [
        replace(own, words=tuple(tuple(swapped.get(p, p) for p in word) for word in own.words))
        if own.fold == 0
        else own
        for own in spoken
    ]
    tally = run_trial(lying, uniform(2, "akz"), 0, print)
    assert "z" not in {heard for _, heard in tally.matrix}


def test_a_digraph_is_joined_first_and_never_with_a_vowel():
    spoken = planted({}, ["nga", "ngo", "ang", "oa", "on", "ga", "aon"], count=90)
    joins = designs.frequent_joins(spoken, {"a": "vowel", "o": "vowel"}, 9)
    assert joins[0] == ("n", "g") and set(joins[1:]) <= {("a", "o"), ("o", "a")}
    recode = recoding((("a", "á"),), (("n", "g"), ("n g", "a")))
    assert recode("ngángnng") == ("n g a", "n g", "n", "n g")
    assert recode(["nn", "g"]) == ("nn", "g")


def test_new_words_and_fragments_can_have_joined_units():
    recode = recoding((), (("n", "g"),))
    lexicon = lexicon_of(
        Pronunciation(word, recode(word)) for word in ["nga", "ango", "nago", "gona", "ongan"]
    )
    assert lexicon.guess("nongo") == ("n", "o", "n g", "o")
    assert len(Fragment(False, recode("nga"), False).name.split()) == 1


def test_states_follow_durations_and_errors():
    design, lengths = uniform(4, "abcd"), {"a": [3] * 99, "b": [12] * 99, "c": [6] * 99, "d": [6] * 99}
    by_duration = designs.with_states(design, designs.states_by_duration(design, lengths), 7)
    assert by_duration.states_of("abcd") == [3, 5, 4, 4]
    confusions = {(unit, unit): 90 for unit in "abcd"} | {("a", ""): 60, ("", "b"): 60, ("c", "d"): 5}
    assert designs.states_by_errors(design, lengths, confusions) == {"a": 3, "b": 5, "c": 4, "d": 4}


@pytest.mark.parametrize(("units", "is_spelled"), [("b w á k č", True), ("B W AA1 K CH", False)])
def test_the_papers_classes_have_the_papers_states(units, is_spelled):
    sounds = sounds_of(units.split(), {}, is_spelled)
    classes = {unit: designs.sound_class(sound) for unit, sound in sounds.items()}
    assert [2 + states for states in designs.states_by_class(classes, 0).values()] == [3, 4, 5, 5, 6]


def test_folds_are_even_and_keep_speakers_whole_only_if_dev_has_new_ones():
    seed = [Utterance(Span(digest_of(bytes(n)), 0, 0, 1000), "a.wav", f"s{n % 6}") for n in range(60)]
    for dev, folds_a_speaker in ((seed[:5], 3), ([replace(seed[0], speaker="new")], 1)):
        folds = folds_of(sorted(seed, key=lambda own: own.speaker), 3, dev)
        assert np.bincount(list(folds.values())).tolist() == [20] * 3
        assert len({fold for own, fold in folds.items() if own.speaker == "s0"}) == folds_a_speaker


@pytest.mark.parametrize("typed", ["i+j u+w", "i + j, u + w", " i+j;u+w ", [["i", "j"], ["u", "w"]]])
def test_groups_may_be_typed_in_several_ways(typed):
    assert parse_parameters("unit-search", {"groups": typed}).groups == "i+j u+w"


@pytest.mark.parametrize(
    ("typed", "cause"), [("i j", "put \\+"), ("i+", "put \\+"), ("i+j j+y", "j is named twice")]
)
def test_groups_that_make_no_sense_are_refused(typed, cause):
    with pytest.raises(InputError, match=cause):
        parse_parameters("unit-search", {"groups": typed})


@pytest.fixture(scope="module")
def bench(speech_corpus, tmp_path_factory):
    return Bench(
        speech_corpus, tmp_path_factory.mktemp("bench"), recipe="unit-search", folds=3, most_gaussians=4
    )


def model_of(bench, digest):
    return load_model(read_blob(bench.blobs, digest), "model")


def states_in(model):
    hmm_set = model.recognizer.acoustic.hmm_set
    return dict(zip(hmm_set.units[1:], hmm_set.states[1:].tolist(), strict=True))


def test_the_winner_is_the_seed_model_and_poor_designs_are_dropped_early(bench):
    outcome = bench.play()
    report, search, model = outcome.report, outcome.report["unit_search"], model_of(bench, outcome.final)
    reported = report["states_per_unit"] | search["states_per_joined_unit"]
    assert states_in(model).items() <= reported.items() and set(reported.values()) != {3}
    assert model.card.dev.wer < 50
    lasted = {row["name"]: row["folds"] for row in search["designs"]}
    assert lasted["all 1"] == 1 < lasted[search["winner"]]
    accuracy = {row["name"]: row["accuracy"] for row in search["finalists"]}
    assert accuracy[search["winner"]] == max(accuracy.values()) > accuracy["all 3"]
    assert search["held_out"]["winner"]["gaussians"] == search["gaussians"] == model.card.units.gaussians
    every = {own.audio for own in (*bench.corpus.seed, *bench.corpus.dev, *bench.corpus.pool)}
    assert {row["audio"] for row in report["snr"] if row["nist_db"] > 5} == every


def test_a_later_hmm_round_inherits_the_winners_units(bench):
    searched = model_of(bench, start := bench.play().final)
    bench.recipe, given, bench.parameters = "hmm", bench.parameters, {}
    try:
        outcome = bench.play(start=start, parameters={"rounds": 1}, pool=bench.corpus.pool[:8])
    finally:
        bench.recipe, bench.parameters = "unit-search", given
    student = model_of(bench, outcome.versions[-1].model)
    assert student.card.recipe == "hmm" and student.card.machine_seconds > 0
    assert (states_in(student), student.card.units) == (states_in(searched), searched.card.units)


def test_the_users_groups_and_the_papers_features_reach_the_model(bench):
    settings = {"groups": "A+/e/", "features": "mfcc-energy", "most_states": 2, "folds": 2, "join": False}
    outcome = bench.play(parameters=settings | {"most_gaussians": 1}, pool=())
    model, states = model_of(bench, outcome.final), outcome.report["states_per_unit"]
    assert "a" in states_in(model) and "e" not in states_in(model)
    assert states["a"] == states["e"] and max(states.values()) <= 2
    assert 3 * model.recognizer.acoustic.front_end.cepstra.size == 42
    with pytest.raises(InputError, match=r"no unit 'q'\. The units are: a "):
        bench.play(parameters={"groups": "a+q"})


def test_plots_are_well_formed_whatever_the_units_are_called(bench):
    report = bench.play().report
    odd = report | {"unit_search": report["unit_search"] | {"confusions": [["<a>&\x00", "", 2]]}, "snr": []}
    texts = {}
    for name, svg in [*plots(report).items(), ("odd", plots(odd)["confusions.svg"])]:
        texts[name] = set(ElementTree.fromstring(svg).itertext())
    assert {row["name"] for row in report["unit_search"]["designs"]} <= texts["topologies.svg"]
    assert set(report["states_per_unit"]) <= texts["confusions.svg"]
    assert {"NIST", "WADA"} <= texts["snr.svg"] and "<a>&\ufffd" in texts["odd"]
    assert plots({"steps": []}) == {}
