"""Small recordings for the tests of reading."""

import io
import wave

import av
import numpy as np


def tone(seconds=1.0, hertz=440, rate=16_000):
    return 0.3 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)


def wav(*channels, rate=16_000):
    data = io.BytesIO()
    with wave.open(data, "wb") as file:
        file.setparams((len(channels), 2, rate, 0, "NONE", ""))
        file.writeframes(np.round(np.stack(channels, axis=1) * 32767).astype(np.int16).tobytes())
    return data.getvalue()


def clip(number, seconds=1.0):
    """A WAV file that differs from that of any other number."""
    return wav(tone(seconds, 200 + 10 * number))


def call(seconds, *sides):
    """A channel for each list of (start_ms, end_ms, text), which sounds only then."""
    channels = np.zeros((len(sides), 16_000 * seconds))
    for number, turns in enumerate(sides):
        for start, end, _ in turns:
            channels[number, 16 * start : 16 * end] = tone((end - start) / 1000, 300 + 170 * number)
    return wav(*channels)


def encoded(samples, rate, container, codec, title=None):
    data = io.BytesIO()
    with av.open(data, "w", format=container, metadata_encoding="latin-1") as output:
        if title:
            output.metadata["title"] = title
        stream = output.add_stream(codec, rate=rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples.astype(np.float32)[None], "flt", "mono")
        frame.sample_rate, frame.pts = rate, 0
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return data.getvalue()


def write_files(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder
