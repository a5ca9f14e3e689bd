"""The one place that decides who is calling, and what they may do."""

import unicodedata
from dataclasses import dataclass
from typing import Literal, TypeAlias

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from gleaner_engine.blobs import digest_of
from gleaner_service.errors import Forbidden, NotFound, Unauthenticated
from gleaner_service.requests import InProject, JobId, Request, UtteranceId
from gleaner_store.store import Store
from gleaner_store.tables.columns import now
from gleaner_store.tables.corpus import UtteranceRow
from gleaner_store.tables.jobs import JobRow
from gleaner_store.tables.projects import GrantRow, KeyRole, KeyRow, ProjectRow
from gleaner_store.tables.sign_ins import SignInKind, SignInRow

Need: TypeAlias = Literal["any", "reader", "editor", "admin"]
"""The least role that an operation takes. `any` is for what touches no project."""

_RANK: dict[Need, int] = {"any": 0, "reader": 0, "editor": 1, "admin": 2}


@dataclass(frozen=True)
class Caller:
    key_id: int
    role: KeyRole
    project_ids: frozenset[int] = frozenset()

    @property
    def is_admin(self) -> bool:
        return self.role == "admin"


def authenticate(store: Store, authorization: str | None) -> Caller:
    """From the value of an Authorization header."""
    scheme, _, key = (authorization or "").partition(" ")
    if scheme.lower() != "bearer":
        raise Unauthenticated("Send an API key in the header Authorization: Bearer KEY.")
    return find_caller(store, KeyRow.digest == digest_of_secret(key))


def authenticate_browser(store: Store, secret: str) -> Caller:
    """From a session's cookie. It counts for what its key does, and no longer than that key."""
    key_id = select(SignInRow.key_id).where(is_sign_in("session", secret)).scalar_subquery()
    try:
        return find_caller(store, KeyRow.id == key_id)
    except Unauthenticated:
        raise Unauthenticated("This browser is signed out. Reload the page to sign in.") from None


def is_sign_in(kind: SignInKind, secret: str) -> ColumnElement[bool]:
    is_unexpired = SignInRow.expires_at > now()
    return (SignInRow.digest == digest_of_secret(secret)) & (SignInRow.kind == kind) & is_unexpired


def digest_of_secret(secret: str) -> str:
    return digest_of(secret.strip().encode(errors="replace"))


def find_caller(store: Store, which_key: ColumnElement[bool]) -> Caller:
    query = select(KeyRow.id, KeyRow.role, GrantRow.project_id).outerjoin(GrantRow)
    with store.reading() as session:
        rows = session.execute(query.where(which_key, KeyRow.revoked_at.is_(None))).all()
    if not rows:
        raise Unauthenticated("This server doesn't know that API key, or it has been revoked.")
    return Caller(rows[0].id, rows[0].role, frozenset(row.project_id for row in rows if row.project_id))


def authorize(session: Session, caller: Caller, need: Need, request: Request) -> int | None:
    """The id of the project that the request is about, if it is about one."""
    require(caller, need, "This")
    if isinstance(request, InProject):
        name = unicodedata.normalize("NFC", request.project)
        project_id = session.scalar(select(ProjectRow.id).filter_by(name=name))
        what = f"project named {request.project!r}"
    elif isinstance(request, JobId):
        project_id = session.scalar(select(JobRow.project_id).filter_by(id=request.id, parent_id=None))
        what = f"job {request.id}"
        if project_id is None:
            raise NotFound(f"There is no {what}.")
    elif isinstance(request, UtteranceId):
        project_id = session.scalar(select(UtteranceRow.project_id).filter_by(id=request.id))
        what = f"utterance {request.id}"
        if project_id is None:
            raise NotFound(f"There is no {what}.")
    else:
        return None
    # The same answer whether a project exists or not, so a key can't learn others' names.
    if not caller.is_admin and project_id not in caller.project_ids:
        raise Forbidden(f"This key has access to no {what}.")
    if project_id is None:
        raise NotFound(f"There is no {what}.")
    return project_id


def require(caller: Caller, need: Need, action: str) -> None:
    if _RANK[caller.role] < _RANK[need]:
        raise Forbidden(f"{action} takes an {need}'s key, and this key has the role {caller.role}.")
