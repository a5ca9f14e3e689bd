"""One export: choose the lines, time their words where the format needs it, and write the folder."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

from gleaner_engine.blobs import Blobs
from gleaner_engine.errors import InputError
from gleaner_engine.export.elan import write_elan
from gleaner_engine.export.folder import ExportFolder
from gleaner_engine.export.huggingface import write_huggingface
from gleaner_engine.export.options import ExportOptions, Format, Summary
from gleaner_engine.export.subtitles import write_srt, write_vtt
from gleaner_engine.export.tables import write_csv, write_ctm
from gleaner_engine.export.textgrid import write_textgrid
from gleaner_engine.export.timing import Aligner, with_word_times
from gleaner_engine.export.toolkits import write_kaldi, write_lhotse, write_nemo
from gleaner_engine.export.transcribed import Transcribed, chosen

_WRITERS: dict[Format, Callable[[Iterable[Transcribed], ExportFolder], None]] = {
    "elan": write_elan,
    "textgrid": write_textgrid,
    "srt": write_srt,
    "vtt": write_vtt,
    "ctm": write_ctm,
    "csv": write_csv,
    "kaldi": write_kaldi,
    "nemo": write_nemo,
    "lhotse": write_lhotse,
    "huggingface": write_huggingface,
}


def write_export(
    recordings: Iterable[Transcribed], options: ExportOptions, blobs: Blobs, path: Path, align: Aligner | None
) -> Summary:
    """Write into the empty folder `path`, holding only a few recordings' lines at a time.

    `align` is called only for the formats that have word times. Without it, a person's lines have none.
    """
    summary = Summary()
    recordings = _chosen(recordings, options, summary)
    first = next(recordings, None)
    if first is None:
        raise InputError(
            f"There is nothing to export: none of the {summary.unselected_lines} lines is selected. "
            "Include all of them, or allow more error."
            if summary.unselected_lines
            else "There is nothing to export: there are no such transcripts yet."
        )
    recordings = chain([first], recordings)
    if options.format in ("textgrid", "ctm"):
        recordings = with_word_times(recordings, align, options.format == "textgrid", summary)
    # With no name, SQLite keeps a small cache and spills the rest to a file of its own.
    with closing(sqlite3.connect("")) as scratch:
        _WRITERS[options.format](recordings, ExportFolder(path, blobs, options, summary, scratch))
    return summary


def _chosen(
    recordings: Iterable[Transcribed], options: ExportOptions, summary: Summary
) -> Iterator[Transcribed]:
    for recording in (chosen(own, options, summary) for own in recordings):
        for line in recording.lines:
            if line.is_human:
                summary.human_lines += 1
                summary.human_seconds = round(summary.human_seconds + line.span.seconds, 3)
            else:
                summary.machine_lines += 1
                summary.machine_seconds = round(summary.machine_seconds + line.span.seconds, 3)
        if recording.lines or recording.original(options.format):
            summary.recordings += 1
            yield recording
