"""One browser tab's work: its references, its model, its font. Nothing here knows of Gradio."""

import dataclasses
import secrets
import shutil
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from vqfont.errors import InputError
from vqfont.fonts import Face, Glyphs, References, charset, load_references
from vqfont.fonts.characters import distinct
from vqfont.fonts.extend import Coverage, Extension
from vqfont.fonts.face import FONT_SUFFIXES
from vqfont.fonts.instances import choose_face
from vqfont.fonts.pictures.opening import Picture
from vqfont.fonts.write.naming import check_family
from vqfont.handwriting import write_sheet
from vqfont.pipelines import VQFontPipeline
from vqfont.progress import Progress
from vqfont.structure import most_useful

MAX_TEXT = 500


class Cancelled(Exception):
    """The user stopped the work."""


class Studio:
    """A call that fails or is cancelled changes nothing. Files go under `folder`, by names that can't be guessed."""

    def __init__(self, pipe: VQFontPipeline, folder: Path) -> None:
        self._untuned, self._folder = pipe, folder / secrets.token_hex(16)
        self._busy, self._stop = threading.Lock(), threading.Event()
        self._web = False
        self._reset()

    def _reset(self) -> None:
        self.pipe = self._untuned
        self.references: References | None = None
        self.glyphs: Glyphs | None = None
        self.file: Path | None = None  # the built font, as it was last saved
        self.drawn = frozenset[str]()  # the characters in that file
        self.coverage: Coverage | None = None
        self._family = ""
        self._extension: Extension | None = None
        self._instances: dict[Face, str | None] = {}
        self._replaced: dict[str, Picture] = {}

    def clear(self) -> None:
        with self._working():
            self._reset()

    def close(self) -> None:
        self.cancel()
        shutil.rmtree(self._folder, ignore_errors=True)

    def cancel(self) -> None:
        self._stop.set()

    def sheet(self, count: int, *, latin: bool, paper: str) -> Path:
        path = self._new_path("vqfont-sheet.pdf")
        write_sheet(path, count=count, latin=latin, paper=paper)
        return path

    def add_files(self, paths: Sequence[Path], face: str | None = None, instance: str | None = None) -> Sequence[str]:
        """Add fonts, pictures and sheets to the references. Returns a line on each file that was passed over."""
        with self._working():
            sources = [choose_face(p, face, instance)[0] if p.suffix.lower() in FONT_SUFFIXES else p for p in paths]
            earlier = len(self.references.skipped) if self.references else 0
            self.references = load_references([*filter(None, [self.references]), *sources])
            self._instances |= {source: instance for source in sources if isinstance(source, Face)}
            self.pipe = self._untuned
            return self.references.skipped[earlier:]

    def add_drawing(self, char: str, picture: Picture) -> None:
        with self._working():
            self.references = load_references([*filter(None, [self.references]), {char: picture}])

    def drop(self, char: str) -> None:
        with self._working():
            references = self._need_references()
            self.references = None if references.supplied == char else references.without(char)

    def next_to_draw(self) -> str:
        """The most useful character that is not yet a reference."""
        return next((char for char in _useful() if not (self.references and self.references.has(char))), "")

    def preview(self, text: str) -> tuple[bytes, frozenset[str]]:
        """A small TrueType font for `text`, and the characters in it."""
        if len(text) > MAX_TEXT:
            raise InputError(
                f"That text has {len(text):,} characters, and a preview's limit is {MAX_TEXT}. Shorten it."
            )
        glyphs = self.pipe(text, references=self._need_references())
        path = glyphs.save(self._new_path("preview.ttf"))
        font = path.read_bytes()
        shutil.rmtree(path.parent)
        return font, frozenset(glyphs.outlines)

    def tune(self, progress: Progress) -> bool:
        """Adapt the model to the references. Returns whether that made it better."""
        with self._working():
            self.pipe = self._untuned.tune(self._need_references(), progress=self._stoppable(progress))
            return self.pipe is not self._untuned

    def build(
        self,
        chars: str,
        family: str,
        progress: Progress,
        *,
        forms: str | None = None,
        extend: bool = False,
        companion: bool = False,
    ) -> None:
        """Make a new font of `chars` or, with `extend`, add those that the uploaded font lacks to it."""
        with self._working():
            references, extension = self._need_references(), None
            family = check_family(family)
            if extend:
                if not (face := references.face):
                    raise InputError("There is no font to fill. Upload one as a reference, or make a new font.")
                extension = Extension(
                    face.path,
                    chars,
                    family=family,
                    face=face.index,
                    instance=self._instances.get(face),
                    companion=companion,
                )
                chars = extension.missing
            glyphs = self.pipe(chars, references=references, forms=forms, progress=self._stoppable(progress))
            for char, picture in self._replaced.items():
                if char in glyphs.outlines:
                    glyphs.replace(char, picture)
            self._save(glyphs, family, extension)

    def replace(self, char: str, picture: Picture) -> None:
        """Put the user's own glyph in the built font. It is kept through later builds."""
        with self._working():
            built = self._need_glyphs()
            if self._extension and char not in set(self._extension.missing):
                raise InputError(f"{char!r} is not one of the added glyphs, and the old ones are left as they are.")
            glyphs = dataclasses.replace(built, outlines=dict(built.outlines))
            glyphs.replace(char, picture)
            self._save(glyphs, self._family, self._extension)
            self._replaced[char] = picture

    def choose_format(self, *, web: bool) -> None:
        """Save the font as WOFF2, or as a file to install."""
        self._web = web  # a build that is running will save this way too
        if self.glyphs:
            with self._working():
                self._save(self.glyphs, self._family, self._extension)

    def review_order(self) -> str:
        """The built characters, doubtful ones first."""
        return distinct(self.glyphs.doubtful + self.glyphs.chars) if self.glyphs else ""

    def _save(self, glyphs: Glyphs, family: str, extension: Extension | None) -> None:
        stem = "".join(char if char.isalnum() or char == "-" else "_" for char in family)
        path = self._new_path(stem + (".woff2" if self._web else extension.suffix if extension else ".ttf"))
        if extension:
            coverage = extension.save(glyphs, path)
            drawn = frozenset(coverage.added + (" " if extension.companion else extension.face.chars))
        else:
            glyphs.save(path, family=family)
            coverage, drawn = None, frozenset(glyphs.outlines)
        stale = path if self._stop.is_set() else self.file
        if stale:
            shutil.rmtree(stale.parent)
        if stale == path:
            raise Cancelled
        self.glyphs, self._family, self._extension = glyphs, family, extension
        self.file, self.drawn, self.coverage = path, drawn, coverage

    def _new_path(self, name: str) -> Path:
        return self._folder / secrets.token_hex(16) / name

    def _need_references(self) -> References:
        if self.references is None:
            raise InputError("There are no references yet. Upload or draw some in step 1.")
        return self.references

    def _need_glyphs(self) -> Glyphs:
        if self.glyphs is None:
            raise InputError("There is no font yet. Build one in step 3.")
        return self.glyphs

    def _stoppable(self, progress: Progress) -> Progress:
        def report(done: float, total: float) -> None:
            if self._stop.is_set():
                raise Cancelled
            progress(done, total)

        return report

    @contextmanager
    def _working(self) -> Iterator[None]:
        if not self._busy.acquire(blocking=False):
            raise InputError("Other work is still running in this tab. Wait for it, or cancel it.")
        try:
            self._stop.clear()
            yield
        finally:
            self._busy.release()


@cache
def _useful() -> str:
    return most_useful(96, charset("common"))
