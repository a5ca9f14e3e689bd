"""`gleaner remote`: projects, uploads, jobs and keys. Each command prints the API's JSON."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option, Typer

from gleaner.commands import remote_finding, remote_results
from gleaner.commands.remote_shared import (
    JobId,
    MaxError,
    Project,
    Wait,
    client_of,
    follow,
    print_lines,
)

app = Typer()
remote, keys = Typer(no_args_is_help=True), Typer(no_args_is_help=True)
app.add_typer(remote, name="remote")
remote.add_typer(remote_results.app)
remote.add_typer(remote_finding.app)
remote.add_typer(keys, name="keys", help="Make, list and revoke keys. It takes an admin's key.")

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
