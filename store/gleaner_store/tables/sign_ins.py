"""What lets a browser in without holding a key."""

from datetime import datetime
from typing import Literal, TypeAlias

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from gleaner_store.tables.columns import NO_BLOBS, Row, Sha256

SignInKind: TypeAlias = Literal["link", "session"]


class SignInRow(Row):
    """A secret that stands for a key for a while: in a link that works once, or in a session's cookie."""

    __tablename__ = "sign_ins"
    __table_args__ = (NO_BLOBS,)

    digest: Mapped[Sha256] = mapped_column(primary_key=True)
    kind: Mapped[SignInKind]
    key_id: Mapped[int] = mapped_column(ForeignKey("api_keys.id"))
    expires_at: Mapped[datetime]
