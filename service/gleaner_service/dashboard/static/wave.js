// <sound-wave>: a clip's waveform, with its words shaded by confidence and, if asked, edges to drag.
//
// It sends `pick` with the index of a word that was clicked, or with only a time, and `move` with new bounds.

import { element } from "./dom.js";
import { audio, timeIn } from "./sound.js";

const PIXELS_A_BAR = 4;
const SHORTEST_SECONDS = 0.1;

function drawn(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

customElements.define("sound-wave", class extends HTMLElement {
  connectedCallback() {
    this.ariaHidden = "true"; // The text has the same words, and the bounds have fields.
    this.onclick = (event) => {
      if (!this.clip || event.target.matches(".edge")) return;
      const word = this.spans.indexOf(event.target.closest(".span"));
      this.dispatchEvent(new CustomEvent("pick", { detail: { word, time: this.timeAt(event) } }));
    };
  }

  /** With no clip it waits, or says why there is none. A word is {text, start, end, shade}. */
  show(clip, words = [], fault = "") {
    this.clip = clip;
    this.edges = null;
    if (!clip) return this.replaceChildren(...(fault ? [element("p", {}, fault)] : []));
    this.spans = words.map(({ text, start, end, shade }) =>
      this.placed(element("div", { className: `span ${shade}`, title: text }, element("bdi", {}, text)), start, end),
    );
    this.head = element("div", { className: "head", hidden: true });
    this.replaceChildren(...this.spans, this.bars(words), this.head);
  }

  bars(words) {
    const { clip } = this;
    const count = Math.round((this.clientWidth || 800) / PIXELS_A_BAR);
    const step = (clip.end - clip.start) / count;
    const paths = {};
    for (let bar = 0; bar < count; bar++) {
      const time = clip.start + (bar + 0.5) * step;
      const word = words.find(({ start, end }) => start <= time && time < end);
      const height = Math.max(0.92 * clip.level(time - step / 2, time + step / 2) ** 0.7, 0.02);
      const kind = word ? `word ${word.shade}` : words.length ? "" : "word";
      paths[kind] = `${paths[kind] ?? ""}M${bar + 0.5},${-height.toFixed(3)}V${height.toFixed(3)}`;
    }
    const picture = drawn("svg", { viewBox: `0 -1 ${count} 2`, preserveAspectRatio: "none" });
    picture.append(...Object.entries(paths).map(([kind, d]) => drawn("path", { class: kind, d })));
    return picture;
  }

  bound(start, end) {
    if (!this.clip) return;
    if (!this.edges) {
      this.outsides = [0, 1].map(() => element("div", { className: "outside" }));
      this.edges = [0, 1].map((side) => this.edge(side));
      this.append(...this.outsides, ...this.edges);
    }
    this.bounds = [start, end];
    this.placed(this.outsides[0], this.clip.start, start);
    this.placed(this.outsides[1], end, this.clip.end);
    this.edges.forEach((edge, side) => this.placed(edge, this.bounds[side]));
  }

  edge(side) {
    const edge = element("div", { className: "edge" });
    edge.onpointerdown = (event) => {
      event.preventDefault(); // The caret stays in the text.
      edge.setPointerCapture(event.pointerId);
    };
    edge.onpointermove = (event) => {
      if (!edge.hasPointerCapture(event.pointerId)) return;
      const [[start, end], time] = [this.bounds, this.timeAt(event)];
      if (side) this.bound(start, Math.max(time, start + SHORTEST_SECONDS));
      else this.bound(Math.min(time, end - SHORTEST_SECONDS), end);
    };
    edge.onlostpointercapture = () => this.dispatchEvent(new CustomEvent("move", { detail: this.bounds }));
    return edge;
  }

  placed(part, start, end) {
    const share = (time) => 100 * Math.min(Math.max((time - this.clip.start) / (this.clip.end - this.clip.start), 0), 1);
    part.style.left = `${share(start)}%`;
    if (end !== undefined) part.style.width = `${share(end) - share(start)}%`;
    return part;
  }

  timeAt({ clientX }) {
    const { left, width } = this.getBoundingClientRect();
    return this.clip.start + Math.min(Math.max((clientX - left) / width, 0), 1) * (this.clip.end - this.clip.start);
  }

  follow() {
    if (!this.clip) return;
    const time = timeIn(this.clip);
    this.head.hidden = time === null;
    if (time !== null) this.placed(this.head, time);
  }
});

let frame;

function followPlayer() {
  cancelAnimationFrame(frame);
  for (const wave of document.querySelectorAll("sound-wave")) wave.follow();
  if (!audio.paused) frame = requestAnimationFrame(followPlayer);
}

audio.addEventListener("play", followPlayer);
