"""How long recordings are cut into utterances. The schema imports without numba or torch."""

from pydantic import BaseModel, ConfigDict, Field


class SegmentingParameters(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    split_pause: float = Field(
        default=0.3, ge=0.05, le=30, description="The shortest pause, in seconds, to split an utterance at."
    )
    segment_words: int = Field(
        default=8, ge=1, le=1000, description="The fewest words that such a split leaves on each side."
    )
    segment_seconds: float = Field(
        default=6.0, ge=0, le=30, description="The fewest seconds that such a split leaves on each side."
    )
    long_pause: float = Field(
        default=1.0, ge=0.1, le=30, description="This many seconds without speech always end an utterance."
    )
    speaker_penalty: float = Field(
        default=2.0, ge=1, le=100, description="The weight of BIC's penalty. Higher finds fewer speakers."
    )
