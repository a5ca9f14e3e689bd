"""ELAN files: tiers that have their own times or take their parents', and the media that they link to."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from gleaner_engine.corpus.annotation import MAX_ANNOTATIONS, TOO_MANY, Annotation, Document
from gleaner_engine.corpus.files import File
from gleaner_engine.corpus.marks import MARKS_PROPERTY, TIERS_PROPERTY, TimedMarks
from gleaner_engine.corpus.text_file import MAX_ANNOTATIONS_MB, decode, read_bytes
from gleaner_engine.corpus.tiers import Tier, document_of
from gleaner_engine.errors import InputError

_DEEPEST = 50
_Times = tuple[int, int]


def read_elan(file: File, globs: Sequence[str]) -> Document:
    text = decode(read_bytes(file.path, MAX_ANNOTATIONS_MB)).lstrip()
    if "<!ENTITY" in text:
        raise InputError(
            "It declares XML entities, which ELAN never does. Open it in ELAN and save it again."
        )
    if text.count("<") > 3 * MAX_ANNOTATIONS:
        raise InputError(TOO_MANY)
    try:
        root = ElementTree.fromstring(text)
        if root.tag != "ANNOTATION_DOCUMENT":
            raise ValueError("it has no ANNOTATION_DOCUMENT")
        tiers, media = _tiers(root, file.name), _media(root)
    except (ElementTree.ParseError, ValueError, KeyError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"It is not a whole ELAN file ({cause}). Open it in ELAN and save it again."
        ) from error
    properties = {own.get("NAME"): own.text or "" for own in root.iterfind("HEADER/PROPERTY")}
    earlier: list[str] = []
    with suppress(ValueError, TypeError, RecursionError):
        earlier = list(json.loads(properties.get(TIERS_PROPERTY, "[]")))
    marks = TimedMarks.parse(properties.get(MARKS_PROPERTY, ""))
    return replace(document_of(tiers, globs, marks, "elan", earlier), media=media)


def _media(root: Element) -> tuple[tuple[str, int], ...]:
    descriptors = root.findall("HEADER/MEDIA_DESCRIPTOR")
    return tuple(
        (re.sub(r"^file:/*(?=[./])", "", unquote(url)), _integer(own.get("TIME_ORIGIN") or "0"))
        for own in sorted(descriptors, key=lambda own: not own.get("MIME_TYPE", "").startswith("audio"))
        for url in (own.get("RELATIVE_MEDIA_URL"), own.get("MEDIA_URL"))
        if url
    )


def _tiers(root: Element, source: str) -> list[Tier]:
    elements = {own.attrib["TIER_ID"]: own for own in root.iterfind("TIER")}
    controlled = {
        own.get("LINGUISTIC_TYPE_ID") for own in root.iterfind("LINGUISTIC_TYPE[@CONTROLLED_VOCABULARY_REF]")
    }
    times = _times(root)
    texts = {name: _texts(tier, times) for name, tier in elements.items()}
    if sum(len(texts.get(tier.get("PARENT_REF", ""), ())) for tier in elements.values()) > MAX_ANNOTATIONS:
        raise InputError(TOO_MANY)
    tiers = []
    for name, tier in elements.items():
        line = [tier]
        while (parent := elements.get(line[-1].get("PARENT_REF", "\0"))) is not None and len(line) < _DEEPEST:
            line.append(parent)
        ancestors = tuple(own.attrib["TIER_ID"] for own in line[1:])
        own_texts = texts[name]
        if ancestors and tier.find("ANNOTATION/ALIGNABLE_ANNOTATION") is None:
            # A segment that has nothing under it yet is an empty annotation.
            own_texts = dict.fromkeys(texts[ancestors[0]], "") | own_texts
        annotations = [
            Annotation(source, f"{start / 1000:g} s on tier {name!r}", text, start, end)
            for (start, end), text in sorted(own_texts.items())
        ]
        participant = next(filter(None, (own.get("PARTICIPANT", "").strip() for own in line)), None)
        kind = tier.get("LINGUISTIC_TYPE_REF", "")
        tiers.append(Tier(name, annotations, participant, kind, ancestors, kind in controlled))
    return tiers


def _times(root: Element) -> dict[str, _Times]:
    """Of each annotation, by its id. Those that share a slot with no time share the times around it."""
    slots = {
        own.attrib["TIME_SLOT_ID"]: own.get("TIME_VALUE") for own in root.iterfind("TIME_ORDER/TIME_SLOT")
    }
    times: dict[str, _Times] = {}
    for tier in root.iterfind("TIER"):
        start = None
        waiting: list[str] = []
        for own in tier.iterfind("ANNOTATION/ALIGNABLE_ANNOTATION"):
            first, end = slots[own.attrib["TIME_SLOT_REF1"]], slots[own.attrib["TIME_SLOT_REF2"]]
            if first:
                start, waiting = first, []
            waiting.append(own.attrib["ANNOTATION_ID"])
            if end and start:
                times |= dict.fromkeys(waiting, (_integer(start), _integer(end)))
                start, waiting = None, []
    parents = {
        own.attrib["ANNOTATION_ID"]: own.attrib["ANNOTATION_REF"]
        for own in root.iterfind("TIER/ANNOTATION/REF_ANNOTATION")
    }
    for child, parent in parents.items():
        for _ in range(_DEEPEST):
            if parent in times:
                times[child] = times[parent]
                break
            parent = parents.get(parent, parent)
    return times


def _texts(tier: Element, times: dict[str, _Times]) -> dict[_Times, str]:
    """Annotations that divide one stretch between them are joined."""
    parts: dict[_Times, list[str]] = {}
    for own in tier.iterfind("ANNOTATION/*"):
        if stretch := times.get(own.attrib["ANNOTATION_ID"]):
            parts.setdefault(stretch, []).append(own.findtext("ANNOTATION_VALUE", ""))
    return {stretch: " ".join(filter(None, texts)) for stretch, texts in parts.items()}


def _integer(text: str) -> int:
    if not re.fullmatch(r"-?\d{1,12}", text.strip()):
        raise ValueError(f"{text[:30]!r} is not a time in milliseconds")
    return int(text)
