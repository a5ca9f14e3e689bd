"""The `hmm` recipe on synthetic speech, and the rules of the self-training loop on scripted scores."""

from dataclasses import replace

import numpy as np
import pytest

from gleaner_engine import artifacts
from gleaner_engine.blobs import digest_of, read_blob
from gleaner_engine.card import Card, Score
from gleaner_engine.corpus.reader import read_batch
from gleaner_engine.corpus.utterance import Pronunciation, Span, Utterance
from gleaner_engine.errors import InputError
from gleaner_engine.language.arpa import write_arpa
from gleaner_engine.language.kneser_ney import estimate
from gleaner_engine.language.lexicon import spell
from gleaner_engine.model import dump_model, load_model
from gleaner_engine.model_file import read_model_file, write_model_file
from gleaner_engine.recipes.evaluation import Scored
from gleaner_engine.recipes.language import language_of
from gleaner_engine.recipes.preparation import hold_out
from gleaner_engine.recipes.runner import Done
from gleaner_engine.recipes.stored import scratch_folder
from tests.engine.bench import Bench


@pytest.fixture(scope="module")
def bench(speech_corpus, tmp_path_factory):
    return Bench(speech_corpus, tmp_path_factory.mktemp("bench"))


@pytest.fixture(scope="module")
def seed_file(bench):
    return read_blob(bench.blobs, bench.play().final)


def test_a_round_trains_on_the_selection_and_beats_its_seed(bench):
    outcome = bench.play(parameters={"rounds": 1})
    seed, student = outcome.versions
    assert student.dev.wer < seed.dev.wer < 50
    assert (seed.card.machine_seconds, student.card.parents) == (0, (seed.model,))
    assert student.card.machine_seconds == pytest.approx(outcome.report["training"][0]["seconds"], rel=0.01)
    assert student.card.human_seconds == pytest.approx(outcome.report["seed_seconds"], rel=0.01)
    assert {hypothesis.utterance for hypothesis in bench.hypotheses(outcome)} == set(bench.corpus.pool)


def test_selecting_words_trains_on_their_frames_alone(bench):
    tokens = [token for hypothesis in bench.hypotheses(bench.play()) for token in hypothesis.tokens]
    sure = sorted(token.confidence for token in tokens)[len(tokens) // 5]
    left_out = sum(token.end_ms - token.start_ms for token in tokens if token.confidence < sure) / 1000
    outcome = bench.play(parameters={"rounds": 1, "level": "word", "selection": "confidence", "sure": sure})
    kept, pool = outcome.report["training"][0]["seconds"], outcome.report["pool_seconds"]
    assert left_out > 3
    assert kept < outcome.versions[1].card.machine_seconds < pool - 0.9 * left_out


def test_threads_and_the_order_of_files_change_nothing(bench, speech_corpus, tmp_path):
    other = Bench(speech_corpus, tmp_path, threads=3)
    mine, theirs = bench.play(), other.play(seed=other.corpus.seed[::-1], pool=other.corpus.pool[::-1])
    assert (mine.versions, mine.shards) == (theirs.versions, theirs.shards)


def test_plp_with_no_speakers_and_no_dev_set(bench):
    seed = tuple(replace(utterance, speaker=None) for utterance in bench.corpus.seed)
    outcome = bench.play(parameters={"features": "plp"}, seed=seed, dev=(), pool=())
    assert outcome.report["dev_is_held_out"]
    assert outcome.promise.evidence_words == sum(len(utterance.words) for utterance in seed)
    assert outcome.versions[0].dev.wer < 50
    assert outcome.versions[0].card.human_seconds == pytest.approx(outcome.report["seed_seconds"], rel=0.01)


def test_faulty_seed_utterances_are_named_and_the_rest_is_trained_on(bench):
    unknown, endless, *rest = bench.corpus.seed
    words = {word for utterance in (*bench.corpus.seed, *bench.corpus.dev) for word in utterance.words}
    lexicon = artifacts.save(bench.blobs, list[Pronunciation], [spell(word) for word in sorted(words)])
    seed = (
        replace(unknown, text=" ".join(["qqqq", *unknown.words[1:]])),
        replace(endless, text=" ".join(endless.words * 20)),
        bench.corpus.dev[0],
        *rest,
    )
    outcome = bench.play(seed=seed, lexicons=(lexicon,), pool=())
    reasons = {warning["file"]: warning["reason"] for warning in outcome.report["warnings"]}
    assert len(reasons) == 3
    assert "'qqqq'" in reasons[unknown.audio]
    assert "too long" in reasons[endless.audio]
    assert "dev set" in reasons[bench.corpus.dev[0].audio]
    lost = outcome.report["seed_seconds"] - endless.span.seconds - outcome.versions[0].card.human_seconds
    assert 0 < lost < unknown.span.seconds / 2


def test_an_arpa_file_takes_the_place_of_the_estimated_model(bench):
    given = estimate([u.words for u in bench.corpus.seed], {w for u in bench.corpus.seed for w in u.words}, 2)
    arpa = bench.blobs.put("".join(line.rstrip("\n") + "\n" for line in write_arpa(given)).encode())
    model = load_model(read_blob(bench.blobs, bench.play(arpa=arpa, pool=()).final), "model")
    np.testing.assert_allclose(model.language_model.cost[2:], given.cost[2:], atol=1e-3)


def test_a_model_transcribes_a_pool_with_no_seed(bench):
    seeded = bench.play()
    outcome = bench.play(start=seeded.final, parameters={"rounds": 2}, seed=(), dev=())
    assert [(version.model, version.dev) for version in outcome.versions] == [(seeded.final, None)]
    assert bench.hypotheses(outcome) == bench.hypotheses(seeded)


def test_the_score_on_the_card_is_what_the_file_gets(bench):
    [seed] = bench.play().versions
    assert bench.play(start=seed.model).versions == (replace(seed, name="the given model"),)


def test_a_word_list_adds_to_the_words_that_are_spelled(bench, tmp_path):
    (tmp_path / "words.txt").write_text("Katolo\n\nlakato\n", encoding="utf-8")
    [listed] = read_batch(tmp_path / "words.txt", "lexicon", tmp_path / "scratch").resources
    plain = language_of(bench.corpus, bench.blobs, 2).lexicon
    more = language_of(
        replace(bench.corpus, lexicons=(bench.blobs.put(listed.data),)), bench.blobs, 2
    ).lexicon
    assert set(more.entries) == {*plain.entries, spell("katolo"), spell("lakato")}


def test_dev_transcripts_in_a_text_never_reach_the_language_model(bench):
    leak = bench.blobs.put("".join(f"{utterance.text}\n" for utterance in bench.corpus.dev).encode())
    clean, leaked = bench.play(pool=()), bench.play(pool=(), texts=(*bench.corpus.texts, leak))
    assert leaked.final == clean.final
    assert "left out" in leaked.report["warnings"][0]["reason"]


def test_a_model_that_trained_on_what_is_now_dev_is_replaced_unscored(bench):
    old = bench.play().final
    moved, *seed = bench.corpus.seed
    outcome = bench.play(start=old, seed=tuple(seed), dev=(*bench.corpus.dev, moved), pool=())
    assert [(version.model == old, version.dev is None) for version in outcome.versions] == [
        (True, True),
        (False, False),
    ]
    assert outcome.final != old
    assert "now in dev" in outcome.report["warnings"][-1]["reason"]


def test_an_old_model_promises_by_todays_dev_set(bench):
    old = bench.play()
    wrong = tuple(replace(utterance, text="nothing like what was said") for utterance in bench.corpus.dev)
    assert old.report["promise"]["words"]["words"] > 0
    assert bench.play(start=old.final, seed=(), dev=wrong).report["promise"]["words"]["words"] == 0


def test_scratch_that_a_killed_step_left_is_removed_but_not_what_is_in_use(bench):
    with scratch_folder(bench.workspace) as in_use:
        (left := in_use.with_name("left")).mkdir()
        with scratch_folder(bench.workspace):
            assert in_use.exists() and not left.exists()
    assert not any(in_use.parent.iterdir())


def test_corpora_that_cannot_train_a_model_say_why(bench):
    foreign = artifacts.save(bench.blobs, list[Pronunciation], [spell("ngá")])
    endless = tuple(replace(u, text=" ".join(u.words * 20)) for u in bench.corpus.seed[:3])
    for changes, message in [
        ({"seed": ()}, "seed is empty"),
        ({"seed": bench.corpus.dev}, "in the dev set too"),
        ({"seed": bench.corpus.seed[:1], "dev": ()}, "only transcribed utterance"),
        ({"lexicons": (foreign,)}, "none of the seed's words"),
        ({"seed": endless}, "too long for its audio"),
    ]:
        with pytest.raises(InputError, match=message):
            bench.play(**changes)


def test_two_utterances_are_enough_to_run(bench):
    outcome = bench.play(
        parameters={"rounds": 1}, seed=bench.corpus.seed[:2], dev=(), pool=bench.corpus.pool[:3]
    )
    assert len(bench.hypotheses(outcome)) == 3


def test_what_was_trained_on_is_never_held_out_as_the_seed_grows():
    seed = [Utterance(Span(digest_of(bytes(n)), 0, 0, 9000), f"{n}.wav", text="a") for n in range(3000)]
    trained = set()
    for size in (40, 200, 1000, 3000):
        train, dev = hold_out(seed[:size])
        assert len(train) + len(dev) == size
        assert 0 < len(dev) <= min(size / 3, 200)
        assert not trained & set(dev)
        trained |= set(train)


@pytest.mark.parametrize(
    ("rounds", "errors", "promoted"),
    [
        (None, [(50, 30), (40, 20), (41, 19)], [True, True, False]),
        (None, [(50, 30), (50, 30)], [True, True]),
        (None, [(90, 30), (91, 28), (92, 28)], [True, True, False]),
        (3, [(50, 30), (60, 40), (55, 35), (45, 30)], [True, False, False, True]),
    ],
)
def test_promotion_and_stopping(bench, rounds, errors, promoted):
    seed = bench.play().versions[0]
    file = read_model_file(read_blob(bench.blobs, seed.model), "seed")
    scores = iter(errors)

    class Scripted:
        def run(self, stage):
            if stage.calls[0].step in ("train_hmm", "retrain_hmm"):
                return [Done({"model": seed.model, "warnings": []}, 0, 0)]
            if stage.calls[0].step != "tune":
                return bench.run(stage)
            words, characters = next(scores)
            card = Card("hmm", len(bench.done), 0, dev=Score(words, 100, characters, 100))
            model = bench.blobs.put(write_model_file(replace(file, card=card)))
            return [Done(artifacts.to_json(Scored, Scored(model, card, card.dev)), 0, 0)]

    outcome = bench.play(parameters={"rounds": rounds}, runner=Scripted(), pool=bench.corpus.pool[:2])
    assert [version.promoted for version in outcome.versions] == promoted
    assert outcome.final == [version for version in outcome.versions if version.promoted][-1].model


def test_a_model_file_survives_a_round_trip_byte_for_byte(seed_file):
    assert dump_model(load_model(seed_file, "seed.model")) == seed_file


def test_a_damaged_model_file_is_named(seed_file):
    flipped = seed_file[:-9] + bytes([seed_file[-9] ^ 1]) + seed_file[-8:]
    for damaged in (b"", b"<html>Not found</html>", seed_file[:-100], flipped):
        with pytest.raises(InputError, match=r"mine\.model is .*corrupt"):
            load_model(damaged, "mine.model")


def test_arrays_that_do_not_fit_each_other_never_reach_a_kernel(seed_file):
    file = read_model_file(seed_file, "seed.model")
    for name in file.arrays.keys() - {file.structure["learned"]}:
        array = file.arrays[name]
        with pytest.raises(InputError, match="not a model that this Gleaner can use"):
            load_model(write_model_file(replace(file, arrays=file.arrays | {name: array[:-1]})), "odd.model")
