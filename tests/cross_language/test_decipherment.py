"""The forward-backward kernel against dense matrices, and EM on planted sounds."""

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

from gleaner_engine.acoustic.ctc_head import FIRST_CHARACTER
from gleaner_engine.corpus.utterance import Span, Utterance
from gleaner_engine.language.ipa import sounds_of
from gleaner_engine.language.kneser_ney import estimate
from gleaner_engine.search.unit_posteriors import unit_graph, unit_posteriors
from gleaner_engine.training import decipherment
from gleaner_engine.transcript import Hypothesis, Token


def between_states(graph):
    """States × states: the chance of each next one, by any amount of backing off."""
    moves = np.zeros((len(graph.unit),) * 2)
    np.add.at(moves, (graph.source, graph.target), graph.chance)
    for state in range(1, len(moves)):
        moves[state] += graph.backoff[state] * moves[graph.shorter[state]]
    return moves


def test_the_graph_gives_each_unit_the_chance_that_the_ngram_does():
    model = estimate(["abcab", "cabba", "aab"], "abc", 3)
    graph = unit_graph(model)
    moves = between_states(graph)
    after_start = [moves[1, graph.unit == unit].sum() for unit in range(3)]
    np.testing.assert_allclose(after_start, [np.exp(-model.costs(own)[0]) for own in "abc"], rtol=1e-5)
    [ab] = np.flatnonzero((graph.previous == 0) & (graph.unit == 1))
    assert moves[ab, graph.unit == 2].sum() == pytest.approx(np.exp(-model.costs("bab" + "c")[3]), rel=1e-5)


def test_posteriors_match_forward_backward_on_a_dense_matrix():
    graph, random = unit_graph(estimate(["abcab", "cabba", "aab"], "abc", 3)), np.random.default_rng(0)
    heard, paused = random.random((12, 2, 3), np.float32), random.random(12, np.float32)
    moves, same = between_states(graph), np.eye(len(graph.unit))
    steps = np.block(
        [
            [0.3 * same, 0.7 * same, 0 * same],
            [0.7 * 0.97 * moves, 0.3 * same, 0.7 * 0.03 * same],
            [0.1 * moves, 0 * same, 0.9 * same],
        ]
    )
    emitted = np.hstack([heard[:, 0, graph.unit], heard[:, 1, graph.unit], np.outer(paused, same.diagonal())])
    forward, backward = [np.eye(len(steps))[2 * len(same) + 1]], [np.ones(len(steps))]
    for early, late in zip(emitted, emitted[::-1], strict=True):
        forward.append(forward[-1] @ steps * early)
        backward.insert(0, steps @ (late * backward[0]))
    expected = (np.array(forward) * backward)[1:].reshape(12, 3, -1) / forward[-1].sum()

    occupancy, starts = unit_posteriors(graph, graph.unit.astype(np.uint32), heard, paused)
    np.testing.assert_allclose(occupancy, expected[:, :2] @ np.eye(3)[graph.unit], atol=1e-5)
    np.testing.assert_allclose(starts[0], occupancy[0, 0], atol=1e-6)
    assert (starts <= occupancy[:, 0] + 1e-6).all()


def test_em_recovers_planted_letters_from_transcripts_that_are_mostly_wrong():
    random, letters = np.random.default_rng(0), "aeiouptkmns"
    words = ["".join(random.choice(list(own)) for own in ["ptkmns", "aeiou"] * 2) for _ in range(30)]
    text, said = ([list(random.choice(words, 4)) for _ in range(count)] for count in (400, 120))
    means = {letter: random.normal(size=(2, 24)) for letter in letters}
    clips = [
        np.pad(np.repeat([half for own in "".join(line) for half in means[own]], 2, axis=0), ((8, 8), (0, 0)))
        for line in said
    ]
    clips = decipherment.centred([(clip + random.normal(0, 0.5, clip.shape)).astype("f4") for clip in clips])
    projection = decipherment.whitening(clips)
    script = decipherment.script_of(text, sounds_of([*letters, "á", "'"], {}, is_spelled=True))
    assert script.unit_of["á"] == script.unit_of["a"] and "'" not in script.unit_of

    def first(line, clip):
        guessed = (word if random.random() < 0.3 else random.choice(words) for word in line)
        tokens = tuple(Token(own, (), 160 + 320 * at, 480 + 320 * at, 1) for at, own in enumerate(guessed))
        guess = Hypothesis(Utterance(Span("0", 0, 0, 20 * len(clip)), "a.wav"), tokens, 1)
        return decipherment.rough_occupancy(script, guess, [1] * 4, len(clip))

    whitened = [clip @ projection for clip in clips]
    starts = decipherment.decipher(script, whitened, map(first, said, clips), 5, lambda _: None)
    errors = 0
    for line, own in zip(said, starts, strict=True):
        best = decipherment.as_ctc_outputs(script, own, letters).argmax(axis=1) - FIRST_CHARACTER
        errors += Levenshtein.distance("".join(letters[index] for index in best if index >= 0), "".join(line))
        assert (best[:6] < 0).all()
    assert errors < 0.05 * 16 * len(said)
