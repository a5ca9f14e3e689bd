"""Commands for gathering more text: what to search for, and what to keep of it."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from gleaner.commands.options import NormalisingFile, Tiers

app = Typer()

Seed = Annotated[Path, Option(metavar="PATH", help="Transcribed audio: a folder, table or archive.")]
OwnTexts = Annotated[
    list[Path] | None, Option("--text", metavar="PATH", help="Text that the project has. May be repeated.")
]


@app.command()
def queries(
    *,
    seed: Seed,
    texts: OwnTexts = None,
    count: Annotated[int, Option(metavar="N", min=1, help="The most queries to print.")] = 10_000,
    as_json: Annotated[
        bool, Option("--json", help="Print the topic and style phrases too, as JSON.")
    ] = False,
    tiers: Tiers = None,
    normalising: NormalisingFile = None,
) -> None:
    """Print search queries that should find more text like the project's. Nothing is fetched."""
    from gleaner.inputs import read_options
    from gleaner.text_commands import print_queries

    print_queries(seed, texts or [], read_options(tiers, normalising), count, as_json)


@app.command()
def sift(
    found: Annotated[list[Path], Argument(metavar="PATH...", help="Found text: a sentence on each line.")],
    *,
    seed: Seed,
    texts: OwnTexts = None,
    tiers: Tiers = None,
    normalising: NormalisingFile = None,
) -> None:
    """Print the sentences of found text that are new, in the seed's language and near its domain."""
    from gleaner.inputs import read_options
    from gleaner.text_commands import print_sifted

    print_sifted(found, seed, texts or [], read_options(tiers, normalising))
