"""Commands that use a model file."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from gleaner.commands.options import ModelPath, NormalisingFile, Threads, Tiers
from gleaner_engine.parallel import usable_cores

app = Typer()

Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="A parameter for cutting long recordings. May be repeated."),
]


@app.command()
def transcribe(
    model: ModelPath,
    path: Annotated[Path, Argument(metavar="PATH", help="Audio: a folder, file, table or archive.")],
    settings: Settings = None,
    threads: Threads = None,
) -> None:
    """Print a line of JSON for each utterance."""
    from gleaner.model_commands import print_transcripts

    print_transcripts(model, path, settings or (), threads or usable_cores())


@app.command()
def align(
    model: ModelPath,
    path: Annotated[
        Path, Argument(metavar="PATH", help="Transcribed audio: a folder, file, table or archive.")
    ],
    *,
    settings: Settings = None,
    tiers: Tiers = None,
    normalising: NormalisingFile = None,
    threads: Threads = None,
) -> None:
    """Print a line of JSON for each transcribed utterance, with the times of its words and phones."""
    from gleaner.inputs import read_options
    from gleaner.model_commands import print_alignments

    print_alignments(model, path, read_options(tiers, normalising), settings or (), threads or usable_cores())


@app.command()
def arpa(model: ModelPath) -> None:
    """Print a model's language model in ARPA form."""
    from gleaner.model_commands import print_arpa

    print_arpa(model)
