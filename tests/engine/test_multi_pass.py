"""The `multi-pass` recipe on synthetic speech, and the training that it adds to the ladder."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from gleaner_engine import artifacts, checkpoints
from gleaner_engine.acoustic.hmm_set import monophones
from gleaner_engine.blobs import read_blob
from gleaner_engine.corpus.utterance import Corpus
from gleaner_engine.features.cepstra import Cepstra
from gleaner_engine.fingerprints import fingerprints
from gleaner_engine.language.kneser_ney import estimate
from gleaner_engine.language.lexicon import lexicon_of, spell
from gleaner_engine.model import dump_model, load_model
from gleaner_engine.recipes.gmm_systems import Build, Builder
from gleaner_engine.recipes.parameters import HmmParameters
from gleaner_engine.recipes.stored import feature_cache
from gleaner_engine.search.beam_search import Beams, Decoder
from gleaner_engine.search.ctc import CtcRecognizer
from gleaner_engine.search.lattice import Weights
from gleaner_engine.search.multi_pass import MultiPassRecognizer
from gleaner_engine.selection.error_rates import score
from gleaner_engine.training import ladder, mmi
from tests.engine.bench import Bench
from tests.engine.test_stored_models import FORMATS


@pytest.fixture(scope="module")
def bench(speech_corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench")
    made = Bench(speech_corpus, folder, recipe="multi-pass", most_tokens=300, context=5, distributions=2)
    made.corpus = replace(made.corpus, pool=made.corpus.pool[:12])
    return made


@pytest.fixture(scope="module")
def outcome(bench):
    return bench.play(parameters={"rounds": 1, "automatic_text": True})


def model_of(bench, digest):
    return load_model(read_blob(bench.blobs, digest), "it")


def training_set(bench, workspace):
    build = Build("hmm", artifacts.save(bench.blobs, Corpus, bench.corpus), HmmParameters())
    return Builder(workspace, build).training_set([], 1)


def test_the_report_holds_the_papers_table_and_the_last_vote_is_the_models_score(outcome):
    passes = {row["pass"]: row["wer"] for row in outcome.report["passes"]}
    assert " ".join(passes) == "1a 1b 1c 1d 1-1 1-2 2a 2b 2c 2d 2 3a 3b 3c 3d 3"
    final = next(version for version in outcome.versions if version.model == outcome.final)
    assert passes["3"] == pytest.approx(final.dev.wer, abs=0.01)
    assert passes["3"] < min(np.mean([passes[f"1{letter}"] for letter in "abcd"]), 40)


def test_a_stored_model_transcribes_dev_as_its_card_says(bench, outcome):
    model = model_of(bench, outcome.versions[0].model)
    heard = list(model.transcribe(bench.corpus.dev, feature_cache(bench.workspace), 2))
    assert (
        score((own.utterance.words, [token.word for token in own.tokens]) for own in heard) == model.card.dev
    )
    assert all(one.end_ms <= other.start_ms for own in heard for one, other in pairwise(own.tokens))


def test_the_vote_labels_the_pool_for_the_next_round_whose_witness_never_learned_it(bench, outcome):
    seed, student = (model_of(bench, version.model) for version in outcome.versions)
    assert outcome.report["training"][0]["model"] == outcome.versions[0].model
    assert student.card.machine_seconds > seed.card.machine_seconds == 0
    assert isinstance(seed.witness(0), MultiPassRecognizer)
    assert student.witness(0) is student.witness(1) is student.single


def test_clips_with_no_speaker_are_grouped_by_voice_and_keep_none(bench, outcome):
    recognizer, clips = model_of(bench, outcome.final).recognizer, bench.corpus.seed
    speaker_of = {replace(own, speaker=None): own.speaker for own in clips}
    groups = recognizer.groups(speaker_of, feature_cache(bench.workspace))
    assert {own for group in groups for own in group} == speaker_of.keys()
    assert 1 < len(groups) < len(clips) / 3


def test_an_encoder_model_that_the_round_starts_from_joins_the_last_vote(bench, outcome, monkeypatch):
    monkeypatch.setenv("GLEANER_ENCODER_FOLDER", str(FORMATS / "tiny-encoder"))
    start = bench.blobs.put((FORMATS / "encoder-format-1.model").read_bytes())
    joined = bench.play(start=start, parameters={"automatic_text": True}, pool=bench.corpus.pool[:2])
    model = model_of(bench, joined.final)
    assert [type(voter) for voter in model.recognizer.voters] == [MultiPassRecognizer, CtcRecognizer]
    assert model.card.parents == (start,) and joined.report["passes"]
    assert model.card.dev.wer <= min(joined.versions[0].dev.wer, outcome.versions[0].dev.wer + 2)


def test_an_encoder_model_that_learned_dev_has_no_vote(bench, monkeypatch):
    monkeypatch.setenv("GLEANER_ENCODER_FOLDER", str(FORMATS / "tiny-encoder"))
    guest = load_model((FORMATS / "encoder-format-1.model").read_bytes(), "it")
    start = bench.blobs.put(dump_model(replace(guest, learned=fingerprints(bench.corpus.dev[:1]))))
    joined = bench.play(start=start, parameters={"automatic_text": True}, pool=bench.corpus.pool[:2])
    assert isinstance(model_of(bench, joined.final).recognizer, MultiPassRecognizer)


@pytest.mark.parametrize("states", [3, 5])
def test_rivals_are_aligned_as_search_aligned_them(states):
    hmm_set, lexicon = monophones("ab", states), lexicon_of(map(spell, ["a", "ab", "ba"]))
    scores = np.random.default_rng(0).normal(0, 5, (30, hmm_set.pdf_count)).astype(np.float32)
    decoder = Decoder(lexicon, hmm_set, estimate([["a", "ab", "ba"]], lexicon.pronunciations, 1))
    [lattice] = decoder.lattices([scores], 10, Weights(3.0), Beams(1000, 10_000, 1000, 8))
    rivals = mmi.rivals_in(lattice, hmm_set, scores)
    assert len(lattice.label) > 10
    np.testing.assert_allclose(
        rivals.arcs @ scores[rivals.cells.nonzero()], -lattice.acoustic_cost, atol=1e-3
    )


def test_mmi_raises_its_objective(bench):
    with training_set(bench, bench.workspace) as data:
        model = ladder.train_monophones(data, Cepstra("mfcc"), gaussians=100)
        data.align(model.hmm_set, model.gmm)
        mmi.find_rivals(data, model)
        steps = [replace(model, gmm=mmi.train_mmi(data, model, count)) for count in range(3)]
        statistics = [mmi.mmi_statistics(data, own) for own in steps]
    assert statistics[0].objective < statistics[1].objective < statistics[2].objective
    # Each frame is shared out once among the rivals, as it is given once to the truth.
    assert statistics[0].denominator.count.sum() == pytest.approx(
        statistics[0].numerator.count.sum(), rel=0.01
    )


def test_training_that_is_stopped_resumes_and_gives_the_same_model(bench, outcome, monkeypatch):
    monkeypatch.setattr(checkpoints, "EVERY_SECONDS", 0)
    teacher, kept = model_of(bench, outcome.final).single.acoustic, {}

    def retrained(stop_at):
        reports = []

        def report(_):
            reports.append(None)
            if len(reports) == stop_at:
                raise KeyboardInterrupt

        checkpoint = checkpoints.Checkpoint(kept.get, kept.__setitem__)
        with training_set(bench, replace(bench.workspace, report=report, checkpoint=checkpoint)) as data:
            return ladder.retrain(data, teacher, ladder.Size(100, 400)), len(reports)

    whole, passes = retrained(None)
    kept.clear()
    with pytest.raises(KeyboardInterrupt):
        retrained(passes - 2)
    resumed, fewer = retrained(None)
    assert fewer < passes / 2
    np.testing.assert_array_equal(resumed.gmm.means, whole.gmm.means)
