"""Between protobuf messages and the use cases' requests and views, which have the same field names."""

from collections.abc import Mapping
from typing import Any, TypeVar

from google.protobuf.json_format import MessageToDict, SerializeToJsonError
from google.protobuf.message import Message
from google.protobuf.unknown_fields import UnknownFieldSet
from pydantic import BaseModel

from gleaner_engine.errors import InputError

Q = TypeVar("Q", bound=BaseModel)


def fields_of(message: Message) -> dict[str, Any]:
    """Those that are set, so that the others take the use case's defaults."""
    if unknown := UnknownFieldSet(message):
        # A filter that is dropped would pass off the whole pool as the selection.
        raise InputError(
            f"This server knows no field {unknown[0].field_number} of {message.DESCRIPTOR.name}."
        )
    return {field.name: _plain(field.name, value) for field, value in message.ListFields()}


def request_of(kind: type[Q], message: Message, fields: Mapping[str, Any]) -> Q:
    """protobuf doesn't send a zero or an empty string, so a required field that is missing is one."""
    zeros = {
        name: getattr(message, name)
        for name, field in kind.model_fields.items()
        if field.is_required() and not message.DESCRIPTOR.fields_by_name[name].has_presence
    }
    return kind.model_validate(zeros | dict(fields))


def message_of(kind: type[Message], view: BaseModel) -> Message:
    return kind(**_as_fields(view))


def _plain(name: str, value: Any) -> Any:
    if isinstance(value, Message):
        try:
            return MessageToDict(value)
        except (ValueError, SerializeToJsonError) as error:
            raise InputError(f"{name}: It holds a number that is not finite.") from error
    if isinstance(value, str | bytes | int | float):
        return value
    return dict(value) if isinstance(value, Mapping) else list(value)


def _as_fields(view: BaseModel) -> dict[str, Any]:
    fields = dict(vars(view))
    for name, value in fields.items():
        if isinstance(value, str | int | float):
            continue
        if isinstance(value, BaseModel):
            fields[name] = _as_fields(value)
        elif isinstance(value, list | tuple):
            fields[name] = [_as_fields(item) if isinstance(item, BaseModel) else item for item in value]
    if view.model_extra:
        fields["metadata"] = view.model_extra
    return fields
