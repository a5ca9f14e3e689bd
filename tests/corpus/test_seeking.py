"""A clip that is sought is the clip that decoding from the start gives."""

import io

import numpy as np
import pytest

from gleaner_engine.blobs import digest_of
from gleaner_engine.corpus import seeking
from gleaner_engine.corpus.audio import Blocks, opened, read_spans
from gleaner_engine.corpus.utterance import Span
from tests.corpus.sounds import encoded


@pytest.fixture(autouse=True)
def _seek_early(monkeypatch):
    monkeypatch.setattr(seeking, "_NEAR_MS", 3000)
    monkeypatch.setattr(seeking, "_LANDMARK_SECONDS", 2)


def noise(rate, seconds=12):
    """Smooth enough to outlast a codec, and never the same twice."""
    points = np.random.default_rng(0).uniform(-0.5, 0.5, 1000 * seconds)
    return np.interp(np.arange(rate * seconds) / rate, np.arange(len(points)) / 1000, points)


def both_ways(data):
    """The last second, sought and decoded."""
    blocks = Blocks(io.BytesIO(data))
    list(blocks)
    span = Span(digest_of(data), 0, blocks.duration_ms - 1000, blocks.duration_ms)
    [decoded] = read_spans(io.BytesIO(data), [span])
    return seeking.read_clip(io.BytesIO(data), span, blocks.duration_ms), decoded


@pytest.mark.parametrize(
    ("rate", "container", "codec"),
    [
        (44_100, "mp3", "libmp3lame"),
        (48_000, "ogg", "libopus"),
        (22_050, "flac", "flac"),
        (16_000, "ipod", "aac"),
        (44_100, "wav", "pcm_s16le"),
    ],
)
def test_the_end_of_a_recording_is_found_without_decoding_the_rest(monkeypatch, rate, container, codec):
    monkeypatch.setattr(seeking, "read_spans", None)
    sought, decoded = both_ways(encoded(noise(rate), rate, container, codec))
    assert np.corrcoef(sought, decoded)[0, 1] > 0.99


@pytest.mark.parametrize(("container", "codec"), [("mp3", "libmp3lame"), ("ogg", "libopus")])
def test_files_that_were_joined_keep_the_engines_times(container, codec):
    parts = (encoded(noise(rate, 6), rate, container, codec) for rate in (48_000, 24_000))
    sought, decoded = both_ways(b"".join(parts))
    assert np.corrcoef(sought, decoded)[0, 1] > 0.99


@pytest.mark.parametrize("rate", [22_050, 44_100])
def test_an_mp3_is_read_through_only_for_its_first_clip(monkeypatch, rate):
    data = encoded(noise(rate), rate, "mp3", "libmp3lame", title="An ID3 tag moves every byte")
    both_ways(data)
    monkeypatch.setattr(seeking, "_sought", None)
    monkeypatch.setattr(seeking, "read_spans", None)
    for start_ms in (3100, 4000, 7777, 11_000):
        span = Span(digest_of(data), 0, start_ms, start_ms + 1000)
        [decoded] = read_spans(io.BytesIO(data), [span])
        assert np.corrcoef(seeking.read_clip(io.BytesIO(data), span, 12_000), decoded)[0, 1] > 0.99


def test_an_mp3_of_many_frames_has_a_landmark_at_every_step(monkeypatch):
    monkeypatch.setattr(seeking, "_LANDMARK_SECONDS", 20)
    with opened(io.BytesIO(encoded(np.zeros(48_000), 48_000, "mp3", "libmp3lame"))) as container:
        frame = bytes(list(container.demux())[5])
    duration_ms = 24 * 100_000
    span = Span("many frames", 0, duration_ms - 1000, duration_ms)
    seeking.read_clip(io.BytesIO(frame * 100_000), span, duration_ms)
    seconds = [own.seconds for own in seeking._known_landmarks("many frames")]
    assert seconds == pytest.approx(range(0, 2400, 20), abs=0.025)
