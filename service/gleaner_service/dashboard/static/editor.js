// The reviewer's text box: the model's words stay shaded while the text is edited, and offer their alternatives.

import { element, percent, shade, type } from "./dom.js";

const MOST_ALTERNATIVES = 6;

/** For each typed word, the index of the model's word that it still is, or -1: their longest common run. */
function matches(typed, heard) {
  const common = Array.from({ length: typed.length + 1 }, () => new Uint16Array(heard.length + 1));
  for (let t = typed.length; t--; ) {
    for (let h = heard.length; h--; ) {
      common[t][h] = typed[t] === heard[h] ? common[t + 1][h + 1] + 1 : Math.max(common[t + 1][h], common[t][h + 1]);
    }
  }
  let h = 0;
  return typed.map((word, t) => {
    while (h < heard.length && word !== heard[h] && common[t][h + 1] >= common[t + 1][h]) h++;
    return word === heard[h] ? h++ : -1;
  });
}

export class Editor {
  words = [];
  tokens = [];
  alternatives = [];
  offered = [];

  /** `hear` plays one of the model's words. */
  constructor(box, shading, offers, hear) {
    Object.assign(this, { box, shading, offers, hear });
    box.addEventListener("input", () => this.draw());
    box.addEventListener("keydown", (event) => this.onKey(event));
    document.addEventListener("selectionchange", () => this.offer());
  }

  load(text, words) {
    Object.assign(this, { words, alternatives: [] });
    this.box.value = text;
    this.box.setSelectionRange(text.length, text.length);
    this.draw();
  }

  setAlternatives(alternatives) {
    this.alternatives = alternatives;
    this.offer();
  }

  draw() {
    const text = this.box.value;
    const found = [...text.matchAll(/\S+/g)];
    const indices = matches(found.map(([word]) => word), this.words.map(({ word }) => word));
    this.tokens = found.map(({ 0: word, index: start }, own) => ({
      start,
      end: start + word.length,
      index: indices[own],
      shade: shade(this.words[indices[own]]?.confidence ?? 1),
    }));
    const pieces = this.tokens.flatMap(({ start, end, shade }, own) => [
      text.slice(this.tokens[own - 1]?.end ?? 0, start),
      element("span", { className: `word ${shade}` }, text.slice(start, end)),
    ]);
    this.shading.replaceChildren(...pieces, `${text.slice(this.tokens.at(-1)?.end ?? 0)}\u200b`);
    this.offer();
  }

  get current() {
    const { selectionStart, selectionEnd } = this.box;
    return this.tokens.find(({ start, end }) => start <= selectionStart && selectionEnd <= end);
  }

  get isWordSelected() {
    return this.current?.start === this.box.selectionStart && this.current.end === this.box.selectionEnd;
  }

  /** The stretch of the text that an alternative would replace, if the words that it rivals are untouched. */
  stretchOf({ first, count }) {
    const at = this.tokens.findIndex(({ index }) => index === first);
    const run = at < 0 ? [] : this.tokens.slice(at, at + count);
    const isWhole = count && run.length === count && run.every(({ index }, own) => index === first + own);
    return isWhole ? [run[0].start, run.at(-1).end] : null;
  }

  offer() {
    const index = this.current?.index ?? -1;
    const offered = this.alternatives
      .filter((own) => own.first <= index && index < own.first + own.count && this.stretchOf(own))
      .slice(0, MOST_ALTERNATIVES);
    const state = JSON.stringify([offered, this.isWordSelected, this.hint]);
    if (state === this.offerState) return; // A button must outlast the click on it.
    Object.assign(this, { offered, offerState: state });
    const buttons = offered.map((own, number) => {
      const label = own.text ? element("bdi", { className: "text" }, own.text) : element("em", {}, "leave out");
      const key = element("kbd", { ariaHidden: "true" }, this.isWordSelected ? `${number + 1}` : "");
      const title = `${percent(own.probability)} likely`;
      return element("button", { type: "button", title, onclick: () => this.take(own) }, key, label);
    });
    this.offers.replaceChildren(element("span", {}, offered.length ? "Or" : this.hint), ...buttons);
  }

  get hint() {
    if (this.isWordSelected && this.current.index >= 0) return "The model heard nothing else here.";
    return this.tokens.some(({ shade }) => shade !== "sure") ? "Pick a shaded word to see what else it may be." : "";
  }

  take(alternative) {
    let [start, end] = this.stretchOf(alternative);
    // A word that is left out takes one of its spaces with it.
    if (!alternative.text && this.box.value[end] === " ") end++;
    else if (!alternative.text) start = Math.max(start - 1, 0);
    this.box.setSelectionRange(start, end);
    type(this.box, alternative.text);
  }

  /** Select one of the model's words, if it is still in the text. */
  select(index) {
    const token = this.tokens.find((own) => own.index === index);
    if (token) this.box.setSelectionRange(token.start, token.end);
    this.offer();
  }

  onKey(event) {
    if (event.isComposing || event.altKey || event.ctrlKey || event.metaKey) return;
    const chosen = this.isWordSelected && /^[1-9]$/.test(event.key) && this.offered[event.key - 1];
    const doubted = this.tokens.filter(({ shade }) => shade !== "sure");
    const { selectionStart, selectionEnd } = this.box;
    const next = !event.shiftKey && {
      ArrowDown: doubted.find(({ start }) => start >= selectionEnd) ?? doubted[0],
      ArrowUp: doubted.findLast(({ end }) => end <= selectionStart) ?? doubted.at(-1),
    }[event.key];
    if (!chosen && !next) return;
    event.preventDefault();
    if (chosen) return this.take(chosen);
    this.select(next.index);
    this.hear(next.index);
  }
}
