"""The five steps of the page, and what each control does."""

import json
from pathlib import Path

import gradio as gr
from PIL import Image

from vqfont.app import views
from vqfont.app.controls import Controls, Updates
from vqfont.app.tab import Tab, Tabs
from vqfont.app.words import LANGUAGES, PARAGRAPH, SAMPLE, WORDS
from vqfont.fonts import CHARSETS, select_characters
from vqfont.fonts.forms import forms_of_charsets
from vqfont.progress import Progress


class Page:
    """Builds `blocks`, the whole interface."""

    def __init__(self, tabs: Tabs, folder: Path) -> None:
        self.ui = Controls(tabs, folder)

        def leave(request: gr.Request) -> None:
            tabs.leave(request.session_hash)

        with gr.Blocks(title="vqfont", fill_width=True, analytics_enabled=False) as self.blocks:
            with gr.Row():
                self.ui.worded(gr.Markdown, "title")
                self.language = gr.Radio(
                    LANGUAGES,
                    value=LANGUAGES[0],
                    show_label=False,
                    container=False,
                    elem_id="language",
                    scale=0,
                    min_width=240,
                )
            steps = self._references, self._preview, self._build, self._review, self._download
            for name, step in zip(("references", "preview", "build", "review", "download"), steps):
                with gr.Column(elem_classes="step", elem_id=f"step-{name}"):
                    self.ui.worded(gr.Markdown, f"step_{name}")
                    step()
            self._connect()
            self.blocks.unload(leave)

    def _references(self) -> None:
        with gr.Row():
            with gr.Column(scale=2), gr.Tabs():
                with self.ui.worded(gr.Tab, "upload_tab"):
                    self.upload = self.ui.worded(gr.File, "upload", file_count="multiple", height=220)
                    with self.ui.worded(gr.Accordion, "font_options", open=False):
                        self.face = self.ui.worded(gr.Textbox, "face", max_lines=1)
                        self.instance = self.ui.worded(gr.Textbox, "instance", max_lines=1)
                with self.ui.worded(gr.Tab, "sheet_tab"):
                    self.ui.worded(gr.Markdown, "sheet_help")
                    self.count = self.ui.worded(gr.Slider, "count", minimum=48, maximum=480, step=48, value=48)
                    self.latin = self.ui.worded(gr.Checkbox, "latin")
                    self.paper = self.ui.worded(gr.Radio, "paper", choices=["A4", "Letter"], value="A4")
                    self.make_sheet = self.ui.worded(gr.Button, "make_sheet")
                    self.sheet_link = self.ui.html()
                with self.ui.worded(gr.Tab, "draw_tab"):
                    self.draw_char = self.ui.worded(gr.Textbox, "draw_char", max_lines=1)
                    self.drawing = self.ui.pad("add_drawing")
            with gr.Column(scale=3):
                self.references_note = self.ui.html()
                self.references = self.ui.grid("references", Tab.references)
                self.start_over = self.ui.worded(gr.Button, "start_over", size="sm", elem_classes="once-read")

    def _preview(self) -> None:
        self.preview_text = self.ui.worded(gr.Textbox, "preview_text", value=SAMPLE)
        self.preview = self.ui.html()
        with gr.Row():
            self.tune, self.stop_tuning = (
                self.ui.worded(gr.Button, "tune", scale=3),
                self.ui.worded(gr.Button, "cancel"),
            )
        self.tune_note = self.ui.html(elem_classes="working")

    def _build(self) -> None:
        self.job = self.ui.choice("job", ["new", "fill", "companion"])
        self.charset = self.ui.choice("charset", [*CHARSETS, "none"])
        with gr.Row():
            self.more_chars = self.ui.worded(gr.Textbox, "more_chars", max_lines=3)
            self.family = self.ui.worded(gr.Textbox, "family", value="My Font", max_lines=1)
        with gr.Row():
            self.build, self.stop_building = (
                self.ui.worded(gr.Button, "build", variant="primary", scale=3),
                self.ui.worded(gr.Button, "cancel"),
            )
        self.build_note = self.ui.html(elem_classes="working")

    def _review(self) -> None:
        with gr.Row():
            with gr.Column(scale=3):
                self.review = self.ui.grid("review", Tab.review)
            with gr.Column(scale=2, elem_classes="once-built"):
                self.replace_char = self.ui.worded(gr.Textbox, "replace_char", max_lines=1)
                self.replacement = self.ui.pad("use_drawing")
                self.use_picture = self.ui.worded(gr.UploadButton, "use_picture", size="md")
                self.review_note = self.ui.html()

    def _download(self) -> None:
        with gr.Row(equal_height=True):
            self.format = self.ui.choice("format", ["desktop", "web"])
            self.download = self.ui.html()
        self.paragraph_text = self.ui.worded(
            gr.Textbox, "paragraph", value=PARAGRAPH, lines=2, elem_classes="once-built"
        )
        self.paragraph = self.ui.html()

    def _connect(self) -> None:
        on, text, paragraph = self.ui.on, self.preview_text, self.paragraph_text
        choices, note = [self.face, self.instance], self.references_note
        on([self.upload.upload], self._add_files, [self.upload, *choices], note).then(
            None, None, self.upload, js="() => null"
        )
        on([self.face.submit, self.instance.submit], self._retry, choices, note)
        self.ui.on_drawing(self.drawing, self._add_drawing, [self.draw_char], note)
        on([self.references.select], self._drop, [], note, picked=True)
        questions = json.dumps(dict(zip(LANGUAGES, WORDS["start_over_check"])))
        ask = f"(language) => [language, confirm({questions}[language])]"
        on([self.start_over.click], self._start_over, [self.language, gr.Checkbox(visible=False)], note, js=ask)
        on([self.make_sheet.click], self._make_sheet, [self.count, self.latin, self.paper], self.sheet_link)

        on(
            [text.change, self.references.change, self.tune_note.change],
            self._show_preview,
            [text],
            self.preview,
            latest=True,
        )
        on([self.tune.click], self._tune, [], self.tune_note, slow="tuning")

        wanted = [self.job, self.charset, self.more_chars, self.family, paragraph]
        on([self.build.click], self._build_font, wanted, self.build_note, slow="building")
        on([self.stop_tuning.click, self.stop_building.click], self._cancel, [], None)

        on([self.review.select], lambda tab, char: {self.replace_char: char}, [], None, picked=True)
        on([self.replace_char.change], self._find, [self.replace_char], None, latest=True)
        self.ui.on_drawing(self.replacement, self._replace, [self.replace_char, paragraph], self.review_note)
        on([self.use_picture.upload], self._replace, [self.use_picture, self.replace_char, paragraph], self.review_note)
        on([self.format.change], self._choose_format, [self.format, paragraph], self.download)
        on([paragraph.change], self._show_paragraph, [paragraph], self.paragraph, latest=True)

        detect = f"() => {json.dumps(LANGUAGES)}[+navigator.language.startsWith('zh')]"
        loaded = self.blocks.load(
            lambda language: language,
            self.language,
            self.language,
            js=detect,
            api_visibility="private",
            show_progress="hidden",
        )
        for trigger in loaded.then, self.language.input:
            on([trigger], self._translate, [self.language], None, latest=True)

    def _add_files(self, tab: Tab, paths: list[str], face: str, instance: str) -> Updates:
        tab.refused = [Path(path) for path in paths]
        return self._retry(tab, face, instance)

    def _retry(self, tab: Tab, face: str, instance: str) -> Updates:
        if not tab.refused:
            return {}
        skipped = tab.studio.add_files(tab.refused, _typed(face) or None, _typed(instance) or None)
        tab.refused = []
        return self._new_references(tab, *map(self.ui.plain, skipped)) | {self.face: "", self.instance: ""}

    def _add_drawing(self, tab: Tab, picture: Image.Image, char: str) -> Updates:
        tab.studio.add_drawing(_typed(char), picture)
        return self._new_references(tab)

    def _drop(self, tab: Tab, char: str) -> Updates:
        tab.studio.drop(char)
        return self._new_references(tab, tab.say("dropped", char=char))

    def _start_over(self, tab: Tab, _language: str, sure: bool) -> Updates:
        if not sure:
            return {}
        tab.studio.clear()
        return self._new_references(tab) | self._new_font(tab, "") | {self.build_note: ""}

    def _make_sheet(self, tab: Tab, count: int, latin: bool, paper: str) -> Updates:
        path = tab.studio.sheet(int(count), latin=latin, paper=paper.lower())
        return {self.sheet_link: views.link(path, tab.say("download"))}

    def _show_preview(self, tab: Tab, text: str) -> Updates:
        if not (_typed(text) and tab.studio.references):
            return {self.preview: ""}
        font, drawn = tab.studio.preview(text)
        return {self.preview: views.specimen(text, views.data_url(font, "font/ttf"), drawn)}

    def _tune(self, tab: Tab, progress: Progress) -> Updates:
        return {self.tune_note: views.note(tab.say("tuned" if tab.studio.tune(progress) else "not_tuned"))}

    def _build_font(
        self, tab: Tab, job: str, charset: str, more: str, family: str, paragraph: str, progress: Progress
    ) -> Updates:
        sets = [] if charset == "none" else [charset]
        chars, forms = select_characters(more, charsets=sets), forms_of_charsets(sets)
        tab.studio.build(
            chars, _typed(family), progress, forms=forms, extend=job != "new", companion=job == "companion"
        )
        tab.pages["review"] = 0
        return self._new_font(tab, paragraph) | {self.build_note: tab.summary()}

    def _cancel(self, tab: Tab) -> Updates:
        tab.studio.cancel()
        return {}

    def _find(self, tab: Tab, char: str) -> Updates:
        tab.show_in_review(_typed(char))
        return {self.review: tab.review()}

    def _replace(self, tab: Tab, picture: Image.Image | str, char: str, paragraph: str) -> Updates:
        tab.studio.replace(_typed(char), picture)
        return self._new_font(tab, paragraph) | {self.review_note: views.note(tab.say("replaced", char=_typed(char)))}

    def _choose_format(self, tab: Tab, format: str, paragraph: str) -> Updates:
        tab.studio.choose_format(web=format == "web")
        return self._new_font(tab, paragraph)

    def _show_paragraph(self, tab: Tab, paragraph: str) -> Updates:
        return {self.paragraph: tab.paragraph(paragraph)}

    def _translate(self, tab: Tab, language: str) -> Updates:
        tab.language = LANGUAGES.index(language)
        updates = self.ui.translated(tab.language)
        updates[self.draw_char]["value"] = tab.studio.next_to_draw()
        shown = {self.references: tab.references(), self.review: tab.review(), self.download: tab.download()}
        return updates | shown | {self.build_note: tab.summary()}

    def _new_references(self, tab: Tab, *lines: str) -> Updates:
        return {
            self.references: tab.references(),
            self.references_note: views.note(*lines),
            self.draw_char: tab.studio.next_to_draw(),
            self.tune_note: "",
        }

    def _new_font(self, tab: Tab, paragraph: str) -> Updates:
        return {
            self.review: tab.review(),
            self.review_note: "",
            self.download: tab.download(),
            self.paragraph: tab.paragraph(paragraph),
        }


def _typed(text: str | None) -> str:
    return (text or "").strip()
