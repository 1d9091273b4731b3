"""Gradio controls that speak both languages, and the wiring that runs an action in the tab that asked for it."""

import base64
import io
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import gradio as gr
from PIL import Image

from vqfont.app import views
from vqfont.app.studio import Cancelled
from vqfont.app.tab import Tab, Tabs
from vqfont.app.words import WORDS
from vqfont.errors import VQFontError

Updates = dict[Any, Any]  # component: its new value

_PAD = (Path(__file__).parent / "pad.js").read_text("utf-8")
_PICK = """element.addEventListener('click', (event) => {
    const glyph = event.target.closest('[data-char]');
    if (glyph) trigger('select', {char: glyph.dataset.char});
})"""


class Pad(NamedTuple):
    """A canvas, the button that sends it, and the hidden field that carries it."""

    canvas: str  # a JavaScript expression
    button: gr.Button
    carrier: gr.Textbox


class Controls:
    """Makes controls inside a `gr.Blocks`. An action takes the tab and its inputs' values, and returns `Updates`."""

    def __init__(self, tabs: Tabs, folder: Path) -> None:
        self._tabs = tabs
        self._upload_folders = re.compile(re.escape(str(folder)) + r"(?:[\\/][0-9a-f]{32,64})+[\\/]")
        self._words: dict[Any, Callable[[int], dict]] = {}
        self._unworded: list[Any] = []

    def worded(self, kind: Any, key: str, **options: Any) -> Any:
        """A `kind` of component that shows the words of `key`."""
        prop = "value" if kind in (gr.Button, gr.Markdown) else "label"
        component = kind(**{prop: WORDS[key][0]}, **options)
        self._words[component] = lambda language: {prop: WORDS[key][language]}
        return component

    def choice(self, key: str, keys: Sequence[str]) -> gr.Radio:
        """Radio buttons whose value is one of `keys`."""

        def words(language: int) -> dict:
            return {"label": WORDS[key][language], "choices": [(WORDS[option][language], option) for option in keys]}

        radio = gr.Radio(value=keys[0], **words(0))
        self._words[radio] = words
        return radio

    def html(self, js_on_load: str | None = None, **options: Any) -> gr.HTML:
        self._unworded.append(gr.HTML(js_on_load=js_on_load, **options))
        return self._unworded[-1]

    def grid(self, name: str, view: Callable[[Tab], str]) -> gr.HTML:
        """Pages of glyphs. A click on one is the `select` event."""
        grid = self.html(js_on_load=_PICK, elem_id=name)

        def turner(step: int) -> Callable[[Tab], Updates]:
            def turn(tab: Tab) -> Updates:
                tab.pages[name] += step
                return {grid: view(tab)}

            return turn

        with gr.Row(elem_classes="pager"):
            for key, step in ("previous", -1), ("next", 1):
                self.on([self.worded(gr.Button, key, size="sm").click], turner(step), [], None)
        return grid

    def pad(self, key: str) -> Pad:
        canvas = f"document.querySelector('#{key} canvas')"
        gr.HTML('<canvas width="480" height="480"></canvas>', js_on_load=_PAD, elem_id=key, elem_classes="pad")
        pen = self.worded(gr.Slider, "pen", minimum=6, maximum=60, step=2, value=20)
        pen.change(None, pen, js=f"(width) => {canvas}.setPen(width)")
        with gr.Row():
            self.worded(gr.Button, "undo", size="md").click(None, js=f"() => {canvas}.keep(-1)")
            button = self.worded(gr.Button, key, size="md", variant="primary")
        self._unworded.append(carrier := gr.Textbox(visible=False))
        return Pad(canvas, button, carrier)

    def translated(self, language: int) -> Updates:
        return {component: gr.update(**words(language)) for component, words in self._words.items()}

    def plain(self, message: str) -> str:
        """`message` with uploads called by their own names."""
        return self._upload_folders.sub("", message)

    def on(
        self,
        triggers: Sequence[Callable],
        action: Callable[..., Updates],
        inputs: Sequence[Any],
        note: Any,
        *,
        slow: str | None = None,
        picked: bool = False,
        latest: bool = False,
        js: str | None = None,
    ) -> Any:
        """Run `action` at any of `triggers`. `note` shows that it is running, and then any mistake.

        A `slow` action also gets a progress callback, and a `picked` one the character that was clicked.
        With `latest`, the triggers that come during a run are answered by one more run.
        """

        def run(request: gr.Request, event: gr.EventData, bar: Any = gr.Progress(), *values: Any) -> Any:  # noqa: B008
            tab = self._tabs[request.session_hash]
            if picked:
                values += (str(event.char),)
            if slow:
                values += (lambda done, total: bar(done / total, desc=tab.say(slow)),)
            try:
                return action(tab, *values) or gr.skip()
            except Cancelled:
                return {note: views.note(tab.say("cancelled"))}
            except VQFontError as error:
                return {note: views.note(self.plain(str(error)), kind="alert")}

        listen = triggers[0] if len(triggers) == 1 else partial(gr.on, triggers)  # `gr.on` can't take a `then`
        return listen(
            run,
            list(inputs),
            [*self._words, *self._unworded],
            js=js,
            show_progress="full" if note and not latest else "hidden",
            show_progress_on=note,
            trigger_mode="always_last" if latest else "once",
            concurrency_limit=None,
            api_visibility="private",
        )

    def on_drawing(self, pad: Pad, action: Callable[..., Updates], inputs: Sequence[Any], note: Any) -> None:
        """Like `on`, with the pad's picture as the first input. The pad is wiped once the picture is accepted."""

        def decoded(tab: Tab, url: str, *values: Any) -> Updates:
            picture = Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])), formats=["PNG"])
            return action(tab, picture, *values) | {pad.carrier: url}

        send = f"(_, ...rest) => [{pad.canvas}.toDataURL(), ...rest]"
        sent = self.on([pad.button.click], decoded, [pad.carrier, *inputs], note, js=send)
        wipe = f"(accepted) => {{ if (accepted === {pad.canvas}.toDataURL()) {pad.canvas}.keep(0) }}"
        sent.then(None, pad.carrier, js=wipe)
