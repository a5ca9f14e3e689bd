"""What the requests of several use cases share. Their field names are public."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from gleaner_store.tables.columns import MAX_ID


def _storable(text: str) -> str:
    if "\0" in text:  # PostgreSQL can't hold it, or even compare with it.
        raise ValueError("it must not hold a NUL character")
    return text


Text = Annotated[str, Field(max_length=4096), AfterValidator(_storable)]
Id = Annotated[int, Field(ge=1, le=MAX_ID)]
Limit = Annotated[int, Field(ge=1, le=1000)]


class Request(BaseModel):
    # A misspelt filter must not pass off the whole pool as the selection.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class InProject(Request):
    project: Text


class OneOf(InProject):
    id: Id


class JobId(Request):
    id: Id


class UtteranceId(Request):
    id: Id


class Page(Request):
    cursor: Text | None = None
    """The last page's `next_cursor`."""
    limit: Limit = 200


class WithFiles(InProject):
    uploads: list[Id] = Field(default=[], max_length=10_000)
    """Whole resumable uploads, to take with any files that come in the request. They are used up."""
