"""The glyphs in picture files: one a picture, or many on a filled-in sheet."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from vqfont.errors import InputError
from vqfont.fonts.characters import is_hanzi
from vqfont.fonts.face import Face
from vqfont.fonts.outline import Outline
from vqfont.fonts.pictures.naming import character_named, name_characters
from vqfont.fonts.pictures.opening import Picture, count_pages, open_picture, trace_ink
from vqfont.fonts.pictures.placing import Drawing, place
from vqfont.fonts.pictures.singles import Singles

MAX_PICTURES = 30_000
PICTURE_SUFFIXES = frozenset(
    (".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".webp", ".avif", ".gif", ".bmp", ".tif", ".tiff")
) | {".apng", ".jp2", ".tga", ".psd", ".pbm", ".pgm", ".ppm", ".pnm"}
UNREAD_SUFFIXES = frozenset((".heic", ".heif", ".svg", ".eps", ".ai", ".jxl", ".dng"))
_SHEET_SIDE = 600  # a picture this large may be a page, whatever its name
_NAMING = "Name each picture for its character, as 永.png or U+6C38.png"


def list_pictures(folder: Path) -> list[Path]:
    """The pictures and PDFs in `folder` and below, without hidden files and proof sheets."""
    paths: list[Path] = []
    seen = 0
    for root, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX", "@eaDir"))]
        seen += len(folders) + len(names)
        if seen > 4 * MAX_PICTURES:
            raise InputError(f"{folder} holds over {4 * MAX_PICTURES:,} files. Name a folder with only the glyphs.")
        visible = (Path(root, name) for name in names if not name.startswith(".") and not name.endswith(".proof.png"))
        paths += [path for path in visible if path.suffix.lower() in PICTURE_SUFFIXES | UNREAD_SUFFIXES | {".pdf"}]
    if not paths:
        raise InputError(f"{folder} holds no pictures. {_NAMING}, or give a font file itself.")
    exported = {path.with_suffix("") for path in paths if path.suffix.lower() in PICTURE_SUFFIXES}
    return sorted(p for p in paths if p.suffix.lower() not in UNREAD_SUFFIXES or p.with_suffix("") not in exported)


def read_files(paths: Sequence[Path], content: Face) -> tuple[dict[str, Outline], list[str]]:
    """The placed glyphs in `paths`, and a line on each file that was passed over.

    A later page replaces an earlier one, and a picture of one glyph replaces a cell.
    """
    _check_count(len(paths))
    named = name_characters(paths)
    cells: dict[str, Drawing] = {}
    singles = Singles(content)
    plainest_last = sorted(named, key=lambda path: len(path.name), reverse=True)
    chosen = {named[path]: path for path in plainest_last}
    skipped = []
    for path in paths:
        char = named.get(path)
        found = _open(path, char)
        if isinstance(found, dict):
            cells |= {key: Drawing(trace_ink(ink, f"The cell of {key} in {path}")) for key, ink in found.items()}
        elif char is None:
            skipped.append(f"{path} was skipped: it is no sheet, and its name is no character.")
        elif chosen[char] != path:
            skipped.append(f"{path} was skipped: {chosen[char]} shows {char} too.")
        else:
            singles.add(char, path, str(path), found)
    if not cells and not singles and not skipped:
        raise InputError(f"The sheet in {paths[0]} has no writing. Fill in its boxes with a dark pen.")
    if not cells and not singles:
        raise InputError(f"No glyph was found in {paths[0]}{' and the rest' * (len(paths) > 1)}. {_NAMING}.")
    outlines = place(cells, content, cells=True) if cells else {}
    return outlines | singles.placed(), skipped


def read_mapping(pictures: Mapping[str, Picture], content: Face) -> dict[str, Outline]:
    """The placed glyphs of {character: picture}."""
    _check_count(len(pictures))
    singles = Singles(content)
    for key, picture in pictures.items():
        if not isinstance(key, str) or not (char := character_named(key)):
            raise InputError(f"{key!r} is not one character. Give references as {{'永': picture}}.")
        name = str(picture) if isinstance(picture, str | os.PathLike) else f"The picture of {char}"
        singles.add(char, picture, name, open_picture(picture, name))
    return singles.placed()


def _open(path: Path, char: str | None) -> Image.Image | dict[str, np.ndarray]:
    """The cells in a file if it shows a sheet, or else its picture."""
    if path.suffix.lower() in UNREAD_SUFFIXES:
        raise InputError(f"{path} is in a format that vqfont doesn't read. Export it as PNG or JPEG.")
    picture = None if path.suffix.lower() == ".pdf" else open_picture(path, str(path))
    if picture and min(picture.size) < _SHEET_SIDE and char and is_hanzi(char):
        return picture
    from vqfont.fonts.sheets.reading import MAX_PAGES, read_page, read_pdf

    if picture is None:
        return read_pdf(path)
    if (count := count_pages(path)) > MAX_PAGES:
        raise InputError(f"{path} has {count} pages, and the limit is {MAX_PAGES}. Split it.")
    pages = [read_page(picture, str(path))]
    for page in range(1, count):
        name = f"page {page + 1} of {path}"
        pages.append(read_page(open_picture(path, name, page), name))
    sheets = [cells for cells in pages if cells is not None]
    return {char: ink for cells in sheets for char, ink in cells.items()} if sheets else picture


def _check_count(count: int) -> None:
    if count > MAX_PICTURES:
        raise InputError(f"That is {count:,} pictures, and the limit is {MAX_PICTURES:,}. Use fewer.")
