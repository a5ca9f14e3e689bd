import io

import numpy as np
import pytest

from gleaner_engine.corpus.audio import duration_ms, read_spans
from gleaner_engine.corpus.cutting import cut
from gleaner_engine.corpus.utterance import Span
from gleaner_engine.errors import InputError
from tests.corpus.sounds import encoded, tone, wav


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


def test_a_long_recording_is_cut_in_its_pauses():
    sound = tone(70)
    for second in (22, 47):
        sound[second * 16_000 : second * 16_000 + 8_000] = 0
    (zero, first), (same, second), (_, end) = cut(io.BytesIO(wav(sound)), 70_000)
    assert (zero, same, end) == (0, first, 70_000)
    assert 22_100 < first < 22_400 and 47_100 < second < 47_400
