"""Commands that take a user's files: `run` and `inspect`."""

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
    Tiers,
)
from gleaner_engine.parallel import usable_cores

app = Typer()


@app.command()
def run(
    *,
    seed: Annotated[
        Path | None, Option(metavar="PATH", help="Transcribed audio: a folder, table or archive.")
    ] = None,
    source: Annotated[
        list[str] | None,
        Option(metavar="MODEL", help="In place of a seed, a model of another language. May be repeated."),
    ] = None,
    hypotheses: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="Another recogniser's CTM or transcript lines. May be repeated."),
    ] = None,
    pool: Annotated[
        Path, Option(metavar="PATH", help="Untranscribed audio: a folder, file, table or archive.")
    ],
    dev: Annotated[
        Path | None,
        Option(metavar="PATH", help="Transcribed audio to score on. By default, part of the seed."),
    ] = None,
    text: Texts = None,
    lexicon: Lexicons = None,
    phone_map: PhoneMapFile = None,
    recipe: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="encoder (the default), hmm, two-stage, fragments, multi-pass, unit-search, "
            "or cross-language (the default with --source and no --seed).",
        ),
    ] = None,
    encoder: Encoder = None,
    rounds: Annotated[
        int | None,
        Option(metavar="N", help="Rounds of self-training. By default they go on while dev improves."),
    ] = None,
    max_error: Annotated[
        float | None, Option(metavar="X", help="The error promised for what is selected. By default, 0.1.")
    ] = None,
    settings: Settings = None,
    tiers: Tiers = None,
    normalising: NormalisingFile = None,
    threads: Threads = None,
    out: Annotated[Path, Option(metavar="DIR", help="Where the models and transcripts go.")],
) -> None:
    """Train on the seed, then transcribe and learn from the pool. Run again, it resumes."""
    from gleaner.inputs import Inputs, parse_settings, read_options
    from gleaner.run import run_job
    from gleaner.sources import phone_map_in
    from gleaner_engine.errors import InputError
    from gleaner_engine.recipes.parameters import DEFAULT_RECIPE, parse_parameters
    from gleaner_engine.recipes.source_parameters import BUILD_SOURCES, CROSS_LANGUAGE, NO_SOURCE

    if not source and recipe == CROSS_LANGUAGE:
        raise InputError(NO_SOURCE)
    if not (source or seed or hypotheses):
        raise InputError(f"Give --seed, or with no transcripts --source and --text. {BUILD_SOURCES}")
    recipe = recipe or (CROSS_LANGUAGE if source and not seed else DEFAULT_RECIPE)
    options = {"rounds": rounds, "max_error": max_error, "encoder": encoder}
    given = parse_settings(settings or [], options)
    parameters = parse_parameters(
        recipe, given | ({"phone_map": phone_map_in(phone_map)} if phone_map else {})
    )
    inputs = Inputs(
        seed,
        pool,
        dev,
        text or [],
        lexicon or [],
        read_options(tiers, normalising),
        source or (),
        hypotheses or (),
    )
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
