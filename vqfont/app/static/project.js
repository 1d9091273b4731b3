// The open project: its latest summary, and the changes that have yet to reach it.
import { $, complain, note, words } from "./dom.js";
import { inTurn, newId, pause, request } from "./server.js";

export class Project {
  /** The server's summary. */
  saved = null;
  /** Why changes can't be saved just now. */
  failure = null;
  /** The changes that wait, in order. They are stored, so that a later tab sends them if this one goes. */
  outbox = [];
  /** Called whenever any of that changes. */
  render = () => {};
  /** By the id of a note: called with a change that was refused there. */
  onRefusal = {};
  #store;
  #sending = false;

  constructor(id) {
    this.path = `/${id}`;
    this.#store = `outbox ${id} ${newId()}`;
    navigator.locks.request(this.#store, () => new Promise(() => {}));
    for (const store of Object.keys(localStorage).filter((key) => key.startsWith(`outbox ${id} `))) {
      navigator.locks.request(store, () => {
        this.#keep([...JSON.parse(localStorage.getItem(store) ?? "[]"), ...this.outbox]);
        localStorage.removeItem(store);
      });
    }
  }

  get settings() {
    return Object.assign({}, this.saved.settings, ...this.waiting("set"));
  }

  waiting(action) {
    return this.outbox.filter((change) => change.action === action).map((change) => change.body);
  }

  /** Make a change as soon as that is possible. A refusal is shown in the note `status`. */
  change(action, body, status) {
    const same = (old) => action === "set" && old.action === "set" && Object.keys(body)[0] in old.body;
    const earlier = same(this.outbox.at(-1) ?? {}) ? this.outbox.slice(0, -1) : this.outbox;
    this.#keep([...earlier, { action, body, status: status.id }]);
    this.#send();
    this.render();
  }

  get(part, query) {
    return request("GET", `${this.path}/${part}`, { query });
  }

  /** Fetch a file that has every change so far in it. */
  async file(part, query) {
    while (this.outbox.length) await pause(50);
    return inTurn("download", `${this.path}/${part}`, query);
  }

  /** Send files, waiting out a lost connection. Resolves to the batch of those that were taken. */
  async upload(files, status) {
    const [id, refusals] = [newId(), []];
    const hold = (event) => event.preventDefault();
    addEventListener("beforeunload", hold);
    for (let number = 0; number < files.length; number++) {
      const { name, size } = files[number];
      note(status, [words("uploading", { number: number + 1, count: files.length })]);
      try {
        const body = size > this.saved.max_file ? "" : await files[number].bytes().catch(() => "");
        await request("PUT", `${this.path}/file`, { query: { id, number, name, size }, body });
      } catch (error) {
        if (error.passing) await pause(1000), number--;
        else refusals.push(error.words);
      }
    }
    removeEventListener("beforeunload", hold);
    note(status, refusals, "alert");
    return { id, count: files.length - refusals.length };
  }

  /** Keep up with other tabs and with work in progress. */
  async watch() {
    for (;;) {
      try {
        this.#accept(await request("GET", this.path, { signal: AbortSignal.timeout(20_000) }));
        if (!this.outbox.length) this.failure = null;
        this.#send();
      } catch (error) {
        this.failure = error;
      }
      this.render();
      await pause(this.saved?.job || this.saved?.sources.some((source) => source.count === null) ? 300 : 1000);
    }
  }

  async #send() {
    if (this.#sending) return;
    this.#sending = true;
    while (this.outbox.length) {
      const [change] = this.outbox;
      try {
        const options = { json: change.body, signal: AbortSignal.timeout(120_000) };
        this.#accept(await request("POST", `${this.path}/${change.action}`, options));
      } catch (error) {
        if (error.passing) {
          this.failure = error;
          break;
        }
        complain($(`#${change.status}`), error);
        this.onRefusal[change.status]?.(change);
      }
      this.failure = null;
      this.#keep(this.outbox.filter((other) => other !== change));
      this.render();
    }
    this.#sending = false;
    this.render();
  }

  #accept(summary) {
    if (summary.revision >= (this.saved?.revision ?? 0)) this.saved = summary;
  }

  #keep(outbox) {
    if (outbox.length) localStorage.setItem(this.#store, JSON.stringify(outbox));
    else localStorage.removeItem(this.#store);
    this.outbox = outbox;
  }
}
