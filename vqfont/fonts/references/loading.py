"""Reading references from fonts, pictures and sheets."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any

from vqfont.errors import InputError
from vqfont.fonts.characters import is_hanzi
from vqfont.fonts.face import CONTENT_FRAME, FONT_SUFFIXES, Face, content_face, fit_frame
from vqfont.fonts.forms import followed_forms
from vqfont.fonts.outline import Outline
from vqfont.fonts.references.collection import References

type Source = str | PathLike | Face | Mapping[str, Any] | References | Sequence[Source]
_FONT_MAGIC = (b"\0\1\0\0", b"OTTO", b"true", b"ttcf", b"wOFF", b"wOF2")


def load_references(
    source: Source, content: Face | str | PathLike | None = None, *, forms: str | None = None
) -> References:
    """Read the user's glyphs.

    Args:
        source: a font file or Face; a picture named for its character; a scan, photo or PDF of a filled-in sheet; a
            folder of pictures and sheets; {character: PIL image, array or path}; References; or a list of any of
            these, in which a later glyph replaces an earlier one.
        content: the content font, if not the built-in one.
        forms: the region whose forms to make: cn, tw, hk or jp. By default the one that the glyphs follow, or else cn.
    """
    chosen, content = bool(content or forms), content_face(content, forms=forms)
    if isinstance(source, References) and (not chosen or content is source.content):
        return source
    sources = source if isinstance(source, Sequence) and not isinstance(source, str) else [source]
    parts = []
    for loose, group in groupby(sources, _is_picture_file):  # pictures named one by one share a canvas too
        if loose:
            parts.append(_from_files([Path(path) for path in group], content))  # type: ignore[arg-type]
        else:
            parts += [_load(item, content) for item in group]

    glyphs: dict[str, Outline | Face] = {}
    for part in parts:
        glyphs |= {char: glyph for char, glyph in part.glyphs.items() if char not in glyphs or part.has(char)}
    frames = {face: frame for part in parts for face, frame in part.frames.items()}
    paths, skipped = sum((part.paths for part in parts), ()), sum((part.skipped for part in parts), ())
    references = References(glyphs, frames, content, paths, skipped).checked()
    if not references.forms:
        return references
    followed = followed_forms(references.chars, references.draw)
    return replace(references, content=content if chosen else content_face(forms=followed), followed=followed)


def _load(source: Source, content: Face) -> References:
    if isinstance(source, References):
        return source
    if isinstance(source, Face):
        shared = [char for char in source.chars if is_hanzi(char) and content.has(char)]
        frame = fit_frame(source, content, shared) if any(map(source.has, shared)) else CONTENT_FRAME
        return References(dict.fromkeys(source.chars, source), {source: frame}, content, (source.path,))
    if not isinstance(source, str | PathLike | Mapping):
        raise InputError(f"References can't be a {type(source).__name__}. Give a path or {{character: picture}}.")
    if not isinstance(source, Mapping) and not Path(source).is_dir():
        if (face := Face(source)).has_siblings:
            from vqfont.fonts.instances import choose_face  # fontTools is slow to load

            face, _ = choose_face(face.path, None, None)
        return _load(face, content)

    from vqfont.fonts.references.folders import (  # OpenCV is slow to load, and a font doesn't need it
        list_pictures,
        read_mapping,
    )

    if isinstance(source, Mapping):
        paths = tuple(Path(picture) for picture in source.values() if isinstance(picture, str | PathLike))
        outlines, skipped = read_mapping(source, content)
        return References(outlines, {}, content, paths, tuple(skipped))
    return _from_files(list_pictures(Path(source)), content)


def _from_files(paths: Sequence[Path], content: Face) -> References:
    from vqfont.fonts.references.folders import read_files

    outlines, skipped = read_files(paths, content)
    return References(outlines, {}, content, tuple(paths), tuple(skipped))


def _is_picture_file(source: Source) -> bool:
    """Whether `source` is a file that neither its name nor its first bytes call a font."""
    if not isinstance(source, str | PathLike) or Path(source).suffix.lower() in FONT_SUFFIXES:
        return False
    try:
        with Path(source).open("rb") as file:
            start = file.read(4)
    except OSError:
        return False
    if start == b"PK\3\4":
        raise InputError(f"{source} is an archive. Unpack it, and give the folder or the font.")
    return start not in _FONT_MAGIC
