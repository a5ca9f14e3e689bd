"""The transcript line: the public JSON form of a hypothesis."""

from typing import Any

from gleaner_engine.corpus.utterance import Utterance
from gleaner_engine.selection.decision import Decision
from gleaner_engine.selection.promise import Thresholds
from gleaner_engine.transcript import Hypothesis


def excerpt(utterance: Utterance, text: str) -> dict[str, Any]:
    """What every kind of line begins with. Times are seconds in the recording."""
    return {
        "audio": utterance.audio,
        "channel": utterance.span.channel,
        "start": utterance.span.start_ms / 1000,
        "end": utterance.span.end_ms / 1000,
        "speaker": utterance.speaker,
        "text": text,
    }


def transcript_line(hypothesis: Hypothesis) -> dict[str, Any]:
    words = [
        {
            "word": token.word,
            "start": token.start_ms / 1000,
            "end": token.end_ms / 1000,
            "confidence": token.confidence,
        }
        for token in hypothesis.tokens
    ]
    return excerpt(hypothesis.utterance, hypothesis.text) | {
        "confidence": hypothesis.confidence,
        "words": words,
    }


def pool_line(hypothesis: Hypothesis, decision: Decision, thresholds: Thresholds) -> dict[str, Any]:
    """With `selected`, for the corpus, and `training`: the separate verdict on learning from it."""
    line = transcript_line(hypothesis)
    words = line.pop("words")
    for word, reason in zip(words, decision.words, strict=True):
        word |= {"selected": word["confidence"] >= thresholds.word, "training": reason.value}
    selected = hypothesis.confidence >= thresholds.line
    return line | {"selected": selected, "training": decision.line.value, "words": words}
