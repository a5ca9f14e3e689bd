"""Use cases: making, listing and revoking API keys. The database holds only their digests."""

import os
import secrets
import unicodedata
from pathlib import Path

from pydantic import Field
from sqlalchemy import delete, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from gleaner_engine.blobs import digest_of
from gleaner_engine.errors import InputError
from gleaner_service.access import Caller, find_caller
from gleaner_service.cursors import page_by_id
from gleaner_service.errors import AlreadyExists, Conflict, NotFound
from gleaner_service.operations import Call, operation
from gleaner_service.requests import Id, Page, Request, Text
from gleaner_service.views import Key, Keys, NewKey
from gleaner_store.settings import Settings
from gleaner_store.store import Store
from gleaner_store.tables.columns import now
from gleaner_store.tables.projects import GrantRow, KeyRole, KeyRow, ProjectRow
from gleaner_store.tables.sign_ins import SignInRow

_FIRST = "first admin"


class CreateKey(Request):
    name: Text = Field(min_length=1, max_length=256, examples=["Ana's laptop"])
    role: KeyRole
    projects: list[Text] = Field(default=[], max_length=1000)
    """Where an editor or a reader counts. An admin counts everywhere, and names none."""


class KeyId(Request):
    id: Id


@operation("admin", creates=True)
def create_key(call: Call, request: CreateKey) -> NewKey:
    """The answer holds the key itself, which is never shown again."""
    if (request.role == "admin") == bool(request.projects):
        raise InputError("An editor's or a reader's key names its `projects`, and an admin's names none.")
    names = {unicodedata.normalize("NFC", name) for name in request.projects}
    projects = call.session.scalars(select(ProjectRow).where(ProjectRow.name.in_(names))).all()
    if missing := names - {project.name for project in projects}:
        raise NotFound(f"There is no project named {min(missing)!r}.")
    secret = _new_secret()
    row = KeyRow(name=request.name, role=request.role, digest=digest_of(secret.encode()))
    call.session.add(row)
    try:
        call.session.flush()
    except IntegrityError as error:
        raise AlreadyExists(f"There is already a key named {request.name!r}.") from error
    call.session.add_all(GrantRow(key_id=row.id, project_id=project.id) for project in projects)
    return NewKey(**dict(_view(call.session, row)), key=secret)


@operation("admin")
def list_keys(call: Call, request: Page) -> Keys:
    """Oldest first, revoked ones too."""
    rows, cursor = page_by_id(call.session, select(KeyRow), KeyRow.id, request)
    return Keys(items=[_view(call.session, row) for (row,) in rows], next_cursor=cursor)


@operation("admin")
def read_key(call: Call, request: KeyId) -> Key:
    return _view(call.session, _find(call.session, request.id))


@operation("any")
def read_caller(call: Call, request: Request) -> Key:
    """The key that this request came with."""
    return _view(call.session, _find(call.session, call.caller.key_id))


@operation("admin", writes=True)
def revoke_key(call: Call, request: KeyId) -> Key:
    """It is refused from the next request on."""
    row = _find(call.session, request.id)
    if row.name == _FIRST:
        raise Conflict(
            "That is the server's own key. To replace it, change GLEANER_API_KEY "
            "or delete the file api-key in the server's home, and restart the server."
        )
    row.revoked_at = row.revoked_at or now()
    return _view(call.session, row)


def key_file(settings: Settings) -> Path:
    return settings.home / "api-key"


def install_first_key(session: Session, settings: Settings) -> None:
    """Accept GLEANER_API_KEY, or else the key in the home folder, in place of the one accepted before."""
    key = (settings.api_key.get_secret_value() if settings.api_key else _kept_key(key_file(settings))).strip()
    source = "GLEANER_API_KEY" if settings.api_key else key_file(settings)
    if not (key and key.isascii() and key.isprintable()):
        raise InputError(f"{source} must hold a key of printable ASCII characters. Change it or remove it.")
    digest = digest_of(key.encode())
    # The client reads the same variable, so it may well hold a reader's key.
    if other := session.scalar(select(KeyRow.name).where(KeyRow.digest == digest, KeyRow.name != _FIRST)):
        raise InputError(
            f"{source} holds the key named {other!r}, not the server's own. Change or remove it."
        )
    row = session.scalar(select(KeyRow).filter_by(name=_FIRST)) or KeyRow(name=_FIRST)
    if row.id and row.digest != digest:  # Whoever signed in with the old key goes with it.
        session.execute(delete(SignInRow).filter_by(key_id=row.id))
    row.digest, row.role = digest, "admin"
    session.add(row)


def first_admin(store: Store) -> Caller:
    """The caller that the server's own commands are."""
    return find_caller(store, KeyRow.name == _FIRST)


def _kept_key(path: Path) -> str:
    if not path.exists():
        with open(
            path, "x", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)
        ) as file:
            file.write(f"{_new_secret()}\n")
    return path.read_text(encoding="utf-8-sig")


def _new_secret() -> str:
    return f"gleaner_{secrets.token_urlsafe(32)}"


def _find(session: Session, key_id: int) -> KeyRow:
    row = session.get(KeyRow, key_id)
    if row is None:
        raise NotFound(f"There is no key {key_id}.")
    return row


def _view(session: Session, row: KeyRow) -> Key:
    names = select(ProjectRow.name).join(GrantRow).where(GrantRow.key_id == row.id)
    return Key(
        id=row.id,
        name=row.name,
        role=row.role,
        projects=sorted(session.scalars(names)),
        created_at=row.created_at,
        revoked_at=row.revoked_at,
    )
