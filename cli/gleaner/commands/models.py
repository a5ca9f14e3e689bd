"""Commands that use a model file."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from gleaner.commands.options import ModelPath, Threads
from gleaner_engine.parallel import usable_cores

app = Typer()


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
