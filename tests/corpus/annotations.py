"""Small ELAN and Praat files for the tests of reading, and what a batch took from them."""

from itertools import count
from xml.sax.saxutils import escape, quoteattr


def eaf(*tiers, media='MEDIA_URL="file:///D:/work/a.wav"', header=""):
    """A tier is (name, [(start_ms, end_ms, text)], attributes). One with a PARENT_REF takes its times."""
    slots, body, ids, numbers = [], [], {}, count(1)
    for name, annotations, attributes in tiers:
        own = {"TIER_ID": name, "LINGUISTIC_TYPE_REF": "default-lt"} | attributes
        body.append(f"<TIER {' '.join(f'{key}={quoteattr(value)}' for key, value in own.items())}>")
        for start, end, text in annotations:
            ids[name, start] = number = next(numbers)
            if parent := ids.get((attributes.get("PARENT_REF"), start)):
                tag, links = "REF_ANNOTATION", f'ANNOTATION_REF="a{parent}"'
            else:
                tag, links = "ALIGNABLE_ANNOTATION", f'TIME_SLOT_REF1="s{number}" TIME_SLOT_REF2="e{number}"'
                slots += [(f"s{number}", start), (f"e{number}", end)]
            value = f"<ANNOTATION_VALUE>{escape(text)}</ANNOTATION_VALUE>"
            body.append(f'<ANNOTATION><{tag} ANNOTATION_ID="a{number}" {links}>{value}</{tag}></ANNOTATION>')
        body.append("</TIER>")
    order = "".join(f'<TIME_SLOT TIME_SLOT_ID="{slot}" TIME_VALUE="{time}"/>' for slot, time in slots)
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<ANNOTATION_DOCUMENT VERSION="3.0">\n'
        f'<HEADER><MEDIA_DESCRIPTOR {media} MIME_TYPE="audio/x-wav"/>{header}</HEADER>\n'
        f"<TIME_ORDER>{order}</TIME_ORDER>\n" + "\n".join(body) + "\n</ANNOTATION_DOCUMENT>\n"
    )


def grid(tiers):
    """The short form, from each name's [(start_ms, end_ms, text)]."""
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", 0, 10, "<exists>", len(tiers)]
    for name, intervals in tiers.items():
        lines += ['"IntervalTier"', f'"{name}"', 0, 10, len(intervals)]
        for start, end, text in intervals:
            lines += [start / 1000, end / 1000, '"' + text.replace('"', '""') + '"']
    return "".join(f"{line}\n" for line in lines)


def spans(utterances):
    return [(own.span.start_ms, own.span.end_ms, own.speaker, own.text) for own in utterances]


def part(batch, role="seed"):
    return spans(entry.utterance for entry in batch.entries if entry.role == role)


def reasons(rejections):
    return {rejection.file: rejection.reason for rejection in rejections}
