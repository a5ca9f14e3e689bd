// Forms, declared in the templates.
//
// `data-api="POST /v1/…"` sends the fields as JSON, over any `data-body`, after any `data-confirm`. Then it
// goes to `data-then`, or shows `data-reveal`, or says `data-done`; `{a.b}` in those is from the answer.
// A button's `data-parameters` are added to a round's.
// `data-filters` puts the fields in the page's address. `data-when="name=a|b"` shows a part only then.

import { ask } from "./api.js";
import { notify, showFault, type } from "./dom.js";
import { refresh } from "./live.js";

const linesOf = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);

/** By `fields.py`'s kinds. The server reads numbers from strings. */
const READERS = {
  choice: JSON.parse,
  json: (text) => (text.trim() ? JSON.parse(text) : null),
  number: (text) => text || null,
  lines: linesOf,
  pairs: (text) => Object.fromEntries(linesOf(text).map(pair)),
};

function pair(line) {
  const found = line.match(/^(.+?)\s+=(?:\s+|$)(.*)$/) ?? line.match(/^(.+?)\s*[=\t]\s*(.*)$/);
  if (!found) throw new Error(`“${line}” needs an = between its two sides.`);
  return found.slice(1);
}

function bodyOf(form, button) {
  const body = JSON.parse(form.dataset.body ?? "{}");
  for (const control of form.querySelectorAll("[name]:enabled")) {
    const { kind, default: usual, entry, needed } = control.dataset;
    if (needed && !form.querySelector(`[name="${control.name}"]:checked`)) throw new Error(needed);
    if (control.value === usual || (/checkbox|radio/.test(control.type) && !control.checked)) continue;
    const path = control.name.split(".");
    const name = path.pop();
    const parent = path.reduce((own, step) => (own[step] ??= {}), body);
    const value = READERS[kind] ? READERS[kind](control.value) : control.value;
    if (kind === "ticked") (parent[name] ??= []).push(value);
    else if (entry) parent[name] = { ...parent[name], [entry]: value };
    else parent[name] = value;
  }
  if (button?.dataset.parameters) body.parameters = { ...body.parameters, ...JSON.parse(button.dataset.parameters) };
  return body;
}

function filled(template, answer, escape = String) {
  return template.replace(/{(.+?)}/g, (_, path) => escape(path.split(".").reduce((own, step) => own[step], answer)));
}

async function send(form, button) {
  const { api, confirm: question, then, reveal, done } = form.dataset;
  if (form.ariaBusy || (question && !confirm(question))) return;
  const [method, url] = api.split(" ");
  const isLoneButton = form.elements.length === 1;
  form.ariaBusy = "true";
  showFault(form);
  try {
    const answer = await ask(method, url, method === "DELETE" ? null : bodyOf(form, button));
    if (then) return location.assign(filled(then, answer, encodeURIComponent));
    if (reveal) {
      const box = form.querySelector(".reveal input");
      box.value = filled(reveal, { ...answer, origin: location.origin });
      box.parentElement.hidden = false;
      box.select();
    }
    if (done) notify(done);
    await refresh();
  } catch (error) {
    if (isLoneButton) notify(error.message);
    else showFault(form, error.message);
  }
  form.ariaBusy = null;
}

function filter(form) {
  const given = [...new FormData(form)].filter(([, value]) => value.trim());
  history.replaceState(null, "", `?${new URLSearchParams(given)}`);
  refresh();
}

function showWhatApplies(form) {
  for (const part of form.querySelectorAll("[data-when]")) {
    const [name, values] = part.dataset.when.split("=");
    part.hidden = part.disabled = !values.split("|").includes(form.elements[name].value);
  }
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  const handle = form.dataset.api ? send : "filters" in form.dataset && filter;
  if (!handle) return;
  event.preventDefault();
  handle(form, event.submitter);
});

document.addEventListener("change", ({ target: { form } }) => {
  if (form) showWhatApplies(form);
  if (form?.dataset.filters === "") filter(form);
});

// A browser can't point at a bad value inside what is folded away.
document.addEventListener("invalid", ({ target }) => {
  for (let own = target; (own = own.parentElement.closest("details")); ) own.open = true;
}, true);

document.addEventListener("click", ({ target }) => {
  const key = target.closest("[data-types]");
  if (key) type(document.getElementById(key.dataset.types), key.value);
});

// Going back brings a form's values with it, and perhaps the whole page as it was left.
addEventListener("pageshow", () => {
  for (const form of document.forms) {
    form.ariaBusy = null;
    showWhatApplies(form);
  }
});
