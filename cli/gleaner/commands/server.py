"""Commands that run and look after a server."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from gleaner.commands.options import Home

app = Typer()

_HOST, _PORT = "127.0.0.1", 8000
Host = Annotated[str, Option(metavar="ADDRESS", help="The address to listen on.")]
Port = Annotated[int, Option(metavar="N", min=0, max=65535, help="The port to listen on.")]


@app.command()
def serve(
    home: Home = None,
    host: Host = _HOST,
    port: Port = _PORT,
    workers: Annotated[int | None, Option(metavar="N", min=0, help="Worker processes to start.")] = None,
) -> None:
    """Run the API and its workers on this machine."""
    from gleaner import serving

    serving.serve(home, host, port, workers)


@app.command()
def worker(home: Home = None) -> None:
    """Run one more worker."""
    from gleaner import serving

    serving.worker(home)


@app.command()
def demo(
    home: Annotated[Path | None, Option(metavar="DIR", help="Where the demo's files are kept.")] = None,
    host: Host = _HOST,
    port: Port = _PORT,
    exit_when_done: Annotated[
        bool, Option("--exit-when-done", help="Stop the server when the round has finished.")
    ] = False,
) -> None:
    """Serve a small synthetic project, and run a round on it."""
    from gleaner import serving

    serving.demo(home, host, port, exit_when_done)
