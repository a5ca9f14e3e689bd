"""Commands that fetch what a server has made: transcripts, models and exports."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option, Typer

from gleaner.commands.remote_shared import (
    JobId,
    Level,
    MaxError,
    ModelId,
    Out,
    Overwrite,
    Project,
    client_of,
    finished,
    print_lines,
)

app = Typer()


@app.command()
def transcripts(
    context: Context,
    project: Project,
    selected: Annotated[
        bool | None, Option("--selected/--unselected", help="By default, every line is printed.")
    ] = None,
    level: Level = "line",
    max_error: MaxError = None,
    speaker: Annotated[str | None, Option(metavar="NAME")] = None,
    batch: Annotated[int | None, Option(metavar="JOB")] = None,
) -> None:
    """Print the pool's transcripts."""
    filters = {
        "selected": selected,
        "level": level,
        "max_error": max_error,
        "speaker": speaker,
        "batch": batch,
    }
    print_lines(client_of(context).project(project).transcripts(**filters))


@app.command()
def transcribe(
    context: Context,
    project: Project,
    path: Annotated[Path, Argument(metavar="PATH", help="Audio: a folder, file, table or archive.")],
    model: ModelId = None,
) -> None:
    """Print transcripts of new audio, which joins no corpus."""
    client = client_of(context)
    print_lines(client.lines(finished(client, client.project(project).transcribe(path, model))))


@app.command()
def lines(context: Context, job: JobId) -> None:
    """Print again what a transcription found."""
    print_lines(client_of(context).lines(job))


@app.command()
def models(context: Context, project: Project) -> None:
    """List a project's models, oldest first."""
    print_lines(client_of(context).project(project).models())


@app.command()
def download_model(
    context: Context, project: Project, out: Out, model: ModelId = None, overwrite: Overwrite = False
) -> None:
    """Fetch the file that `gleaner transcribe` takes."""
    client_of(context).project(project).download_model(out, model, overwrite=overwrite)


@app.command()
def upload_model(
    context: Context,
    project: Project,
    path: Annotated[Path, Argument(metavar="MODEL", help="A model file, such as final.model.")],
    promote: Annotated[bool, Option("--promote", help="Make it the current model.")] = False,
) -> None:
    """Add a model to a project."""
    print_lines([client_of(context).project(project).upload_model(path, promote=promote)])


@app.command()
def promote(context: Context, project: Project, model: Annotated[int, Argument(metavar="ID")]) -> None:
    """Make a model the one that the next round starts from."""
    print_lines([client_of(context).project(project).promote(model)])


@app.command()
def export(
    context: Context,
    project: Project,
    format: Annotated[str, Option(metavar="NAME", help="As for `gleaner export`.")],
    out: Out,
    include: Annotated[
        Literal["selected", "all", "human"], Option(help="Which of the model's lines join people's.")
    ] = "selected",
    level: Level = "line",
    max_error: MaxError = None,
    audio: Annotated[bool, Option(help="Whether the recordings go in too.")] = True,
    overwrite: Overwrite = False,
) -> None:
    """Export the corpus, and fetch it as a zip file."""
    from gleaner.client.transfers import check_destination
    from gleaner.terminal import say

    check_destination(out, overwrite)
    client = client_of(context)
    options = {"include": include, "level": level, "max_error": max_error, "audio": audio}
    job = client.project(project).start_export(format, **options)
    say(f"It is export {job['id']}, which `gleaner remote download-export` can fetch again.")
    job = finished(client, job)
    client.project(project).download_export(out, job["id"], overwrite=overwrite)
    print_lines([job])


@app.command()
def exports(context: Context, project: Project) -> None:
    """List a project's exports, newest first."""
    print_lines(client_of(context).project(project).exports())


@app.command()
def download_export(
    context: Context,
    project: Project,
    export: Annotated[int, Argument(metavar="ID")],
    out: Out,
    overwrite: Overwrite = False,
) -> None:
    """Fetch an export that was made before. Run again after a break, it resumes."""
    client_of(context).project(project).download_export(out, export, overwrite=overwrite)
