"""Deleting rows with all that depends on them. It follows foreign keys, so no table can be forgotten."""

from typing import Any

from sqlalchemy import ColumnElement, Table, delete, select, tuple_
from sqlalchemy.orm import Session

from gleaner_store.tables.columns import Row


def delete_with_dependents(session: Session, rows: type[Row], which: ColumnElement[bool]) -> int:
    """Returns how many of `rows` went. The condition must not depend on the dependents."""
    session.flush()
    return _delete(session, Row.metadata.tables[rows.__tablename__], which, is_own_child=False)


def _delete(session: Session, table: Table, which: ColumnElement[bool], is_own_child: bool) -> int:
    if session.execute(select(1).select_from(table).where(which).limit(1)).first() is None:
        return 0
    for child in reversed(Row.metadata.sorted_tables):
        for key in child.foreign_key_constraints:
            if key.referred_table is table and key.ondelete is None and not (child is table and is_own_child):
                doomed = select(*(part.column for part in key.elements)).where(which).correlate(None)
                columns: Any = key.columns[0] if len(key.columns) == 1 else tuple_(*key.columns)
                _delete(session, child, columns.in_(doomed), is_own_child=child is table)
    return session.connection().execute(delete(table).where(which)).rowcount
