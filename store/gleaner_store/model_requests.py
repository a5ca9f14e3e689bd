"""The stored requests of jobs that check transcripts, compare models or borrow one."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CheckRequest:
    encoder: str | None
    """None for GMM-HMMs."""


@dataclass(frozen=True)
class ComparisonRequest:
    first_model_id: int
    second_model_id: int


@dataclass(frozen=True)
class BorrowingRequest:
    name: str
    promote: bool
