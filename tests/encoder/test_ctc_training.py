"""A head learns a planted mapping from features to letters, the same way every time."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest
import torch

from gleaner_engine.acoustic.ctc_head import BLANK
from gleaner_engine.checkpoints import Checkpoint
from gleaner_engine.corpus.utterance import Span, Utterance
from gleaner_engine.errors import InputError
from gleaner_engine.features.encoder.frozen import FrozenEncoder
from gleaner_engine.features.encoder.packing import pack, unpack
from gleaner_engine.language.open_vocabulary import estimate_open_vocabulary
from gleaner_engine.search.ctc import CtcRecognizer
from gleaner_engine.search.lattice import Weights
from gleaner_engine.training import ctc, network
from gleaner_engine.training.ctc import train_head
from gleaner_engine.training.ctc_schedule import Schedule
from gleaner_engine.training.example import human_example

ENCODER = FrozenEncoder("planted", "", 1, 24)
SOUNDS = dict(zip("_ abcd", np.random.default_rng(0).normal(size=(6, 24)), strict=True))


class PlantedCache:
    """A span's recording is named by its text, and each letter sounds as one vector."""

    def features(self, _, spans):
        frames = ("".join(f"_{3 * letter}" for letter in span.recording) + "_" for span in spans)
        return [pack(np.array([SOUNDS[frame] for frame in own], np.float32)) for own in frames]


def examples(letters, count, seed):
    random = np.random.default_rng(seed)
    texts = (
        " ".join("".join(random.choice(list(letters), random.integers(1, 4))) for _ in range(3))
        for _ in range(count)
    )
    return [human_example(Utterance(Span(t, 0, 0, 80 * len(t) + 20), "a.wav", text=t)) for t in texts]


def train(own, steps, seed=0, **options):
    schedule = Schedule(passes=1, fewest_steps=steps, most_steps=steps, learning_rate=5e-3)
    return train_head(own, ENCODER, PlantedCache(), schedule, seed, **options)


def share_right(head, own):
    outputs = ["_", " ", *head.alphabet]
    packed = PlantedCache().features(ENCODER, [example.utterance.span for example in own])
    best = (own.argmax(axis=1) for own in head.log_probs(map(unpack, packed)))
    texts = ["".join(outputs[o] for o, _ in groupby(path) if o != BLANK) for path in best]
    return np.mean([text == example.utterance.text for text, example in zip(texts, own, strict=True)])


@pytest.fixture(scope="module")
def head():
    return train(examples("abc", 12, seed=1), steps=40)


def test_a_recogniser_reads_what_it_never_heard(head):
    unheard = examples("abc", 10, seed=2)
    assert share_right(head, unheard) >= 0.9
    vocabulary = estimate_open_vocabulary([example.words for example in examples("abc", 12, seed=1)])
    recognizer = CtcRecognizer(ENCODER, (head, head), vocabulary, Weights(lm_weight=0.1))
    lattices = recognizer.recognize([example.utterance.span for example in unheard], PlantedCache())
    found = [tuple(lattice.best_words(recognizer.weights)) for lattice in lattices]
    assert sum(words == example.words for words, example in zip(found, unheard, strict=True)) >= 8


def test_a_clip_is_scored_alike_alone_and_among_others(head):
    random = np.random.default_rng(0)
    clips = [random.normal(size=(frames, 24)).astype(np.float32) for frames in (1, 700, 2, 400, 63)]
    for clip, together in zip(clips, head.log_probs(clips), strict=True):
        np.testing.assert_allclose(np.exp(together), np.exp(*head.log_probs([clip])), atol=0.02)


def test_training_continues_with_a_larger_alphabet(head):
    grown = train(examples("abcd", 12, seed=3), steps=30, start=head)
    assert grown.alphabet == (*head.alphabet, "d")
    assert share_right(grown, examples("abcd", 10, seed=4)) >= 0.9


def test_unselected_words_are_not_learned(head):
    own = [
        replace(example, words=(example.words[0], "zz", example.words[2]), weights=(1, 0, 1), is_human=False)
        for example in examples("abc", 12, seed=5)
    ]
    continued = train(own, steps=15, start=head)
    assert share_right(continued, examples("abc", 10, seed=6)) >= 0.9


def test_the_result_depends_on_the_seed_and_not_on_order_or_threads():
    own = examples("abc", 6, seed=1)
    with ThreadPoolExecutor(3) as pool:
        first, again, other = pool.map(train, [own, own[::-1], own], [3, 3, 3], [0, 0, 1])
    assert all(map(np.array_equal, first.kernels, again.kernels))
    assert not np.array_equal(first.kernels[0], other.kernels[0])


def test_training_that_is_stopped_again_and_again_ends_as_if_it_never_was():
    own, shelf, reports = examples("abc", 12, seed=1), {}, []
    checkpoint = Checkpoint(shelf.get, shelf.__setitem__, is_urgent=lambda: True)

    def stop_after_three_steps(done):
        reports.extend([done] if done else [])
        if done and len(reports) % 3 == 0:
            raise KeyboardInterrupt

    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            train(own, steps=8, report=stop_after_three_steps, checkpoint=checkpoint)
    resumed, undisturbed = train(own, 8, report=stop_after_three_steps, checkpoint=checkpoint), train(own, 8)
    assert reports == [step / 8 for step in range(1, 9)]
    assert all(
        map(np.array_equal, resumed.kernels + resumed.biases, undisturbed.kernels + undisturbed.biases)
    )


def test_a_batch_that_memory_cannot_hold_is_halved_and_teaches_the_same(monkeypatch):
    monkeypatch.setattr(ctc, "_INPUT_DROPOUT", 0)
    monkeypatch.setattr(ctc, "_DROPOUT", 0)
    monkeypatch.setattr(network, "placement", lambda: ("cpu", torch.float32))
    own, forward, refused = examples("abc", 12, seed=1), network.forward, []
    whole = train(own, steps=1)

    def with_room_for(frames):
        def limited(kernels, biases, x, *rest):
            if len(x) > frames:
                refused.append(len(x))
                raise torch.OutOfMemoryError
            return forward(kernels, biases, x, *rest)

        monkeypatch.setattr(network, "forward", limited)
        return train(own, steps=1)

    for kernel, same in zip(whole.kernels[:-1], with_room_for(128).kernels, strict=False):
        np.testing.assert_allclose(kernel, same, atol=1e-5)
    assert refused == sorted(set(refused), reverse=True) and len(refused) > 1
    with pytest.raises(InputError, match="too little free memory"):
        with_room_for(10)


def test_a_transcript_too_long_for_its_clip_does_no_harm():
    example = examples("abc", 1, seed=1)[0]
    progress = []
    trained = train([replace(example, words=("ab" * 99,), weights=(1,))], steps=2, report=progress.append)
    assert all(np.isfinite(kernel).all() for kernel in trained.kernels)
    assert progress == sorted(progress) and progress[-1] == 1


def test_nothing_to_learn_is_refused():
    with pytest.raises(InputError, match="no transcribed words"):
        train([replace(example, weights=(0, 0, 0)) for example in examples("abc", 2, seed=1)], steps=1)
