"""Operations: use cases with what adapters need to know of them, and the one way to perform one."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar, get_type_hints

from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from gleaner_engine.errors import InputError
from gleaner_service import receipts
from gleaner_service.access import Caller, Need, authorize
from gleaner_service.errors import Conflict, NotFound
from gleaner_service.requests import Request, WithFiles
from gleaner_service.uploads import SizeLimit, Upload
from gleaner_store.ledger import lock_project
from gleaner_store.store import Store
from gleaner_store.tables.projects import ProjectRow

Q = TypeVar("Q", bound=Request)
V = TypeVar("V")
T = TypeVar("T")

OPERATIONS: dict[str, "Operation[Any, Any]"] = {}


@dataclass
class Call:
    """One performance of an operation, by a caller who may perform it."""

    store: Store
    caller: Caller
    writes: bool
    files: Sequence[Upload] = ()
    project_id: int | None = None
    after_commit: list[Callable[[], object]] = field(default_factory=list)
    cleanup: ExitStack = field(default_factory=ExitStack)
    """Closed once the transaction has ended, however it ended."""
    transaction: ExitStack = field(default_factory=ExitStack)

    @cached_property
    def session(self) -> Session:
        """The transaction begins at first use. One that writes locks the project, so do slow work before."""
        session = self.transaction.enter_context(
            self.store.writing() if self.writes else self.store.reading()
        )
        if self.writes and self.project_id:
            lock_project(session, self.project_id)
        return session

    @cached_property
    def project(self) -> ProjectRow:
        project = self.session.get(ProjectRow, self.project_id)
        if project is None:
            raise NotFound("The project has just been deleted.")
        return project

    def find(self, table: type[T], row_id: int, noun: str) -> T:
        """A row of this project's. Another project's is as good as none."""
        row: Any = self.session.get(table, row_id)
        if row is None or row.project_id != self.project_id:
            raise NotFound(f"Project {self.project.name!r} has no {noun} {row_id}.")
        return row


@dataclass(frozen=True)
class Operation(Generic[Q, V]):
    name: str
    doc: str
    role: Need
    request: type[Q]
    view: type[V]
    writes: bool
    is_idempotent: bool
    """It creates something, and takes an idempotency key."""
    limit: SizeLimit | None
    """On the files that come with a request, if it takes any."""
    function: Callable[[Call, Q], V]

    @property
    def takes_files(self) -> bool:
        return issubclass(self.request, WithFiles)

    def admit(self, store: Store, caller: Caller, request: Q) -> None:
        """The access check alone, to refuse a long upload before it is sent."""
        with store.reading() as session:
            authorize(session, caller, self.role, request)

    def __call__(
        self,
        store: Store,
        caller: Caller,
        request: Q,
        files: Sequence[Upload] = (),
        idempotency_key: str | None = None,
    ) -> V:
        call = Call(store, caller, self.writes, files)
        if not self.writes:
            with call.cleanup, call.transaction:
                call.project_id = authorize(call.session, caller, self.role, request)
                return self.function(call, request)
        with store.reading() as session:
            call.project_id = authorize(session, caller, self.role, request)
        if idempotency_key is None or not self.is_idempotent:
            return self._commit(call, request, None)
        ticket = receipts.ticket(caller, idempotency_key, self.name, request, files)
        if (answer := receipts.earlier_answer(store, ticket, self.view)) is not None:
            return answer
        try:
            return self._commit(call, request, ticket)
        except (IntegrityError, Conflict, NotFound, InputError, FileNotFoundError):
            # Its twin may have come at the same moment, and committed first.
            if (answer := receipts.earlier_answer(store, ticket, self.view)) is None:
                raise
            return answer

    def _commit(self, call: Call, request: Q, ticket: receipts.Ticket | None) -> V:
        with call.cleanup, call.transaction:
            answer = self.function(call, request)
            if ticket:
                receipts.keep(call.session, ticket, call.project_id, answer)
        for action in call.after_commit:
            action()
        return answer


def operation(
    role: Need, *, writes: bool = False, creates: bool = False, limit: SizeLimit | None = None
) -> Callable[[Callable[[Call, Q], V]], Operation[Q, V]]:
    """Declare a use case. Its name, its request's fields and its docstring are public."""

    def declare(function: Callable[[Call, Q], V]) -> Operation[Q, V]:
        _, request, view = get_type_hints(function).values()
        name, doc = function.__name__, inspect.getdoc(function) or ""
        OPERATIONS[name] = Operation(
            name, doc, role, request, view, writes or creates, creates, limit, function
        )
        return OPERATIONS[name]

    return declare
