"""What the commands that talk to a server share: options, the client, and following a job."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Context, Option

if TYPE_CHECKING:
    from gleaner.client import Client

Project = Annotated[str, Argument(metavar="PROJECT")]
JobId = Annotated[int, Argument(metavar="JOB", help="A job's id.")]
Wait = Annotated[bool, Option(help="Whether to follow the job until it ends.")]
Out = Annotated[Path, Option(metavar="FILE", help="Where to write it.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace FILE if it exists.")]
ModelId = Annotated[int | None, Option(metavar="ID", help="By default, the current model.")]
Level = Annotated[Literal["line", "word"], Option(help="With word, a line counts if any word is selected.")]
MaxError = Annotated[float | None, Option(metavar="X", help="The error promised for what is selected.")]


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
            from gleaner_engine.corpus.batch import Rejection

            say("Not used:", *listed([Rejection(own["file"], own["reason"]) for own in rejected], 20))


def follow(client: "Client", job: dict[str, Any], wait: bool) -> None:
    print_lines([finished(client, job) if wait else job])
