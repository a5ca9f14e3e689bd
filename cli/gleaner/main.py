"""The `gleaner` command."""

import gc
import io
import signal
import sys
from typing import Annotated

import typer
from typer import Option

from gleaner.commands import corpus, exports, finding, models, remote, server, sources, texts
from gleaner.terminal import say
from gleaner_engine.errors import InputError

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)

for _commands in (corpus, sources, models, finding, texts, exports, server, remote):
    app.add_typer(_commands.app)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version  # It would be a third of `--help`.

        print(f"gleaner {version('gleaner-speech')}")
        raise typer.Exit


@app.callback()
def _gleaner(
    context: typer.Context,
    _: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    """Turn untranscribed speech into a transcribed corpus."""
    if context.invoked_subcommand in ("run", "transcribe", "align", "check"):
        # They keep decoded audio, which is deleted only if they unwind.
        for ending in (own for own in signal.Signals if own.name in ("SIGTERM", "SIGHUP")):
            if signal.getsignal(ending) is signal.SIG_DFL:
                signal.signal(ending, lambda number, _: sys.exit(128 + number))


def main() -> None:
    gc.set_threshold(5_000)  # Imports, batches and transcripts are many objects, with few cycles.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="gleaner")
    except (InputError, OSError) as error:
        say(*f"Error: {error}".split("\n"))
        sys.exit(1)
