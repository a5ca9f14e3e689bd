"""Pages, and their cursors: a few ids, which clients treat as one opaque string."""

import re
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Select, func, null
from sqlalchemy.orm import InstrumentedAttribute, Session

from gleaner_engine.errors import InputError
from gleaner_service.requests import Page

BAD_CURSOR = "The cursor is not one that this list gave. Pass `next_cursor` as it came, or start without one."


def write_cursor(*ids: int) -> str:
    return "-".join(map(str, ids))


def read_cursor(cursor: str, count: int) -> list[int]:
    parts = cursor.split("-")
    if len(parts) != count or not all(re.fullmatch(r"[0-9]{1,18}", part) for part in parts):
        raise InputError(BAD_CURSOR)
    return [int(part) for part in parts]


def page_by_id(
    session: Session,
    query: Select[*tuple[Any, ...]],
    column: InstrumentedAttribute[int],
    page: Page,
    *,
    newest_first: bool = False,
) -> tuple[Sequence[Sequence[Any]], str | None]:
    """A page of the query's rows in the order of an id, and the cursor of the next page."""
    if page.cursor:
        [last] = read_cursor(page.cursor, 1)
        query = query.where(column < last if newest_first else column > last)
    query = query.add_columns(column.label("cursor")).order_by(column.desc() if newest_first else column)
    rows = session.execute(query.limit(page.limit + 1)).all()
    cursor = write_cursor(rows[page.limit - 1][-1]) if len(rows) > page.limit else None
    return [row[:-1] for row in rows[: page.limit]], cursor


def page_by_name(
    session: Session, query: Select[*tuple[Any, ...]], column: InstrumentedAttribute[Any], page: Page
) -> tuple[Sequence[Sequence[Any]], str | None]:
    """The same in the order of a name, which is the query's first column."""
    if page.cursor:
        try:
            last = bytes.fromhex(page.cursor).decode()
        except ValueError as error:
            raise InputError(BAD_CURSOR) from error
        query = query.where(column > last.replace("\0", ""))
    rows = session.execute(query.order_by(column).limit(page.limit + 1)).all()
    return rows[: page.limit], rows[page.limit - 1][0].encode().hex() if len(rows) > page.limit else None


def unindexed(column: InstrumentedAttribute[Any]) -> ColumnElement[Any]:
    """The column's value, in a form that keeps the database to the index that the caller has in mind."""
    return func.coalesce(column, null(), type_=column.type)
