"""From uploads and drawings to references."""

import dataclasses
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from natsort import natsorted, ns

from vqfont.app.project import Project, saving, worded
from vqfont.app.state import Basis, Source, new_id
from vqfont.errors import InputError, Message
from vqfont.fonts import Face, Outline, References, content_face, load_references
from vqfont.fonts.characters import distinct
from vqfont.fonts.face import SOURCE_SUFFIXES
from vqfont.fonts.files import too_large
from vqfont.fonts.instances import choose_face, face_names, instance_names
from vqfont.fonts.pictures.opening import trace_ink
from vqfont.fonts.pictures.placing import as_drawn
from vqfont.fonts.references.folders import read_mapping
from vqfont.fonts.references.loading import is_picture_file, read_pictures, read_sources

MAX_FILE_BYTES = 100 << 20
PAD = 1000


class Layer(NamedTuple):
    """What a source or a drawing holds."""

    id: str
    references: References


def check_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise too_large(name, MAX_FILE_BYTES)


def stage(project: Project, batch: str, number: int, name: str, data: bytes) -> None:
    """Hold one file of an upload under its own name, which may say what it shows."""
    safe = Path(re.sub(r"[\\/\x00-\x1f]", "_", name).rstrip(". ") or "_")
    stem = safe.stem.encode()[:200].decode(errors="ignore")
    project.write(project.path(batch, ".upload") / str(number) / f"{stem}{safe.suffix[:12]}", data)


@contextmanager
def staged(project: Project, batch: str, count: int) -> Iterator[list[Path]]:
    """The files of an upload, in order. What is not moved away is deleted."""
    folder = project.path(batch, ".upload")
    try:
        paths = sorted(folder.glob("*/*"), key=lambda path: int(path.parent.name))
        if len(paths) != count:
            raise InputError("The upload was interrupted. Choose the files again.", "上传中断了。请重新选择文件。")
        yield paths
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def receive(project: Project, batch: str, paths: Sequence[Path]) -> list[Source]:
    """A source for each font, then one for all other files, yet to be read. The first has the id of the batch."""
    ids, sources, pictures = chain([batch], iter(new_id, None)), list[Source](), list[Path]()
    for path in paths:
        try:
            if is_picture_file(path):
                pictures.append(path)
            else:
                sources.append(Source(id=next(ids), kind="font", name=path.name))
                _move(path, project.path(sources[-1].id))
        except InputError as error:
            notes = (worded(error.message, project.folder),)
            sources.append(Source(id=next(ids), kind="pictures", name=path.name, count=0, notes=notes))
    if pictures:
        sources.append(Source(id=next(ids), kind="pictures", name=pictures[0].name, files=len(pictures)))
        for path in pictures:
            _move(path, project.path(sources[-1].id))
    return sources


def _move(path: Path, folder: Path) -> None:
    """A second file of the same name counts as a copy."""
    target, copy = folder / path.name, 0
    while target.exists():
        target = folder / f"{path.stem} ({(copy := copy + 1)}){path.suffix}"
    with saving():
        folder.mkdir(exist_ok=True)
        path.rename(target)


def read(project: Project, source: Source) -> Source:
    """`source` with what it turned out to hold. Pictures are traced this once."""
    folder, notes = project.path(source.id), tuple[Message, ...]()
    try:
        if source.kind == "pictures":
            paths = natsorted(folder.iterdir(), lambda path: (path.stem, path.suffix), alg=ns.IGNORECASE)
            shown = [path for path in paths if path.suffix != ".txt"] or paths  # a text belongs to its picture
            part = read_pictures(shown, content_face(), strict=False)
            for face in part.frames:  # of SVGs that show an em
                project.write(project.path(source.id, ".otf"), face.data)
            project.write_outlines(source.id, {c: one for c, one in part.glyphs.items() if isinstance(one, Outline)})
            notes = part.skipped
        elif Path(source.name).suffix.lower() not in SOURCE_SUFFIXES:
            instances = instance_names(face := Face(folder / source.name, source.face))
            instance = source.instance or next(iter(instances), None)
            choices = {"faces": tuple(face_names(face)), "instances": tuple(instances), "instance": instance}
            source = source.model_copy(update=choices)
        if not (count := len(_source(project, source).supplied)) and not notes:
            raise InputError(f"{source.name} holds no glyphs.", f"{source.name} 中没有任何字形。")
    except InputError as error:
        count, notes = 0, (error.message,)
    return source.model_copy(update={"count": count, "notes": tuple(worded(note, project.folder) for note in notes)})


def drawn(char: str, strokes: Sequence[Sequence[tuple[int, int]]], pen: int) -> Outline:
    """What was written on a pad of PAD units, as large as and where it was written."""
    ink, name = np.zeros((PAD, PAD), np.uint8), _checked_name(char)
    for stroke in filter(None, strokes):
        cv2.polylines(ink, [np.array([stroke[0], *stroke], np.int32)], False, 255, pen, cv2.LINE_AA)
    return as_drawn(char, trace_ink(ink, name), content_face())


def pictured(char: str, path: Path) -> Outline:
    """What any picture shows, sized and placed as `char` should be."""
    _checked_name(char)
    (outline,) = read_mapping({char: path}, content_face(), trusted=True)[0].values()
    return outline


def layers(project: Project, basis: Basis) -> Iterator[Layer]:
    """From the bottom up, with the dropped glyphs still in them."""
    for source in basis.sources:
        yield Layer(source.id, _source(project, source))
    for drawing in basis.drawings:
        yield Layer(drawing.id, stored(project, drawing.id))


@lru_cache(4)
def references(project: Project, basis: Basis) -> References:
    parts = [
        dataclasses.replace(part, glyphs={c: one for c, one in part.glyphs.items() if (id, c) not in basis.dropped})
        for id, part in layers(project, basis)
    ]
    if not parts:
        raise InputError(
            "There are no references yet. Upload or draw some in step 1.", "还没有参考字。请在第 1 步上传或手写。"
        )
    return load_references(parts, forms=basis.forms)


@lru_cache(20_000)
def stored(project: Project, id: str) -> References:
    return References(project.read_outlines(id)[0], {}, content_face())


def _source(project: Project, source: Source) -> References:
    if source.kind == "font":
        return _font(project.path(source.id) / source.name, source.face, source.instance)
    return _pictures(project, source.id)


@lru_cache(8)
def _font(path: Path, face: int, instance: str | None) -> References:
    font = path if path.suffix.lower() in SOURCE_SUFFIXES else choose_face(path, face, instance)[0]
    return read_sources([font], content_face())[0]


@lru_cache(256)
def _pictures(project: Project, id: str) -> References:
    traced, vectors = stored(project, id), project.path(id, ".otf")
    if not vectors.exists():
        return traced
    (part,) = read_sources([Face(project.path(id), data=vectors.read_bytes())], content_face())
    return dataclasses.replace(part, glyphs={**part.glyphs, **traced.glyphs})


def _checked_name(char: str) -> Message:
    if len(char) != 1 or distinct(char) != char:
        raise InputError("Type the one character that this is.", "请填写这是哪一个字。")
    return Message(f"The drawing of {char}", f"手写的“{char}”")
