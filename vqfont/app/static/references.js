// Step 1: uploads, sheets, drawings, and what came of them.
import { $, make, note, onFiles, remembered, say, unlessShown, words } from "./dom.js";
import { Grid } from "./grid.js";
import { Pad } from "./pad.js";
import { download, newId } from "./server.js";

export function referencesStep(project) {
  const [status, sheet] = [$("#references-note"), $("#by-sheet")];
  const isDropped = ({ layer, char, dropped }) =>
    project.waiting("drop").findLast((drop) => drop.id === layer && drop.char === char)?.dropped ?? dropped;
  const grid = new Grid(project, $("#references"), {
    marks: (glyph) => [isDropped(glyph) && "dropped"],
    click(glyph) {
      glyph.dropped = !isDropped(glyph);
      project.change("drop", { id: glyph.layer, char: glyph.char, dropped: glyph.dropped }, status);
    },
  });
  const drawing = drawingPanel(project, grid, status);

  onFiles($("#by-upload input"), async (files) => {
    const batch = await project.upload(files, status);
    if (batch.count) project.change("add", batch, status);
  });
  sheet.onsubmit = (event) => {
    event.preventDefault();
    const query = { count: sheet.count.value, paper: sheet.paper.value, latin: sheet.latin.checked };
    download($("button", sheet), status, () => project.file("sheet", query));
  };

  return () => {
    const about = ({ count, glyphs }) => (count || glyphs.length ? say("references", { count }) : say("no_references"));
    grid.render(project.saved.stamps.references, about);
    drawing();
    listSources(project, grid.answer, status);
  };
}

/** The character changes only when the user types another, or saves this one. */
function drawingPanel(project, grid, status) {
  const [field, char] = [$("#draw-char"), remembered("character", null)];
  const drawn = new Set();
  const suggestion = () => grid.answer?.to_draw.find((one) => !drawn.has(one)) ?? "";
  const name = (text) => (field.value = char.value = text);
  const pad = new Pad($("#by-drawing .pad"), (drawing) => {
    project.change("draw", { id: newId(), correction: false, ...drawing }, status);
    drawn.add(drawing.char);
    const next = name(suggestion());
    note(status, [words(next ? "drew_next" : "drew", { char: drawing.char, next })]);
    project.render();
  });
  field.value = char.value ?? "";
  field.oninput = () => ((char.value = field.value), project.render());
  project.onRefusal[status.id] = ({ action, body }) => {
    if (action === "draw" && !pad.strokes.length) name(body.char), (pad.strokes = body.strokes);
  };
  return () => {
    if (char.value === null && grid.answer && !$("#by-drawing").hidden) name(suggestion());
    pad.show(field.value.trim());
  };
}

function listSources(project, answer, status) {
  const { sources, drawings } = project.saved;
  const [list, covered] = [$("#sources"), answer?.covered ?? {}];
  const filled = project.saved.settings.making !== "new" && project.saved.settings.fill;

  function row(name, ids, line, ...details) {
    const remove = () => confirm(say("remove_check", { name })) && project.change("remove", { ids }, status);
    const [notes, ...choices] = details;
    const title = make("div", {}, make("b", {}, name), make("small", {}, line));
    return make("li", {}, title, ...choices, make("button", { onclick: remove }, say("remove")), notes);
  }

  function counted(count, ids) {
    const under = ids.reduce((sum, id) => sum + (covered[id] ?? 0), 0);
    return say(under ? "covered" : "glyph_count", { count, covered: under });
  }

  function sourceRow(source) {
    const { id, name, count, files } = source;
    const line = count === null ? say("reading") : count && !source.used ? say("unused") : counted(count, [id]);
    const title = files > 1 ? say("and_more", { name, count: files - 1 }) : name;
    const notes = note(make("div", { className: "note" }), source.notes, "alert");
    return row(title, [id], line, notes, ...faceChoices(project, source, status));
  }

  list.previousElementSibling.hidden = !sources.length && !drawings.length;
  unlessShown(list, [sources, drawings, covered, filled], () => {
    const stacked = sources.toReversed().toSorted((a, b) => (a.id === filled) - (b.id === filled));
    const own = drawings.length ? [row(say("drawings"), drawings, counted(drawings.length, drawings))] : [];
    list.replaceChildren(...own, ...stacked.map(sourceRow));
  });
  const fonts = sources.filter((source) => source.kind === "font" && source.used).length;
  const lacking = answer?.count && !answer.has_hanzi;
  note($("#sources-note"), [fonts > 1 && words("mixed", { count: fonts }), lacking && words("no_hanzi")]);
}

/** Menus for the face of a collection and the style of a variable font. */
function faceChoices(project, { id, face, faces, instance, instances }, status) {
  function menu(key, options, value, choose) {
    const select = make("select", { ariaLabel: say(key) }, ...options);
    select.value = value;
    select.onchange = () => {
      const choice = choose(select.value);
      if (choice) project.change("face", { id, ...choice }, status);
      else select.value = value;
    };
    return select;
  }

  const chooseStyle = (style) => (style ||= prompt(say("ask_instance"))) && { face, instance: style };
  const styles = [...new Set([...instances, instance])].map((name) => new Option(name));
  return [
    faces.length > 1 && menu("face", faces.map((name, at) => new Option(name, at)), face, (at) => ({ face: +at })),
    instance && menu("instance", [...styles, new Option(say("other_instance"), "")], instance, chooseStyle),
  ];
}
