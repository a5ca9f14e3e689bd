"""Commands that search a server's project, check it, and compare or borrow its models."""

from typing import Annotated, Literal

from typer import Argument, Context, Option, Typer

from gleaner.commands.finding import CheckRecipe, MinScore, Words
from gleaner.commands.remote_shared import MaxError, Project, Wait, client_of, finished, follow, print_lines

app = Typer()

Origin = Annotated[
    Literal["machine", "human"] | None, Option(help="Only the model's lines, or only people's.")
]


@app.command()
def search(
    context: Context,
    project: Project,
    text: Annotated[str, Argument(metavar="TEXT")],
    whole_words: Annotated[bool, Option("--whole-words", help="Not as a part of a word.")] = False,
    origin: Origin = None,
) -> None:
    """Print the transcripts that hold a text."""
    print_lines(client_of(context).project(project).search(text, whole_words=whole_words, origin=origin))


@app.command()
def find(
    context: Context, project: Project, word: Words, min_score: MinScore = 0.1, origin: Origin = None
) -> None:
    """Print where a word is said, likeliest first, even where no transcript has it."""
    print_lines(client_of(context).project(project).find(word, min_score=min_score, origin=origin))


@app.command()
def check(
    context: Context,
    project: Project,
    recipe: CheckRecipe = None,
    encoder: Annotated[
        Literal["default", "fast"] | None, Option(help="By default, the current model's.")
    ] = None,
) -> None:
    """Print people's transcripts, first those that their audio contradicts most."""
    client = client_of(context)
    finished(client, client.project(project).start_check(recipe, encoder))
    print_lines(client.project(project).doubts())


@app.command()
def doubts(context: Context, project: Project) -> None:
    """Print again what the last check found, without the lines that have been corrected."""
    print_lines(client_of(context).project(project).doubts())


@app.command()
def why(
    context: Context,
    project: Project,
    line: Annotated[int, Argument(metavar="ID", help="A line's id.")],
    max_error: MaxError = None,
) -> None:
    """Say why a line and each of its words is selected or not."""
    print_lines([client_of(context).project(project).explain(line, max_error)])


@app.command()
def max_error(
    context: Context,
    project: Project,
    error: Annotated[float | None, Argument(metavar="[X]", help="Such as 0.05.")] = None,
) -> None:
    """Set the error that is allowed. Without X, print how much each error would keep."""
    own = client_of(context).project(project)
    print_lines(own.curve()["items"] if error is None else [own.set_max_error(error)])


@app.command()
def coverage(context: Context, project: Project, max_error: MaxError = None) -> None:
    """Print how often each phone is said, before and after selection."""
    print_lines(client_of(context).project(project).coverage(max_error)["items"])


@app.command()
def compare(
    context: Context,
    project: Project,
    first: Annotated[int, Argument(metavar="ID")],
    second: Annotated[int, Argument(metavar="ID")],
) -> None:
    """Print two models' scores on dev, and then the lines that they heard differently."""
    client = client_of(context)
    job = finished(client, client.project(project).start_comparison(first, second))
    print_lines([client.comparison(job)])
    print_lines(client.differences(job))


@app.command()
def borrow(
    context: Context,
    project: Project,
    name: Annotated[
        str, Argument(metavar="NAME", help="On the Hugging Face hub, or a folder on the server.")
    ],
    promote: Annotated[bool, Option("--promote", help="Make it the current model.")] = False,
    wait: Wait = True,
) -> None:
    """Add a wav2vec2, MMS or w2v-BERT CTC model to a project. It takes an admin's key."""
    client = client_of(context)
    follow(client, client.project(project).borrow_model(name, promote=promote), wait)
