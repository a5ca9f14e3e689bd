"""ELAN: a tier for each speaker, added to the user's own file where there is one."""

import json
import posixpath
import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from itertools import count
from urllib.parse import quote

from lxml import etree

from gleaner_engine.blobs import read_blob
from gleaner_engine.corpus.marks import HUMAN, MARKS_PROPERTY, TIERS_PROPERTY, OwnTier, TimedMarks, mark_of
from gleaner_engine.corpus.text_file import decode
from gleaner_engine.errors import InputError
from gleaner_engine.export.folder import ExportFolder
from gleaner_engine.export.tiers import in_lanes, is_in
from gleaner_engine.export.transcribed import Line, Original, Transcribed, covered_by

Element = etree._Element

_EMPTY = """\
<ANNOTATION_DOCUMENT AUTHOR="" FORMAT="3.0" VERSION="3.0"
    xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:noNamespaceSchemaLocation="http://www.mpi.nl/tools/elan/EAFv3.0.xsd">
<HEADER MEDIA_FILE="" TIME_UNITS="milliseconds"/><TIME_ORDER/></ANNOTATION_DOCUMENT>"""
_ORDER = ("LICENSE", "HEADER", "TIME_ORDER", "TIER", "LINGUISTIC_TYPE", "LOCALE", "LANGUAGE", "CONSTRAINT")
"""The schema's order of the root's children, as far as any are added."""
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_MACHINE, _HUMAN, _CONFIDENCE = "gleaner-machine", "gleaner-human", "gleaner-confidence"
_MEDIA_TYPES = {".wav": "audio/x-wav", ".mp4": "video/mp4", ".mov": "video/quicktime", ".mpg": "video/mpeg"}
_MEDIA_TYPES |= dict.fromkeys((".avi", ".m4v", ".mkv", ".mpeg", ".mts", ".wmv"), "video/*")
_ASSOCIATION = "Symbolic_Association"
_SLOTS = ("TIME_SLOT_REF1", "TIME_SLOT_REF2")


def write_elan(recordings: Iterable[Transcribed], folder: ExportFolder) -> None:
    for recording in recordings:
        original = recording.original("elan")
        audio, name = folder.beside_audio(recording, ".eaf", original)
        document = _Document(_parse(original, folder) if original else _new(posixpath.basename(audio)))
        lines = [line for line in recording.lines if not is_in(original, line)]
        placed = [
            own for line in lines if (own := _in_file_time(line, original.offset_ms if original else 0))
        ]
        folder.summary.unplaced_lines += len(lines) - len(placed)
        document.add(placed)
        if original and original.tiers:
            document.set_property(TIERS_PROPERTY, json.dumps(original.tiers))
        etree.indent(document.root, "    ")
        with folder.file(name).open("xb") as file:
            document.root.getroottree().write(file, encoding="UTF-8", xml_declaration=True)


def _parse(original: Original, folder: ExportFolder) -> Element:
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, no_network=True, huge_tree=True)
    try:
        return etree.fromstring(decode(read_blob(folder.blobs, original.digest)).lstrip().encode(), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(
            f"Tiers can't be added to {original.name} ({error}). Save it again in ELAN."
        ) from error


def _new(audio: str) -> Element:
    root = etree.fromstring(_EMPTY)
    root.set("DATE", datetime.now(UTC).isoformat(timespec="seconds"))
    # ELAN writes spaces and letters as they are. The rest would not be a valid URL.
    url = "./" + re.sub(r"[%#\[\]]", lambda own: quote(own[0]), audio)
    kind = _MEDIA_TYPES.get(posixpath.splitext(audio)[1].lower(), "audio/*")
    etree.SubElement(root[0], "MEDIA_DESCRIPTOR", MEDIA_URL=url, MIME_TYPE=kind, RELATIVE_MEDIA_URL=url)
    return root


def _in_file_time(line: Line, offset_ms: int) -> Line | None:
    """ELAN has no negative times, so there is no place for what is said before the offset."""
    if (line.words[0].start_ms if line.words else line.start_ms) < offset_ms:
        return None
    return line.at(max(line.start_ms - offset_ms, 0), line.end_ms - offset_ms)


class _Document:
    """An ELAN file, of which nothing changes but Gleaner's own tiers and properties."""

    def __init__(self, root: Element) -> None:
        self.root = root
        self._header, self._order = self._only("HEADER"), self._only("TIME_ORDER")
        self._times = {slot.get("TIME_SLOT_ID"): slot.get("TIME_VALUE") for slot in self._order}
        self._tiers = {tier.get("TIER_ID"): tier for tier in root.iterfind("TIER")}
        self._marks = TimedMarks.parse(self._property(MARKS_PROPERTY))
        self._slot_ids = (name for number in count(1) if (name := f"ts{number}") not in self._times)
        used = [own.get("ANNOTATION_ID", "") for own in root.iterfind("TIER/ANNOTATION/*")]
        used.append(f"a{self._property('lastUsedAnnotationId').strip()}")
        self._last_id = max((int(own[1:]) for own in used if re.fullmatch(r"a\d+", own)), default=0)

    def add(self, lines: list[Line]) -> None:
        """Put the lines in the place of an earlier export's. What a person made of those stays."""
        there = {
            (*self._span(own), _text(own).strip())
            for tier in self._tiers.values()
            if tier.get("LINGUISTIC_TYPE_REF") in (_MACHINE, _HUMAN)
            for own in tier.iter("ALIGNABLE_ANNOTATION")
            if not self._is_a_models(tier, own)
        }
        lines = [own for own in lines if (own.start_ms, own.end_ms, own.text.strip()) not in there]
        marks, taken = self._clear({(own.start_ms, own.end_ms) for own in lines if own.is_human})
        is_there = covered_by(own[:2] for own in marks)
        lines = [line for line in lines if line.is_human or not is_there(line.start_ms, line.end_ms)]
        slots: list[Element] = []
        for own, lane in in_lanes(lines, taken).items():
            tier = self._tier(own)
            confidences = None if own.kind == HUMAN else self._tier(replace(own, kind="confidence"), tier)
            for line in lane:
                slots += [self._slot(line.start_ms), self._slot(line.end_ms)]
                times = dict(zip(_SLOTS, (slot.get("TIME_SLOT_ID", "") for slot in slots[-2:]), strict=True))
                name = self._annotate(tier, "ALIGNABLE_ANNOTATION", line.text, times)
                if confidences is not None:
                    self._annotate(
                        confidences, "REF_ANNOTATION", f"{line.confidence:.2f}", {"ANNOTATION_REF": name}
                    )
                    marks.append((line.start_ms, line.end_ms, line.mark))
            tier[:] = sorted(tier, key=lambda own: self._span(own[0]))
        self._merge(slots)
        self.set_property("lastUsedAnnotationId", str(self._last_id))
        # Never empty, which would mean that the marks were lost and that no text is known to be a person's.
        self.set_property(MARKS_PROPERTY, str(TimedMarks(marks or [(0, 0, mark_of(""))])))

    def set_property(self, name: str, value: str) -> None:
        found = self._header.find(f"PROPERTY[@NAME='{name}']")
        (etree.SubElement(self._header, "PROPERTY", NAME=name) if found is None else found).text = value

    def _clear(
        self, corrected: set[tuple[int, int]]
    ) -> tuple[list[tuple[int, int, str]], dict[str, list[tuple[int, int]]]]:
        """Remove what is still a model's, or has been corrected since, unless the user built on it.

        Gives the marks of the model's text that stays, and the times that are taken on each tier.
        """
        kinds = {name: tier.get("LINGUISTIC_TYPE_REF") for name, tier in self._tiers.items()}
        confidences = {
            own.get("ANNOTATION_REF"): own
            for name, tier in self._tiers.items()
            if kinds[name] == _CONFIDENCE
            for own in tier.iterfind("ANNOTATION/*")
        }
        ours = set(confidences.values())
        referred = {own.get("ANNOTATION_REF") for own in self.root.iter("REF_ANNOTATION") if own not in ours}
        for link in self.root.iterfind("REF_LINK_SET/*"):
            referred.update(" ".join(link.get(key, "") for key in ("REF1", "REF2", "REFS")).split())
        marks = []
        taken: dict[str, list[tuple[int, int]]] = {}
        freed: set[str | None] = set()
        for name, tier in self._tiers.items():
            is_parent_of = covered_by(
                self._span(own)
                for child in self._tiers.values()
                if child.get("PARENT_REF") == name
                for own in child.iter("ALIGNABLE_ANNOTATION")
            )
            times = taken[name or ""] = []
            for own in list(tier.iter("ALIGNABLE_ANNOTATION")) if kinds[name] in (_MACHINE, _HUMAN) else ():
                span, is_a_models = self._span(own), self._is_a_models(tier, own)
                confidence = confidences.get(own.get("ANNOTATION_ID"))
                names = {part.get("ANNOTATION_ID") for part in (own, confidence) if part is not None}
                if (is_a_models or span in corrected) and not (names & referred or is_parent_of(*span)):
                    freed.update(map(own.get, _SLOTS))
                    _remove(own, confidence)
                    continue
                times.append(span)
                if is_a_models:
                    marks.append((*span, mark_of(_text(own))))
                elif confidence is not None:
                    confidence[0].text = HUMAN
        freed -= {own.get(key) for own in self.root.iter("ALIGNABLE_ANNOTATION") for key in _SLOTS}
        self._order[:] = [slot for slot in self._order if slot.get("TIME_SLOT_ID") not in freed]
        return marks, taken

    def _is_a_models(self, tier: Element, annotation: Element) -> bool:
        text, is_machine = _text(annotation), tier.get("LINGUISTIC_TYPE_REF") == _MACHINE
        return is_machine and (not text.strip() or self._marks.is_a_models(text, *self._span(annotation)))

    def _tier(self, own: OwnTier, parent: Element | None = None) -> Element:
        name, kind = own.name, f"gleaner-{own.kind}"
        while name in self._tiers and not self._is_ours(self._tiers[name], kind, parent):
            name += "+"
        if name not in self._tiers:
            tier = self._tiers[name] = self._insert("TIER", LINGUISTIC_TYPE_REF=kind, TIER_ID=name)
            tier.set("ANNOTATOR", "" if own.kind == HUMAN else "Gleaner")
            if own.speaker:
                tier.set("PARTICIPANT", own.speaker)
            if parent is not None:
                tier.set("PARENT_REF", parent.get("TIER_ID", ""))
            self._declare(kind)
        return self._tiers[name]

    @staticmethod
    def _is_ours(tier: Element, kind: str, parent: Element | None) -> bool:
        parent_name = None if parent is None else parent.get("TIER_ID")
        return (tier.get("LINGUISTIC_TYPE_REF"), tier.get("PARENT_REF")) == (kind, parent_name)

    def _declare(self, kind: str) -> None:
        if self.root.find(f"LINGUISTIC_TYPE[@LINGUISTIC_TYPE_ID='{kind}']") is not None:
            return
        declared = self._insert("LINGUISTIC_TYPE", GRAPHIC_REFERENCES="false", LINGUISTIC_TYPE_ID=kind)
        declared.set("TIME_ALIGNABLE", "false" if kind == _CONFIDENCE else "true")
        if kind == _CONFIDENCE:
            declared.set("CONSTRAINTS", _ASSOCIATION)
            if self.root.find(f"CONSTRAINT[@STEREOTYPE='{_ASSOCIATION}']") is None:
                self._insert(
                    "CONSTRAINT", DESCRIPTION="One for each parent annotation", STEREOTYPE=_ASSOCIATION
                )

    def _annotate(self, tier: Element, tag: str, text: str, attributes: dict[str, str]) -> str:
        self._last_id += 1
        name = f"a{self._last_id}"
        annotation = etree.SubElement(
            etree.SubElement(tier, "ANNOTATION"), tag, {"ANNOTATION_ID": name} | attributes
        )
        etree.SubElement(annotation, "ANNOTATION_VALUE").text = _NOT_XML.sub(" ", text)
        return name

    def _slot(self, time_ms: int) -> Element:
        name = next(self._slot_ids)
        self._times[name] = str(time_ms)
        return etree.Element("TIME_SLOT", TIME_SLOT_ID=name, TIME_VALUE=str(time_ms))

    def _merge(self, slots: list[Element]) -> None:
        """In order of time, without moving the old ones: a slot with no time is known only by its place."""
        waiting = sorted(slots, key=lambda slot: int(slot.get("TIME_VALUE", 0)), reverse=True)
        for old in list(self._order):
            while waiting and int(waiting[-1].get("TIME_VALUE", 0)) < float(old.get("TIME_VALUE") or -1):
                old.addprevious(waiting.pop())
        self._order.extend(reversed(waiting))

    def _span(self, annotation: Element) -> tuple[int, int]:
        start, end = (self._times.get(annotation.get(key)) for key in _SLOTS)
        return round(float(start or end or 0)), round(float(end or start or 0))

    def _property(self, name: str) -> str:
        return self._header.findtext(f"PROPERTY[@NAME='{name}']") or ""

    def _only(self, tag: str) -> Element:
        found = self.root.find(tag)
        return self._insert(tag) if found is None else found

    def _insert(self, tag: str, **attributes: str) -> Element:
        earlier = _ORDER[: _ORDER.index(tag) + 1]
        place = max((number + 1 for number, own in enumerate(self.root) if own.tag in earlier), default=0)
        element = etree.Element(tag, attributes)
        self.root.insert(place, element)
        return element


def _text(annotation: Element) -> str:
    return annotation.findtext("ANNOTATION_VALUE") or ""


def _remove(*annotations: Element | None) -> None:
    for annotation in annotations:
        if annotation is not None:
            tier, wrapper = list(annotation.iterancestors())[1::-1]
            tier.remove(wrapper)
