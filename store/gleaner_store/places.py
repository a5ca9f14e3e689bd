"""The folders and S3 prefixes that audio is registered from, and whether a project may read one."""

import os
from pathlib import Path, PurePath
from urllib.parse import urlsplit
from urllib.request import url2pathname

from sqlalchemy import select
from sqlalchemy.orm import Session

from gleaner_engine.errors import InputError
from gleaner_store.tables.projects import AllowedPathRow

S3 = "s3://"


def place(given: str) -> str:
    """The one spelling of a path or an s3:// URL: no links, no `..`, and no slash at its end."""
    if given.startswith(S3):
        parts = given.removeprefix(S3).removesuffix("/").split("/")
        if {"", ".", ".."} & set(parts) or "?" in given or set(parts[0]) & set(":@\\"):
            raise InputError(f"{given} is not of the form s3://bucket/prefix.")
        return S3 + "/".join(parts)
    path = url2pathname(urlsplit(given).path) if given.startswith("file:///") else given
    if "\0" in path or not Path(path).is_absolute():
        raise InputError(f"{given} is neither an absolute path on the server nor an s3:// URL.")
    return os.path.realpath(path)


def is_within(path: str, root: str) -> bool:
    """Both are as `place` gives them."""
    if path.startswith(S3) or root.startswith(S3):
        return f"{path}/".startswith(f"{root}/")
    return PurePath(path).is_relative_to(root)


def allowed_root(session: Session, project_id: int, path: str) -> str | None:
    """The widest of the project's sources that holds the path."""
    roots = session.scalars(select(AllowedPathRow.path).filter_by(project_id=project_id))
    return min((root for root in roots if is_within(path, root)), key=len, default=None)
