"""Alignment, beam search and lattices, against enumerating every path of a tiny system."""

from functools import cache
from itertools import product

import numpy as np
import pytest
from scipy.special import softmax

from gleaner_engine.acoustic import hmm_set as hmm
from gleaner_engine.acoustic.tying import context_statistics, tie_states
from gleaner_engine.corpus.utterance import Pronunciation, Span, Utterance
from gleaner_engine.language.kneser_ney import estimate
from gleaner_engine.language.lexicon import lexicon_of
from gleaner_engine.language.ngram import START_STATE
from gleaner_engine.search.alignment import Alignment, Scored, align
from gleaner_engine.search.beam_search import Beams, Decoder, shared_decoder
from gleaner_engine.search.lattice import NO_WORD, Lattice, Weights
from gleaner_engine.search.outlook import outlooks, sketch_of
from gleaner_engine.search.phone_graph import transcript_graph
from gleaner_engine.search.state_graph import Expander
from gleaner_engine.search.tuning import Landscape, score_lattices, tune_weights
from gleaner_engine.selection.confidence import best_hypothesis

SAID = [
    ("a", "a"),
    ("ab", "ab"),
    ("abc", "abc"),
    ("aba", "aba"),
    ("ca", "ca"),
    ("ca", "cb"),
    ("homophone", "ab"),
]
LEXICON = lexicon_of(Pronunciation(word, tuple(units)) for word, units in SAID)
TEXT = ["a ab ca", "a ab abc", "ca ca a", "homophone a", "ab ca"]
LM = estimate([line.split() for line in TEXT], LEXICON.pronunciations, 3)
WEIGHTS = Weights(lm_weight=2.0, word_penalty=0.3)
WIDE = Beams(beam=1000, most_tokens=10_000, history_beam=1000, lattice_beam=12)


@cache
def quinphones():
    """Two states a unit, tied at random, so that every kind of context matters somewhere."""
    contexts = np.array(list(product(range(4), range(2), *[range(4)] * 5)), np.int16)
    features = np.random.default_rng(0).normal(size=(len(contexts), 2))
    statistics = context_statistics(contexts, np.full(len(contexts), 100.0), features)
    return tie_states(hmm.monophones("abc", states=2), statistics, leaves=90, is_quinphone=True)


def contexts_of(entries):
    """Each state in turn, for pronunciations and pauses (None)."""
    phones = []
    for entry in entries:
        units = [quinphones().unit_ids[unit] for unit in entry.units] if entry else [hmm.SILENCE]
        padded = [hmm.SILENCE] * 2 + units + [hmm.SILENCE] * 2
        phones += [
            (unit, (i == 0) + 2 * (i == len(units) - 1), padded[i], padded[i + 4])
            for i, unit in enumerate(units)
        ]
    around = [hmm.SILENCE, *(phone[0] for phone in phones), hmm.SILENCE]
    rows = [
        (unit, s, place, around[i], around[i + 2], *far)
        for i, (unit, place, *far) in enumerate(phones)
        for s in (0, 1)
    ]
    return np.array(rows, np.int16)


@cache
def every_sequence(phones):
    """Each sequence of words and pauses of at most so many phones."""
    found = [()]
    for entry in (None, *LEXICON.entries):
        if (left := phones - (len(entry.units) if entry else 1)) >= 0:
            found += [(entry, *rest) for rest in every_sequence(left)]
    return found


def slow_log_likelihood(entries, scores):
    emissions = scores[:, quinphones().pdfs(contexts_of(entries))]
    best = np.append(emissions[0, 0], np.full(emissions.shape[1] - 1, -np.inf))
    for frame in emissions[1:]:
        best = np.maximum(best, np.append(-np.inf, best[:-1])) + frame
    return best[-1]


def words_of(entries):
    return [entry.word for entry in entries if entry]


def random_scores(seed, frames):
    return np.random.default_rng(seed).normal(0, 6, (frames, quinphones().pdf_count)).astype(np.float32)


def planted_scores(entries, frames_a_state=3):
    pdfs = quinphones().pdfs(contexts_of(entries)).repeat(frames_a_state)
    return np.where(np.arange(quinphones().pdf_count) == pdfs[:, None], 0, -30).astype(np.float32)


def entry(units):
    return next(entry for entry in LEXICON.entries if entry.units == tuple(units))


def graph_of(words):
    return Expander(quinphones()).expand(transcript_graph(words, LEXICON, quinphones().unit_ids))


def decode(scores, beams=WIDE):
    [lattice] = Decoder(LEXICON, quinphones(), LM).lattices([scores], 10, WEIGHTS, beams)
    return lattice


@pytest.mark.parametrize("seed", range(8))
def test_alignment_finds_the_best_of_all_pronunciations_pauses_and_timings(seed):
    scores = random_scores(seed, 13)
    alignment = align(graph_of(["ca", "a"]), Scored(), scores)
    expected = max(slow_log_likelihood(e, scores) for e in every_sequence(6) if words_of(e) == ["ca", "a"])
    assert scores[np.arange(13), quinphones().pdfs(alignment.contexts)].sum() == pytest.approx(
        expected, abs=1e-3
    )


def test_a_transcript_too_long_for_its_frames_has_no_alignment():
    assert align(graph_of(["abc", "abc"]), Scored(), random_scores(0, 11)) is None
    assert align(graph_of(["abc", "abc"]), Scored(), random_scores(0, 12)) is not None


def test_a_word_without_a_pronunciation_costs_only_its_own_frames():
    scores = planted_scores([entry("ca"), None, entry("abc"), None, entry("a")])
    weights = align(graph_of(["ca", "???", "a"]), Scored(), scores).frame_weights([1, 1, 1])
    assert weights.tolist() == [1] * 18 + [0] * 18 + [1] * 12


def test_a_pause_counts_only_between_words_that_count():
    word = np.array([NO_WORD, 0, NO_WORD, 1, NO_WORD, 2, NO_WORD])
    weights = Alignment(hmm.blank_contexts(7), word).frame_weights([1, 1, 0])
    assert weights.tolist() == [1, 1, 1, 1, 0, 0, 0]


@pytest.mark.parametrize("seed", range(8))
def test_beam_search_finds_the_cheapest_of_all_sentences(seed):
    scores = random_scores(seed, 11)

    def cost(entries):
        words = words_of(entries)
        acoustic = -slow_log_likelihood(entries, scores) / WEIGHTS.lm_weight
        return acoustic + LM.costs(words).sum() + WEIGHTS.word_penalty * len(words)

    best = min(every_sequence(5)[1:], key=cost)
    only_best = decode(scores).pruned(WEIGHTS, 1e-4)
    assert only_best.best_words(WEIGHTS) == words_of(best)
    assert only_best.costs(WEIGHTS).sum() == pytest.approx(cost(best), abs=1e-3)
    assert only_best.lm_cost.sum() == pytest.approx(LM.costs(words_of(best)).sum(), abs=1e-4)


def test_look_ahead_is_the_least_cost_in_each_range():
    import numba

    from gleaner_engine.search.look_ahead import cheapest_word, new_cache

    table = Decoder(LEXICON, quinphones(), LM)._network.tree.look_ahead
    cheapest = numba.njit(lambda *arguments: cheapest_word(*arguments))
    for word_range in range(1, len(table.low)):
        entries = LEXICON.entries[table.low[word_range] : table.high[word_range]]
        expected = min(LM.costs([entry.word])[0] for entry in entries)
        assert cheapest(table, new_cache(), START_STATE, word_range) == pytest.approx(expected, abs=1e-5)


def test_narrow_beams_keep_a_planted_sentence_with_exact_times():
    lattice = decode(planted_scores([None, entry("abc"), entry("cb"), None]), Beams(most_tokens=20))
    hypothesis = best_hypothesis(Utterance(Span("digest", 0, 5000, 5420), "a.wav"), lattice, WEIGHTS)
    assert [(t.word, t.units, t.start_ms, t.end_ms) for t in hypothesis.tokens] == [
        ("abc", ("a", "b", "c"), 5060, 5240),
        ("ca", ("c", "b"), 5240, 5360),
    ]
    assert hypothesis.confidence > 0.99


def test_more_words_than_a_beam_has_room_for_lose_their_worst_and_not_their_last():
    crowd = [Pronunciation(f"a{number}", ("a",)) for number in range(5000)]
    lexicon, hmm_set = lexicon_of([*crowd, Pronunciation("c", ("c",))]), hmm.monophones("abc", states=1)
    decoder = Decoder(lexicon, hmm_set, estimate([["a0", "c"]], lexicon.pronunciations, 1))
    scores = np.tile(np.float32([-30, -9, -30, 0]), (5, 1))
    [lattice] = decoder.lattices([scores], 10, WEIGHTS, Beams(most_tokens=20))
    assert lattice.best_words(WEIGHTS) == ["c"]
    assert lattice.node_ms[lattice.source[lattice.best_path(WEIGHTS)]].tolist() == [0]


def test_homophones_share_their_posterior_as_the_language_model_says():
    utterance = Utterance(Span("digest", 0, 0, 120), "a.wav")
    [token] = best_hypothesis(utterance, decode(planted_scores([entry("ab")])), WEIGHTS).tokens
    chances = softmax([-LM.costs([word]).sum() for word in ("ab", "homophone")])
    assert token.confidence == pytest.approx(chances.max(), abs=0.01)


def test_audio_too_short_for_any_word_gives_an_empty_lattice():
    assert decode(random_scores(0, 1)).best_words(WEIGHTS) == []


@pytest.mark.parametrize("seed", range(4))
def test_posteriors_match_enumeration_and_sum_to_one_at_every_frame(seed):
    lattice = decode(random_scores(seed, 12))

    def paths(node):
        if node == len(lattice.node_ms) - 1:
            return [[]]
        return [
            [arc, *rest]
            for arc in np.flatnonzero(lattice.source == node)
            for rest in paths(lattice.target[arc])
        ]

    every, expected = paths(0), np.zeros(len(lattice.source))
    for path, chance in zip(every, softmax([-lattice.costs(WEIGHTS)[p].sum() for p in every]), strict=True):
        expected[path] += chance
    assert len(every) > 5
    posteriors = lattice.posteriors(WEIGHTS)
    np.testing.assert_allclose(posteriors, expected, atol=1e-5)
    for ms in range(0, 120, 10):
        covers = (lattice.node_ms[lattice.source] <= ms) & (ms < lattice.node_ms[lattice.target])
        assert posteriors[covers].sum() == pytest.approx(1, abs=1e-5)


def test_tuning_reads_chained_lattices_as_it_would_each_alone():
    lattices = [decode(random_scores(seed, frames)) for seed, frames in enumerate([12, 1, 20, 9])]
    truths, weights = [["a", "ab"], ["ca"], ["abc", "a", "a"], []], Weights(3.0, 0.5, 0.2)
    expected = score_lattices(lattices, truths, weights).error(0.5)
    assert Landscape(lattices, truths, weights, 0.5).error_at_start == expected


def test_pdfs_that_share_their_successors_get_no_worse_an_outlook(monkeypatch):
    graph, count = graph_of(["ca", "a"]), quinphones().pdf_count
    exact = sketch_of(graph, count)
    monkeypatch.setattr("gleaner_engine.search.outlook._MOST_SUCCESSORS", 1)
    shared = sketch_of(graph, count)
    assert shared.shares.any() and len(shared.successors) < len(exact.successors)
    emissions = np.full((2, count), 9, np.float32)
    for wanted in exact.successors:
        emissions[1, wanted] = -9
        assert (outlooks(shared, emissions) <= outlooks(exact, emissions)).all()
        emissions[1, wanted] = 9


def test_the_outlook_is_the_cheapest_way_on_through_the_sketch():
    sketch = sketch_of(graph_of(["ca", "a"]), quinphones().pdf_count)
    emissions = np.abs(random_scores(0, 5))

    @cache
    def onward(frame, pdf):
        if frame == len(emissions) - 1:
            return 0.0
        successors = sketch.successors[sketch.first_successor[pdf] : sketch.first_successor[pdf + 1]]
        ways = [(pdf, 0), *((own, sketch.entry_cost[own]) for own in successors)]
        return min(cost + emissions[frame + 1, own] + onward(frame + 1, own) for own, cost in ways)

    expected = np.array([onward(0, pdf) for pdf in range(emissions.shape[1])])
    np.testing.assert_allclose(outlooks(sketch, emissions)[0], 1.5 * (expected - expected.min()), atol=1e-4)


def test_recognisers_of_the_same_parts_share_one_network_while_it_is_in_use():
    decoder = shared_decoder(LEXICON, quinphones(), LM)
    assert shared_decoder(LEXICON, quinphones(), LM) is decoder
    assert shared_decoder(LEXICON, hmm.monophones("abc"), LM) is not decoder


def test_tuning_raises_the_lm_weight_until_the_right_word_wins():
    pair = np.zeros(2, np.int32)
    words = (Pronunciation("heard", ("a",)), Pronunciation("meant", ("a",)))
    costs = np.array([0.0, 12.5]), np.array([1.0, 0.0])
    lattice = Lattice(words, np.array([0, 10]), pair, pair + 1, np.arange(2), *costs)
    assert tune_weights([lattice], [["meant"]], Weights(10.0), 0.5).lm_weight > 12.5
    assert tune_weights([lattice], [["heard"]], Weights(10.0), 0.5) == Weights(10.0)
