"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Home = Annotated[Path | None, Option(metavar="DIR", help="Where the database and files are kept.")]
ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A model file, such as final.model.")]
Threads = Annotated[int | None, Option(metavar="N", min=1, max=1024, help="Cores to use. By default, all.")]
