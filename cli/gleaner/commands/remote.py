"""Commands that talk to a server."""

from typer import Typer

app = Typer()
