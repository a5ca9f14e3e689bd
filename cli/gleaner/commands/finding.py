"""Commands that find a word, check transcripts and borrow a model, without a server."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from gleaner.commands.options import Encoder, Lexicons, NormalisingFile, Threads, Tiers
from gleaner_engine.parallel import usable_cores

app = Typer()

Words = Annotated[str, Argument(metavar="WORD", help="A word or two, which no text needs to have held.")]
MinScore = Annotated[float, Option(metavar="X", min=0, max=1, help="Leave out what scores less.")]
CheckRecipe = Annotated[
    Literal["encoder", "hmm"] | None, Option(help="The kind of model that checks. hmm needs no download.")
]


@app.command()
def find(
    folder: Annotated[Path, Argument(metavar="DIR", help="The --out of a finished run.")],
    word: Words,
    min_score: MinScore = 0.1,
    normalising: NormalisingFile = None,
) -> None:
    """Print where a word is said, likeliest first, even where no transcript has it."""
    from gleaner.finding import print_hits
    from gleaner.inputs import read_options

    print_hits(folder, word, min_score, read_options(None, normalising).normalising)


@app.command()
def check(
    path: Annotated[Path, Argument(metavar="PATH", help="Transcribed audio: a folder, table or archive.")],
    *,
    recipe: CheckRecipe = None,
    encoder: Encoder = None,
    lexicon: Lexicons = None,
    tiers: Tiers = None,
    normalising: NormalisingFile = None,
    threads: Threads = None,
) -> None:
    """Print people's transcripts, first those that their audio contradicts most."""
    from gleaner.finding import print_doubts
    from gleaner.inputs import Inputs, read_options
    from gleaner_engine.errors import InputError

    if recipe == "hmm" and encoder:
        raise InputError("The recipe hmm has no encoder. Leave out one of the two.")
    if not path.exists():
        raise InputError(f"There is no file or folder named {path}.")
    inputs = Inputs(path, None, None, [], lexicon or [], read_options(tiers, normalising))
    print_doubts(inputs, None if recipe == "hmm" else encoder or "default", threads or usable_cores())


@app.command()
def borrow(
    name: Annotated[
        str, Argument(metavar="NAME", help="On the Hugging Face hub, or a folder. For MMS, NAME@LANGUAGE.")
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The model file to write.")],
) -> None:
    """Make a model file of a wav2vec2, MMS or w2v-BERT CTC model."""
    from gleaner_engine.errors import InputError
    from gleaner_engine.folder_blobs import written_whole
    from gleaner_engine.model import dump_model
    from gleaner_engine.recipes.borrowing import borrowed_model

    if out.exists():
        raise InputError(f"{out} exists. Move it away, or choose another --out.")
    data = dump_model(borrowed_model(name))
    with written_whole(out) as file:
        file.write(data)
