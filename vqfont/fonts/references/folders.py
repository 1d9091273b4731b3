"""The glyphs in picture files: one a picture, or many on a filled-in sheet."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
from natsort import natsort_keygen, ns
from PIL import Image

from vqfont.errors import InputError
from vqfont.fonts.characters import is_hanzi, read_text
from vqfont.fonts.face import Face
from vqfont.fonts.files import EXPORT_NOTICE
from vqfont.fonts.outline import Outline
from vqfont.fonts.pictures.naming import character_named, name_characters
from vqfont.fonts.pictures.opening import Picture, count_pages, open_picture, trace_ink
from vqfont.fonts.pictures.placing import Drawing, place
from vqfont.fonts.pictures.singles import Found, Singles, sift
from vqfont.fonts.pictures.writing import cut_writing
from vqfont.fonts.references.sources import read_svg, svg_face

MAX_PICTURES = 30_000
PICTURE_SUFFIXES = frozenset(
    (".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".webp", ".avif", ".gif", ".bmp", ".tif", ".tiff", ".heic", ".heif")
) | {".apng", ".jp2", ".tga", ".psd", ".pbm", ".pgm", ".ppm", ".pnm"}
UNREAD_SUFFIXES = frozenset((".eps", ".ai", ".jxl", ".dng"))
_SHEET_SIDE = 600  # a picture this large may be a page, whatever its name
_NAMING = "Name each picture for its character, as 永.png or U+6C38.png"
_NATURAL = natsort_keygen(alg=ns.IGNORECASE)


def list_pictures(folder: Path) -> list[Path]:
    """The pictures and PDFs in `folder` and below, in natural order, without hidden files and our own output."""
    paths: list[Path] = []
    seen = 0
    for root, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not _is_litter(Path(root, name))]
        seen += len(folders) + len(names)
        if seen > 4 * MAX_PICTURES:
            raise InputError(f"{folder} holds over {4 * MAX_PICTURES:,} files. Name a folder with only the glyphs.")
        visible = (Path(root, name) for name in names if not re.search(r"^\.|\.proof\b", name))
        paths += [
            path for path in visible if path.suffix.lower() in PICTURE_SUFFIXES | UNREAD_SUFFIXES | {".pdf", ".svg"}
        ]
    if not paths:
        raise InputError(f"{folder} holds no pictures. {_NAMING}, or give a font file itself.")
    exported = {path.with_suffix("") for path in paths if path.suffix.lower() in PICTURE_SUFFIXES}
    read = (p for p in paths if p.suffix.lower() not in UNREAD_SUFFIXES | {".svg"} or p.with_suffix("") not in exported)
    return sorted(read, key=lambda path: (*map(_NATURAL, path.with_suffix("").parts), _NATURAL(path.suffix)))


def read_files(
    paths: Sequence[Path], content: Face, texts: Mapping[Path, str] = {}
) -> tuple[dict[str, Outline], Face | None, list[str]]:
    """The placed glyphs in `paths`, a face of those SVGs that show an em, and a line on all that was passed over.

    A picture of writing has its text in `texts`, or in a .txt file of the same name. A later file replaces an earlier
    one, and a picture of one glyph replaces a cell.
    """
    _check_count(len(paths))
    named, singles, cells, skipped = name_characters(paths), Singles(content), list[Found](), []
    files, vectors, in_ems = dict[str, Path](), list[Found](), {}
    for path in paths:
        char = named.get(path)
        if char and path.suffix.lower() == ".svg":
            files[str(path)] = path
            if (svg := read_svg(path)).has_em:
                in_ems[char] = svg
            elif outline := svg.outline():
                vectors.append(Found(char, str(path), Drawing(outline, svg.view[2] / svg.view[3])))
            else:
                raise InputError(f"{path} is blank. Redraw it or remove it.")
            continue
        found = None if path.suffix.lower() == ".svg" else _open(path, char)
        if isinstance(found, dict):
            labels = ((key, f"The cell of {key} in {path}", ink) for key, ink in found.items())
            read = [Found(key, name, Drawing(trace_ink(ink, name))) for key, name, ink in labels]
        elif found and len(text := texts.get(path) or _text_beside(path)) > 1:
            read = cut_writing(found, text, str(path), content)
        elif not found or char is None or (not is_hanzi(char) and _is_page(found)):
            skipped.append(f"{path} was skipped: it is no sheet with its corner squares, nor a named character.")
            continue
        else:
            files[str(path)] = path
            singles.add(char, path, str(path), found)
            continue
        cells += read
        files |= {one.name: path for one in read}
    if not files and not skipped:
        raise InputError(f"The sheet in {paths[0]} has no writing. Fill in its boxes with a dark pen.")
    if not files:
        raise InputError(f"No glyph was found in {paths[0]}{' and the rest' * (len(paths) > 1)}. {_NAMING}.")

    kept, left_out = sift(cells + singles.found() + vectors, content)
    winners = {one.char: one for one in kept}
    lost = Counter((files[one.name], files[winners[one.char].name]) for one in kept)
    skipped += left_out + [
        f"{loser} was skipped for {count} character{'s' * (count > 1)}: the later {winner} won."
        for (loser, winner), count in lost.items()
        if loser != winner
    ]
    outlines, in_cells = {}, {one.name for one in cells}
    for celled in True, False:
        drawings = {char: one.drawing for char, one in winners.items() if (one.name in in_cells) == celled}
        outlines |= place(drawings, content, cells=celled) if drawings else {}
    return outlines, svg_face(in_ems) if in_ems else None, skipped


def read_mapping(
    pictures: Mapping[str, Picture], content: Face, *, trusted: bool = False
) -> tuple[dict[str, Outline], list[str]]:
    """The same for {character: picture}. Pictures that are `trusted` may show anything."""
    _check_count(len(pictures))
    singles = Singles(content)
    for key, picture in pictures.items():
        if not isinstance(key, str) or not (char := character_named(key)):
            raise InputError(f"{key!r} is not one character. Give references as {{'永': picture}}.")
        name = str(picture) if isinstance(picture, str | os.PathLike) else f"The picture of {char}"
        singles.add(char, picture, name, open_picture(picture, name))
    kept, skipped = (singles.found(), []) if trusted else sift(singles.found(), content)
    return place({one.char: one.drawing for one in kept}, content) if kept else {}, skipped


def _text_beside(path: Path) -> str:
    listed = path.with_suffix(".txt")
    return read_text(listed).strip() if listed.is_file() else ""


def _is_page(picture: Image.Image) -> bool:
    """Whether a picture is large, and shows far more marks than any one letter has."""
    if min(picture.size) < _SHEET_SIDE // 2:
        return False
    grey = np.asarray(picture.convert("L").resize((600, 600)))
    marks = cv2.adaptiveThreshold(grey, 1, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, 31, 25)
    return (cv2.connectedComponentsWithStats(marks)[2][:, 4] > 12).sum() > 60


def _is_litter(folder: Path) -> bool:
    """Whether a folder among the references is hidden, or holds glyphs that vqfont wrote."""
    exported = (folder / EXPORT_NOTICE).is_file() and any(folder.glob("U+*"))
    return exported or folder.name.startswith((".", "__MACOSX", "@eaDir")) or folder.suffix == ".ufo"


def _open(path: Path, char: str | None) -> Image.Image | dict[str, np.ndarray]:
    """The cells in a file if it shows a sheet, or else its picture."""
    if path.suffix.lower() in UNREAD_SUFFIXES | ({".heic", ".heif"} - Image.registered_extensions().keys()):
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
