"""What each browser tab has and shows."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from vqfont.app import views
from vqfont.app.studio import Studio
from vqfont.app.words import WORDS
from vqfont.pipelines import VQFontPipeline

PAGE = 48  # glyphs shown at once
_GRACE = 3600  # seconds that a tab's work outlives its connection, which also drops when a laptop sleeps


@dataclass
class Tab:
    studio: Studio
    language: int = 0
    pages: dict[str, int] = field(default_factory=lambda: {"references": 0, "review": 0})
    refused: list[Path] = field(default_factory=list)  # the last upload, if it may only need a face or an instance
    left_at: float | None = None

    def say(self, key: str, **values: object) -> str:
        return WORDS[key][self.language].format(**values)

    def references(self) -> str:
        if not (references := self.studio.references):
            return views.note(self.say("no_references"))
        order = "".join(dict.fromkeys(references.chars + references.supplied))
        return self._grid("references", order, len(order), references.image, {})

    def review(self) -> str:
        if not (glyphs := self.studio.glyphs):
            return views.note(self.say("no_font"))
        marks = dict.fromkeys(glyphs.own, "own") | dict.fromkeys(glyphs.doubtful, "doubtful")
        return self._grid("review", self.studio.review_order(), len(glyphs.doubtful), glyphs.image, marks)

    def show_in_review(self, char: str) -> None:
        if len(char) == 1 and (at := self.studio.review_order().find(char)) >= 0:
            self.pages["review"] = at // PAGE

    def summary(self) -> str:
        if not (glyphs := self.studio.glyphs):
            return ""
        lines = [self.say("built", count=len(glyphs.chars))]
        if coverage := self.studio.coverage:
            lines.append(self.say("coverage", wanted=coverage.wanted, before=coverage.before, after=coverage.after))
        if missing := glyphs.missing:
            lines.append(self.say("missing", count=len(missing), chars=missing))
        return views.note(*lines)

    def download(self) -> str:
        file = self.studio.file
        return views.link(file, self.say("download")) if file else views.note(self.say("no_font"))

    def paragraph(self, words: str) -> str:
        file = self.studio.file
        return views.specimen(words, views.file_url(file), self.studio.drawn) if file else ""

    def _grid(self, name: str, chars: str, count: int, picture: Callable, marks: dict[str, str]) -> str:
        pages = max(1, -(-len(chars) // PAGE))
        page = self.pages[name] = self.pages[name] % pages
        grid = views.grid(chars[page * PAGE : (page + 1) * PAGE], picture, marks)
        place = views.note(self.say("page", number=page + 1, pages=pages), kind="navigation") if pages > 1 else ""
        return views.note(self.say(name, count=count)) + grid + place


class Tabs:
    """The open tabs, by Gradio's session id."""

    def __init__(self, pipe: VQFontPipeline, folder: Path) -> None:
        self._pipe, self._folder = pipe, folder
        self._tabs: dict[str | None, Tab] = {}
        self._lock = threading.Lock()

    def __getitem__(self, session: str | None) -> Tab:
        with self._lock:
            if session not in self._tabs:
                self._tabs[session] = Tab(Studio(self._pipe, self._folder))
            self._tabs[session].left_at = None
            for key, tab in list(self._tabs.items()):
                if tab.left_at is not None and time.monotonic() - tab.left_at > _GRACE:
                    self._tabs.pop(key).studio.close()
            return self._tabs[session]

    def leave(self, session: str | None) -> None:
        """Stop the work of a tab that was closed."""
        tab = self[session]
        tab.studio.cancel()
        tab.left_at = time.monotonic()

    def close(self) -> None:
        with self._lock:
            for tab in self._tabs.values():
                tab.studio.close()
