"""Commands that talk to a server. Each prints the API's JSON, one object on a line."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Context, Option, Typer

if TYPE_CHECKING:
    from gleaner.client import Client

app = Typer()
remote, keys = Typer(no_args_is_help=True), Typer(no_args_is_help=True)
app.add_typer(remote, name="remote")
remote.add_typer(keys, name="keys", help="Make, list and revoke keys. It takes an admin's key.")

Project = Annotated[str, Argument(metavar="PROJECT")]
JobId = Annotated[int, Argument(metavar="JOB", help="A job's id.")]
Wait = Annotated[bool, Option(help="Whether to follow the job until it ends.")]
Out = Annotated[Path, Option(metavar="FILE", help="Where to write it.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace FILE if it exists.")]
ModelId = Annotated[int | None, Option(metavar="ID", help="By default, the current model.")]
Level = Annotated[Literal["line", "word"], Option(help="With word, a line counts if any word is selected.")]
MaxError = Annotated[float | None, Option(metavar="X", help="The error promised for what is selected.")]
Role = Annotated[
    Literal["seed", "dev", "pool", "text", "lexicon", "hypotheses"], Option(help="What the files are for.")
]
Tiers = Annotated[
    list[str] | None, Option(metavar="GLOB", help="The transcription tiers to read. May be repeated.")
]


@remote.callback()
def _remote(
    context: Context,
    url: Annotated[
        str | None, Option("--url", metavar="URL", help="By default GLEANER_URL, or http://127.0.0.1:8000.")
    ] = None,
) -> None:
    """Work with a server, with the key in GLEANER_API_KEY."""
    context.obj = url


def client_of(context: Context) -> "Client":
    from gleaner.client import Client

    return context.with_resource(Client(context.obj, show_progress=True))


def print_lines(items: Iterable[dict[str, Any]]) -> None:
    for item in items:
        print(json.dumps(item, ensure_ascii=False))


def finished(client: "Client", job: dict[str, Any]) -> dict[str, Any]:
    """Names the files that the job could not use, whether it succeeds or fails."""
    from gleaner.client import JobFailed
    from gleaner.terminal import listed, say
    from gleaner_engine.corpus.batch import Rejection

    try:
        return (job := client.wait(job))
    except JobFailed as failure:
        job = failure.job
        raise
    except KeyboardInterrupt:
        say(f"The job carries on. `gleaner remote wait {job['id']}` follows it, and `cancel` ends it.")
        raise
    finally:
        if rejected := (job["result"] or {}).get("rejected"):
            say("Not used:", *listed([Rejection(own["file"], own["reason"]) for own in rejected], 20))


def follow(client: "Client", job: dict[str, Any], wait: bool) -> None:
    print_lines([finished(client, job) if wait else job])


@remote.command()
def create(context: Context, project: Project) -> None:
    """Make a project."""
    print_lines([client_of(context).create_project(project).details()])


@remote.command()
def projects(context: Context) -> None:
    """List the projects, with what each holds."""
    client = client_of(context)
    print_lines(client.project(project["name"]).details() for project in client.projects())


@remote.command()
def upload(
    context: Context,
    project: Project,
    path: Annotated[Path, Argument(metavar="PATH", help="A folder, file, table or archive.")],
    role: Role,
    tier: Tiers = None,
    wait: Wait = True,
) -> None:
    """Send a batch. Run again after a break, it resumes."""
    client = client_of(context)
    follow(client, client.project(project).upload(path, role, tiers=tier or ()), wait)


@remote.command()
def register(
    context: Context,
    project: Project,
    path: Annotated[str, Argument(metavar="PATH", help="A path on the server, or s3://BUCKET/PREFIX.")],
    role: Role,
    tier: Tiers = None,
    wait: Wait = True,
) -> None:
    """Add a batch in place, from a source that an admin has allowed."""
    client = client_of(context)
    follow(client, client.project(project).register(path, role, tiers=tier or ()), wait)


@remote.command("round")
def start_round(
    context: Context,
    project: Project,
    recipe: Annotated[str | None, Option(metavar="NAME", help="By default, the server's default.")] = None,
    encoder: Annotated[str | None, Option(metavar="NAME", help="As for `gleaner run`.")] = None,
    rounds: Annotated[int | None, Option(metavar="N", help="By default, while dev improves.")] = None,
    max_error: MaxError = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="NAME=VALUE", help="A recipe parameter. May be repeated.")
    ] = None,
    batch: Annotated[
        list[int] | None, Option(metavar="JOB", help="A pool batch to keep to. May be repeated.")
    ] = None,
    wait: Wait = True,
) -> None:
    """Train on the project's seed, then transcribe and learn from its pool."""
    from gleaner.inputs import parse_settings

    given = parse_settings(settings or [], {"rounds": rounds, "max_error": max_error, "encoder": encoder})
    client = client_of(context)
    follow(client, client.project(project).start_round(recipe, given, batches=batch or None), wait)


@remote.command()
def jobs(context: Context, project: Project) -> None:
    """List a project's jobs, newest first."""
    print_lines(client_of(context).project(project).jobs())


@remote.command()
def wait(context: Context, job: JobId) -> None:
    """Follow a job until it ends."""
    client = client_of(context)
    follow(client, client.job(job), wait=True)


@remote.command()
def cancel(context: Context, job: JobId) -> None:
    """Stop a job."""
    print_lines([client_of(context).cancel(job)])


@remote.command()
def retry(context: Context, job: JobId, wait: Wait = True) -> None:
    """Start a failed or cancelled job again."""
    client = client_of(context)
    follow(client, client.retry(job), wait)


@remote.command()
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


@remote.command()
def transcribe(
    context: Context,
    project: Project,
    path: Annotated[Path, Argument(metavar="PATH", help="Audio: a folder, file, table or archive.")],
    model: ModelId = None,
) -> None:
    """Print transcripts of new audio, which joins no corpus."""
    client = client_of(context)
    print_lines(client.lines(finished(client, client.project(project).transcribe(path, model))))


@remote.command()
def lines(context: Context, job: JobId) -> None:
    """Print again what a transcription found."""
    print_lines(client_of(context).lines(job))


@remote.command()
def models(context: Context, project: Project) -> None:
    """List a project's models, oldest first."""
    print_lines(client_of(context).project(project).models())


@remote.command()
def download_model(
    context: Context, project: Project, out: Out, model: ModelId = None, overwrite: Overwrite = False
) -> None:
    """Fetch the file that `gleaner transcribe` takes."""
    client_of(context).project(project).download_model(out, model, overwrite=overwrite)


@remote.command()
def upload_model(
    context: Context,
    project: Project,
    path: Annotated[Path, Argument(metavar="MODEL", help="A model file, such as final.model.")],
    promote: Annotated[bool, Option("--promote", help="Make it the current model.")] = False,
) -> None:
    """Add a model to a project."""
    print_lines([client_of(context).project(project).upload_model(path, promote=promote)])


@remote.command()
def promote(context: Context, project: Project, model: Annotated[int, Argument(metavar="ID")]) -> None:
    """Make a model the one that the next round starts from."""
    print_lines([client_of(context).project(project).promote(model)])


@remote.command()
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


@remote.command()
def exports(context: Context, project: Project) -> None:
    """List a project's exports, newest first."""
    print_lines(client_of(context).project(project).exports())


@remote.command()
def download_export(
    context: Context,
    project: Project,
    export: Annotated[int, Argument(metavar="ID")],
    out: Out,
    overwrite: Overwrite = False,
) -> None:
    """Fetch an export that was made before. Run again after a break, it resumes."""
    client_of(context).project(project).download_export(out, export, overwrite=overwrite)


@keys.command("create")
def create_key(
    context: Context,
    name: Annotated[str, Argument(metavar="NAME", help="Whose it is, or what it is for.")],
    role: Annotated[Literal["reader", "editor", "admin"], Option()],
    project: Annotated[
        list[str] | None, Option(metavar="NAME", help="Where a reader or an editor counts. May be repeated.")
    ] = None,
) -> None:
    """Make a key. It is shown only this once."""
    print_lines([client_of(context).create_key(name, role, project or ())])


@keys.command("list")
def list_keys(context: Context) -> None:
    """List the keys, without their secrets."""
    print_lines(client_of(context).keys())


@keys.command("revoke")
def revoke_key(context: Context, key: Annotated[int, Argument(metavar="ID")]) -> None:
    """Refuse a key from now on."""
    print_lines([client_of(context).revoke_key(key)])
