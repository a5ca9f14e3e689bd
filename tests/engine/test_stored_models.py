"""Model files as releases wrote them, trained on the tests' synthetic speech. Never write them again."""

from pathlib import Path

import pytest

from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.model import load_model
from gleaner_engine.selection.error_rates import score
from tests.engine.bench import Bench


@pytest.mark.parametrize("name", ["hmm-format-1.model"])
def test_a_released_model_still_transcribes_as_its_card_says(name, speech_corpus, tmp_path):
    model = load_model((Path(__file__).parent / "formats" / name).read_bytes(), name)
    bench = Bench(speech_corpus, tmp_path)
    heard = list(model.transcribe(bench.corpus.dev, FeatureCache(bench.blobs, tmp_path, 10**9), threads=1))
    assert model.calibration is not None
    assert score((own.utterance.words, own.text.split()) for own in heard).wer < model.card.dev.wer + 5
