// Starts the page: the list of projects, or the one that the address names.
import { $, $$, note, say, tabs, translate } from "./dom.js";
import { buildStep, downloadStep, previewStep } from "./making.js";
import { Project } from "./project.js";
import { projectList } from "./projects.js";
import { referencesStep } from "./references.js";
import { reviewStep } from "./review.js";
import { download, request } from "./server.js";

/** The address that the app prints ends in its key. This browser remembers it, if it is the right one. */
async function takeKey() {
  const [, key] = location.hash.match(/^#([0-9a-f]{32})$/) ?? [];
  if (!key) return;
  history.replaceState(null, "", location.pathname + location.search);
  await request("GET", "", { key }).then(() => localStorage.setItem("key", key), console.warn);
}

/** Fields that are saved as they are typed in, and show what other tabs type. */
function settings(project) {
  const fields = $$("[data-setting]");
  const property = (field) => (field.type === "checkbox" ? "checked" : "value");
  for (const field of fields) {
    field.autocomplete = "off";
    field.oninput = () => project.change("set", { [field.dataset.setting]: field[property(field)] }, $("#project-note"));
  }
  return () => {
    const values = project.settings;
    for (const field of fields) {
      const value = values[field.dataset.setting] ?? "";
      if (field[property(field)] !== value) field[property(field)] = value;
    }
    document.title = `${values.name || say("unnamed")} · vqfont`;
  };
}

function openProject(id) {
  const [project, root, button] = [new Project(id), $("#project"), $("#export")];
  const steps = [referencesStep, previewStep, buildStep, settings, reviewStep, downloadStep].map((step) => step(project));
  for (const list of $$("[role=tablist]")) tabs(list, () => project.render());
  button.onclick = () => download(button, $("#project-note"), () => project.file("export"));
  project.render = () => {
    const { saved, failure, outbox } = project;
    const gone = failure?.status === 404;
    note($("#trouble"), [(failure?.status || !saved) && failure?.words], "alert");
    const standing = failure ? (failure.status ? "held" : "waiting") : outbox.length ? "saving" : "saved";
    $("#saved").textContent = saved && !gone ? say(standing) : "";
    $("#saved").classList.toggle("waiting", Boolean(failure));
    root.hidden = !saved || gone;
    if (root.hidden) return;
    root.classList.toggle("built", Boolean(saved.font));
    for (const step of steps) step();
  };
  project.watch();
  return project.render;
}

await takeKey();
addEventListener("hashchange", takeKey);
$("#language").value = localStorage.getItem("language") ?? (navigator.language.startsWith("zh") ? "zh" : "en");
const id = new URLSearchParams(location.search).get("project");
const render = id ? openProject(encodeURIComponent(id)) : projectList();
translate();
$("#language").onchange = (event) => {
  localStorage.setItem("language", event.target.value);
  translate();
  render();
};
