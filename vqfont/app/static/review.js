// Step 4: the built glyphs, and the ways to change one.
import { $, note, onFiles, picture, remembered, say, unlessShown, words } from "./dom.js";
import { cell, Grid } from "./grid.js";
import { Pad } from "./pad.js";
import { follower, inTurn, newId } from "./server.js";

export function reviewStep(project) {
  const [editor, status, selected] = [$("#editor"), $("#review-note"), remembered("selected", "")];
  const change = (action, body) => (note(status), project.change(action, { id: newId(), ...body }, status));
  const options = optionsPanel(project, selected, change);
  const save = (drawing) => change("draw", { correction: true, ...drawing });
  const pad = new Pad($("#by-redrawing .pad"), save, () => selected.value);
  const grid = new Grid(project, $("#review"), {
    marks: ({ char, mark }) => [mark, char === selected.value && "selected"],
    click({ char }) {
      selected.value = char;
      note(status);
      project.render();
      $(".compare").scrollIntoView({ block: "nearest" });
    },
  });

  let glyph = null;
  const load = () => project.get("glyph", { char: selected.value });
  const follow = follower($("#large"), $("#glyph-note"), load, (answer) => {
    glyph = answer;
    $("#large").replaceChildren(picture(glyph?.path ?? ""));
    $("#own").replaceChildren(...(glyph?.own ?? []).map((own) => cell("div", own)));
    project.render();
  });
  $("#undo").onclick = () => (note(status), project.change("remove", { ids: [glyph.undo] }, status));
  onFiles($("#by-picture input"), async (files) => {
    const char = selected.value;
    const { id, count } = await project.upload(files, status);
    if (count) change("picture", { id, char });
  });
  project.onRefusal[status.id] = ({ action, body }) => {
    if (action === "draw" && body.char === selected.value && !pad.strokes.length) pad.strokes = body.strokes;
  };

  return () => {
    const { font, stamps } = project.saved;
    if (!font) return;
    grid.render(stamps.font, ({ doubtful }) => say("review", { count: doubtful }));
    editor.hidden = !selected.value;
    if (editor.hidden) return;
    follow([stamps.font, selected.value]);
    const shown = glyph?.char === selected.value ? glyph : {};
    note($("#doubt"), [shown.doubt && words("doubt", { char: shown.char, reason: shown.doubt })]);
    $("#undo").disabled = !shown.undo;
    pad.show(selected.value);
    if (!$("#by-options").hidden) options(font);
  };
}

/** A few other drawings of the selected glyph. A click puts one in the font. */
function optionsPanel(project, selected, change) {
  const [holder, forms] = [$("#options"), $("#by-options select")];
  let [batch, answer] = [0, null];
  const asked = () => ({ char: selected.value, ...(forms.value && { forms: forms.value }) });

  async function load() {
    const of = asked();
    return { of, drawings: await inTurn("options", `${project.path}/options`, { ...of, batch }) };
  }

  const follow = follower(holder, $("#by-options .note"), load, (next) => ((answer = next), project.render()));
  forms.onchange = () => project.render();
  $("#more-options").onclick = () => (batch++, project.render());

  return (font) => {
    follow([font.id, asked(), batch]);
    const { of, drawings = [] } = answer?.of.char === selected.value ? answer : {};
    const option = ({ seed, path, doubtful }, at) =>
      cell("button", { path }, {
        className: doubtful ? "glyph doubtful" : "glyph",
        ariaLabel: say("option", { number: at + 1 }),
        onclick: () => change("choose", { ...of, seed }),
      });
    unlessShown(holder, [of, drawings], () => holder.replaceChildren(...drawings.map(option)));
  };
}
