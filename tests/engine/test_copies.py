"""A converted copy of dev audio is not learned from."""

import numpy as np
from scipy.signal import resample_poly

from gleaner_engine import artifacts
from gleaner_engine.corpus.utterance import Corpus, Span, Utterance
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.features.copies import heard_again
from gleaner_engine.folder_blobs import FolderBlobs
from gleaner_engine.recipes.catalog import execute
from gleaner_engine.recipes.preparation import prepare
from gleaner_engine.recipes.runner import Workspace
from gleaner_engine.transcript import Hypothesis, Token
from tests.corpus.sounds import encoded, wav
from tests.segmentation.joined import clips_of


def test_converted_copies_of_dev_are_named_and_nothing_else_is(speech_corpus, tmp_path):
    blobs, clips = FolderBlobs(tmp_path / "blobs"), [own[2] for own in clips_of(speech_corpus / "seed")[:20]]

    def utterance(name, data, like):
        return Utterance(Span(blobs.put(data), 0, 0, len(like) // 16), name, text="saluton")

    copies = {
        "a.mp3": encoded(resample_poly(clips[0], 441, 160), 44_100, "mp3", "libmp3lame"),
        "b.aac": encoded(clips[1], 16_000, "adts", "aac"),
        "c.wav": wav(np.pad(0.2 * clips[2], (1000, 0))),
    }
    others = [utterance(f"{n}.wav", wav(own), own) for n, own in enumerate(clips)]
    seed = [utterance(*copy, like) for copy, like in zip(copies.items(), clips, strict=False)]
    corpus = artifacts.save(blobs, Corpus, Corpus(seed=(*seed, *others[10:]), dev=tuple(others[:10])))
    workspace = Workspace(blobs, tmp_path, 10**8, 1, lambda _: None)
    prepared = execute(prepare(corpus, False, None).call, workspace).value
    assert sorted(own["file"] for own in prepared["warnings"]) == list(copies)
    assert set(artifacts.load(blobs, Corpus, prepared["transcribed"]).seed) == set(others[10:])

    pool = [Hypothesis(own, (Token("salutas", (), 0, 1, 1.0),), 1.0) for own in (*seed, *others[10:])]
    cache = FeatureCache(blobs, tmp_path, 10**8)
    assert heard_again(pool, others[:10], cache) == [own.span for own in seed]
    assert heard_again(pool, [], cache) == heard_again([], others, cache) == []
