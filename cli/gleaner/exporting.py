"""`gleaner export`: from the out folder of a run to a folder in another program's format."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from gleaner.kept_corpus import kept_corpus
from gleaner.out_folder import OutFolder
from gleaner.progress import progress
from gleaner_engine.errors import InputError
from gleaner_engine.export.options import ExportOptions, Summary
from gleaner_engine.export.timing import aligner
from gleaner_engine.export.transcribed import Transcribed
from gleaner_engine.export.writing import write_export


def export_run(
    run: Path, options: ExportOptions, out: Path, audio_from: Sequence[Path], threads: int
) -> None:
    """`out` gets all of the export or none, and nothing in it is ever replaced: people edit exports."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is already there, and may hold someone's edits. Choose a new --out.")
    for path in audio_from:
        if not path.exists():
            raise InputError(f"There is no file or folder named {path}. Check --audio-from.")
    target = out.resolve()
    beside = next(folder for folder in (target, *target.parents) if folder.is_dir())
    with (
        tempfile.TemporaryDirectory(prefix=".gleaner-export-", dir=beside) as scratch,
        kept_corpus(OutFolder(run), audio_from, Path(scratch, "unpacked")) as kept,
        progress("Exporting") as report,
    ):
        max_error = options.max_error or kept.run.max_error

        def recordings() -> Iterator[Transcribed]:
            for done, recording in enumerate(kept.recordings(max_error)):
                report(done / kept.count)
                yield recording

        staged = Path(scratch, "export")
        align = aligner(kept, kept.run.model, threads)
        summary = write_export(recordings(), replace(options, max_error=max_error), kept, staged, align)
        target.mkdir(parents=True, exist_ok=True)
        for path in staged.iterdir():
            path.rename(target / path.name)
    print(*_told(summary, max_error, out), sep="\n")


def _told(summary: Summary, max_error: float, out: Path) -> Iterator[str]:
    yield (
        f"Wrote {summary.human_lines} lines by people ({summary.human_seconds / 60:.1f} minutes) and "
        f"{summary.machine_lines} by the model ({summary.machine_seconds / 60:.1f} minutes) to {out}"
    )
    if summary.unselected_lines:
        yield (
            f"{summary.unselected_lines} lines are not selected at {max_error:.1%} word error. "
            "--include all writes them too."
        )
    if summary.unaligned_lines:
        yield f"{summary.unaligned_lines} lines could not be aligned, so they lack word or phone times."
    if summary.unplaced_lines:
        yield f"{summary.unplaced_lines} lines are left out: they lie before their ELAN file's media offset."
