"""SRT and WebVTT: a file for each recording, with a cue for each line."""

import html
from collections.abc import Iterable

from gleaner_engine.corpus.marks import cue_label
from gleaner_engine.export.folder import ExportFolder, one_line
from gleaner_engine.export.transcribed import Line, Transcribed


def write_srt(recordings: Iterable[Transcribed], folder: ExportFolder) -> None:
    for recording in recordings:
        with folder.text(folder.beside_audio(recording, ".srt")[1]) as file:
            for number, line in enumerate(recording.lines, 1):
                cue = f"{cue_label(one_line(line.speaker or ''), line.mark)}\n{_without_gaps(line.text)}"
                # SRT has no escapes, and an arrow would start a cue of its own.
                file.write(f"{number}\n{_times(line, ',')}\n{cue.replace('-->', '-- >')}\n\n")


def write_vtt(recordings: Iterable[Transcribed], folder: ExportFolder) -> None:
    for recording in recordings:
        with folder.text(folder.beside_audio(recording, ".vtt")[1]) as file:
            file.write("WEBVTT\n\n")
            for number, line in enumerate(recording.lines, 1):
                voice = f"<v {html.escape(one_line(line.speaker), quote=False)}>" if line.speaker else ""
                text = html.escape(_without_gaps(line.text), quote=False)
                file.write(f"{number} {line.mark}\n{_times(line, '.')}\n{voice}{text}\n\n")


def _without_gaps(text: str) -> str:
    """An empty line would end the cue."""
    return "\n".join(filter(str.strip, text.splitlines()))


def _times(line: Line, point: str) -> str:
    return " --> ".join(
        f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{point}{ms % 1000:03}"
        for ms in (line.start_ms, line.end_ms)
    )
