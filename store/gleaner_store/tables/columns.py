"""What every table shares: the base of its rows, and the types of its columns."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from sqlalchemy import (
    JSON,
    BigInteger,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Integer,
    MetaData,
    String,
    Text,
    TypeDecorator,
)
from sqlalchemy.orm import DeclarativeBase, mapped_column

from gleaner_engine.recipes.runner import Json

MAX_ID = 2**63 - 1


def now() -> datetime:
    return datetime.now(UTC)


class UtcTime(TypeDecorator[datetime]):
    """SQLite forgets time zones, so every database holds naive UTC."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


Id = Annotated[int, mapped_column(primary_key=True)]
ProjectId = Annotated[int, mapped_column(ForeignKey("projects.id"))]
Sha256 = Annotated[str, mapped_column(String(64))]
CreatedAt = Annotated[datetime, mapped_column(default=now)]

# Ids are public and give the order of events, so SQLite must never hand one out twice.
LASTING_IDS = {"sqlite_autoincrement": True}
NO_BLOBS = {"info": {"holds_blobs": False}}
"""The table's digests are only names, which keep no blob from being collected."""


class Row(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map = {  # noqa: RUF012
        int: BigInteger().with_variant(Integer(), "sqlite"),
        float: Double(),
        str: Text(),
        datetime: UtcTime(),
        Json: JSON(none_as_null=True),
        list[Any]: JSON(),
        Literal: String(16),
    }
