"""The `gleaner` command. Each command imports its own work, so that `--help` answers at once."""

import io
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from gleaner.terminal import say
from gleaner_engine.errors import InputError
from gleaner_engine.parallel import usable_cores

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)

_HOST, _PORT = "127.0.0.1", 8000
Home = Annotated[Path | None, Option(metavar="DIR", help="Where the database and files are kept.")]
Host = Annotated[str, Option(metavar="ADDRESS", help="The address to listen on.")]
Port = Annotated[int, Option(metavar="N", min=0, max=65535, help="The port to listen on.")]
ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A model file, such as final.model.")]
Threads = Annotated[int | None, Option(metavar="N", min=1, max=1024, help="Cores to use. By default, all.")]


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"gleaner {version('gleaner-speech')}")
        raise typer.Exit


@app.callback()
def _gleaner(
    _: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    """Turn untranscribed speech into a transcribed corpus."""


@app.command()
def run(
    *,
    seed: Annotated[Path, Option(metavar="PATH", help="Transcribed audio: a folder, table or archive.")],
    pool: Annotated[
        Path, Option(metavar="PATH", help="Untranscribed audio: a folder, file, table or archive.")
    ],
    dev: Annotated[
        Path | None,
        Option(metavar="PATH", help="Transcribed audio to score on. By default, part of the seed."),
    ] = None,
    text: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="A sentence on each line, or an ARPA model. May be repeated."),
    ] = None,
    lexicon: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="Pronunciations. By default, words are said as spelled."),
    ] = None,
    recipe: Annotated[str | None, Option(metavar="NAME", help="encoder, the default, or hmm.")] = None,
    encoder: Annotated[
        str | None, Option(metavar="NAME", help="default, fast, or a model's name or folder, as NAME@LAYER.")
    ] = None,
    rounds: Annotated[
        int | None,
        Option(metavar="N", help="Rounds of self-training. By default they go on while dev improves."),
    ] = None,
    max_error: Annotated[
        float | None, Option(metavar="X", help="The error promised for what is selected. By default, 0.1.")
    ] = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="NAME=VALUE", help="A recipe parameter. May be repeated.")
    ] = None,
    threads: Threads = None,
    out: Annotated[Path, Option(metavar="DIR", help="Where the models and transcripts go.")],
) -> None:
    """Train on the seed, then transcribe and learn from the pool. Run again, it resumes."""
    from gleaner.inputs import Inputs, parse_settings
    from gleaner.run import run_job
    from gleaner_engine.recipes.parameters import DEFAULT_RECIPE, parse_parameters

    recipe = recipe or DEFAULT_RECIPE
    options = {"rounds": rounds, "max_error": max_error, "encoder": encoder}
    parameters = parse_parameters(recipe, parse_settings(settings or [], options))
    run_job(
        Inputs(seed, pool, dev, text or [], lexicon or []), recipe, parameters, out, threads or usable_cores()
    )


@app.command()
def transcribe(
    model: ModelPath,
    path: Annotated[Path, Argument(metavar="PATH", help="Audio: a folder, file, table or archive.")],
    threads: Threads = None,
) -> None:
    """Print a line of JSON for each utterance."""
    from gleaner.model_commands import print_transcripts

    print_transcripts(model, path, threads or usable_cores())


@app.command()
def arpa(model: ModelPath) -> None:
    """Print a model's language model in ARPA form."""
    from gleaner.model_commands import print_arpa

    print_arpa(model)


@app.command()
def serve(
    home: Home = None,
    host: Host = _HOST,
    port: Port = _PORT,
    workers: Annotated[int | None, Option(metavar="N", min=0, help="Worker processes to start.")] = None,
) -> None:
    """Run the API and its workers on this machine."""
    from gleaner import serving

    serving.serve(home, host, port, workers)


@app.command()
def worker(home: Home = None) -> None:
    """Run one more worker."""
    from gleaner import serving

    serving.worker(home)


@app.command()
def demo(
    home: Annotated[Path | None, Option(metavar="DIR", help="Where the demo's files are kept.")] = None,
    host: Host = _HOST,
    port: Port = _PORT,
    exit_when_done: Annotated[
        bool, Option("--exit-when-done", help="Stop the server when the round has finished.")
    ] = False,
) -> None:
    """Serve a small synthetic project, and run a round on it."""
    from gleaner import serving

    serving.demo(home, host, port, exit_when_done)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="gleaner")
    except (InputError, OSError) as error:
        say(*f"Error: {error}".split("\n"))
        sys.exit(1)
