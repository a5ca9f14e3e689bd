// Keeping a page up to date without reloading it, so that an upload or a half-filled form is never lost.
//
// The server renders everything. An element with `data-region` is replaced when the server's version of it
// changes, and the page is fetched every second for as long as it holds anything with `data-live`.

import { fetched } from "./api.js";
import { notify } from "./dom.js";

const POLL_MS = 1000;
const FOCUSABLE = "a, button, input, select, summary";

const regions = (page) => [...page.querySelectorAll("[data-region]")];
const rendered = new Map(regions(document).map((region) => [region.id, region.outerHTML]));
let latest = 0;
let timer;

async function pageAt(url) {
  const response = await fetched(url);
  if (response.redirected) location.reload(); // Signed out.
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

export async function refresh() {
  const turn = ++latest;
  clearTimeout(timer);
  try {
    const page = await pageAt(location.href);
    if (turn === latest) regions(page).forEach(replace);
  } catch (error) {
    notify(error.message);
  }
  if (turn === latest) carryOn();
}

/** What a person has opened, closed or focused stays so. */
function replace(region) {
  const old = document.getElementById(region.id);
  if (!old || rendered.get(region.id) === region.outerHTML) return;
  rendered.set(region.id, region.outerHTML);
  const name = (details) => details.querySelector("summary").firstChild.textContent;
  for (const touched of old.querySelectorAll("details[data-touched]")) {
    const twin = [...region.querySelectorAll("details")].find((own) => name(own) === name(touched));
    twin?.toggleAttribute("data-touched", true);
    twin?.toggleAttribute("open", touched.open);
  }
  const focused = old.contains(document.activeElement) && document.activeElement;
  const alike = (root) => [...root.querySelectorAll(FOCUSABLE)].filter((own) => kind(own) === kind(focused));
  const place = focused ? alike(old).indexOf(focused) : -1;
  old.replaceWith(region);
  if (focused) alike(region)[place]?.focus({ preventScroll: true });
}

/** Focus must never pass from Cancel to whatever takes its place. */
const kind = (control) => `${control.tagName} ${control.form?.dataset.api ?? control.getAttribute("href")}`;

function carryOn() {
  clearTimeout(timer);
  if (document.querySelector("[data-live]") && !document.hidden) timer = setTimeout(refresh, POLL_MS);
  searchOn();
}

/** A search looks through a stretch of the corpus at a time, and goes on until it has a page to show. */
function searchOn() {
  const link = document.querySelector("[data-more]");
  if (!link) return;
  if (document.querySelectorAll("#results > li").length < link.dataset.more) showMore(link);
  else link.textContent = "Show more";
}

async function showMore(link) {
  if (link.ariaBusy) return;
  link.ariaBusy = "true";
  try {
    const page = await pageAt(link.href);
    if (!link.isConnected) return;
    const [list, hadFocus] = [document.getElementById("results"), link === document.activeElement];
    const added = page.querySelectorAll("#results > li");
    list.append(...added);
    link.parentElement.replaceWith(page.getElementById("more"));
    if (hadFocus) added[0]?.querySelector(FOCUSABLE)?.focus();
    rendered.delete(list.closest("[data-region]")?.id);
    searchOn();
  } catch (error) {
    link.ariaBusy = null;
    notify(error.message);
  }
}

document.addEventListener("click", (event) => {
  event.target.closest("summary")?.parentElement.toggleAttribute("data-touched", true);
  const link = event.target.closest("[data-more]");
  if (!link) return;
  event.preventDefault();
  showMore(link);
});
document.addEventListener("visibilitychange", carryOn);
addEventListener("pageshow", ({ persisted }) => persisted && refresh()); // Going back shows a page as it was left.
carryOn();
