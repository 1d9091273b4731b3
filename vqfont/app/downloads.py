"""The files that the page offers. Each is written when it is asked for, so none is ever older than the project."""

import shlex
import shutil
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from vqfont.app import making, sources
from vqfont.app.project import Project
from vqfont.app.state import Built, Correction, Settings
from vqfont.fonts import FontJob, select_characters
from vqfont.handwriting import write_sheet
from vqfont.pipelines import VQFontPipeline


class File(NamedTuple):
    name: str
    data: bytes
    drawn: frozenset[str] = frozenset()  # the characters in it, if it is a font


def font(project: Project, format: str) -> File:
    """The last font with its corrections. A format that is a folder comes zipped."""
    state = project.state
    named = Settings(**state.settings.model_dump(include={"family", "style", "version", "designer"}))
    return _font(project, making.last_font(state), state.font_corrections, named, format)


@lru_cache(2)
def _font(project: Project, font: Built, corrections: tuple[Correction, ...], named: Settings, format: str) -> File:
    glyphs = making.corrected(project, making.built(project, font), corrections)
    filling = making.extension(project, font.recipe, named, "".join(one.char for one in corrections))
    with project.scratch() as scratch:
        path, drawn = scratch / f"{_stem(named.family)}.{format}", frozenset(glyphs.outlines)
        if filling and format not in ("svg", "png"):
            filling.save(glyphs, path)
            old = () if filling.companion else filling.face.chars
            drawn = drawn.intersection(filling.missing).union(filter(filling.face.has, old))
        else:
            glyphs.save(path, **making.names(named))
        return _packed(path)._replace(drawn=drawn)


def preview(pipe: VQFontPipeline, project: Project, text: str) -> File:
    """A small font for `text`, as the next build would draw it."""
    state = project.state
    glyphs = making.generate(pipe, project, state.recipe, text)
    corrections = state.corrections_for(state.basis, glyphs.forms)
    glyphs = making.corrected(project, glyphs, [one for one in corrections if one.char in text])
    with project.scratch() as scratch:
        return _packed(glyphs.save(scratch / "Preview.ttf"))._replace(drawn=frozenset(glyphs.outlines))


def sheet(project: Project, count: int, *, latin: bool, paper: str) -> File:
    with project.scratch() as scratch:
        write_sheet(path := scratch / "vqfont-sheet.pdf", count=count, latin=latin, paper=paper)
        return _packed(path)


def export(project: Project) -> File:
    """A zipped folder with what `vqfont generate` needs to make this project's font, and that command.

    The references and corrections become one font, which keeps their em, their notices and which are generated.
    """
    state = project.state
    recipe, settings = state.recipe, state.settings
    references = sources.references(project, recipe.basis)
    corrections = state.corrections_for(recipe.basis, references.forms)
    glyphs = making.corrected(project, FontJob(references.supplied, references).finish(), corrections)
    chars = select_characters([recipe.more, glyphs.asked], charsets=filter(None, [recipe.charset]))
    names = making.names(settings)
    options = {
        "--chars-file": "characters.txt",
        "--forms": references.forms,
        "--model": recipe.model and "model",
        "--font-version": names.pop("version"),
        **{f"--{key}": value for key, value in names.items()},
        "--output": "font.ttf",
    }
    command = ["vqfont", "generate", "references.ttf", *(f"{key}={value}" for key, value in options.items() if value)]
    with project.scratch() as scratch:
        folder = scratch / _stem(settings.name)
        glyphs.save(folder / "references.ttf")
        (folder / "characters.txt").write_text("".join(char for char in chars if not char.isascii()), "utf-8")
        (folder / "command.txt").write_text(shlex.join(command) + "\n", "utf-8")
        if recipe.model:
            shutil.copytree(project.path(recipe.model), folder / "model")
        return _packed(folder)


def _stem(name: str) -> str:
    return "".join(char if char.isalnum() or char == "-" else "_" for char in name.strip()[:50]) or "vqfont"


def _packed(path: Path) -> File:
    if path.is_dir():
        path = Path(shutil.make_archive(str(path), "zip", path.parent, path.name))
    return File(path.name, path.read_bytes())
