"""Signing a browser in and out. It never holds a key, and the database holds only its secret's digest."""

import secrets
from datetime import timedelta

from sqlalchemy import delete
from sqlalchemy.orm import Session

from gleaner_service.access import Caller, digest_of_secret, is_sign_in
from gleaner_service.errors import Unauthenticated
from gleaner_store.store import Store
from gleaner_store.tables.columns import now
from gleaner_store.tables.sign_ins import SignInKind, SignInRow

LIFETIMES: dict[SignInKind, timedelta] = {"link": timedelta(hours=1), "session": timedelta(days=30)}


def issue(store: Store, caller: Caller, kind: SignInKind) -> str:
    """A new secret that stands for the caller's key."""
    with store.writing() as session:
        return _add(session, caller.key_id, kind)


def redeem_link(store: Store, secret: str) -> str:
    """Use a link up, and give a session's secret for it."""
    used = delete(SignInRow).where(is_sign_in("link", secret)).returning(SignInRow.key_id)
    with store.writing() as session:
        if (key_id := session.scalar(used)) is None:
            raise Unauthenticated("That link has been used, or is over an hour old.")
        return _add(session, key_id, "session")


def sign_out(store: Store, secret: str) -> None:
    with store.writing() as session:
        session.execute(delete(SignInRow).where(is_sign_in("session", secret)))


def _add(session: Session, key_id: int, kind: SignInKind) -> str:
    secret = secrets.token_urlsafe(24)
    session.execute(delete(SignInRow).where(SignInRow.expires_at <= now()))
    expiry = now() + LIFETIMES[kind]
    session.add(SignInRow(digest=digest_of_secret(secret), kind=kind, key_id=key_id, expires_at=expiry))
    return secret
