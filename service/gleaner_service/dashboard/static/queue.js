// The reviewer's queue. The next lines wait here with their audio, and changes are sent in the background.

import { ask } from "./api.js";
import { Clip } from "./sound.js";

const HELD = 8;
const READY = 4; // The present line, and those after it.
const MARGIN_SECONDS = 1;
const LONGEST_SECONDS = 590; // The server cuts no longer clip.

const unlessGone = (error) => (error.status === 404 ? null : Promise.reject(error));

/** A line, and what the reviewer has made of it so far. */
export class Item {
  constructor(line, project) {
    Object.assign(this, { line, project, fault: "" });
    this.draft = { text: line.text, speaker: line.speaker ?? "", start: line.start, end: line.end };
  }

  get url() {
    return `/v1/utterances/${this.line.id}`;
  }

  /** Fetch its audio and alternatives, unless that has been done. */
  prepare() {
    this.alternatives ??= this.line.words.length
      ? ask("GET", `${this.url}/alternatives`).then(({ items }) => items, () => [])
      : Promise.resolve([]);
    return (this.loading ??= this.fetchAudio());
  }

  async fetchAudio() {
    const [{ recording_id, channel }, { start, end }] = [this.line, this.draft];
    const stop = Math.min(end, start + LONGEST_SECONDS) + MARGIN_SECONDS;
    try {
      const clip = await Clip.fetch(`${this.project}/recordings/${recording_id}/clip`, channel, start - MARGIN_SECONDS, stop);
      if (start === this.draft.start && end === this.draft.end) this.clip = clip; // Or a later fetch has it.
    } catch (error) {
      Object.assign(this, { loading: null, audioFault: error.message });
    }
  }
}

export class Queue {
  items = [];
  /** What can be undone, as {item, isSkip}, the latest last. */
  done = [];
  unsent = 0;
  fetches = 0;
  failure = "";
  turn = Promise.resolve();

  /** `changed` is called whenever the first item may be another, or has news. */
  constructor(project, reviewer, only, changed) {
    Object.assign(this, { project, reviewer, only, changed });
  }

  /** Requests go one at a time, so that the server sees them in the reviewer's order. */
  inTurn(work) {
    return (this.turn = this.turn.then(work).finally(() => this.settle()));
  }

  settle() {
    this.changed();
    this.fetchAhead();
  }

  /** In order, so that the nearest line never waits for a later one. */
  async fetchAhead() {
    for (const item of this.items.slice(0, READY)) await item.prepare();
  }

  /** With `only`, the queue is that one line. */
  topUp() {
    return this.fetching(async () => {
      if (this.only) {
        if (this.items.length || this.done.length) return;
        return this.items.push(new Item(await ask("GET", `/v1/utterances/${this.only}/transcript`), this.project));
      }
      if (this.items.length > READY + 1) return;
      const query = new URLSearchParams({ limit: HELD, reviewer: this.reviewer });
      const { items } = await ask("GET", `${this.project}/review?${query}`);
      const known = new Set([...this.items, ...this.done.map(({ item }) => item)].map(({ line }) => line.id));
      this.items.push(...items.filter(({ id }) => !known.has(id)).map((line) => new Item(line, this.project)));
    });
  }

  fetching(work) {
    this.fetches++;
    return this.inTurn(async () => {
      this.failure = await work().then(() => "", (error) => error.message);
      this.fetches--;
    });
  }

  /** `change` is a correction or a mark, and with none the line is skipped. If that fails, it comes back. */
  finish(change) {
    const entry = { item: this.items.shift(), isSkip: !change };
    const { item } = entry;
    Object.assign(item, { fault: "", isUnsaved: false });
    this.done.push(entry);
    this.unsent++;
    this.inTurn(async () => {
      try {
        if (change) item.saved = await this.send("PUT", `${item.url}/transcript`, item.line, { ...change, reviewer: this.reviewer });
        else await ask("POST", this.signed(`${item.url}/skip`)).catch(unlessGone);
      } catch (error) {
        entry.hasFailed = true;
        this.done = this.done.filter((own) => own !== entry);
        await this.bringBack(item, error);
      }
      this.unsent--;
    });
    this.topUp();
    this.settle();
  }

  async bringBack(item, error) {
    Object.assign(item, { fault: `This line wasn't saved. ${error.message}`, isUnsaved: true });
    const isStale = [404, 412].includes(error.status);
    const theirs = isStale && (await ask("GET", `${item.url}/transcript`).catch(unlessGone).catch(() => false));
    if (theirs === null) item.fault = "Meanwhile this line was deleted or cut anew, so it can't be saved. Skip it.";
    else if (theirs) {
      item.line = { ...item.line, etag: theirs.etag };
      const what = theirs.mark ? "set this line aside" : `changed this line to “\u2068${theirs.text}\u2069”`;
      item.fault = `Meanwhile someone else ${what}. Save again to put yours in its place, or skip to keep theirs.`;
    }
    // Not under the reviewer's fingers: it comes after the line that they are on.
    this.items.splice(this.items[0]?.isTouched ? 1 : 0, 0, item);
  }

  undo() {
    const entry = this.done.pop();
    if (!entry) return Promise.resolve();
    const { item, isSkip } = entry;
    return this.inTurn(async () => {
      if (entry.hasFailed) return;
      try {
        if (isSkip) await ask("DELETE", this.signed(`${item.url}/skip`));
        else {
          const { id, etag } = await this.send("POST", this.signed(`/v1/utterances/${item.saved.id}/undo`), item.saved);
          item.line = { ...item.line, id, etag };
        }
      } catch (error) {
        item.fault = `That couldn't be undone. ${error.message}`;
        if (!isSkip) item.line = item.saved;
      }
      this.items = [item, ...this.items.filter(({ line }) => line.id !== item.line.id)];
    });
  }

  /** Undo a change from before this visit. */
  revert() {
    const [item] = this.items;
    return this.inTurn(async () => {
      try {
        this.items[0] = new Item(await this.send("POST", this.signed(`${item.url}/undo`), item.line), this.project);
      } catch (error) {
        item.fault = `That couldn't be undone. ${error.message}`;
      }
    });
  }

  send(method, url, line, body) {
    return ask(method, url, body, { "If-Match": line.etag });
  }

  signed(url) {
    return `${url}?${new URLSearchParams({ reviewer: this.reviewer })}`;
  }
}
