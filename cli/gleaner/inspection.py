"""`gleaner inspect`: what an upload would take and refuse, for a program or for a person."""

import json
import tempfile
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path

from gleaner.inputs import MOST_LISTED
from gleaner.progress import progress
from gleaner.terminal import listed, plain
from gleaner_engine.artifacts import to_json
from gleaner_engine.corpus.assembly import why_set_aside
from gleaner_engine.corpus.batch import Batch, Entry, ReadOptions, Role
from gleaner_engine.corpus.normalising import Normaliser
from gleaner_engine.corpus.reader import read_batch
from gleaner_engine.corpus.report import Report, report_on


def print_inspection(path: Path, role: Role, options: ReadOptions, as_json: bool, threads: int) -> None:
    with tempfile.TemporaryDirectory(prefix="gleaner-") as scratch, progress(f"Reading {path}") as shown:
        batch = read_batch(path, role, Path(scratch), shown, threads, options=options)
    normalise = Normaliser(options.normalising)
    report = report_on(batch, role, normalise)
    entries = [entry for entry in batch.entries if not why_set_aside(entry, normalise)]
    if as_json:
        resources = [{"file": own.file, "kind": own.kind, "size": own.size} for own in batch.resources]
        taken = {"utterances": list(map(_utterance, entries)), "resources": resources}
        print(json.dumps(to_json(Report, report) | taken, ensure_ascii=False, indent=2))
    else:
        print("\n".join(map(plain, _lines(report, batch, entries))))


def _utterance(entry: Entry) -> dict[str, object]:
    utterance, span = entry.utterance, entry.utterance.span
    return {
        "audio": utterance.audio,
        "channel": span.channel,
        "start": span.start_ms / 1000,
        "end": span.end_ms / 1000,
        "speaker": utterance.speaker,
        "text": utterance.text,
        "level_db": entry.level_db,
        "role": entry.role,
        "text_as_typed": entry.text_as_typed,
    }


def _lines(report: Report, batch: Batch, entries: list[Entry]) -> Iterator[str]:
    sizes = {"text": "sentences", "lexicon": "pronunciations", "arpa": "n-grams"}
    yield from (f"{own.file}: {own.size:,} {sizes[own.kind]}" for own in batch.resources)
    if not batch.entries and not batch.resources:
        yield "Nothing can be used."
    elif not batch.is_of_use(report.role):
        yield f"Nothing here is transcribed, so it can be given as pool but not as {report.role}."
    if batch.entries:
        yield f"Recordings: {report.recordings:,}"
        yield f"Utterances: {report.utterances:,}"
        for part, hours in report.hours.items():
            if hours:
                yield f"  {part.replace('_', ' ')}: {_duration(3600 * hours)}"
        speakers = {name: _duration(seconds) for name, seconds in report.speakers.items()}
        yield f"Speakers: {report.speaker_count or 'none named'}" + _some(speakers, ": ")
        yield f"Estimated SNR: median {report.median_snr_db} dB" + _some(report.noisy, "; lowest in ")
    if report.clipped:
        yield _some({name: f"{share:.1%}" for name, share in report.clipped.items()}, "Clipped: ")
    if report.corrections or report.machine_lines:
        yield f"A model's lines: {report.machine_lines:,} unchanged, {report.corrections:,} corrected"
    if first := next((entry for entry in entries if entry.role != "pool"), None):
        yield f"First transcript: {(first.utterance.text or '')[:80]}"
    if report.alphabet:
        yield f"Alphabet ({len(report.alphabet)}): {' '.join(map(_shown, list(report.alphabet)[:200]))}"
    if report.rare_characters:
        yield "Rare characters, which may be typos:"
    for rare in report.rare_characters[:MOST_LISTED]:
        yield f"  {_shown(rare.character)} {rare.name} × {rare.count}, as in {rare.word} ({rare.file})"
    if removed := report.removed_notes | report.removed_characters:
        yield _some(removed, "Removed or replaced by normalising: ")
    for title, items in (("Notes", report.remarks()), ("Refused", report.rejected)):
        if items:
            yield f"{title}:"
            yield from listed(items, MOST_LISTED)


def _some(figures: Mapping[str, object], opening: str) -> str:
    shown = [f"{name} ({figure})" for name, figure in list(figures.items())[:MOST_LISTED]]
    return opening + ", ".join(shown + ["…"] * (len(figures) > MOST_LISTED)) if figures else ""


def _shown(character: str) -> str:
    return f"◌{character}" if unicodedata.category(character).startswith("M") else character


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
