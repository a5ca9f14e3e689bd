from gleaner_proto.v1 import models_pb2 as _models_pb2
from gleaner_proto.v1 import transcripts_pb2 as _transcripts_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class SearchTranscriptsRequest(_message.Message):
    __slots__ = ("project", "speaker", "batch", "recording", "text", "whole_words", "origin", "selected", "max_error", "cursor", "limit")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    SPEAKER_FIELD_NUMBER: _ClassVar[int]
    BATCH_FIELD_NUMBER: _ClassVar[int]
    RECORDING_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    WHOLE_WORDS_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    SELECTED_FIELD_NUMBER: _ClassVar[int]
    MAX_ERROR_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    project: str
    speaker: str
    batch: int
    recording: int
    text: str
    whole_words: bool
    origin: str
    selected: bool
    max_error: float
    cursor: str
    limit: int
    def __init__(self, project: _Optional[str] = ..., speaker: _Optional[str] = ..., batch: _Optional[int] = ..., recording: _Optional[int] = ..., text: _Optional[str] = ..., whole_words: _Optional[bool] = ..., origin: _Optional[str] = ..., selected: _Optional[bool] = ..., max_error: _Optional[float] = ..., cursor: _Optional[str] = ..., limit: _Optional[int] = ...) -> None: ...

class FindWordRequest(_message.Message):
    __slots__ = ("project", "word", "origin", "min_score", "cursor", "limit")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    WORD_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    MIN_SCORE_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    project: str
    word: str
    origin: str
    min_score: float
    cursor: str
    limit: int
    def __init__(self, project: _Optional[str] = ..., word: _Optional[str] = ..., origin: _Optional[str] = ..., min_score: _Optional[float] = ..., cursor: _Optional[str] = ..., limit: _Optional[int] = ...) -> None: ...

class ExplainSelectionRequest(_message.Message):
    __slots__ = ("id", "max_error")
    ID_FIELD_NUMBER: _ClassVar[int]
    MAX_ERROR_FIELD_NUMBER: _ClassVar[int]
    id: int
    max_error: float
    def __init__(self, id: _Optional[int] = ..., max_error: _Optional[float] = ...) -> None: ...

class SetMaxErrorRequest(_message.Message):
    __slots__ = ("project", "max_error")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    MAX_ERROR_FIELD_NUMBER: _ClassVar[int]
    project: str
    max_error: float
    def __init__(self, project: _Optional[str] = ..., max_error: _Optional[float] = ...) -> None: ...

class StartCheckRequest(_message.Message):
    __slots__ = ("project", "recipe", "encoder")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    RECIPE_FIELD_NUMBER: _ClassVar[int]
    ENCODER_FIELD_NUMBER: _ClassVar[int]
    project: str
    recipe: str
    encoder: str
    def __init__(self, project: _Optional[str] = ..., recipe: _Optional[str] = ..., encoder: _Optional[str] = ...) -> None: ...

class StartComparisonRequest(_message.Message):
    __slots__ = ("project", "first_model_id", "second_model_id")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    FIRST_MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    SECOND_MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    project: str
    first_model_id: int
    second_model_id: int
    def __init__(self, project: _Optional[str] = ..., first_model_id: _Optional[int] = ..., second_model_id: _Optional[int] = ...) -> None: ...

class ReadComparisonRequest(_message.Message):
    __slots__ = ("id", "cursor", "limit")
    ID_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    id: int
    cursor: str
    limit: int
    def __init__(self, id: _Optional[int] = ..., cursor: _Optional[str] = ..., limit: _Optional[int] = ...) -> None: ...

class BorrowModelRequest(_message.Message):
    __slots__ = ("project", "name", "promote")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PROMOTE_FIELD_NUMBER: _ClassVar[int]
    project: str
    name: str
    promote: bool
    def __init__(self, project: _Optional[str] = ..., name: _Optional[str] = ..., promote: _Optional[bool] = ...) -> None: ...

class Place(_message.Message):
    __slots__ = ("start", "end", "heard", "score", "is_written")
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    HEARD_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    IS_WRITTEN_FIELD_NUMBER: _ClassVar[int]
    start: float
    end: float
    heard: str
    score: float
    is_written: bool
    def __init__(self, start: _Optional[float] = ..., end: _Optional[float] = ..., heard: _Optional[str] = ..., score: _Optional[float] = ..., is_written: _Optional[bool] = ...) -> None: ...

class Hit(_message.Message):
    __slots__ = ("id", "recording_id", "audio", "channel", "start", "end", "speaker", "text", "origin", "score", "places")
    ID_FIELD_NUMBER: _ClassVar[int]
    RECORDING_ID_FIELD_NUMBER: _ClassVar[int]
    AUDIO_FIELD_NUMBER: _ClassVar[int]
    CHANNEL_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    SPEAKER_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    PLACES_FIELD_NUMBER: _ClassVar[int]
    id: int
    recording_id: int
    audio: str
    channel: int
    start: float
    end: float
    speaker: str
    text: str
    origin: str
    score: float
    places: _containers.RepeatedCompositeFieldContainer[Place]
    def __init__(self, id: _Optional[int] = ..., recording_id: _Optional[int] = ..., audio: _Optional[str] = ..., channel: _Optional[int] = ..., start: _Optional[float] = ..., end: _Optional[float] = ..., speaker: _Optional[str] = ..., text: _Optional[str] = ..., origin: _Optional[str] = ..., score: _Optional[float] = ..., places: _Optional[_Iterable[_Union[Place, _Mapping]]] = ...) -> None: ...

class Hits(_message.Message):
    __slots__ = ("items", "next_cursor")
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    NEXT_CURSOR_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[Hit]
    next_cursor: str
    def __init__(self, items: _Optional[_Iterable[_Union[Hit, _Mapping]]] = ..., next_cursor: _Optional[str] = ...) -> None: ...

class Alternative(_message.Message):
    __slots__ = ("text", "first", "count", "probability")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    FIRST_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    text: str
    first: int
    count: int
    probability: float
    def __init__(self, text: _Optional[str] = ..., first: _Optional[int] = ..., count: _Optional[int] = ..., probability: _Optional[float] = ...) -> None: ...

class Alternatives(_message.Message):
    __slots__ = ("items",)
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[Alternative]
    def __init__(self, items: _Optional[_Iterable[_Union[Alternative, _Mapping]]] = ...) -> None: ...

class Verdict(_message.Message):
    __slots__ = ("text", "confidence", "threshold", "selected", "why", "is_trained_on", "why_trained")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    SELECTED_FIELD_NUMBER: _ClassVar[int]
    WHY_FIELD_NUMBER: _ClassVar[int]
    IS_TRAINED_ON_FIELD_NUMBER: _ClassVar[int]
    WHY_TRAINED_FIELD_NUMBER: _ClassVar[int]
    text: str
    confidence: float
    threshold: float
    selected: bool
    why: str
    is_trained_on: bool
    why_trained: str
    def __init__(self, text: _Optional[str] = ..., confidence: _Optional[float] = ..., threshold: _Optional[float] = ..., selected: _Optional[bool] = ..., why: _Optional[str] = ..., is_trained_on: _Optional[bool] = ..., why_trained: _Optional[str] = ...) -> None: ...

class Explanation(_message.Message):
    __slots__ = ("max_error", "line", "words")
    MAX_ERROR_FIELD_NUMBER: _ClassVar[int]
    LINE_FIELD_NUMBER: _ClassVar[int]
    WORDS_FIELD_NUMBER: _ClassVar[int]
    max_error: float
    line: Verdict
    words: _containers.RepeatedCompositeFieldContainer[Verdict]
    def __init__(self, max_error: _Optional[float] = ..., line: _Optional[_Union[Verdict, _Mapping]] = ..., words: _Optional[_Iterable[_Union[Verdict, _Mapping]]] = ...) -> None: ...

class Curve(_message.Message):
    __slots__ = ("max_error", "pool_hours", "items")
    MAX_ERROR_FIELD_NUMBER: _ClassVar[int]
    POOL_HOURS_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    max_error: float
    pool_hours: float
    items: _containers.RepeatedCompositeFieldContainer[_transcripts_pb2.KeptAtError]
    def __init__(self, max_error: _Optional[float] = ..., pool_hours: _Optional[float] = ..., items: _Optional[_Iterable[_Union[_transcripts_pb2.KeptAtError, _Mapping]]] = ...) -> None: ...

class AllowedError(_message.Message):
    __slots__ = ("max_error",)
    MAX_ERROR_FIELD_NUMBER: _ClassVar[int]
    max_error: float
    def __init__(self, max_error: _Optional[float] = ...) -> None: ...

class UnitCounts(_message.Message):
    __slots__ = ("unit", "seed", "pool", "selected", "training")
    UNIT_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    POOL_FIELD_NUMBER: _ClassVar[int]
    SELECTED_FIELD_NUMBER: _ClassVar[int]
    TRAINING_FIELD_NUMBER: _ClassVar[int]
    unit: str
    seed: int
    pool: int
    selected: int
    training: int
    def __init__(self, unit: _Optional[str] = ..., seed: _Optional[int] = ..., pool: _Optional[int] = ..., selected: _Optional[int] = ..., training: _Optional[int] = ...) -> None: ...

class Coverage(_message.Message):
    __slots__ = ("round_id", "max_error", "items")
    ROUND_ID_FIELD_NUMBER: _ClassVar[int]
    MAX_ERROR_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    round_id: int
    max_error: float
    items: _containers.RepeatedCompositeFieldContainer[UnitCounts]
    def __init__(self, round_id: _Optional[int] = ..., max_error: _Optional[float] = ..., items: _Optional[_Iterable[_Union[UnitCounts, _Mapping]]] = ...) -> None: ...

class MarkedWord(_message.Message):
    __slots__ = ("word", "is_wrong")
    WORD_FIELD_NUMBER: _ClassVar[int]
    IS_WRONG_FIELD_NUMBER: _ClassVar[int]
    word: str
    is_wrong: bool
    def __init__(self, word: _Optional[str] = ..., is_wrong: _Optional[bool] = ...) -> None: ...

class Doubt(_message.Message):
    __slots__ = ("id", "recording_id", "audio", "channel", "start", "end", "speaker", "text", "role", "score", "words", "heard")
    ID_FIELD_NUMBER: _ClassVar[int]
    RECORDING_ID_FIELD_NUMBER: _ClassVar[int]
    AUDIO_FIELD_NUMBER: _ClassVar[int]
    CHANNEL_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    SPEAKER_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    ROLE_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    WORDS_FIELD_NUMBER: _ClassVar[int]
    HEARD_FIELD_NUMBER: _ClassVar[int]
    id: int
    recording_id: int
    audio: str
    channel: int
    start: float
    end: float
    speaker: str
    text: str
    role: str
    score: float
    words: _containers.RepeatedCompositeFieldContainer[MarkedWord]
    heard: str
    def __init__(self, id: _Optional[int] = ..., recording_id: _Optional[int] = ..., audio: _Optional[str] = ..., channel: _Optional[int] = ..., start: _Optional[float] = ..., end: _Optional[float] = ..., speaker: _Optional[str] = ..., text: _Optional[str] = ..., role: _Optional[str] = ..., score: _Optional[float] = ..., words: _Optional[_Iterable[_Union[MarkedWord, _Mapping]]] = ..., heard: _Optional[str] = ...) -> None: ...

class Doubts(_message.Message):
    __slots__ = ("job_id", "items", "next_cursor")
    JOB_ID_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    NEXT_CURSOR_FIELD_NUMBER: _ClassVar[int]
    job_id: int
    items: _containers.RepeatedCompositeFieldContainer[Doubt]
    next_cursor: str
    def __init__(self, job_id: _Optional[int] = ..., items: _Optional[_Iterable[_Union[Doubt, _Mapping]]] = ..., next_cursor: _Optional[str] = ...) -> None: ...

class Reading(_message.Message):
    __slots__ = ("errors", "words")
    ERRORS_FIELD_NUMBER: _ClassVar[int]
    WORDS_FIELD_NUMBER: _ClassVar[int]
    errors: int
    words: _containers.RepeatedCompositeFieldContainer[MarkedWord]
    def __init__(self, errors: _Optional[int] = ..., words: _Optional[_Iterable[_Union[MarkedWord, _Mapping]]] = ...) -> None: ...

class Difference(_message.Message):
    __slots__ = ("id", "recording_id", "audio", "channel", "start", "end", "speaker", "text", "first", "second")
    ID_FIELD_NUMBER: _ClassVar[int]
    RECORDING_ID_FIELD_NUMBER: _ClassVar[int]
    AUDIO_FIELD_NUMBER: _ClassVar[int]
    CHANNEL_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    SPEAKER_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    FIRST_FIELD_NUMBER: _ClassVar[int]
    SECOND_FIELD_NUMBER: _ClassVar[int]
    id: int
    recording_id: int
    audio: str
    channel: int
    start: float
    end: float
    speaker: str
    text: str
    first: Reading
    second: Reading
    def __init__(self, id: _Optional[int] = ..., recording_id: _Optional[int] = ..., audio: _Optional[str] = ..., channel: _Optional[int] = ..., start: _Optional[float] = ..., end: _Optional[float] = ..., speaker: _Optional[str] = ..., text: _Optional[str] = ..., first: _Optional[_Union[Reading, _Mapping]] = ..., second: _Optional[_Union[Reading, _Mapping]] = ...) -> None: ...

class Comparison(_message.Message):
    __slots__ = ("first_model_id", "second_model_id", "first", "second", "lines", "first_wins", "second_wins", "p_value", "items", "next_cursor")
    FIRST_MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    SECOND_MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    FIRST_FIELD_NUMBER: _ClassVar[int]
    SECOND_FIELD_NUMBER: _ClassVar[int]
    LINES_FIELD_NUMBER: _ClassVar[int]
    FIRST_WINS_FIELD_NUMBER: _ClassVar[int]
    SECOND_WINS_FIELD_NUMBER: _ClassVar[int]
    P_VALUE_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    NEXT_CURSOR_FIELD_NUMBER: _ClassVar[int]
    first_model_id: int
    second_model_id: int
    first: _models_pb2.DevScore
    second: _models_pb2.DevScore
    lines: int
    first_wins: int
    second_wins: int
    p_value: float
    items: _containers.RepeatedCompositeFieldContainer[Difference]
    next_cursor: str
    def __init__(self, first_model_id: _Optional[int] = ..., second_model_id: _Optional[int] = ..., first: _Optional[_Union[_models_pb2.DevScore, _Mapping]] = ..., second: _Optional[_Union[_models_pb2.DevScore, _Mapping]] = ..., lines: _Optional[int] = ..., first_wins: _Optional[int] = ..., second_wins: _Optional[int] = ..., p_value: _Optional[float] = ..., items: _Optional[_Iterable[_Union[Difference, _Mapping]]] = ..., next_cursor: _Optional[str] = ...) -> None: ...

class DevScores(_message.Message):
    __slots__ = ("items",)
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[_models_pb2.DevScore]
    def __init__(self, items: _Optional[_Iterable[_Union[_models_pb2.DevScore, _Mapping]]] = ...) -> None: ...
