from google.protobuf import struct_pb2 as _struct_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ListTranscriptsRequest(_message.Message):
    __slots__ = ("project", "selected", "cursor", "limit", "level", "max_error", "min_confidence", "max_confidence", "speaker", "batch", "recording", "origin")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    SELECTED_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    LEVEL_FIELD_NUMBER: _ClassVar[int]
    MAX_ERROR_FIELD_NUMBER: _ClassVar[int]
    MIN_CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    MAX_CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    SPEAKER_FIELD_NUMBER: _ClassVar[int]
    BATCH_FIELD_NUMBER: _ClassVar[int]
    RECORDING_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    project: str
    selected: bool
    cursor: str
    limit: int
    level: str
    max_error: float
    min_confidence: float
    max_confidence: float
    speaker: str
    batch: int
    recording: int
    origin: str
    def __init__(self, project: _Optional[str] = ..., selected: _Optional[bool] = ..., cursor: _Optional[str] = ..., limit: _Optional[int] = ..., level: _Optional[str] = ..., max_error: _Optional[float] = ..., min_confidence: _Optional[float] = ..., max_confidence: _Optional[float] = ..., speaker: _Optional[str] = ..., batch: _Optional[int] = ..., recording: _Optional[int] = ..., origin: _Optional[str] = ...) -> None: ...

class Word(_message.Message):
    __slots__ = ("word", "start", "end", "confidence", "selected", "training")
    WORD_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    SELECTED_FIELD_NUMBER: _ClassVar[int]
    TRAINING_FIELD_NUMBER: _ClassVar[int]
    word: str
    start: float
    end: float
    confidence: float
    selected: bool
    training: str
    def __init__(self, word: _Optional[str] = ..., start: _Optional[float] = ..., end: _Optional[float] = ..., confidence: _Optional[float] = ..., selected: _Optional[bool] = ..., training: _Optional[str] = ...) -> None: ...

class TranscriptLine(_message.Message):
    __slots__ = ("id", "recording_id", "model_id", "origin", "audio", "channel", "start", "end", "speaker", "text", "confidence", "selected", "training", "words", "metadata", "calibrated")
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
    words: _containers.RepeatedCompositeFieldContainer[Word]
    metadata: _struct_pb2.Struct
    calibrated: bool
    def __init__(self, id: _Optional[int] = ..., recording_id: _Optional[int] = ..., model_id: _Optional[int] = ..., origin: _Optional[str] = ..., audio: _Optional[str] = ..., channel: _Optional[int] = ..., start: _Optional[float] = ..., end: _Optional[float] = ..., speaker: _Optional[str] = ..., text: _Optional[str] = ..., confidence: _Optional[float] = ..., selected: _Optional[bool] = ..., training: _Optional[str] = ..., words: _Optional[_Iterable[_Union[Word, _Mapping]]] = ..., metadata: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ..., calibrated: _Optional[bool] = ...) -> None: ...

class Transcripts(_message.Message):
    __slots__ = ("items", "next_cursor")
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    NEXT_CURSOR_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[TranscriptLine]
    next_cursor: str
    def __init__(self, items: _Optional[_Iterable[_Union[TranscriptLine, _Mapping]]] = ..., next_cursor: _Optional[str] = ...) -> None: ...

class ReadPromiseRequest(_message.Message):
    __slots__ = ("project", "max_error")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    MAX_ERROR_FIELD_NUMBER: _ClassVar[int]
    project: str
    max_error: float
    def __init__(self, project: _Optional[str] = ..., max_error: _Optional[float] = ...) -> None: ...

class Kept(_message.Message):
    __slots__ = ("threshold", "words", "hours")
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    WORDS_FIELD_NUMBER: _ClassVar[int]
    HOURS_FIELD_NUMBER: _ClassVar[int]
    threshold: float
    words: int
    hours: float
    def __init__(self, threshold: _Optional[float] = ..., words: _Optional[int] = ..., hours: _Optional[float] = ...) -> None: ...

class KeptAtError(_message.Message):
    __slots__ = ("max_error", "lines", "words")
    MAX_ERROR_FIELD_NUMBER: _ClassVar[int]
    LINES_FIELD_NUMBER: _ClassVar[int]
    WORDS_FIELD_NUMBER: _ClassVar[int]
    max_error: float
    lines: Kept
    words: Kept
    def __init__(self, max_error: _Optional[float] = ..., lines: _Optional[_Union[Kept, _Mapping]] = ..., words: _Optional[_Union[Kept, _Mapping]] = ...) -> None: ...

class PromiseSummary(_message.Message):
    __slots__ = ("max_error", "lines", "words", "is_estimate", "evidence_words", "notes", "by_error", "is_calibrated")
    MAX_ERROR_FIELD_NUMBER: _ClassVar[int]
    LINES_FIELD_NUMBER: _ClassVar[int]
    WORDS_FIELD_NUMBER: _ClassVar[int]
    IS_ESTIMATE_FIELD_NUMBER: _ClassVar[int]
    EVIDENCE_WORDS_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    BY_ERROR_FIELD_NUMBER: _ClassVar[int]
    IS_CALIBRATED_FIELD_NUMBER: _ClassVar[int]
    max_error: float
    lines: Kept
    words: Kept
    is_estimate: bool
    evidence_words: int
    notes: _containers.RepeatedScalarFieldContainer[str]
    by_error: _containers.RepeatedCompositeFieldContainer[KeptAtError]
    is_calibrated: bool
    def __init__(self, max_error: _Optional[float] = ..., lines: _Optional[_Union[Kept, _Mapping]] = ..., words: _Optional[_Union[Kept, _Mapping]] = ..., is_estimate: _Optional[bool] = ..., evidence_words: _Optional[int] = ..., notes: _Optional[_Iterable[str]] = ..., by_error: _Optional[_Iterable[_Union[KeptAtError, _Mapping]]] = ..., is_calibrated: _Optional[bool] = ...) -> None: ...

class TranscribeRequest(_message.Message):
    __slots__ = ("project", "name", "data", "last", "uploads", "model_id")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    LAST_FIELD_NUMBER: _ClassVar[int]
    UPLOADS_FIELD_NUMBER: _ClassVar[int]
    MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    project: str
    name: str
    data: bytes
    last: bool
    uploads: _containers.RepeatedScalarFieldContainer[int]
    model_id: int
    def __init__(self, project: _Optional[str] = ..., name: _Optional[str] = ..., data: _Optional[bytes] = ..., last: _Optional[bool] = ..., uploads: _Optional[_Iterable[int]] = ..., model_id: _Optional[int] = ...) -> None: ...

class ListTranscribedLinesRequest(_message.Message):
    __slots__ = ("id", "cursor", "limit")
    ID_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    id: int
    cursor: str
    limit: int
    def __init__(self, id: _Optional[int] = ..., cursor: _Optional[str] = ..., limit: _Optional[int] = ...) -> None: ...

class TimedWord(_message.Message):
    __slots__ = ("word", "start", "end", "confidence")
    WORD_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    word: str
    start: float
    end: float
    confidence: float
    def __init__(self, word: _Optional[str] = ..., start: _Optional[float] = ..., end: _Optional[float] = ..., confidence: _Optional[float] = ...) -> None: ...

class TranscribedLine(_message.Message):
    __slots__ = ("audio", "channel", "start", "end", "speaker", "text", "confidence", "words")
    AUDIO_FIELD_NUMBER: _ClassVar[int]
    CHANNEL_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    SPEAKER_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    WORDS_FIELD_NUMBER: _ClassVar[int]
    audio: str
    channel: int
    start: float
    end: float
    speaker: str
    text: str
    confidence: float
    words: _containers.RepeatedCompositeFieldContainer[TimedWord]
    def __init__(self, audio: _Optional[str] = ..., channel: _Optional[int] = ..., start: _Optional[float] = ..., end: _Optional[float] = ..., speaker: _Optional[str] = ..., text: _Optional[str] = ..., confidence: _Optional[float] = ..., words: _Optional[_Iterable[_Union[TimedWord, _Mapping]]] = ...) -> None: ...

class TranscribedLines(_message.Message):
    __slots__ = ("items", "next_cursor")
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    NEXT_CURSOR_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[TranscribedLine]
    next_cursor: str
    def __init__(self, items: _Optional[_Iterable[_Union[TranscribedLine, _Mapping]]] = ..., next_cursor: _Optional[str] = ...) -> None: ...
