"""From uploads and drawings to references."""

import dataclasses
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from natsort import natsorted, ns

from vqfont.app.project import Project, worded
from vqfont.app.state import Basis, Source
from vqfont.errors import InputError, Message
from vqfont.fonts import Face, Outline, References, content_face, load_references
from vqfont.fonts.characters import distinct
from vqfont.fonts.face import SOURCE_SUFFIXES
from vqfont.fonts.instances import choose_face, face_names, instance_names
from vqfont.fonts.pictures.opening import trace_ink
from vqfont.fonts.pictures.placing import as_drawn
from vqfont.fonts.references.folders import read_mapping
from vqfont.fonts.references.loading import read_pictures, read_sources
from vqfont.fonts.references.sources import ufo_face

PAD = 1000


class Layer(NamedTuple):
    """What a source or a drawing holds."""

    id: str
    references: References


def read(project: Project, source: Source) -> Source:
    """`source` with what it turned out to hold. What is slow is done this once, and its result kept."""
    notes = tuple[Message, ...]()
    try:
        if source.kind == "pictures":
            notes = _trace(project, source.id)
        else:
            source = _unpack(project, source)
        if not (count := len(_source(project, source).supplied)) and not notes:
            raise InputError(f"{source.name} holds no glyphs.", f"{source.name} 中没有任何字形。")
    except InputError as error:
        count, notes = 0, (error.message,)
    return source.model_copy(update={"count": count, "notes": tuple(worded(note, project.folder) for note in notes)})


def _trace(project: Project, id: str) -> tuple[Message, ...]:
    paths = natsorted(project.path(id).iterdir(), lambda path: (path.stem, path.suffix), alg=ns.IGNORECASE)
    shown = [path for path in paths if path.suffix != ".txt"] or paths  # a text belongs to its picture
    part = read_pictures(shown, content_face(), strict=False)
    for face in part.frames:  # of SVGs that show an em
        project.write(project.path(id, ".otf"), face.data)
    project.write_outlines(id, {char: one for char, one in part.glyphs.items() if isinstance(one, Outline)})
    return part.skipped


def _unpack(project: Project, source: Source) -> Source:
    """Compile a designer's source or decompress a web font, and find what there is to choose from in a font."""
    if (path := _font_path(project, source)).suffix.lower() in SOURCE_SUFFIXES:
        project.write(project.path(source.id, ".otf"), ufo_face(path).data)
        return source
    face = Face(path, source.face)
    if path.read_bytes().startswith(b"wOF"):
        project.write(project.path(source.id, ".plain") / source.name, face.data)
    instances = tuple(instance_names(face))
    instance = source.instance or next(iter(instances), None)
    return source.model_copy(update={"faces": tuple(face_names(face)), "instances": instances, "instance": instance})


def _font_path(project: Project, source: Source) -> Path:
    plain = project.path(source.id, ".plain") / source.name
    return plain if plain.exists() else project.path(source.id) / source.name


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
    if source.kind == "pictures":
        return _pictures(project, source.id)
    return _font(_font_path(project, source), project.path(source.id, ".otf"), source.face, source.instance)


@lru_cache(8)
def _font(path: Path, compiled: Path, face: int, instance: str | None) -> References:
    font = Face(path, data=compiled.read_bytes()) if compiled.exists() else choose_face(path, face, instance)[0]
    return read_sources([font], content_face())[0]


@lru_cache(256)
def _pictures(project: Project, id: str) -> References:
    traced, compiled = stored(project, id), project.path(id, ".otf")
    if not compiled.exists():
        return traced
    vectors = _font(project.path(id), compiled, 0, None)
    return dataclasses.replace(vectors, glyphs={**vectors.glyphs, **traced.glyphs})


def _checked_name(char: str) -> Message:
    if len(char) != 1 or distinct(char) != char:
        raise InputError("Type the one character that this is.", "请填写这是哪一个字。")
    return Message(f"The drawing of {char}", f"手写的“{char}”")
