import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class CreateExportRequest(_message.Message):
    __slots__ = ("project", "format", "include", "level", "max_error", "audio")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_FIELD_NUMBER: _ClassVar[int]
    LEVEL_FIELD_NUMBER: _ClassVar[int]
    MAX_ERROR_FIELD_NUMBER: _ClassVar[int]
    AUDIO_FIELD_NUMBER: _ClassVar[int]
    project: str
    format: str
    include: str
    level: str
    max_error: float
    audio: bool
    def __init__(self, project: _Optional[str] = ..., format: _Optional[str] = ..., include: _Optional[str] = ..., level: _Optional[str] = ..., max_error: _Optional[float] = ..., audio: _Optional[bool] = ...) -> None: ...

class Export(_message.Message):
    __slots__ = ("id", "format", "include", "level", "max_error", "audio", "size", "digest", "human_lines", "machine_lines", "seconds", "created_at")
    ID_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_FIELD_NUMBER: _ClassVar[int]
    LEVEL_FIELD_NUMBER: _ClassVar[int]
    MAX_ERROR_FIELD_NUMBER: _ClassVar[int]
    AUDIO_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    HUMAN_LINES_FIELD_NUMBER: _ClassVar[int]
    MACHINE_LINES_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    id: int
    format: str
    include: str
    level: str
    max_error: float
    audio: bool
    size: int
    digest: str
    human_lines: int
    machine_lines: int
    seconds: float
    created_at: _timestamp_pb2.Timestamp
    def __init__(self, id: _Optional[int] = ..., format: _Optional[str] = ..., include: _Optional[str] = ..., level: _Optional[str] = ..., max_error: _Optional[float] = ..., audio: _Optional[bool] = ..., size: _Optional[int] = ..., digest: _Optional[str] = ..., human_lines: _Optional[int] = ..., machine_lines: _Optional[int] = ..., seconds: _Optional[float] = ..., created_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class Exports(_message.Message):
    __slots__ = ("items", "next_cursor")
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    NEXT_CURSOR_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[Export]
    next_cursor: str
    def __init__(self, items: _Optional[_Iterable[_Union[Export, _Mapping]]] = ..., next_cursor: _Optional[str] = ...) -> None: ...
