// The review page: hear, fix, Enter, next.

import { ask } from "./api.js";
import { duration, element, shade } from "./dom.js";
import { Editor } from "./editor.js";
import { Queue } from "./queue.js";
import { audio, play, timeIn } from "./sound.js";
import "./wave.js";

const SLOW = 0.65;
const WORD_MARGIN_SECONDS = 0.12;
const REASONS = {
  doubtful: "The model is unsure",
  "rare-phones": "Rare sounds",
  "unseen-words": "New words",
  "new-speaker": "A little-heard speaker",
  audit: "A spot check, drawn by lot",
  calibration: "Drawn by lot, to measure the model",
  variety: "Chosen for variety",
};
const MARKS = { "not-speech": "Not speech", "other-language": "Another language" };

// On a Mac, Option types the very letters that linguists need.
const IS_APPLE = /Mac|iPad/.test(navigator.platform);
const [MODIFIER, MODIFIER_NAME] = IS_APPLE ? ["ctrlKey", "⌃"] : ["altKey", "Alt+"];

const $ = (id) => document.getElementById(id);
const [page, wave, box] = [$("review"), $("wave"), $("text")];
const buttons = (name) => page.querySelectorAll(`[data-do=${name}]`);
const focusText = () => box.focus({ preventScroll: true });
const isOn = (name) => buttons(name)[0].ariaPressed === "true";

// Browsers that share a key are told apart by this name, and so get different lines.
$("reviewer").value = localStorage.reviewer ||= `Reviewer ${Math.floor(1000 + 9000 * Math.random())}`;
const only = Number(new URLSearchParams(location.search).get("line"));
const queue = new Queue(page.dataset.project, localStorage.reviewer, only, show);
const editor = new Editor(box, $("shading"), $("alternatives"), hearWord);
let item;

function show() {
  const first = queue.items[0];
  if (only && queue.done.length && !queue.fetches) return leave();
  page.dataset.state = first ? "ready" : queue.fetches ? "loading" : queue.failure ? "failed" : "done";
  $("failure").textContent = queue.failure;
  const saved = queue.done.filter(({ isSkip }) => !isSkip).map(({ item: { draft } }) => draft.end - draft.start);
  const seconds = duration(saved.reduce((sum, own) => sum + own, 0));
  $("tally").textContent = saved.length ? `${saved.length} ${saved.length > 1 ? "lines" : "line"} done · ${seconds} of audio` : "";
  for (const button of buttons("undo")) button.disabled = !queue.done.length;
  if (first !== item) present(first);
  if (item) showFault(item.fault);
}

function present(next) {
  audio.pause();
  if (!(item = next)) return;
  const { line, draft } = item;
  const reasons = [...line.merits, line.purpose].map((name) => REASONS[name]);
  reasons.push(MARKS[line.mark] ?? (line.origin === "human" && "Transcribed by a person"));
  reasons.push(line.words.length && !line.calibrated && "Uncalibrated confidence");
  $("purpose").replaceChildren(...reasons.filter(Boolean).map((text) => element("span", { className: "tag" }, text)));
  $("audio").textContent = line.audio;
  $("speaker").value = draft.speaker;
  item.isTouched = false;
  editor.load(draft.text, line.words);
  focusText();
  showBounds(); // Not when the audio arrives, since a time may be half typed by then.
  showAudio(item);
  item.alternatives.then((found) => item === next && editor.setAlternatives(found));
  showHistory(item);
}

async function showAudio(own) {
  const loading = own.prepare();
  wave.bound(own.draft.start, own.draft.end);
  if (!own.clip) {
    wave.show(null);
    await loading;
    if (item !== own) return;
  }
  const words = own.line.words.map(({ word, confidence, start, end }) => ({ text: word, shade: shade(confidence), start, end }));
  wave.show(own.clip, words, own.audioFault);
  wave.bound(own.draft.start, own.draft.end);
  hearLine();
}

function showBounds() {
  const { start, end } = item.draft;
  [$("start").value, $("end").value] = [start.toFixed(2), end.toFixed(2)];
  wave.bound(start, end);
}

function showFault(message) {
  if ($("fault").textContent !== message) $("fault").textContent = message;
  $("fault").hidden = !message;
}

async function showHistory(own) {
  $("past").hidden = true;
  if (own.line.origin !== "human" && !own.line.mark) return;
  const { items } = await ask("GET", `${own.url}/history`).catch(() => ({ items: [] }));
  if (item !== own) return;
  const rows = items.reverse().map(({ action, text, mark, reviewer, author, created_at }) => {
    const who = reviewer ?? author;
    const source = [action, ...(who ? [" by ", element("bdi", {}, who)] : []), ` · ${new Date(created_at).toLocaleString()}`];
    const said = element("p", { className: "text", dir: "auto" }, MARKS[mark] ?? text ?? "");
    return element("li", {}, element("div", {}, said, element("p", { className: "source" }, ...source)));
  });
  $("past").querySelector("ul").replaceChildren(...rows);
  $("past").hidden = !rows.length;
  buttons("revert")[0].hidden = !items.some(({ action, is_undone }) => ["corrected", "marked"].includes(action) && !is_undone);
}

function hearLine(from = item.draft.start) {
  if (item.clip) play(item.clip, from, from < item.draft.end ? item.draft.end : Infinity, isOn("loop"));
}

function hearWord(index) {
  const { start, end } = item.line.words[index];
  if (item.clip) play(item.clip, start - WORD_MARGIN_SECONDS, end + WORD_MARGIN_SECONDS, isOn("loop"));
}

/** The margin moves with the bounds, so an edge can be dragged any distance in steps. */
async function move(start, end) {
  const own = item;
  if (!(0 <= start && start < end)) return showBounds();
  Object.assign(own.draft, { start, end });
  showBounds();
  own.loading = null;
  await own.prepare();
  if (item === own && own.draft.start === start && own.draft.end === end) showAudio(own);
}

function save() {
  const { line, draft } = item;
  const text = draft.text.replace(/\s+/g, " ").trim();
  if (!text) return showFault((item.fault = "Type what you hear. If nobody speaks, choose Not speech."));
  const change = { text };
  if (draft.speaker.trim() !== (line.speaker ?? "")) change.speaker = draft.speaker.trim();
  if (draft.start !== line.start || draft.end !== line.end) Object.assign(change, { start: draft.start, end: draft.end });
  finish(change);
}

function finish(change) {
  if (only && !change) leave();
  else if (item) queue.finish(change);
}

/** A line that was opened from a list leads back to it. */
function leave() {
  if (history.length > 1 && document.referrer) history.back();
  else location.search = "";
}

function toggle(name) {
  buttons(name)[0].ariaPressed = String(!isOn(name));
  audio.loop = isOn("loop");
  audio.playbackRate = audio.defaultPlaybackRate = isOn("slow") ? SLOW : 1;
  if (item && audio.paused && isOn(name)) hearLine();
}

const ACTIONS = {
  play: () => item && (timeIn(item.clip) !== null ? audio.pause() : showAudio(item)),
  loop: () => toggle("loop"),
  slow: () => toggle("slow"),
  skip: () => finish(),
  undo: () => queue.undo(),
  noise: () => finish({ mark: "not-speech" }),
  foreign: () => finish({ mark: "other-language" }),
  revert: () => queue.revert(),
  retry: () => queue.topUp(),
};

/** Buttons by their key, which each shows. The first ten characters take the digits, and the next Shift too. */
const shortcuts = new Map();
for (const button of page.querySelectorAll("[data-do]")) {
  const { do: name, key } = button.dataset;
  button.onclick = () => {
    ACTIONS[name]();
    focusText();
  };
  if (["loop", "slow"].includes(name)) button.ariaPressed = "false";
  if (key) bind(button, key, key === "Escape" ? "Esc" : MODIFIER_NAME + key.toUpperCase());
}
[...$("characters").children].slice(0, 20).forEach((button, index) => {
  const key = `${index < 10 ? "" : "⇧"}${(index + 1) % 10}`;
  bind(button, key, MODIFIER_NAME + key);
});

function bind(button, key, label) {
  shortcuts.set(key, button);
  button.querySelector("kbd").textContent = label;
  button.ariaKeyShortcuts = label.replace("⌃", "Control+").replace("⇧", "Shift+").replace("Esc", "Escape");
}

/** Digits, and letters on a keyboard of another script, are known by their place. */
function shortcutOf(event) {
  if (event.key === "Escape") return event.key;
  if (!event[MODIFIER] || (event.altKey && event.ctrlKey) || event.metaKey) return null; // Both are AltGr.
  if (event.code.startsWith("Digit")) return (event.shiftKey ? "⇧" : "") + event.code.at(-1);
  return (/^[a-z]$/i.test(event.key) ? event.key : event.code.replace("Key", "")).toLowerCase();
}

document.addEventListener("keydown", (event) => {
  if (event.isComposing || event.keyCode === 229) return; // An input method has the key.
  const button = shortcuts.get(shortcutOf(event));
  const isSaving = event.key === "Enter" && event.target === box;
  if (button || isSaving) event.preventDefault();
  if (event.repeat) return; // A key that is held down must not confirm a row of lines unheard.
  if (isSaving) save();
  else button?.click();
});

page.querySelector("form").onsubmit = (event) => {
  event.preventDefault();
  save();
};
box.addEventListener("input", () => {
  item.draft.text = box.value;
  item.isTouched = true;
  if (!item.isUnsaved) showFault((item.fault = ""));
});
$("speaker").oninput = () => (item.draft.speaker = $("speaker").value);
$("start").onchange = () => move($("start").valueAsNumber, item.draft.end);
$("end").onchange = () => move(item.draft.start, $("end").valueAsNumber);
$("reviewer").onchange = ({ target }) => {
  target.value = queue.reviewer = localStorage.reviewer = target.value.trim() || queue.reviewer;
};
wave.addEventListener("move", ({ detail }) => move(...detail.map((time) => Math.round(1000 * time) / 1000)));
wave.addEventListener("pick", ({ detail: { word, time } }) => {
  focusText();
  if (word < 0) return hearLine(time);
  editor.select(word);
  hearWord(word);
});
addEventListener("beforeunload", (event) => {
  if (queue.unsent || queue.items.some(({ isUnsaved }) => isUnsaved)) event.preventDefault();
});
for (const name of ["play", "pause"]) {
  audio.addEventListener(name, () => (buttons("play")[0].ariaPressed = String(!audio.paused)));
}

queue.topUp();
