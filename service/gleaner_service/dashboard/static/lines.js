// <spoken-line>: a line in a list. One at a time is open, with its waveform and why it is or isn't selected.

import { ask } from "./api.js";
import { element, shade } from "./dom.js";
import { Clip, audio, play, timeIn } from "./sound.js";
import "./wave.js";

const LONGEST_SECONDS = 120; // Of a recording that no round has cut up yet.
const WORD_MARGIN_SECONDS = 0.04;

const timesOf = ({ dataset }) => ({ start: Number(dataset.start), end: Number(dataset.end) });
let opened;

customElements.define("spoken-line", class extends HTMLElement {
  connectedCallback() {
    this.words = [...this.querySelectorAll("[data-start]")];
    for (const word of this.querySelectorAll("[data-confidence]")) word.classList.add(shade(word.dataset.confidence));
    this.onclick = ({ target }) => {
      const word = this.words.indexOf(target.closest("[data-start]"));
      if (word >= 0) this.hear(word);
      else if (target.closest(".play")) timeIn(this.clip) === null ? this.hear() : audio.pause();
      else if (!target.closest("a, .detail") && getSelection().isCollapsed) this.open();
    };
    this.onkeydown = (event) => {
      if (!event.target.matches(".word") || ![" ", "Enter"].includes(event.key)) return;
      event.preventDefault();
      event.target.click();
    };
    if (this.matches("[data-open-first] > :first-child > *")) this.open();
  }

  disconnectedCallback() {
    if (opened === this) this.close();
  }

  open() {
    if (opened === this) return this.loading;
    opened?.close();
    opened = this;
    this.wave = element("sound-wave");
    this.wave.addEventListener("pick", ({ detail: { word, time } }) => this.hear(word, time));
    this.why = element("p", { className: "why", ariaLive: "polite" });
    this.append(element("div", { className: "detail" }, this.wave, this.why));
    this.setOpen(true);
    this.explain();
    return (this.loading = this.load(this.wave));
  }

  close() {
    audio.pause();
    this.querySelector(".detail").remove();
    this.setOpen(false);
    opened = this.clip = null;
  }

  /** Only the open line's words are stops for the Tab key. */
  setOpen(isOpen) {
    this.classList.toggle("open", isOpen);
    this.classList.remove("playing");
    for (const word of this.querySelectorAll(".word")) {
      Object.assign(word, { tabIndex: isOpen ? 0 : -1, role: isOpen ? "button" : null });
      word.classList.remove("heard");
    }
  }

  async load(wave) {
    const { start, end } = timesOf(this);
    const words = this.words.map((word) => ({
      ...timesOf(word),
      text: word.dataset.label ?? word.textContent,
      shade: shade(word.dataset.confidence ?? 0.5),
    }));
    try {
      const clip = await Clip.fetch(this.dataset.clips, this.dataset.channel, start, Math.min(end, start + LONGEST_SECONDS));
      if (wave.isConnected) wave.show((this.clip = clip), words);
    } catch (error) {
      wave.show(null, [], error.message);
    }
  }

  /** A word by its index, or else the line from a time. */
  async hear(index = -1, from = 0) {
    await this.open();
    if (!this.clip) return;
    this.words.forEach((word, own) => word.classList.toggle("heard", own === index));
    this.explain(index);
    if (index < 0) return play(this.clip, from, Infinity);
    const { start, end } = timesOf(this.words[index]);
    play(this.clip, start - WORD_MARGIN_SECONDS, end + WORD_MARGIN_SECONDS);
  }

  async explain(index = -1) {
    if (!this.dataset.why) return;
    try {
      const { line, words } = await (this.explanation ??= ask("GET", this.dataset.why));
      const verdict = words[index] ?? line;
      const subject = verdict === line ? "This line" : element("bdi", {}, verdict.text);
      this.why.replaceChildren(element("strong", {}, subject, ": "), `${verdict.why} ${verdict.why_trained}`);
    } catch (error) {
      this.explanation = null;
      this.why.textContent = error.message;
    }
  }
});

for (const name of ["play", "pause"]) {
  audio.addEventListener(name, () => opened?.classList.toggle("playing", timeIn(opened.clip) !== null));
}
