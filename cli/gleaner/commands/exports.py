"""Commands that write a corpus in other programs' formats."""

from typer import Typer

app = Typer()
