"""The transcript line: the public JSON form of a hypothesis."""

from typing import Any

from gleaner_engine.selection.decision import Decision
from gleaner_engine.transcript import Hypothesis


def transcript_line(hypothesis: Hypothesis, decision: Decision | None = None) -> dict[str, Any]:
    """Times are seconds in the recording. Without a decision, nothing is said about selection."""
    utterance = hypothesis.utterance
    words: list[dict[str, Any]] = [
        {
            "word": token.word,
            "start": token.start_ms / 1000,
            "end": token.end_ms / 1000,
            "confidence": round(token.confidence, 4),
        }
        for token in hypothesis.tokens
    ]
    line = {
        "audio": utterance.audio,
        "channel": utterance.span.channel,
        "start": utterance.span.start_ms / 1000,
        "end": utterance.span.end_ms / 1000,
        "speaker": utterance.speaker,
        "text": hypothesis.text,
        "confidence": round(hypothesis.confidence, 4),
    }
    if decision is not None:
        for part, reason in [(line, decision.line), *zip(words, decision.words, strict=True)]:
            part |= {"selected": reason.keeps, "reason": reason.value}
    return line | {"words": words}
