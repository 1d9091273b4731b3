// Small helpers for the page. Text only ever reaches it as text nodes.
import { WORDS } from "./words.js";

export const $ = (selector, root = document) => root.querySelector(selector);
export const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];
export const language = () => $("#language").value;

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

export function fill(root, template) {
  root.append($(`template#${template}`).content.cloneNode(true));
}

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const picture = (path) => svg("svg", { viewBox: "0 0 1000 1000" }, svg("path", { d: path }));

/** The words of `key` in both languages, as the server gives its own. A value may be such words too. */
export function words(key, values = {}) {
  const filled = (code, text) =>
    text.replace(/\{(\w+)\}/g, (_, name) => values[name][code] ?? values[name].toLocaleString(code));
  return { en: filled("en", WORDS[key][0]), zh: filled("zh", WORDS[key][1]) };
}

export const say = (key, values) => words(key, values)[language()];

const shown = new WeakMap();

/** Run `draw` unless `element` shows `key` already. Controls that are made anew lose clicks and the focus. */
export function unlessShown(element, key, draw) {
  const text = JSON.stringify([language(), key]);
  if (shown.get(element) !== text) draw();
  shown.set(element, text);
}

/** Show some words, a line each. They follow the language. */
export function note(element, lines = [], role = "status") {
  element.lines = lines.filter(Boolean);
  element.role = role;
  unlessShown(element, element.lines, () =>
    element.replaceChildren(...element.lines.map((line) => make("p", {}, line[language()]))),
  );
  return element;
}

/** Show why a request failed. Any other error is a fault of the page. */
export function complain(element, error) {
  if (!error.words) throw error;
  note(element, [error.words], "alert");
}

/** Word all that is fixed. A choice is `key`, or `key=value` where the two differ. */
export function translate() {
  document.documentElement.lang = { en: "en", zh: "zh-Hans" }[language()];
  for (const select of $$("[data-choices]:empty")) {
    for (const [key, value = key] of select.dataset.choices.split(" ").map((choice) => choice.split("="))) {
      select.appendChild(new Option("", value)).dataset.say = key;
    }
  }
  for (const element of $$("[data-say]")) element.textContent = say(element.dataset.say);
  for (const element of $$(".note")) note(element, element.lines, element.role ?? "status");
}

/** A value that outlives a reload of this tab. */
export function remembered(name, initial) {
  const key = `${location.search} ${name}`;
  let value = JSON.parse(sessionStorage.getItem(key)) ?? initial;
  return {
    get value() {
      return value;
    },
    set value(next) {
      sessionStorage.setItem(key, JSON.stringify((value = next)));
    },
  };
}

export function tabs(list, changed) {
  const buttons = $$("[role=tab]", list);
  const panel = (button) => $(`#${button.getAttribute("aria-controls")}`);
  const open = remembered(panel(buttons[0]).id, 0);
  const show = () =>
    buttons.forEach((button, index) => {
      button.ariaSelected = index === open.value;
      panel(button).hidden = index !== open.value;
    });
  buttons.forEach((button, index) => (button.onclick = () => ((open.value = index), show(), changed())));
  show();
}

/** Calls `take` with the files that are chosen or dropped. The same ones may then be chosen again. */
export function onFiles(input, take) {
  input.onchange = () => {
    const files = [...input.files];
    input.value = "";
    if (files.length) take(files);
  };
}
