"""A source that speaks the synthetic corpus, and the same speech in another script as the target."""

from dataclasses import replace

import pytest

from gleaner_engine.blobs import read_blob
from tests.encoder.conftest import tiny_encoder  # noqa: F401
from tests.engine.bench import Bench
from tests.service.conftest import _no_settings_from_outside, api, store, work  # noqa: F401

CYRILLIC = str.maketrans("abĉdefgĝhijklmnoprsŝtuŭvz", "абчдефгжхийклмнопрсштуўвз")


@pytest.fixture(scope="session")
def source(speech_corpus, tmp_path_factory):
    """The bytes of an `hmm` model, which was told the IPA of its letters."""
    phone_map = {"ĉ": "t͡ʃ", "ĝ": "d͡ʒ", "ŝ": "ʃ", "ŭ": "w", "j": "j"}
    bench = Bench(speech_corpus, tmp_path_factory.mktemp("source"), size=0.5, phone_map=phone_map)
    return read_blob(bench.blobs, bench.play(pool=(), dev=bench.corpus.dev[:3]).final)


@pytest.fixture
def bench(speech_corpus, tmp_path):
    """With no seed. Dev and the pool have voices that the source knows."""
    bench = Bench(speech_corpus, tmp_path, recipe="cross-language", phone_map={"й": "j", "ў": "w"})
    text = (speech_corpus / "text.txt").read_text(encoding="utf-8").translate(CYRILLIC)
    dev = tuple(replace(own, text=own.text.translate(CYRILLIC)) for own in bench.corpus.dev[4::5])
    pool = tuple(replace(own, text=None) for own in bench.corpus.seed[:20])
    bench.corpus = replace(bench.corpus, seed=(), dev=dev, pool=pool, texts=(bench.blobs.put(text.encode()),))
    return bench
