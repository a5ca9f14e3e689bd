from gleaner_proto.v1 import models_pb2 as _models_pb2
from gleaner_proto.v1 import projects_pb2 as _projects_pb2
from google.protobuf import struct_pb2 as _struct_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ListRecordingsRequest(_message.Message):
    __slots__ = ("project", "cursor", "limit", "batch", "speaker")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    BATCH_FIELD_NUMBER: _ClassVar[int]
    SPEAKER_FIELD_NUMBER: _ClassVar[int]
    project: str
    cursor: str
    limit: int
    batch: int
    speaker: str
    def __init__(self, project: _Optional[str] = ..., cursor: _Optional[str] = ..., limit: _Optional[int] = ..., batch: _Optional[int] = ..., speaker: _Optional[str] = ...) -> None: ...

class DownloadClipRequest(_message.Message):
    __slots__ = ("project", "id", "offset", "length", "start", "end", "channel")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    CHANNEL_FIELD_NUMBER: _ClassVar[int]
    project: str
    id: int
    offset: int
    length: int
    start: float
    end: float
    channel: int
    def __init__(self, project: _Optional[str] = ..., id: _Optional[int] = ..., offset: _Optional[int] = ..., length: _Optional[int] = ..., start: _Optional[float] = ..., end: _Optional[float] = ..., channel: _Optional[int] = ...) -> None: ...

class Recording(_message.Message):
    __slots__ = ("id", "audio", "digest", "seconds", "batch_id")
    ID_FIELD_NUMBER: _ClassVar[int]
    AUDIO_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    BATCH_ID_FIELD_NUMBER: _ClassVar[int]
    id: int
    audio: str
    digest: str
    seconds: float
    batch_id: int
    def __init__(self, id: _Optional[int] = ..., audio: _Optional[str] = ..., digest: _Optional[str] = ..., seconds: _Optional[float] = ..., batch_id: _Optional[int] = ...) -> None: ...

class Recordings(_message.Message):
    __slots__ = ("items", "next_cursor")
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    NEXT_CURSOR_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[Recording]
    next_cursor: str
    def __init__(self, items: _Optional[_Iterable[_Union[Recording, _Mapping]]] = ..., next_cursor: _Optional[str] = ...) -> None: ...

class ListUtterancesRequest(_message.Message):
    __slots__ = ("project", "cursor", "limit", "batch", "speaker", "recording", "role")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    BATCH_FIELD_NUMBER: _ClassVar[int]
    SPEAKER_FIELD_NUMBER: _ClassVar[int]
    RECORDING_FIELD_NUMBER: _ClassVar[int]
    ROLE_FIELD_NUMBER: _ClassVar[int]
    project: str
    cursor: str
    limit: int
    batch: int
    speaker: str
    recording: int
    role: str
    def __init__(self, project: _Optional[str] = ..., cursor: _Optional[str] = ..., limit: _Optional[int] = ..., batch: _Optional[int] = ..., speaker: _Optional[str] = ..., recording: _Optional[int] = ..., role: _Optional[str] = ...) -> None: ...

class Utterance(_message.Message):
    __slots__ = ("id", "recording_id", "batch_id", "role", "audio", "channel", "start", "end", "speaker", "text", "text_as_typed", "metadata")
    ID_FIELD_NUMBER: _ClassVar[int]
    RECORDING_ID_FIELD_NUMBER: _ClassVar[int]
    BATCH_ID_FIELD_NUMBER: _ClassVar[int]
    ROLE_FIELD_NUMBER: _ClassVar[int]
    AUDIO_FIELD_NUMBER: _ClassVar[int]
    CHANNEL_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    SPEAKER_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    TEXT_AS_TYPED_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    id: int
    recording_id: int
    batch_id: int
    role: str
    audio: str
    channel: int
    start: float
    end: float
    speaker: str
    text: str
    text_as_typed: str
    metadata: _struct_pb2.Struct
    def __init__(self, id: _Optional[int] = ..., recording_id: _Optional[int] = ..., batch_id: _Optional[int] = ..., role: _Optional[str] = ..., audio: _Optional[str] = ..., channel: _Optional[int] = ..., start: _Optional[float] = ..., end: _Optional[float] = ..., speaker: _Optional[str] = ..., text: _Optional[str] = ..., text_as_typed: _Optional[str] = ..., metadata: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ...) -> None: ...

class Utterances(_message.Message):
    __slots__ = ("items", "next_cursor")
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    NEXT_CURSOR_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[Utterance]
    next_cursor: str
    def __init__(self, items: _Optional[_Iterable[_Union[Utterance, _Mapping]]] = ..., next_cursor: _Optional[str] = ...) -> None: ...

class SpeakerRequest(_message.Message):
    __slots__ = ("project", "speaker")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    SPEAKER_FIELD_NUMBER: _ClassVar[int]
    project: str
    speaker: str
    def __init__(self, project: _Optional[str] = ..., speaker: _Optional[str] = ...) -> None: ...

class DeleteSpeakerRequest(_message.Message):
    __slots__ = ("project", "speaker", "shared")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    SPEAKER_FIELD_NUMBER: _ClassVar[int]
    SHARED_FIELD_NUMBER: _ClassVar[int]
    project: str
    speaker: str
    shared: bool
    def __init__(self, project: _Optional[str] = ..., speaker: _Optional[str] = ..., shared: _Optional[bool] = ...) -> None: ...

class Speaker(_message.Message):
    __slots__ = ("name", "seed", "dev", "pool")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    DEV_FIELD_NUMBER: _ClassVar[int]
    POOL_FIELD_NUMBER: _ClassVar[int]
    name: str
    seed: _projects_pb2.Amount
    dev: _projects_pb2.Amount
    pool: _projects_pb2.Amount
    def __init__(self, name: _Optional[str] = ..., seed: _Optional[_Union[_projects_pb2.Amount, _Mapping]] = ..., dev: _Optional[_Union[_projects_pb2.Amount, _Mapping]] = ..., pool: _Optional[_Union[_projects_pb2.Amount, _Mapping]] = ...) -> None: ...

class Speakers(_message.Message):
    __slots__ = ("items", "next_cursor")
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    NEXT_CURSOR_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[Speaker]
    next_cursor: str
    def __init__(self, items: _Optional[_Iterable[_Union[Speaker, _Mapping]]] = ..., next_cursor: _Optional[str] = ...) -> None: ...

class Deletion(_message.Message):
    __slots__ = ("recordings", "utterances", "exports", "cancelled_jobs", "models")
    RECORDINGS_FIELD_NUMBER: _ClassVar[int]
    UTTERANCES_FIELD_NUMBER: _ClassVar[int]
    EXPORTS_FIELD_NUMBER: _ClassVar[int]
    CANCELLED_JOBS_FIELD_NUMBER: _ClassVar[int]
    MODELS_FIELD_NUMBER: _ClassVar[int]
    recordings: int
    utterances: int
    exports: int
    cancelled_jobs: _containers.RepeatedScalarFieldContainer[int]
    models: _containers.RepeatedCompositeFieldContainer[_models_pb2.Model]
    def __init__(self, recordings: _Optional[int] = ..., utterances: _Optional[int] = ..., exports: _Optional[int] = ..., cancelled_jobs: _Optional[_Iterable[int]] = ..., models: _Optional[_Iterable[_Union[_models_pb2.Model, _Mapping]]] = ...) -> None: ...
