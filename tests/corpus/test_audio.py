import gc
import io
from dataclasses import astuple

import av
import numpy as np
import pytest

from gleaner_engine.corpus.audio import read_spans
from gleaner_engine.corpus.survey import survey
from gleaner_engine.corpus.utterance import Span
from gleaner_engine.errors import InputError
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.folder_blobs import FolderBlobs
from tests.corpus.sounds import encoded, tone, wav


def duration_ms(file):
    return survey(file).duration_ms


def heard(data):
    file = io.BytesIO(data)
    return next(read_spans(file, [Span("", 0, 0, duration_ms(file))]))


def amplitude(samples, hertz):
    return 2 * abs(np.mean(samples * np.exp(2j * np.pi * hertz * np.arange(len(samples)) / 16_000)))


@pytest.mark.parametrize(
    ("container", "codec", "rate"),
    [
        ("wav", "pcm_s24le", 44_100),
        ("wav", "pcm_u8", 11_025),
        ("wav", "pcm_mulaw", 8_000),
        ("flac", "flac", 96_000),
        ("mp3", "libmp3lame", 22_050),
        ("mp4", "aac", 44_100),
        ("ogg", "libopus", 48_000),
        ("webm", "libopus", 48_000),
        ("wv", "wavpack", 192_000),
        ("adx", "adpcm_adx", 32_000),
    ],
)
def test_every_encoding_gives_the_same_sound(container, codec, rate):
    samples = heard(encoded(tone(2, rate=rate), rate, container, codec, title="Café"))
    assert samples.dtype == np.float32
    assert len(samples) == pytest.approx(32_000, abs=500)
    assert amplitude(samples, 440) == pytest.approx(0.3, abs=0.02)


def test_spans_are_slices_of_the_whole_and_end_in_silence():
    whole = np.random.default_rng(0).uniform(-0.5, 0.5, 45 * 16_000)
    times = [(0, 10), (5, 25_000), (9_000, 11_000), (41_000, 41_500), (44_900, 45_100)]
    spans = read_spans(io.BytesIO(wav(whole)), [Span("", 0, *own) for own in times])
    for (start, end), samples in zip(times, spans, strict=True):
        np.testing.assert_allclose(samples, np.pad(whole, (0, 1600))[16 * start : 16 * end], atol=1e-4)


@pytest.mark.parametrize("gains", [(1, 1), (1, -1), (0, 1), (1, 0), (0.2, -1), (0,) * 7 + (1,), (1, -1) * 8])
def test_one_voice_in_several_channels_keeps_its_level(gains):
    assert amplitude(heard(wav(*(gain * tone() for gain in gains))), 440) == pytest.approx(0.3, abs=0.005)


def test_a_voice_in_each_channel_keeps_both():
    samples = heard(wav(tone(hertz=300), 0.5 * tone(hertz=700)))
    assert [amplitude(samples, 300), amplitude(samples, 700)] == pytest.approx([0.3, 0.15], abs=0.005)


@pytest.mark.parametrize("declared", [0, 8_000, 10**9, 2**32 - 1])
def test_the_length_in_a_header_is_not_believed(declared):
    data = wav(tone(2))
    assert duration_ms(io.BytesIO(data[:40] + declared.to_bytes(4, "little") + data[44:])) == 2000


def test_a_chunk_after_the_samples_is_not_sound():
    assert (
        duration_ms(io.BytesIO(wav(tone(2)) + b"iXML" + (4000).to_bytes(4, "little") + b"x" * 4000)) == 2000
    )


@pytest.mark.parametrize(("container", "codec"), [("mp4", "aac"), ("ogg", "libopus"), ("flac", "flac")])
def test_damage_does_not_shift_later_times(container, codec):
    noise = np.random.default_rng(0).normal(0, 0.003, 8 * 48_000)
    sound = noise + np.concatenate([np.zeros(7 * 48_000), tone(rate=48_000)])
    data = bytearray(encoded(sound, 48_000, container, codec))
    data[len(data) // 3 : len(data) // 3 + 2000] = b"\xaa" * 2000
    later = heard(bytes(data))[6 * 16_000 :]
    assert np.argmax(abs(later) > 0.15) == pytest.approx(16_000, abs=160)


def test_a_change_of_rate_inside_a_file_is_followed():
    parts = (encoded(tone(rate=rate), rate, "adts", "aac") for rate in (44_100, 16_000))
    samples = heard(b"".join(parts))
    assert len(samples) == pytest.approx(32_000, abs=3_000)
    assert amplitude(samples[-10_000:-2_000], 440) == pytest.approx(0.3, abs=0.03)


def test_reading_leaves_no_resampler_for_the_collector():
    data = wav(tone(12, rate=8000), rate=8000)
    gc.collect()
    gc.disable()
    try:
        heard(data)
        next(read_spans(io.BytesIO(data), [Span("", 0, 0, 100)]))
        assert not any(type(own) is av.filter.Graph for own in gc.get_objects())
    finally:
        gc.enable()


def test_samples_are_finite_and_within_full_scale():
    samples = heard(encoded(np.tile([np.nan, np.inf, 3, -3], 4000), 16_000, "wav", "pcm_f32le"))
    assert samples[:4].tolist() == [0, 1, 1, -1]


def test_a_playlist_opens_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.wav").write_bytes(wav(tone()))
    with pytest.raises(InputError, match="not audio"):
        duration_ms(io.BytesIO(b"ffconcat version 1.0\nfile a.wav\n"))


@pytest.mark.parametrize(
    ("data", "cause"),
    [(wav(*[tone(0.1)] * 33), "32 channels"), (wav(tone(), rate=1), "1 Hz")],
    ids=["channels", "rate"],
)
def test_audio_past_a_limit_is_refused(data, cause):
    with pytest.raises(InputError, match=cause):
        duration_ms(io.BytesIO(data))


def test_a_video_gives_its_sound():
    data = io.BytesIO()
    with av.open(data, "w", format="mp4") as output:
        video = output.add_stream("mpeg4", rate=5, width=32, height=32)
        sound = output.add_stream("aac", rate=48_000, layout="mono")
        for _ in range(10):
            output.mux(video.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))))
        frame = av.AudioFrame.from_ndarray(tone(2, rate=48_000).astype(np.float32)[None], "flt", "mono")
        frame.sample_rate, frame.pts = 48_000, 0
        output.mux([*video.encode(None), *sound.encode(frame), *sound.encode(None)])
    assert amplitude(heard(data.getvalue()), 440) == pytest.approx(0.3, abs=0.02)


def talk(*turns, seed=0):
    """Ten seconds, with noise that swells like syllables during each turn."""
    time = np.arange(160_000) / 16_000
    is_on = np.any([(start <= time) & (time < end) for start, end in turns], axis=0)
    swell = np.sin((9 + 2 * seed) * time) ** 2
    return np.random.default_rng(seed).normal(0, 0.1, len(time)) * swell * is_on


ONE, OTHER = talk((0, 3), (6, 8)), talk((3, 6), (8, 9), seed=1)
HISS = np.random.default_rng(9).normal(0, 0.001, 160_000)


@pytest.mark.parametrize(
    ("channels", "signals"),
    [
        ((ONE, OTHER), (0, 1)),
        ((ONE + HISS, 0.05 * OTHER), (0, 1)),
        ((ONE + 0.2 * OTHER + HISS, OTHER + 0.2 * ONE + HISS), (0, 1)),
        ((talk((0, 10)), talk((0, 10), seed=1)), (0, 1)),
        ((ONE, talk((4, 4.6), seed=1)), (0, 1)),
        ((0.5 * ONE, ONE, HISS, OTHER), (1, 3)),
        ((ONE, -ONE), ()),
        ((0 * ONE, ONE), ()),
        ((ONE, 30 * HISS), ()),
        ((ONE + HISS, 0.1 * np.roll(ONE, 100) - HISS), ()),
        ((ONE + 0.6 * OTHER, OTHER + 0.6 * ONE), ()),
    ],
)
def test_channels_are_heard_apart_only_if_they_hold_other_voices(channels, signals):
    assert survey(io.BytesIO(wav(*channels))).signals == signals


def test_each_side_of_a_call_is_found_and_heard_alone():
    file = io.BytesIO(wav(ONE, 0.1 * OTHER))
    sound = survey(file)
    assert [sound.speaking([own]) for own in [(0, 3000), (3000, 6000), (0, 10_000)]] == [0, 1, None]
    spans = [Span("", channel, 2000, 5000, alone=True) for channel in (0, 1)]
    for span, samples, side in zip(spans, read_spans(file, spans), (ONE, 0.1 * OTHER), strict=True):
        np.testing.assert_allclose(samples, side[32_000:80_000], atol=1e-4)
        assert sound.figures(span).level_db == pytest.approx(10 * np.log10(np.mean(samples**2)), abs=0.1)


@pytest.mark.parametrize("snr_db", [5, 20, 40])
def test_noise_is_estimated(snr_db):
    voice = tone(10) * (np.arange(160_000) // 16_000 % 2)
    noise = HISS / HISS.std() * tone().std() * 10 ** (-snr_db / 20)
    figures = survey(io.BytesIO(wav(voice + noise))).figures(Span("", 0, 0, 10_000))
    assert (figures.snr_db, figures.clipped_share) == (pytest.approx(snr_db, abs=1), 0)


def test_clipping_is_counted_and_silence_has_figures():
    sound = survey(io.BytesIO(wav(np.concatenate([np.clip(tone() / 0.15, -1, 1), np.zeros(16_000)]))))
    assert sound.figures(Span("", 0, 0, 1000)).clipped_share == pytest.approx(2 / 3, abs=0.01)
    assert astuple(sound.figures(Span("", 0, 1000, 2000))) == (-100, 0, 0)


class CountingBlobs(FolderBlobs):
    opened = 0

    def open(self, digest):
        self.opened += 1
        return super().open(digest)


class Samples:
    cache_key = "samples"

    def extract(self, samples):
        return samples


@pytest.mark.parametrize(("budget_bytes", "most_decodes"), [(10**9, 1), (8_000_000, 5), (0, 5)])
def test_a_span_is_the_same_however_it_is_reached(tmp_path, budget_bytes, most_decodes):
    blobs = CountingBlobs(tmp_path / "blobs")
    sound = np.random.default_rng(0).normal(0, 0.1, 200 * 8000)
    recording = blobs.put(encoded(sound, 8000, "mp3", "libmp3lame"))
    starts = [159_500, 121_000, 199_700, 139_999, 180_000]
    spans = [Span(recording, 0, start, start + 1000) for start in starts]
    cache = FeatureCache(blobs, tmp_path / "cache", budget_bytes)
    found = {span.start_ms: cache.features(Samples(), [span])[0] for span in spans}
    assert blobs.opened <= most_decodes
    with blobs.open(recording) as file:
        [whole] = read_spans(file, [Span(recording, 0, 0, 201_000)])
    for start, samples in found.items():
        np.testing.assert_array_equal(samples, whole[16 * start : 16 * start + 16_000])
