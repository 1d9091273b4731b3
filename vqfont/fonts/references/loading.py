"""Reading references from fonts, pictures and sheets."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from vqfont.errors import InputError
from vqfont.fonts.characters import is_hanzi
from vqfont.fonts.face import CONTENT_FRAME, FONT_SUFFIXES, FORMS, SOURCE_SUFFIXES, Face, content_face, fit_frame
from vqfont.fonts.forms import followed_forms
from vqfont.fonts.outline import Frame, Outline
from vqfont.fonts.references.collection import References
from vqfont.fonts.references.listing import list_pictures


class Writing(NamedTuple):
    """A picture of a line or a page, and the text that it shows."""

    path: str | PathLike
    text: str


type Source = str | PathLike | Face | Mapping[str, Any] | Writing | References | Sequence[Source]
_FONT_MAGIC = (b"\0\1\0\0", b"OTTO", b"true", b"ttcf", b"wOFF", b"wOF2")


def load_references(
    source: Source, content: Face | str | PathLike | None = None, *, forms: str | None = None
) -> References:
    """Read the user's glyphs.

    Args:
        source: a font file or Face; a picture named for its character; a scan, photo or PDF of a filled-in sheet; a
            folder of pictures, SVGs and sheets; a UFO or Glyphs file; `Writing`; {character: PIL image, array or
            path}; References; or a list of any of these, in which a later glyph replaces an earlier one.
        content: the content font, if not the built-in one.
        forms: the region whose forms to make: cn, tw, hk or jp. By default that of an earlier run's glyphs
            among them, or the one that they follow, or else cn.
    """
    chosen, content = bool(content or forms), content_face(content, forms=forms)
    if isinstance(source, References) and (not chosen or content is source.content):
        return source
    sources = source if isinstance(source, Sequence) and not isinstance(source, str | Writing) else [source]
    parts = read_sources(sources, content)
    glyphs: dict[str, Outline | Face] = {}
    for part in parts:
        glyphs |= {char: glyph for char, glyph in part.glyphs.items() if char not in glyphs or part.has(char)}
    frames = _in_one_em({face: frame for part in parts for face, frame in part.frames.items()})
    paths, skipped = sum((part.paths for part in parts), ()), sum((part.skipped for part in parts), ())
    references = References(glyphs, frames, content, paths, skipped).checked()
    if not references.forms:
        return references
    followed = followed_forms(references.chars, references.draw)
    earlier = next(
        (face.provenance.forms for face in frames if face.provenance and face.provenance.forms in FORMS), None
    )
    return replace(
        references, content=content if chosen else content_face(forms=earlier or followed), followed=followed
    )


def read_sources(sources: Sequence[Source], content: Face) -> list[References]:
    """What each source holds, which need not include a hanzi."""
    parts = []
    for loose, group in groupby(sources, is_picture_file):  # pictures named one by one share a canvas too
        if loose:
            parts.append(read_pictures([Path(path) for path in group], content))  # type: ignore[arg-type]
        else:
            parts += [_load(item, content) for item in group]
    return parts


def _in_one_em(frames: dict[Face, Frame]) -> dict[Face, Frame]:
    """A face that lies about as the first does is a part of it, such as its corrections, and is not scaled to it."""

    def agrees(face: Face, frame: Frame, first: Frame) -> bool:
        slack = 0.03 + 0.2 / max(sum(map(is_hanzi, face.chars)), 1) ** 0.5  # few glyphs say little of their em
        gaps = frame.pixels_per_em / first.pixels_per_em - 1, 2 * (frame.x - first.x), 2 * (frame.y - first.y)
        return frame == CONTENT_FRAME or max(map(abs, gaps)) < slack

    first = next((frame for frame in frames.values() if frame != CONTENT_FRAME), CONTENT_FRAME)
    return {face: first if agrees(face, frame, first) else frame for face, frame in frames.items()}


def _load(source: Source, content: Face) -> References:
    if isinstance(source, References):
        return source
    if isinstance(source, Face):
        shared = [char for char in source.chars if is_hanzi(char) and content.has(char)]
        frame = fit_frame(source, content, shared) if any(map(source.has, shared)) else CONTENT_FRAME
        return References(dict.fromkeys(source.chars, source), {source: frame}, content, (source.path,))
    if isinstance(source, Writing):
        return read_pictures([Path(source.path)], content, {Path(source.path): source.text})
    if isinstance(source, str | PathLike) and Path(source).suffix.lower() in SOURCE_SUFFIXES:
        from vqfont.fonts.references.sources import ufo_face

        return _load(ufo_face(Path(source)), content)
    if not isinstance(source, str | PathLike | Mapping):
        raise InputError(f"References can't be a {type(source).__name__}. Give a path or {{character: picture}}.")
    if not isinstance(source, Mapping) and not Path(source).is_dir():
        if (face := Face(source)).has_siblings:
            from vqfont.fonts.instances import choose_face  # fontTools is slow to load

            face, _ = choose_face(face.path, None, None)
        return _load(face, content)

    from vqfont.fonts.references.folders import read_mapping  # a font needs none of its libraries

    if isinstance(source, Mapping):
        paths = tuple(Path(picture) for picture in source.values() if isinstance(picture, str | PathLike))
        outlines, skipped = read_mapping(source, content)
        return References(outlines, {}, content, paths, tuple(skipped))
    return read_pictures(list_pictures(Path(source)), content)


def read_pictures(
    paths: Sequence[Path], content: Face, texts: Mapping[Path, str] = {}, *, strict: bool = True
) -> References:
    """Picture files as one source. Unless `strict`, one that can't be read is only named in `skipped`."""
    from vqfont.fonts.references.folders import read_files

    outlines, face, skipped = read_files(paths, content, texts, strict=strict)
    base = _load(face, content) if face else References({}, {}, content)
    return References({**base.glyphs, **outlines}, base.frames, content, tuple(paths), tuple(skipped))


def is_picture_file(source: Source) -> bool:
    """Whether `source` is a file that neither its name nor its first bytes call a font."""
    if not isinstance(source, str | PathLike) or Path(source).suffix.lower() in FONT_SUFFIXES + SOURCE_SUFFIXES:
        return False
    try:
        with Path(source).open("rb") as file:
            start = file.read(4)
    except OSError:
        return False
    if start == b"PK\3\4":
        raise InputError(
            f"{source} is an archive. Unpack it, and give what is in it.",
            f"{source} 是压缩包。请先解压，再使用其中的文件。",
        )
    return start not in _FONT_MAGIC
