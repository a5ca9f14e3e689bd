// <error-slider>: what is kept at each error. The whole curve comes with the page, so it answers at once.

import { ask } from "./api.js";
import { duration, notify, percent } from "./dom.js";

customElements.define("error-slider", class extends HTMLElement {
  connectedCallback() {
    this.curve = JSON.parse(this.dataset.curve);
    this.range = this.querySelector("[type=range]");
    this.keep = this.querySelector("[data-keep]");
    this.range.oninput = () => {
      this.querySelector("[name=max_error]").value = this.point.max_error;
      this.show();
    };
    this.keep?.addEventListener("click", () => this.allow().catch((error) => notify(error.message)));
    this.show();
  }

  get point() {
    return this.curve.items[this.range.value - 1];
  }

  show() {
    const say = (name, text) => (this.querySelector(`[data-show=${name}]`).textContent = text);
    const { point, curve, range } = this;
    say("error", percent(point.max_error));
    for (const level of ["lines", "words"]) say(level, duration(3600 * point[level].hours));
    say("share", `${percent(point.lines.hours / (curve.pool_hours || 1))} of the audio`);
    say("count", `${point.words.words.toLocaleString("en")} words`);
    range.ariaValueText = `${percent(point.max_error)} error keeps ${duration(3600 * point.lines.hours)} of lines`;
    for (const end of ["x1", "x2"]) this.querySelector("line").setAttribute(end, range.value);
    if (this.keep) this.keep.disabled = percent(point.max_error) === percent(curve.max_error);
  }

  async allow() {
    const { max_error } = await ask("PUT", this.keep.dataset.keep, { max_error: this.point.max_error });
    this.curve.max_error = max_error;
    this.show();
    this.range.focus();
    notify(`Exports and rounds now allow ${percent(max_error)} error.`);
  }
});
