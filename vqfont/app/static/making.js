// Steps 2, 3 and 5: the preview, the long work, and the download.
import { $, $$, fill, language, note, say, unlessShown, words } from "./dom.js";
import { download, newId } from "./server.js";
import { specimen } from "./specimen.js";

export function previewStep(project) {
  const [show, tuning] = [specimen(project, $("#step-preview .specimen"), "preview"), job(project, "tune")];
  return () => {
    const { stamps, settings, tuned, sources, drawings } = project.saved;
    const any = drawings.length || sources.some((source) => source.used);
    show(project.settings.preview, any ? [stamps.preview, settings.preview] : null);
    $("#use-tuned").hidden = !tuned?.suits;
    tuning(tuned && words(tuned.suits ? "tuned" : "tuned_to_others"));
  };
}

export function buildStep(project) {
  const [building, target] = [job(project, "build"), $("#fill select")];
  return () => {
    const { font, sources } = project.saved;
    const fonts = sources.filter((source) => source.kind === "font" && source.count).toReversed();
    unlessShown(target, fonts, () => target.replaceChildren(...fonts.map(({ name, id }) => new Option(name, id))));
    $("#fill").hidden = project.settings.making === "new";
    $("#keep-fonts").hidden = project.settings.making !== "new" || !fonts.length;
    building();
    note($("#built"), font && !project.saved.job ? described(font) : []);
  };
}

export function downloadStep(project) {
  const [button, format] = [$("#download"), $("[data-setting=format]")];
  const show = specimen(project, $("#step-download .specimen"), "specimen");
  button.onclick = () => download(button, $("#download-note"), () => project.file("font", { format: format.value }));
  return () => {
    const { font, stamps, settings } = project.saved;
    if (!font) return;
    for (const option of format.options) option.disabled = !font.formats.includes(option.value);
    if (!font.formats.includes(format.value)) format.value = font.formats[0];
    note($("#outdated"), [!font.current && words("outdated")]);
    button.textContent = say(font.current ? "download" : "download_old");
    button.classList.toggle("main", font.current);
    $("#terms").textContent = font.terms[language()];
    show(project.settings.paragraph, [stamps.font, settings.family, settings.style, settings.version]);
  };
}

function described({ count, forms, coverage, filled, missing, set_aside }) {
  const [wanted, before, after] = coverage ?? [];
  return [
    words("built", { count, forms: words(forms) }),
    coverage && words("coverage", { name: filled, wanted, before, after }),
    missing && words("missing", { count: [...missing].length, chars: missing }),
    set_aside && words("set_aside", { count: set_aside }),
  ];
}

/** The buttons, progress and outcome of one kind of work. The result takes a line to show while it is idle. */
function job(project, work) {
  const root = $(`#${work}`);
  fill(root, "job");
  const [start, cancel, [status, refusal]] = [$(".start", root), $(".cancel", root), $$(".note", root)];
  [start.dataset.say, refusal.id] = [work, `${work}-note`];
  const current = () => project.saved.job ?? project.waiting("start")[0];
  start.onclick = () => (note(refusal), project.change("start", { id: newId(), work }, refusal));
  cancel.onclick = () => project.change("cancel", { id: current().id }, refusal);

  return (idle) => {
    const [running, { outcome, sources }] = [current(), project.saved];
    const mine = running?.work === work;
    start.disabled = Boolean(running) || sources.some((source) => source.count === null);
    cancel.hidden = $(".running", root).hidden = !mine;
    if (mine) {
      $("progress", root).value = running.progress ?? 0;
      $(".running span", root).textContent = say(`${work}_running`, { percent: Math.floor(100 * (running.progress ?? 0)) });
    }
    const ended = !mine && outcome?.work === work && outcome.end !== "done" && outcome;
    note(status, [ended && (ended.error ?? words(ended.end)), !mine && idle], ended?.error ? "alert" : "status");
  };
}
