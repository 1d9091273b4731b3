// Requests to the app. All are short or take turns, since a browser has only six connections for all its tabs.
import { complain, make, note, words } from "./dom.js";

/** `passing` says that the same request may succeed later. Without a `status`, there was no answer. */
class Failure extends Error {
  constructor(words, status) {
    super(words.en);
    Object.assign(this, { words, status, passing: ![400, 500].includes(status) });
  }
}

export const newId = () => crypto.randomUUID().replaceAll("-", "");
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Resolves to the answer's JSON, or to a File if it is one. */
export async function request(method, path, { query = {}, json, body, signal, key } = {}) {
  const headers = { key: key ?? localStorage.getItem("key"), ...(json && { "content-type": "application/json" }) };
  const address = `/api/projects${path}?${new URLSearchParams(query)}`;
  let response, answer;
  try {
    response = await fetch(address, { method, headers, signal, body: json ? JSON.stringify(json) : body });
    const name = response.headers.get("content-disposition")?.split("''")[1];
    answer = name ? new File([await response.blob()], decodeURIComponent(name)) : await response.json();
  } catch {
    throw new Failure(words("offline"));
  }
  if (!response.ok) throw new Failure(answer.error, response.status);
  return answer;
}

/** A request that may take seconds. Of each `kind`, one runs at a time in the whole browser. */
export const inTurn = (kind, path, query) => navigator.locks.request(kind, () => request("GET", path, { query }));

/** Save the file that `get` resolves to, and report on that in `status`. */
export async function download(button, status, get) {
  button.disabled = true;
  note(status, [words("preparing")]);
  try {
    const file = await get();
    const link = make("a", { href: URL.createObjectURL(file), download: file.name });
    link.click();
    setTimeout(URL.revokeObjectURL, 60_000, link.href);
    note(status, [words("downloaded", { name: file.name })]);
  } catch (error) {
    complain(status, error);
  } finally {
    button.disabled = false;
  }
}

/**
 * Keeps a part of the page up with the project. Call the result with a value that changes when the part should:
 * it runs `load`, one at a time, and gives `show` the answer if that is still wanted, or null after a refusal.
 */
export function follower(busy, status, load, show) {
  let wanted, shown, running;
  return async (key) => {
    wanted = JSON.stringify(key);
    if (running) return;
    running = true;
    while (shown !== wanted) {
      const asked = wanted;
      busy.ariaBusy = true;
      try {
        const answer = await load();
        if (asked !== wanted) continue;
        note(status);
        show(answer);
      } catch (error) {
        if (error.passing) break;
        show(null);
        complain(status, error);
      }
      shown = asked;
    }
    busy.ariaBusy = running = false;
  };
}
