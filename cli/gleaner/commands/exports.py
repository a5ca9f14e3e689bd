"""Commands that write a corpus in other programs' formats."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from gleaner.commands.options import Threads
from gleaner_engine.export.options import ExportOptions, Format, Include, Level
from gleaner_engine.parallel import usable_cores

app = Typer()


@app.command()
def export(
    run: Annotated[Path, Argument(metavar="DIR", help="The out folder of `gleaner run`.")],
    *,
    form: Annotated[Format, Option("--format", case_sensitive=False, help="The format to write.")],
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    include: Annotated[
        Include, Option(help="People's lines and the model's selected ones, all lines, or people's alone.")
    ] = "selected",
    level: Annotated[Level, Option(help="With word, also the selected words of other lines.")] = "line",
    max_error: Annotated[
        float | None,
        Option(metavar="X", help="The error promised for what is selected. By default, the run's."),
    ] = None,
    audio: Annotated[bool, Option(help="Whether to copy the recordings beside their transcripts.")] = True,
    audio_from: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="Where the audio is, if it has moved. May be repeated."),
    ] = None,
    threads: Threads = None,
) -> None:
    """Write a run's corpus for ELAN, Praat, subtitles, a spreadsheet or a training toolkit."""
    from gleaner.exporting import export_run

    options = ExportOptions(form, include, level, max_error, audio)
    export_run(run, options, out, audio_from or [], threads or usable_cores())
