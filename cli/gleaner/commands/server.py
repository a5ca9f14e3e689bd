"""Commands that run and look after a server."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from gleaner.commands.options import Home

app = Typer()

_HOST, _PORT = "127.0.0.1", 8000
Host = Annotated[str, Option(metavar="ADDRESS", help="The address to listen on.")]
Workers = Annotated[int | None, Option(metavar="N", min=0, help="Worker processes to start.")]
Backup = Annotated[Path, Argument(metavar="FOLDER", help="The backup's folder.")]
Port = Annotated[int, Option(metavar="N", min=0, max=65535, help="The port to listen on.")]


@app.command()
def serve(
    home: Home = None,
    host: Host = _HOST,
    port: Port = _PORT,
    workers: Workers = None,
    grpc_port: Annotated[int | None, Option(metavar="N", min=0, max=65535, help="Serve gRPC too.")] = None,
) -> None:
    """Run the dashboard, the API and their workers on this machine."""
    from gleaner import serving

    serving.serve(home, host, port, workers, grpc_port)


@app.command()
def worker(home: Home = None, workers: Workers = 1) -> None:
    """Run one more worker, or several."""
    from gleaner.supervisor import run_workers

    run_workers(home, workers or 1)


@app.command()
def demo(
    home: Annotated[Path | None, Option(metavar="DIR", help="Where the demo's files are kept.")] = None,
    host: Host = _HOST,
    port: Port = _PORT,
    exit_when_done: Annotated[
        bool, Option("--exit-when-done", help="Stop the server when the round has finished.")
    ] = False,
    browser: Annotated[bool, Option(help="Open the dashboard.")] = True,
) -> None:
    """Serve a small synthetic project, run a round on it, and open the dashboard."""
    from gleaner import serving

    serving.demo(home, host, port, exit_when_done, browser)


@app.command()
def sample(folder: Annotated[Path, Argument(metavar="DIR", help="A new folder.")]) -> None:
    """Write synthetic recordings and ELAN files, to follow the tutorial with."""
    from gleaner.sample import write_sample

    write_sample(folder)
    print(f"Wrote {folder / 'transcribed'}, with ELAN files, and {folder / 'raw'}, with none.")


@app.command()
def link(
    home: Home = None,
    host: Annotated[str, Option(metavar="NAME", help="The server's name, as the browser knows it.")] = _HOST,
    port: Annotated[int, Option(metavar="N", min=1, max=65535, help="The server's port.")] = _PORT,
) -> None:
    """Print another link that signs a browser in to the dashboard."""
    from gleaner import serving

    serving.link(home, host, port)


@app.command()
def migrate(home: Home = None) -> None:
    """Make the server's database, or bring it up to date."""
    from gleaner import upkeep

    upkeep.migrate(home)


@app.command()
def doctor(home: Home = None) -> None:
    """Check the server's settings, data and workers."""
    from gleaner.doctor import examine

    raise Exit(0 if examine(home) else 1)


@app.command()
def collect(
    home: Home = None,
    keep_days: Annotated[
        float | None,
        Option(
            metavar="N", min=0, max=36500, help="Keep the steps of projects that ran a round this recently."
        ),
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say how much would go.")] = False,
) -> None:
    """Remove the stored files that nothing needs."""
    from gleaner import upkeep

    upkeep.collect(home, keep_days, dry_run)


@app.command()
def backup(folder: Backup, home: Home = None) -> None:
    """Copy a server's data to a folder, even while it runs."""
    from gleaner import upkeep

    upkeep.back_up(home, folder)


@app.command()
def restore(folder: Backup, home: Home = None) -> None:
    """Fill a new server from a backup."""
    from gleaner import upkeep

    upkeep.restore(home, folder)
