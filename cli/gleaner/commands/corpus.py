"""Commands that take a user's files: `run` and `inspect`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from gleaner.commands.options import Threads
from gleaner_engine.parallel import usable_cores

app = Typer()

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
    recipe: Annotated[
        str | None, Option(metavar="NAME", help="encoder (the default), hmm, two-stage or fragments.")
    ] = None,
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
    tiers: Tiers = None,
    normalising: NormalisingFile = None,
    threads: Threads = None,
    out: Annotated[Path, Option(metavar="DIR", help="Where the models and transcripts go.")],
) -> None:
    """Train on the seed, then transcribe and learn from the pool. Run again, it resumes."""
    from gleaner.inputs import Inputs, parse_settings, read_options
    from gleaner.run import run_job
    from gleaner_engine.recipes.parameters import DEFAULT_RECIPE, parse_parameters

    recipe = recipe or DEFAULT_RECIPE
    options = {"rounds": rounds, "max_error": max_error, "encoder": encoder}
    parameters = parse_parameters(recipe, parse_settings(settings or [], options))
    inputs = Inputs(seed, pool, dev, text or [], lexicon or [], read_options(tiers, normalising))
    run_job(inputs, recipe, parameters, out, threads or usable_cores())


@app.command()
def inspect(
    path: Annotated[Path, Argument(metavar="PATH", help="A folder, archive, recording or transcript file.")],
    as_json: Annotated[bool, Option("--json", help="Print every utterance and the report as JSON.")] = False,
    role: Annotated[
        Literal["seed", "dev", "pool", "text", "lexicon"], Option(help="What it would be given as.")
    ] = "seed",
    tiers: Tiers = None,
    normalising: NormalisingFile = None,
    threads: Threads = None,
) -> None:
    """Show what an upload of PATH would take and refuse. Nothing is stored."""
    from gleaner.inputs import read_options
    from gleaner.inspection import print_inspection

    print_inspection(path, role, read_options(tiers, normalising), as_json, threads or usable_cores())
