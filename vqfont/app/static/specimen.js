// Text set in a font from the server. What the font lacks is greyed, so that no fallback passes for its own.
import { $, make, unlessShown } from "./dom.js";
import { follower, inTurn } from "./server.js";

/** Returns a function to call with the text, and a stamp of the font or null. It is only fetched while in view. */
export function specimen(project, root, part) {
  const line = $("p", root);
  let [inView, shown, exists] = [false, null, false];
  new IntersectionObserver((entries) => ((inView = entries.at(-1).isIntersecting), project.render()), {
    rootMargin: "200px",
  }).observe(root);

  async function load() {
    const answer = exists && (await inTurn("specimen", `${project.path}/${part}`));
    if (!answer) return null;
    const face = await new FontFace(part, Uint8Array.fromBase64(answer.font)).load();
    return { face, drawn: new Set(answer.drawn), id: Math.random() };
  }

  const follow = follower(line, $(".note", root), load, (font) => {
    if (shown) document.fonts.delete(shown.face);
    if (font) document.fonts.add(font.face);
    shown = font;
    project.render();
  });
  line.style.fontFamily = `${part}, var(--type)`;

  return (text, stamp) => {
    exists = stamp !== null;
    if (inView && !document.hidden) follow(stamp);
    unlessShown(line, [text, shown?.id], () => {
      const marked = (char) => (shown.drawn.has(char) || !char.trim() ? char : make("span", { className: "absent" }, char));
      line.replaceChildren(...(shown ? [...text].map(marked) : []));
      line.normalize();
    });
  };
}
