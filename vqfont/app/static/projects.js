// The list of projects.
import { $, complain, language, make, note, say, unlessShown } from "./dom.js";
import { pause, request } from "./server.js";

/** Returns a function that draws the list again. */
export function projectList() {
  const root = $("#projects");
  const [form, status, list] = [$("form", root), $(".note", root), $("ul", root)];
  let projects = [];

  function row({ id, name, references, built, changed, error }) {
    name ||= say("unnamed");
    const when = new Date(1000 * changed).toLocaleString(language(), { dateStyle: "medium", timeStyle: "short" });
    const line = error?.[language()] ?? say("project_line", { references, built: built ?? 0, changed: when });
    const remove = () =>
      confirm(say("delete_check", { name })) &&
      request("DELETE", `/${id}`).then(refresh, (error) => complain(status, error));
    const title = make("div", {}, make("a", { href: `/?project=${id}` }, name), make("small", {}, line));
    return make("li", {}, title, make("button", { onclick: remove }, say("delete")));
  }

  const render = () => unlessShown(list, projects, () => list.replaceChildren(...projects.map(row)));

  async function refresh() {
    try {
      projects = await request("GET", "");
      root.hidden = false;
      note($("#trouble"));
      render();
    } catch (error) {
      complain($("#trouble"), error);
    }
  }

  form.onsubmit = async (event) => {
    event.preventDefault();
    try {
      const { id } = await request("POST", "", { json: { name: form.elements.title.value.trim() } });
      location.assign(`/?project=${id}`);
    } catch (error) {
      complain(status, error);
    }
  };
  (async () => {
    for (;;) await refresh(), await pause(2000);
  })();
  return render;
}
