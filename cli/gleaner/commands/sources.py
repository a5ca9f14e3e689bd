"""Commands for starting with no transcripts: `sources` and `mapping`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from gleaner.commands.options import (
    Encoder,
    Lexicons,
    NormalisingFile,
    PhoneMapFile,
    Settings,
    Texts,
    Threads,
)
from gleaner_engine.parallel import usable_cores

app = Typer()


@app.command()
def sources(
    languages: Annotated[
        list[str] | None, Argument(metavar="[LANGUAGE]...", help="Of en, es, fr, it and ru. By default, all.")
    ] = None,
    *,
    root: Annotated[
        Path, Option(metavar="DIR", help="Where the asterisk-core-sounds packages are unpacked.")
    ] = Path("/"),
    recipe: Annotated[Literal["encoder", "hmm"], Option(help="The kind of source.")] = "encoder",
    encoder: Encoder = None,
    settings: Settings = None,
    threads: Threads = None,
    out: Annotated[Path, Option(metavar="DIR", help="It gets a folder for each language.")],
) -> None:
    """Train source models for `run --source` on Debian's Asterisk prompts."""
    from gleaner.inputs import parse_settings
    from gleaner.source_commands import build_sources

    given = parse_settings(settings or [], {"encoder": encoder})
    build_sources(languages or [], root, recipe, given, out, threads or usable_cores())


@app.command()
def mapping(
    *,
    source: Annotated[
        list[str], Option(metavar="MODEL", help="A model of another language. May be repeated.")
    ],
    text: Texts = None,
    lexicon: Lexicons = None,
    phone_map: PhoneMapFile = None,
    normalising: NormalisingFile = None,
) -> None:
    """Print how a language's units map to each source's, as a phone map to edit."""
    from gleaner.inputs import Inputs, read_options
    from gleaner.source_commands import print_mapping
    from gleaner.sources import phone_map_in
    from gleaner_engine.language.phone_map import PhoneMap

    inputs = Inputs(None, None, None, text or [], lexicon or [], read_options(None, normalising), source)
    print_mapping(inputs, phone_map_in(phone_map) if phone_map else PhoneMap())
