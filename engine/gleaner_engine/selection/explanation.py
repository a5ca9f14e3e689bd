"""Why a line or a word is selected or not, and learned from or not, in words for a person."""

from gleaner_engine.selection.decision import Decision, Reason
from gleaner_engine.selection.promise import LEAST_CONFIDENCE, NOTHING

_TRAINING = {
    Reason.CONFIDENT: "A round learns from it, since it is among the most confident.",
    Reason.RARE_PHONES: "A round learns from it: it is only fairly sure, but the seed has few of its sounds.",
    Reason.COMMON_PHONES: "A round leaves it out: it is only fairly sure, and its sounds are common.",
    Reason.DOUBTFUL: "A round leaves it out, since it is among the least confident.",
    Reason.UNFAMILIAR: "A round leaves it out, since it may not be speech in this language.",
    Reason.EMPTY: "It has no words to learn from.",
}


def word_reasons_at(level: str, decision: Decision) -> tuple[Reason, ...]:
    """The reason that counts for each word: its line's, where whole utterances are kept or left."""
    return (decision.line,) * len(decision.words) if level == "utterance" else decision.words


def why_selected(
    noun: str, confidence: float, threshold: float, max_error: float | None, reason: Reason
) -> str:
    """`noun` is `line` or `word`. There is no `max_error` if confidences are not calibrated."""
    if max_error is None:
        return (
            "Nothing is selected until confidences are calibrated. Review a few minutes, and start a round."
        )
    # Decimals only where two figures that differ would look the same.
    rivals = {threshold, LEAST_CONFIDENCE} - {confidence}
    digits = 2 * any(f"{confidence:.0%}" == f"{own:.0%}" for own in rivals)
    allowed, sure = f"{100 * max_error:.3g}% error", f"Its confidence, {confidence:.{digits}%},"
    if confidence >= threshold:
        return f"{sure} reaches the {threshold:.{digits}%} that keeps the selected {noun}s within {allowed}."
    if reason is Reason.EMPTY:
        return "The model heard no words in it."
    if reason is Reason.UNFAMILIAR:
        return "It sounds unlike the speech that was checked: it may be noise, music or another language."
    if confidence < LEAST_CONFIDENCE:
        return f"{sure} makes it more likely wrong than right, so no allowed error would select it."
    if threshold == NOTHING:
        return f"No {noun} can be promised at {allowed}. Allow more error, or correct some lines."
    return f"{sure} is below the {threshold:.{digits}%} that keeps the selected {noun}s within {allowed}."


def why_trained(reason: Reason, is_with_its_line: bool = False) -> str:
    return "Lines are kept or left whole. " * is_with_its_line + _TRAINING[reason]
