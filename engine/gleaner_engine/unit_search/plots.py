"""The plots of a unit search, drawn as SVG from its report. It imports nothing that is slow to load."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

Row = Mapping[str, Any]

TITLES = {
    "topologies.svg": "Phone recognition by topology",
    "confusions.svg": "Which units are taken for which",
    "snr.svg": "Signal-to-noise ratio by length of recording",
}
_BLUE, _ORANGE, _GRID, _INK = "#0b5cad", "#c2570c", "#dddddd", "#222222"
_MOST_UNITS, _MOST_DOTS, _LENGTH_BINS = 60, 1000, 12
_WIDTH, _ROW, _CELL = 760, 22, 16


def plots(report: Row) -> dict[str, str]:
    """By file name. Another recipe's report has none."""
    if "unit_search" not in report:
        return {}
    search = report["unit_search"]
    drawn = (_topologies(search["designs"]), _confusions(search["confusions"]), _snr(report["snr"]))
    return {name: canvas.svg(title) for (name, title), canvas in zip(TITLES.items(), drawn, strict=True)}


class _Canvas:
    def __init__(self, width: float, height: float, description: str) -> None:
        self._width, self._description = width, description
        size = {"width": f"{width:g}", "height": f"{height:g}", "viewBox": f"0 0 {width:g} {height:g}"}
        font = {"font-family": "sans-serif", "font-size": "12"}
        self._root = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "role": "img"} | size | font)
        self._title = SubElement(self._root, "title")
        SubElement(self._root, "desc").text = description
        self.add("rect", width=width, height=height, fill="white")

    def add(self, tag: str, **attributes: float | str) -> Element:
        written = {
            name.replace("_", "-"): value if isinstance(value, str) else f"{value:.4g}"
            for name, value in attributes.items()
        }
        return SubElement(self._root, tag, written)

    def text(self, x: float, y: float, words: str, anchor: str = "start", **more: float | str) -> None:
        printable = "".join(own if own.isprintable() else "\ufffd" for own in words)  # XML has no controls.
        self.add("text", x=x, y=y, text_anchor=anchor, **{"fill": _INK} | more).text = printable

    def legend(self, x: float, names: Sequence[str]) -> None:
        for place, (name, colour) in enumerate(zip(names, (_BLUE, _ORANGE), strict=True)):
            self.add("circle", cx=x + 110 * place, cy=62, r=5, fill=colour)
            self.text(x + 110 * place + 10, 66, name)

    def svg(self, title: str) -> str:
        self._title.text = title
        self.text(self._width / 2, 22, title, "middle", font_size=15, font_weight="bold")
        self.text(self._width / 2, 42, self._description, "middle")
        return tostring(self._root, encoding="unicode")


@dataclass(frozen=True)
class _Axis:
    """From values to pixels, with round ticks around the values."""

    ticks: list[float]
    start: float
    end: float

    @classmethod
    def around(cls, values: Sequence[float], start: float, end: float) -> "_Axis":
        low, high = min(values, default=0), max(values, default=0)
        least = max(high - low, 1) / 8
        power = 10 ** math.floor(math.log10(least))
        step = next(own * power for own in (1, 2, 5, 10) if own * power >= least)
        return cls(
            [step * own for own in range(math.floor(low / step), math.floor(high / step) + 2)], start, end
        )

    def at(self, value: float) -> float:
        return self.start + (self.end - self.start) * (value - self.ticks[0]) / (
            self.ticks[-1] - self.ticks[0]
        )

    def draw_across(self, canvas: _Canvas, top: float, bottom: float, label: str) -> None:
        for tick in self.ticks:
            canvas.add("line", x1=self.at(tick), x2=self.at(tick), y1=top, y2=bottom, stroke=_GRID)
            canvas.text(self.at(tick), bottom + 16, f"{tick:g}", "middle")
        canvas.text((self.start + self.end) / 2, bottom + 36, label, "middle")


def _topologies(designs: Sequence[Row]) -> _Canvas:
    top, left = 80, 30 + 6.5 * max((len(row["name"]) for row in designs), default=0)
    bottom = top + _ROW * len(designs)
    canvas = _Canvas(
        _WIDTH, bottom + 50, "Each design at its best size and penalty, on the folds that all ran."
    )
    axis = _Axis.around([row[name] for row in designs for name in ("accuracy", "correct")], left, _WIDTH - 30)
    axis.draw_across(canvas, top, bottom, "Percent of phones")
    canvas.legend(left, ["Accuracy", "Correct"])
    for place, row in enumerate(designs):
        y = top + _ROW * (place + 0.5)
        canvas.text(left - 10, y + 4, row["name"], "end")
        canvas.add("line", x1=left, x2=axis.at(row["correct"]), y1=y, y2=y, stroke=_GRID)
        canvas.add("circle", cx=axis.at(row["correct"]), cy=y, r=3.5, fill=_ORANGE)
        canvas.add("circle", cx=axis.at(row["accuracy"]), cy=y, r=5, fill=_BLUE)
    return canvas


def _confusions(confusions: Sequence[tuple[str, str, int]]) -> _Canvas:
    totals: Counter[str] = Counter()
    for said, _, count in confusions:
        totals[said] += count
    units = [*sorted(unit for unit, _ in totals.most_common(_MOST_UNITS) if unit), ""]
    places = {unit: _CELL * place for place, unit in enumerate(units)}
    side, top = _CELL * len(units), 90
    left = (width := max(side + 120, 560)) / 2 - side / 2
    canvas = _Canvas(
        width, top + side + 20, "Rows were said, and columns heard. Darker is more of the row. ∅ is nothing."
    )
    for unit, place in places.items():
        x = left + place + _CELL / 2 + 4 * (len(unit) > 1)
        turned = {"transform": f"rotate(-90 {x:g} {top - 6})"} if len(unit) > 1 else {}
        canvas.text(x, top - 6, unit or "∅", "start" if turned else "middle", **turned)
        canvas.text(left - 6, top + place + 12, unit or "∅", "end")
    for said, heard, count in confusions:
        if said in places and heard in places:
            where = {"x": left + places[heard], "y": top + places[said], "width": _CELL, "height": _CELL}
            colour = _BLUE if said == heard else _ORANGE
            canvas.add("rect", **where, fill=colour, fill_opacity=(count / totals[said]) ** 0.7)
    canvas.add("rect", x=left, y=top, width=side, height=side, fill="none", stroke=_GRID)
    return canvas


def _snr(recordings: Sequence[Row]) -> _Canvas:
    rows = [row for row in recordings if row["nist_db"] is not None]
    top, bottom, left, right = 80, 400, 70, _WIDTH - 30
    canvas = _Canvas(
        _WIDTH, bottom + 50, "A dot for each recording, or for a sample. Lines join the medians."
    )
    across = _Axis.around([row["seconds"] for row in rows], left, right)
    up = _Axis.around([row[name] for row in rows for name in ("nist_db", "wada_db")], bottom, top)
    across.draw_across(canvas, top, bottom, "Seconds")
    for tick in up.ticks:
        canvas.add("line", x1=left, x2=right, y1=up.at(tick), y2=up.at(tick), stroke=_GRID)
        canvas.text(left - 8, up.at(tick) + 4, f"{tick:g} dB", "end")
    canvas.legend(left, ["NIST", "WADA"])
    series = {"nist_db": _BLUE, "wada_db": _ORANGE}
    for row in rows[:: 1 + len(rows) // _MOST_DOTS]:
        for name, colour in series.items():
            canvas.add(
                "circle", cx=across.at(row["seconds"]), cy=up.at(row[name]), r=2, fill=colour, opacity=0.3
            )
    for name, colour in series.items():
        points = " ".join(f"{across.at(x):.1f},{up.at(y):.1f}" for x, y in _medians(rows, name))
        canvas.add("polyline", points=points, fill="none", stroke=colour, stroke_width=2.5)
    return canvas


def _medians(rows: Sequence[Row], name: str) -> Iterator[tuple[float, float]]:
    """Of length and ratio, in bins that hold equally many recordings."""
    bins = defaultdict(list)
    for place, row in enumerate(sorted(rows, key=lambda row: row["seconds"])):
        bins[place * _LENGTH_BINS // len(rows)].append(row)
    for own in bins.values():
        yield median(row["seconds"] for row in own), median(row[name] for row in own)
