"""Review in Chromium, in a long MP3: how soon the next line plays, and whether its audio is exact."""

import io
import sys
import time
import wave
from pathlib import Path

import av
import numpy as np
import psutil
from scipy.signal import correlate

from benchmarks.browser import new_page
from benchmarks.deployment import Deployment, corpus_of, parser
from benchmarks.harness import fresh, print_table
from gleaner_engine.corpus.audio import read_spans
from gleaner_engine.corpus.utterance import SAMPLE_RATE, Span
from gleaner_service.dashboard.entrance import sign_in_link
from gleaner_service.keys import first_admin

_LINES = 20
_LISTENING_MS = 2000
"""Less than anyone takes to hear a line and type it."""
_PRESS_ENTER = """async () => {
    const {audio} = await import(new URL("sound.js", document.scripts[0].src));
    const box = document.getElementById("text"), began = performance.now();
    const playing = new Promise(done => audio.addEventListener("playing", done, {once: true}));
    box.dispatchEvent(new KeyboardEvent("keydown", {key: "Enter", bubbles: true}));
    const wasReady = !!document.querySelector("sound-wave svg"), shown = performance.now() - began;
    await playing;
    return [wasReady, shown, performance.now() - began];
}"""


def write_mp3(speech: Path, path: Path, hours: float) -> None:
    """At a variable bit rate, where a browser's own seeking is seconds out. Its packets are repeated."""
    once = io.BytesIO()
    with av.open(once, "w", format="mp3") as output:
        stream = output.add_stream("libmp3lame", rate=44_100, layout="mono", options={"abr": "1", "b": "64k"})
        for clip in sorted(set(speech.iterdir()) - {speech / "metadata.csv"})[:50]:
            with av.open(clip) as source:
                for frame in source.decode(audio=0):
                    frame.pts = None
                    output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    with av.open(io.BytesIO(once.getvalue()), "r") as encoded:
        frames, seconds = b"".join(map(bytes, encoded.demux())), (encoded.duration or 0) / av.time_base
    path.write_bytes(frames * round(3600 * hours / seconds))


def last_clip(server: Deployment, path: Path) -> tuple[float, float, float]:
    """Seconds to fetch the last five, seconds to decode up to them, and milliseconds between the two."""
    end_ms = round(1000 * server.ask("GET", "/projects/p/recordings/1")["seconds"])
    times = {"start": end_ms / 1000 - 5, "end": end_ms / 1000}
    answer = server.api.get("/v1/projects/p/recordings/1/clip", params=times).raise_for_status()
    with wave.open(io.BytesIO(answer.content)) as clip:
        served = np.frombuffer(clip.readframes(clip.getnframes()), np.int16).astype(float)
    began = time.monotonic()
    with path.open("rb") as file:
        [decoded] = read_spans(file, [Span("", 0, end_ms - 5000, end_ms)])
    lag = correlate(served, decoded).argmax() - (len(decoded) - 1)
    return answer.elapsed.total_seconds(), time.monotonic() - began, 1000 * lag / SAMPLE_RATE


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--hours", type=float, default=3)
    given = arguments.parse_args()
    path = fresh(given.work) / "long.mp3"
    given.work.mkdir(parents=True, exist_ok=True)
    write_mp3(corpus_of(given) / "pool", path, given.hours)
    with Deployment(given.work / "server", None) as server, new_page() as page:
        server.serve(workers=1)
        server.add_project("p")
        server.succeeded(server.upload("p", "pool", {path.name: path.read_bytes()}))
        link = sign_in_link(server.store, first_admin(server.store))
        page.goto(f"{str(server.api.base_url).rstrip('/')}{link}&next=/dashboard/p/p/review")
        page.locator("sound-wave svg").wait_for()
        turns = []
        for _ in range(_LINES):
            page.locator("#text").press_sequentially("words")
            page.wait_for_timeout(_LISTENING_MS)
            turns.append(page.evaluate(_PRESS_ENTER))
        fetching, decoding, lag_ms = last_clip(server, path)
    ready, shown, playing = np.array(turns).T
    print(f"The machine's load was {psutil.getloadavg()[0]:.1f}, on {psutil.cpu_count()} cores.\n")
    print_table(
        [f"In an MP3 of {given.hours:g} hours", "Result"],
        [
            ("Lines that were ready, with their audio, at Enter", f"{ready.sum():.0f} of {_LINES}"),
            ("Enter to the next line, median and worst", f"{np.median(shown):.0f} and {shown.max():.0f} ms"),
            ("Enter to its sound", f"{np.median(playing):.0f} and {playing.max():.0f} ms"),
            ("The last five seconds, served", f"{fetching:.2f} s"),
            ("The same, by decoding from the start", f"{decoding:.1f} s"),
            ("The one is off from the other by", f"{abs(lag_ms):.2f} ms"),
        ],
    )
    sys.exit(int(not ready.all() or abs(lag_ms) > 1))


if __name__ == "__main__":
    main()
