"""The changes that a user can make to a project, and the long work, which goes on without the page.

A change names only what it changes, so two tabs undo nothing of each other's. It may arrive twice.
"""

import logging
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from vqfont.app import making, sources, uploads
from vqfont.app.project import Project, Unavailable, worded
from vqfont.app.state import Correction, Drawing, Job, Outcome, Settings, Source, State, Tuned, Work, new_id
from vqfont.errors import InputError, Message, VQFontError
from vqfont.fonts import CONTENT_FRAME, Outline
from vqfont.pipelines import VQFontPipeline

_log = logging.getLogger(__name__)


class _Cancelled(Exception):
    pass


class Studio:
    """Work that the app's last run left unfinished starts again here."""

    def __init__(self, pipe: VQFontPipeline, project: Project) -> None:
        self.pipe, self.project = pipe, project
        self.progress: dict[str, float] = {}  # by job
        self._read_all(project.state.sources)
        if project.state.job:
            _in_background(self._run, project.state.job)

    def set(self, fields: Mapping[str, Any]) -> None:
        self.project.update(lambda state: {"settings": Settings(**{**state.settings.model_dump(), **fields})})

    def add_upload(self, batch: str, count: int) -> None:
        if batch in self.project.state.ids:
            return
        with uploads.staged(self.project, batch, count) as paths:
            new = uploads.receive(self.project, batch, paths)
        self.project.update(lambda state: {"sources": (*state.sources, *new)})
        self._read_all(new)

    def choose_face(self, id: str, face: int, instance: str | None) -> None:
        for source in self.project.state.sources:
            if source.id == id and source.kind == "font":
                chosen = source.model_copy(update={"face": face, "instance": instance, "count": None, "notes": ()})
                self._swap(source, chosen)
                self._read_all([chosen])

    def remove(self, ids: Sequence[str]) -> None:
        """Remove sources, drawings or corrections."""
        gone, fields = set(ids), ("sources", "drawings", "corrections")
        self.project.update(
            lambda state: (
                {field: tuple(one for one in getattr(state, field) if one.id not in gone) for field in fields}
                | {"dropped": frozenset(pair for pair in state.dropped if pair[0] not in gone)}
            )
        )

    def drop(self, id: str, char: str, *, dropped: bool) -> None:
        pair = {(id, char)}
        self.project.update(lambda state: {"dropped": state.dropped | pair if dropped else state.dropped - pair})

    def draw(self, id: str, char: str, outline: Outline) -> None:
        """Add a reference. As the user's latest word on `char`, it also lies over any correction."""

        def changes(state: State) -> dict[str, Any]:
            over = [Correction(id=id, char=char)] if any(one.char == char for one in state.corrections) else []
            drawings = (*state.drawings, Drawing(id=id, char=char))
            return {"drawings": drawings, "corrections": (*state.corrections, *over)}

        self._add(id, char, outline, changes)

    def correct(self, id: str, char: str, outline: Outline, **chosen: Any) -> None:
        correction = Correction(id=id, char=char, **chosen)
        self._add(id, char, outline, lambda state: {"corrections": (*state.corrections, correction)})

    def correct_by_upload(self, batch: str, char: str) -> None:
        if batch not in self.project.state.ids:
            with uploads.staged(self.project, batch, 1) as (path,):
                self.correct(batch, char, sources.pictured(char, path))

    def choose(self, id: str, char: str, forms: str | None, seed: int) -> None:
        """Correct a glyph with another drawing of it."""
        font = making.last_font(self.project.state)
        glyphs = making.redraw(self.pipe, self.project, font.recipe, char, forms, seed)
        outline = glyphs.outlines[char].reframed(glyphs.references.frame, CONTENT_FRAME).transformed(advance=1.0)
        self.correct(id, char, outline, chosen=True, forms=font.forms, keys=font.recipe.basis.keys)

    def start(self, id: str, work: Work) -> None:
        def changes(state: State) -> dict[str, Any]:
            if state.job and state.job.id == id:
                return {}
            if state.job or any(source.count is None for source in state.sources):
                raise InputError(
                    "Other work is still running in this project. Wait for it, or cancel it.",
                    "此项目还有工作正在进行。请等它完成，或取消它。",
                )
            started.append(Job(id=id, work=work, recipe=state.recipe))
            return {"job": started[0], "outcome": None}

        started = list[Job]()
        self.project.update(changes)
        for job in started:
            _in_background(self._run, job)

    def cancel(self, id: str) -> None:
        """The job ends at once, and its thread gives up when it next reports."""
        if (job := self.project.state.job) and job.id == id:
            self._end(job, Outcome(work=job.work, end="cancelled"))

    def _add(self, id: str, char: str, outline: Outline, changes: Callable[[State], dict[str, Any]]) -> None:
        def once(state: State) -> dict[str, Any]:
            if id in state.ids:
                return {}
            self.project.write_outlines(id, {char: outline})
            return changes(state)

        self.project.update(once)

    def _swap(self, old: Source, new: Source) -> None:
        self.project.update(lambda state: {"sources": tuple(new if one == old else one for one in state.sources)})

    def _read_all(self, some: Sequence[Source]) -> None:
        for source in some:
            if source.count is None:
                _in_background(self._read, source)

    def _read(self, source: Source) -> None:
        try:
            self._swap(source, sources.read(self.project, source))
        except Exception as error:
            notes = (worded(explained(error), self.project.folder),)
            self._swap(source, source.model_copy(update={"count": 0, "notes": notes}))

    def _run(self, job: Job) -> None:
        project, recipe = self.project, job.recipe

        def report(done: float, total: float) -> None:
            if project.closed or project.state.job is not job:
                raise _Cancelled
            self.progress = {job.id: done / total}

        try:
            if job.work == "build":
                font = making.build(self.pipe, project, recipe, project.state.settings, report)
                self._end(job, Outcome(work=job.work, end="done"), font=font)
            elif (pipe := self.pipe.tune(sources.references(project, recipe.basis), progress=report)) is self.pipe:
                self._end(job, Outcome(work=job.work, end="no_gain"))
            else:
                with project.writing():
                    pipe.save_pretrained(project.path(id := new_id()))
                self._end(job, Outcome(work=job.work, end="done"), tuned=Tuned(id=id, keys=recipe.basis.keys))
        except _Cancelled:
            pass
        except Exception as error:
            self._end(job, Outcome(work=job.work, end="failed", error=worded(explained(error), project.folder)))

    def _end(self, job: Job, outcome: Outcome, **made: Any) -> None:
        self.project.update(lambda state: {"job": None, "outcome": outcome, **made} if state.job is job else {})


def explained(error: Exception) -> Message:
    """What to tell the user of any failure."""
    if isinstance(error, VQFontError):
        return error.message
    if isinstance(error, MemoryError):
        return Message(
            "The computer ran out of memory. Close other programs, or use fewer or smaller files.",
            "电脑内存不足。请关闭其他程序，或使用更少、更小的文件。",
        )
    _log.error("The app met a fault:", exc_info=error)
    return Message(
        "Something went wrong in vqfont. Your project is as it was, and the terminal has the details.",
        "vqfont 内部出错。项目没有改动，详情见终端。",
    )


def _in_background[Item](work: Callable[[Item], None], item: Item) -> None:
    def run() -> None:
        with suppress(Unavailable):  # it stays on record as unfinished
            work(item)

    threading.Thread(target=run, daemon=True).start()
