"""Idempotency keys: a request that is sent again gets its first answer, and creates nothing more."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from gleaner_engine.artifacts import from_json
from gleaner_engine.blobs import Digest, digest_of
from gleaner_engine.errors import InputError
from gleaner_service.access import Caller
from gleaner_service.errors import Conflict
from gleaner_service.requests import Request
from gleaner_service.uploads import Upload
from gleaner_service.views import NewKey
from gleaner_store.store import Store
from gleaner_store.tables.columns import now
from gleaner_store.tables.projects import ReceiptRow

V = TypeVar("V")

KEPT_FOR = timedelta(days=7)
LONGEST_KEY = 255


@dataclass(frozen=True)
class Ticket:
    key_id: int
    idempotency_key: str
    fingerprint: Digest


def ticket(caller: Caller, key: str, operation: str, request: Request, files: Sequence[Upload]) -> Ticket:
    if not (0 < len(key) <= LONGEST_KEY and key.isprintable()):
        raise InputError(f"An idempotency key has 1 to {LONGEST_KEY} printable characters, as a UUID does.")
    asked = [operation, request.model_dump(), [(file.name, file.digest) for file in files]]
    return Ticket(caller.key_id, key, digest_of(json.dumps(asked, sort_keys=True).encode()))


def earlier_answer(store: Store, ticket: Ticket, view: type[V]) -> V | None:
    query = select(ReceiptRow).filter_by(key_id=ticket.key_id, idempotency_key=ticket.idempotency_key)
    with store.reading() as session:
        receipt = session.scalar(query.where(ReceiptRow.created_at > now() - KEPT_FOR))
    if receipt is None:
        return None
    if receipt.fingerprint != ticket.fingerprint:
        raise InputError("That idempotency key came with another request before. Use a new one for each.")
    if view is NewKey:
        raise Conflict(
            f"This request made key {receipt.answer['id']} already, and a key's secret is given only once. "
            "If it was lost, revoke that key and make another."
        )
    return from_json(view, receipt.answer)


def keep(session: Session, ticket: Ticket, project_id: int | None, answer: Any) -> None:
    """In the transaction that did the work, so there is never one without the other."""
    session.execute(delete(ReceiptRow).where(ReceiptRow.created_at <= now() - KEPT_FOR))
    kept = {"id": answer.id} if isinstance(answer, NewKey) else answer.model_dump(mode="json")
    session.add(ReceiptRow(**vars(ticket), project_id=project_id, answer=kept))
