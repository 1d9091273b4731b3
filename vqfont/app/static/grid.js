// Pages of glyphs, with a search.
import { $, $$, fill, make, note, picture, remembered, say, unlessShown, words } from "./dom.js";
import { follower } from "./server.js";

export function cell(tag, { char, path }, properties = {}) {
  const element = make(tag, { className: "glyph", ...properties }, picture(path), char && make("span", {}, char));
  if (char) element.dataset.char = char;
  return element;
}

export class Grid {
  /** The server's latest page. */
  answer = null;
  #cells = new Map();

  /** `root.id` names the part of the project to show. `marks` gives a glyph's classes. */
  constructor(project, root, { click, marks }) {
    fill(root, "grid");
    const [find, page] = [$("input", root), remembered(`${root.id} page`, 0)];
    Object.assign(this, { root, find, page, click, marks });
    const load = () => project.get(root.id, { find: find.value, page: page.value });
    const show = (answer) => ((this.answer = answer), project.render());
    this.follow = follower($(".pager span", root), $(".note", root), load, show);
    find.oninput = () => ((page.value = 0), project.render());
    $$(".pager button", root).forEach((button, forward) => {
      button.onclick = () => {
        page.value = (this.answer.page + (forward ? 1 : -1) + this.answer.pages) % this.answer.pages;
        project.render();
      };
    });
  }

  /** A cell stays the same element for as long as it shows the same glyph, so that no click on it is lost. */
  render(stamp, about) {
    this.follow([stamp, this.find.value, this.page.value]);
    const { root, answer } = this;
    const [glyphs, holder, old] = [answer?.glyphs ?? [], $(".glyphs", root), this.#cells];
    const keys = glyphs.map((glyph) => `${glyph.layer} ${glyph.char}`);
    this.#cells = new Map(keys.map((key, at) => [key, old.get(key) ?? cell("button", glyphs[at])]));
    for (const [key, element] of old) if (!this.#cells.has(key)) element.remove();
    [...this.#cells.values()].forEach((element, at) => {
      if (holder.children[at] !== element) holder.insertBefore(element, holder.children[at] ?? null);
      unlessShown(element, glyphs[at].path, () => $("path", element).setAttribute("d", glyphs[at].path));
      element.className = ["glyph", ...this.marks(glyphs[at]).filter(Boolean)].join(" ");
      element.onclick = () => this.click(glyphs[at]);
    });
    this.find.parentElement.hidden = !glyphs.length && !this.find.value;
    $(".pager", root).hidden = !(answer?.pages > 1);
    if (!answer) return;
    $(".about", root).textContent = about(answer);
    $(".pager span", root).textContent = say("page", { number: answer.page + 1, pages: answer.pages });
    note($(".note", root), [!glyphs.length && this.find.value && words("not_found")]);
  }
}
