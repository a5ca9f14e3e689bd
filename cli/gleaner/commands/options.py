"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Home = Annotated[Path | None, Option(metavar="DIR", help="Where the database and files are kept.")]
ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A model file, such as final.model.")]
Threads = Annotated[int | None, Option(metavar="N", min=1, max=1024, help="Cores to use. By default, all.")]
Tiers = Annotated[
    list[str] | None,
    Option(
        "--tier", metavar="GLOB", help="The ELAN or TextGrid tiers that are transcription. May be repeated."
    ),
]
NormalisingFile = Annotated[
    Path | None,
    Option(metavar="FILE", help="TOML or JSON that sets case, equivalents, digraphs and patterns for notes."),
]
Texts = Annotated[
    list[Path] | None,
    Option(metavar="PATH", help="A sentence on each line, or an ARPA model. May be repeated."),
]
Lexicons = Annotated[
    list[Path] | None, Option(metavar="PATH", help="Pronunciations. By default, words are said as spelled.")
]
PhoneMapFile = Annotated[
    Path | None,
    Option(metavar="FILE", help="The IPA of letters that aren't IPA: letter, tab, IPA on each line."),
]
Encoder = Annotated[
    str | None, Option(metavar="NAME", help="default, fast, or a model's name or folder, as NAME@LAYER.")
]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="A recipe parameter. May be repeated.")
]
