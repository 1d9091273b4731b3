// A square to write one character in. It shows the em, so what is drawn keeps its size and place.
import { $, fill, remembered, say, svg } from "./dom.js";

export class Pad {
  #char = "";

  /** `save` gets {char, strokes, pen}. Unsaved strokes outlive a reload, and belong to `owner()` alone. */
  constructor(root, save, owner = () => "") {
    fill(root, "pad");
    const [surface, pen] = [$("svg", root), $("input", root)];
    Object.assign(this, { root, owner, drafts: remembered(`${root.parentElement.id} strokes`, {}) });
    pen.value = localStorage.getItem(`pen ${location.search}`) ?? 44;
    pen.oninput = () => (localStorage.setItem(`pen ${location.search}`, pen.value), this.#draw());

    let writing = null;
    const extend = (event) => {
      const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(surface.getScreenCTM().inverse());
      this.strokes.at(-1).push([x, y].map((value) => Math.round(Math.min(Math.max(value, 0), 1000))));
      this.#draw();
    };
    surface.onpointerdown = (event) => {
      if (writing !== null || event.button) return;
      surface.setPointerCapture((writing = event.pointerId));
      this.strokes = [...this.strokes, []];
      extend(event);
    };
    surface.onpointermove = (event) => event.pointerId === writing && extend(event);
    surface.onpointerup = surface.onpointercancel = (event) => {
      if (event.pointerId === writing) [writing, this.strokes] = [null, this.strokes];
    };
    $(".undo", root).onclick = () => (this.strokes = this.strokes.slice(0, -1));
    $(".main", root).onclick = () => {
      const [char, strokes] = [this.#char, this.strokes];
      save({ char, strokes, pen: pen.valueAsNumber });
      this.strokes = [];
    };
  }

  get strokes() {
    return this.drafts.value[this.owner()] ?? [];
  }

  set strokes(strokes) {
    this.drafts.value = { ...this.drafts.value, [this.owner()]: strokes };
    this.#draw();
  }

  /** Show which character is being drawn: faintly on the pad, and on its button. */
  show(text) {
    this.#char = [...text].length === 1 ? text : "";
    this.#draw();
  }

  #draw() {
    const [root, char, ink] = [this.root, this.#char, $("g", this.root)];
    $("text", root).textContent = char;
    $(".main", root).textContent = char ? say("use_drawing", { char }) : say("name_it");
    $(".main", root).disabled = !char || !this.strokes.length;
    ink.setAttribute("stroke-width", $("input", root).value);
    ink.replaceChildren(...this.strokes.map((points) => svg("polyline", { points: [points[0] ?? [], ...points].join(" ") })));
  }
}
