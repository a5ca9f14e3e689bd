"""Model files as releases wrote them, trained on the tests' synthetic speech. Never write them again."""

from pathlib import Path

import pytest

from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.model import Member, Model, load_model
from gleaner_engine.selection.error_rates import score
from tests.engine.bench import Bench

FORMATS = Path(__file__).parent / "formats"
"""To be small, the networks are 24 wide, and the encoder is one layer of random weights."""


@pytest.mark.parametrize("name", ["hmm-format-1.model", "tandem-format-1.model", "encoder-format-1.model"])
def test_a_released_model_still_transcribes_as_its_card_says(name, speech_corpus, tmp_path, monkeypatch):
    monkeypatch.setenv("GLEANER_ENCODER_FOLDER", str(FORMATS / "tiny-encoder"))
    model = load_model((FORMATS / name).read_bytes(), name)
    bench = Bench(speech_corpus, tmp_path)
    heard = list(model.transcribe(bench.corpus.dev, FeatureCache(bench.blobs, tmp_path, 10**9), threads=1))
    assert model.calibration is not None
    found = score((own.utterance.words, own.text.split()) for own in heard)
    assert found.wer < 1.2 * model.card.dev.wer + 5 and found.cer < model.card.dev.cer + 5


def test_a_released_vote_of_passes_with_shared_codebooks_and_an_encoder_still_transcribes(
    speech_corpus, tmp_path, monkeypatch
):
    monkeypatch.setenv("GLEANER_ENCODER_FOLDER", str(FORMATS / "tiny-encoder"))
    model = load_model((FORMATS / "multi-pass-format-1.model").read_bytes(), "it")
    passes, _ = model.recognizer.voters
    assert all(len(set(own.adaptive.codebooks)) < len(own.adaptive.sizes) for own in passes.systems)
    bench = Bench(speech_corpus, tmp_path)
    cache, alone = FeatureCache(bench.blobs, tmp_path, 10**9), Model(model.card, (Member(passes),))
    for own, recorded in ((model, model.card.dev), (alone, dict(passes.scores)["3"])):
        heard = own.transcribe(bench.corpus.dev, cache, threads=1)
        assert score((line.utterance.words, line.text.split()) for line in heard).wer < recorded.wer + 5
