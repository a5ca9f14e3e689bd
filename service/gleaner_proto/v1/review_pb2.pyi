import datetime

from gleaner_proto.v1 import models_pb2 as _models_pb2
from gleaner_proto.v1 import transcripts_pb2 as _transcripts_pb2
from google.protobuf import struct_pb2 as _struct_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ListReviewRequest(_message.Message):
    __slots__ = ("project", "limit", "reviewer")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    REVIEWER_FIELD_NUMBER: _ClassVar[int]
    project: str
    limit: int
    reviewer: str
    def __init__(self, project: _Optional[str] = ..., limit: _Optional[int] = ..., reviewer: _Optional[str] = ...) -> None: ...

class ReviewLine(_message.Message):
    __slots__ = ("id", "recording_id", "model_id", "origin", "audio", "channel", "start", "end", "speaker", "text", "confidence", "selected", "training", "words", "metadata", "calibrated", "etag", "mark", "purpose", "merits")
    ID_FIELD_NUMBER: _ClassVar[int]
    RECORDING_ID_FIELD_NUMBER: _ClassVar[int]
    MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    AUDIO_FIELD_NUMBER: _ClassVar[int]
    CHANNEL_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    SPEAKER_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    SELECTED_FIELD_NUMBER: _ClassVar[int]
    TRAINING_FIELD_NUMBER: _ClassVar[int]
    WORDS_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    CALIBRATED_FIELD_NUMBER: _ClassVar[int]
    ETAG_FIELD_NUMBER: _ClassVar[int]
    MARK_FIELD_NUMBER: _ClassVar[int]
    PURPOSE_FIELD_NUMBER: _ClassVar[int]
    MERITS_FIELD_NUMBER: _ClassVar[int]
    id: int
    recording_id: int
    model_id: int
    origin: str
    audio: str
    channel: int
    start: float
    end: float
    speaker: str
    text: str
    confidence: float
    selected: bool
    training: str
    words: _containers.RepeatedCompositeFieldContainer[_transcripts_pb2.Word]
    metadata: _struct_pb2.Struct
    calibrated: bool
    etag: str
    mark: str
    purpose: str
    merits: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, id: _Optional[int] = ..., recording_id: _Optional[int] = ..., model_id: _Optional[int] = ..., origin: _Optional[str] = ..., audio: _Optional[str] = ..., channel: _Optional[int] = ..., start: _Optional[float] = ..., end: _Optional[float] = ..., speaker: _Optional[str] = ..., text: _Optional[str] = ..., confidence: _Optional[float] = ..., selected: _Optional[bool] = ..., training: _Optional[str] = ..., words: _Optional[_Iterable[_Union[_transcripts_pb2.Word, _Mapping]]] = ..., metadata: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ..., calibrated: _Optional[bool] = ..., etag: _Optional[str] = ..., mark: _Optional[str] = ..., purpose: _Optional[str] = ..., merits: _Optional[_Iterable[str]] = ...) -> None: ...

class Review(_message.Message):
    __slots__ = ("items",)
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[ReviewLine]
    def __init__(self, items: _Optional[_Iterable[_Union[ReviewLine, _Mapping]]] = ...) -> None: ...

class UtteranceRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: int
    def __init__(self, id: _Optional[int] = ...) -> None: ...

class SkipRequest(_message.Message):
    __slots__ = ("id", "reviewer")
    ID_FIELD_NUMBER: _ClassVar[int]
    REVIEWER_FIELD_NUMBER: _ClassVar[int]
    id: int
    reviewer: str
    def __init__(self, id: _Optional[int] = ..., reviewer: _Optional[str] = ...) -> None: ...

class CorrectTranscriptRequest(_message.Message):
    __slots__ = ("id", "reviewer", "if_match", "text", "mark", "speaker", "start", "end")
    ID_FIELD_NUMBER: _ClassVar[int]
    REVIEWER_FIELD_NUMBER: _ClassVar[int]
    IF_MATCH_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    MARK_FIELD_NUMBER: _ClassVar[int]
    SPEAKER_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    id: int
    reviewer: str
    if_match: str
    text: str
    mark: str
    speaker: str
    start: float
    end: float
    def __init__(self, id: _Optional[int] = ..., reviewer: _Optional[str] = ..., if_match: _Optional[str] = ..., text: _Optional[str] = ..., mark: _Optional[str] = ..., speaker: _Optional[str] = ..., start: _Optional[float] = ..., end: _Optional[float] = ...) -> None: ...

class UndoCorrectionRequest(_message.Message):
    __slots__ = ("id", "reviewer", "if_match")
    ID_FIELD_NUMBER: _ClassVar[int]
    REVIEWER_FIELD_NUMBER: _ClassVar[int]
    IF_MATCH_FIELD_NUMBER: _ClassVar[int]
    id: int
    reviewer: str
    if_match: str
    def __init__(self, id: _Optional[int] = ..., reviewer: _Optional[str] = ..., if_match: _Optional[str] = ...) -> None: ...

class CorrectedLine(_message.Message):
    __slots__ = ("id", "recording_id", "model_id", "origin", "audio", "channel", "start", "end", "speaker", "text", "confidence", "selected", "training", "words", "metadata", "calibrated", "etag", "mark", "purpose", "merits", "replaced")
    ID_FIELD_NUMBER: _ClassVar[int]
    RECORDING_ID_FIELD_NUMBER: _ClassVar[int]
    MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    AUDIO_FIELD_NUMBER: _ClassVar[int]
    CHANNEL_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    SPEAKER_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    SELECTED_FIELD_NUMBER: _ClassVar[int]
    TRAINING_FIELD_NUMBER: _ClassVar[int]
    WORDS_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    CALIBRATED_FIELD_NUMBER: _ClassVar[int]
    ETAG_FIELD_NUMBER: _ClassVar[int]
    MARK_FIELD_NUMBER: _ClassVar[int]
    PURPOSE_FIELD_NUMBER: _ClassVar[int]
    MERITS_FIELD_NUMBER: _ClassVar[int]
    REPLACED_FIELD_NUMBER: _ClassVar[int]
    id: int
    recording_id: int
    model_id: int
    origin: str
    audio: str
    channel: int
    start: float
    end: float
    speaker: str
    text: str
    confidence: float
    selected: bool
    training: str
    words: _containers.RepeatedCompositeFieldContainer[_transcripts_pb2.Word]
    metadata: _struct_pb2.Struct
    calibrated: bool
    etag: str
    mark: str
    purpose: str
    merits: _containers.RepeatedScalarFieldContainer[str]
    replaced: Change
    def __init__(self, id: _Optional[int] = ..., recording_id: _Optional[int] = ..., model_id: _Optional[int] = ..., origin: _Optional[str] = ..., audio: _Optional[str] = ..., channel: _Optional[int] = ..., start: _Optional[float] = ..., end: _Optional[float] = ..., speaker: _Optional[str] = ..., text: _Optional[str] = ..., confidence: _Optional[float] = ..., selected: _Optional[bool] = ..., training: _Optional[str] = ..., words: _Optional[_Iterable[_Union[_transcripts_pb2.Word, _Mapping]]] = ..., metadata: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ..., calibrated: _Optional[bool] = ..., etag: _Optional[str] = ..., mark: _Optional[str] = ..., purpose: _Optional[str] = ..., merits: _Optional[_Iterable[str]] = ..., replaced: _Optional[_Union[Change, _Mapping]] = ...) -> None: ...

class Change(_message.Message):
    __slots__ = ("action", "utterance_id", "recording_id", "start", "end", "text", "mark", "speaker", "author", "reviewer", "batch_id", "is_undone", "created_at")
    ACTION_FIELD_NUMBER: _ClassVar[int]
    UTTERANCE_ID_FIELD_NUMBER: _ClassVar[int]
    RECORDING_ID_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    MARK_FIELD_NUMBER: _ClassVar[int]
    SPEAKER_FIELD_NUMBER: _ClassVar[int]
    AUTHOR_FIELD_NUMBER: _ClassVar[int]
    REVIEWER_FIELD_NUMBER: _ClassVar[int]
    BATCH_ID_FIELD_NUMBER: _ClassVar[int]
    IS_UNDONE_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    action: str
    utterance_id: int
    recording_id: int
    start: float
    end: float
    text: str
    mark: str
    speaker: str
    author: str
    reviewer: str
    batch_id: int
    is_undone: bool
    created_at: _timestamp_pb2.Timestamp
    def __init__(self, action: _Optional[str] = ..., utterance_id: _Optional[int] = ..., recording_id: _Optional[int] = ..., start: _Optional[float] = ..., end: _Optional[float] = ..., text: _Optional[str] = ..., mark: _Optional[str] = ..., speaker: _Optional[str] = ..., author: _Optional[str] = ..., reviewer: _Optional[str] = ..., batch_id: _Optional[int] = ..., is_undone: _Optional[bool] = ..., created_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class Changes(_message.Message):
    __slots__ = ("items", "next_cursor")
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    NEXT_CURSOR_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[Change]
    next_cursor: str
    def __init__(self, items: _Optional[_Iterable[_Union[Change, _Mapping]]] = ..., next_cursor: _Optional[str] = ...) -> None: ...

class AuditedError(_message.Message):
    __slots__ = ("round_id", "level", "lines", "words", "measured", "low", "high", "predicted", "promised")
    ROUND_ID_FIELD_NUMBER: _ClassVar[int]
    LEVEL_FIELD_NUMBER: _ClassVar[int]
    LINES_FIELD_NUMBER: _ClassVar[int]
    WORDS_FIELD_NUMBER: _ClassVar[int]
    MEASURED_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    PREDICTED_FIELD_NUMBER: _ClassVar[int]
    PROMISED_FIELD_NUMBER: _ClassVar[int]
    round_id: int
    level: str
    lines: int
    words: int
    measured: float
    low: float
    high: float
    predicted: float
    promised: float
    def __init__(self, round_id: _Optional[int] = ..., level: _Optional[str] = ..., lines: _Optional[int] = ..., words: _Optional[int] = ..., measured: _Optional[float] = ..., low: _Optional[float] = ..., high: _Optional[float] = ..., predicted: _Optional[float] = ..., promised: _Optional[float] = ...) -> None: ...

class Audit(_message.Message):
    __slots__ = ("current", "overall", "items")
    CURRENT_FIELD_NUMBER: _ClassVar[int]
    OVERALL_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    current: AuditedError
    overall: AuditedError
    items: _containers.RepeatedCompositeFieldContainer[AuditedError]
    def __init__(self, current: _Optional[_Union[AuditedError, _Mapping]] = ..., overall: _Optional[_Union[AuditedError, _Mapping]] = ..., items: _Optional[_Iterable[_Union[AuditedError, _Mapping]]] = ...) -> None: ...

class Hours(_message.Message):
    __slots__ = ("people", "selected", "left")
    PEOPLE_FIELD_NUMBER: _ClassVar[int]
    SELECTED_FIELD_NUMBER: _ClassVar[int]
    LEFT_FIELD_NUMBER: _ClassVar[int]
    people: float
    selected: float
    left: float
    def __init__(self, people: _Optional[float] = ..., selected: _Optional[float] = ..., left: _Optional[float] = ...) -> None: ...

class RoundError(_message.Message):
    __slots__ = ("round_id", "model_id", "version", "human_seconds", "first", "final")
    ROUND_ID_FIELD_NUMBER: _ClassVar[int]
    MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    HUMAN_SECONDS_FIELD_NUMBER: _ClassVar[int]
    FIRST_FIELD_NUMBER: _ClassVar[int]
    FINAL_FIELD_NUMBER: _ClassVar[int]
    round_id: int
    model_id: int
    version: int
    human_seconds: float
    first: _models_pb2.DevScore
    final: _models_pb2.DevScore
    def __init__(self, round_id: _Optional[int] = ..., model_id: _Optional[int] = ..., version: _Optional[int] = ..., human_seconds: _Optional[float] = ..., first: _Optional[_Union[_models_pb2.DevScore, _Mapping]] = ..., final: _Optional[_Union[_models_pb2.DevScore, _Mapping]] = ...) -> None: ...

class Advice(_message.Message):
    __slots__ = ("action", "title", "reason", "gain", "minutes", "job_id")
    ACTION_FIELD_NUMBER: _ClassVar[int]
    TITLE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    GAIN_FIELD_NUMBER: _ClassVar[int]
    MINUTES_FIELD_NUMBER: _ClassVar[int]
    JOB_ID_FIELD_NUMBER: _ClassVar[int]
    action: str
    title: str
    reason: str
    gain: str
    minutes: float
    job_id: int
    def __init__(self, action: _Optional[str] = ..., title: _Optional[str] = ..., reason: _Optional[str] = ..., gain: _Optional[str] = ..., minutes: _Optional[float] = ..., job_id: _Optional[int] = ...) -> None: ...

class Overview(_message.Message):
    __slots__ = ("hours", "unlearned_seconds", "rounds", "max_error", "audit", "advice")
    HOURS_FIELD_NUMBER: _ClassVar[int]
    UNLEARNED_SECONDS_FIELD_NUMBER: _ClassVar[int]
    ROUNDS_FIELD_NUMBER: _ClassVar[int]
    MAX_ERROR_FIELD_NUMBER: _ClassVar[int]
    AUDIT_FIELD_NUMBER: _ClassVar[int]
    ADVICE_FIELD_NUMBER: _ClassVar[int]
    hours: Hours
    unlearned_seconds: float
    rounds: _containers.RepeatedCompositeFieldContainer[RoundError]
    max_error: float
    audit: Audit
    advice: Advice
    def __init__(self, hours: _Optional[_Union[Hours, _Mapping]] = ..., unlearned_seconds: _Optional[float] = ..., rounds: _Optional[_Iterable[_Union[RoundError, _Mapping]]] = ..., max_error: _Optional[float] = ..., audit: _Optional[_Union[Audit, _Mapping]] = ..., advice: _Optional[_Union[Advice, _Mapping]] = ...) -> None: ...

class Characters(_message.Message):
    __slots__ = ("items",)
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, items: _Optional[_Iterable[str]] = ...) -> None: ...
