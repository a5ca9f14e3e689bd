import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class UploadModelRequest(_message.Message):
    __slots__ = ("project", "name", "data", "last", "uploads", "promote")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    LAST_FIELD_NUMBER: _ClassVar[int]
    UPLOADS_FIELD_NUMBER: _ClassVar[int]
    PROMOTE_FIELD_NUMBER: _ClassVar[int]
    project: str
    name: str
    data: bytes
    last: bool
    uploads: _containers.RepeatedScalarFieldContainer[int]
    promote: bool
    def __init__(self, project: _Optional[str] = ..., name: _Optional[str] = ..., data: _Optional[bytes] = ..., last: _Optional[bool] = ..., uploads: _Optional[_Iterable[int]] = ..., promote: _Optional[bool] = ...) -> None: ...

class DevScore(_message.Message):
    __slots__ = ("wer", "cer", "words", "round_id")
    WER_FIELD_NUMBER: _ClassVar[int]
    CER_FIELD_NUMBER: _ClassVar[int]
    WORDS_FIELD_NUMBER: _ClassVar[int]
    ROUND_ID_FIELD_NUMBER: _ClassVar[int]
    wer: float
    cer: float
    words: int
    round_id: int
    def __init__(self, wer: _Optional[float] = ..., cer: _Optional[float] = ..., words: _Optional[int] = ..., round_id: _Optional[int] = ...) -> None: ...

class Model(_message.Message):
    __slots__ = ("id", "version", "current", "withheld", "origin", "recipe", "parents", "dev", "human_seconds", "machine_seconds", "digest", "round_id", "created_at")
    ID_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    CURRENT_FIELD_NUMBER: _ClassVar[int]
    WITHHELD_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    RECIPE_FIELD_NUMBER: _ClassVar[int]
    PARENTS_FIELD_NUMBER: _ClassVar[int]
    DEV_FIELD_NUMBER: _ClassVar[int]
    HUMAN_SECONDS_FIELD_NUMBER: _ClassVar[int]
    MACHINE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    ROUND_ID_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    id: int
    version: int
    current: bool
    withheld: bool
    origin: str
    recipe: str
    parents: _containers.RepeatedScalarFieldContainer[int]
    dev: DevScore
    human_seconds: float
    machine_seconds: float
    digest: str
    round_id: int
    created_at: _timestamp_pb2.Timestamp
    def __init__(self, id: _Optional[int] = ..., version: _Optional[int] = ..., current: _Optional[bool] = ..., withheld: _Optional[bool] = ..., origin: _Optional[str] = ..., recipe: _Optional[str] = ..., parents: _Optional[_Iterable[int]] = ..., dev: _Optional[_Union[DevScore, _Mapping]] = ..., human_seconds: _Optional[float] = ..., machine_seconds: _Optional[float] = ..., digest: _Optional[str] = ..., round_id: _Optional[int] = ..., created_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class Models(_message.Message):
    __slots__ = ("items",)
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[Model]
    def __init__(self, items: _Optional[_Iterable[_Union[Model, _Mapping]]] = ...) -> None: ...
