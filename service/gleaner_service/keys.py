"""API keys. The database holds only their digests."""

import os
import secrets
from pathlib import Path

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from gleaner_engine.blobs import digest_of
from gleaner_engine.errors import InputError
from gleaner_store.settings import Settings
from gleaner_store.tables.projects import KeyRow

_FIRST = "first admin"


def key_file(settings: Settings) -> Path:
    return settings.home / "api-key"


def install_first_key(session: Session, settings: Settings) -> None:
    """Accept GLEANER_API_KEY, or else the key in the home folder, in place of the one accepted before."""
    key = (settings.api_key.get_secret_value() if settings.api_key else _kept_key(key_file(settings))).strip()
    if not (key and key.isascii() and key.isprintable()):
        source = "GLEANER_API_KEY" if settings.api_key else key_file(settings)
        raise InputError(f"{source} must hold a key of printable ASCII characters. Change it or remove it.")
    session.execute(delete(KeyRow).where(KeyRow.name == _FIRST))
    session.add(KeyRow(name=_FIRST, digest=digest_of(key.encode())))


def is_known_key(session: Session, key: str) -> bool:
    return session.scalar(select(KeyRow.id).where(KeyRow.digest == digest_of(key.encode()))) is not None


def _kept_key(path: Path) -> str:
    if not path.exists():
        with open(
            path, "x", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)
        ) as file:
            file.write(f"gleaner_{secrets.token_urlsafe(32)}\n")
    return path.read_text(encoding="utf-8-sig")
