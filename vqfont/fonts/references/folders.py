"""The glyphs in picture files: one a picture, or many on a filled-in sheet."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from vqfont.errors import InputError, Message
from vqfont.fonts.characters import is_hanzi, read_text
from vqfont.fonts.face import Face
from vqfont.fonts.outline import Outline
from vqfont.fonts.pictures.naming import character_named, name_characters
from vqfont.fonts.pictures.opening import Picture, count_pages, open_picture, page_name, trace_ink
from vqfont.fonts.pictures.placing import Drawing, place
from vqfont.fonts.pictures.singles import Found, Singles, sift, skipped
from vqfont.fonts.pictures.writing import cut_writing
from vqfont.fonts.references.listing import MAX_PICTURES, NAMING, UNREAD_SUFFIXES
from vqfont.fonts.references.sources import Svg, read_svg, svg_face

_SHEET_SIDE = 600  # a picture this large may be a page, whatever its name
_UNNAMED = Message(
    "it is no sheet with its corner squares, nor named for a character, as 永.png is",
    "它既不是带四角方块的字稿，也没有像“永.png”那样以字命名",
)


def read_files(
    paths: Sequence[Path], content: Face, texts: Mapping[Path, str] = {}, *, strict: bool = True
) -> tuple[dict[str, Outline], Face | None, list[Message]]:
    """The placed glyphs in `paths`, a face of those SVGs that show an em, and a line on all that was passed over.

    A picture of writing has its text in `texts`, or in a .txt file of the same name. A later file replaces an earlier
    one, and a picture of one glyph replaces a cell. Unless `strict`, what can't be read is passed over too.
    """
    _check_count(len(paths))
    named, singles, cells, vectors = name_characters(paths), Singles(content), list[Found](), list[Found]()
    files, in_ems, passed = dict[str, Path](), dict[str, Svg](), list[Message]()  # files, by their names in messages

    def read(path: Path, char: str | None) -> None:
        match found := read_svg(path) if path.suffix.lower() == ".svg" and char else _open(path, char):
            case Svg() if char and found.has_em:
                in_ems[char], files[str(path)] = found, path
            case Svg() if char:
                vectors.append(Found(char, str(path), Drawing(found.outline(), found.view[2] / found.view[3])))
                files[str(path)] = path
            case dict():
                names = {key: Message(f"The cell of {key} in {path}", f"{path} 中的格子（{key}）") for key in found}
                add_cells(path, [Found(key, name, Drawing(trace_ink(found[key], name))) for key, name in names.items()])
            case Image.Image() if text := texts.get(path) or _text_beside(path, char):
                add_cells(path, cut_writing(found, text, str(path), content))
            case Image.Image() if char and (is_hanzi(char) or not _is_page(found)):
                singles.add(char, path, str(path), found)
                files[str(path)] = path
            case _:
                passed.append(skipped(str(path), _UNNAMED))

    def add_cells(path: Path, written: list[Found]) -> None:
        cells.extend(written)
        files.update({one.name: path for one in written})

    for path in paths:
        try:
            read(path, named.get(path))
        except InputError as error:
            if strict:
                raise
            passed.append(error.message)
    if not files and not passed:
        raise InputError(
            f"The sheet in {paths[0]} has no writing. Fill in its boxes with a dark pen.",
            f"{paths[0]} 中的字稿没有字迹。请用深色笔在格子里书写。",
        )
    if not files and strict:
        raise InputError(f"No glyph was found in {paths[0]}{' and the rest' * (len(paths) > 1)}. {NAMING}.")

    kept, left_out = sift(cells + singles.found(strict=strict) + vectors, content, strict=strict)
    winners, in_cells = {one.char: one for one in kept}, {one.name for one in cells}
    outlines: dict[str, Outline] = {}
    for celled in True, False:
        drawings = {char: one.drawing for char, one in winners.items() if (one.name in in_cells) == celled}
        outlines |= place(drawings, content, cells=celled) if drawings else {}
    lost = Counter((files[one.name], files[winners[one.char].name]) for one in kept)
    replaced = [
        Message(
            f"{loser} was skipped for {count} character{'s' * (count > 1)}: the later {winner} won.",
            f"{loser} 中有 {count} 个字未被采用：以较后的 {winner} 为准。",
        )
        for (loser, winner), count in lost.items()
        if loser != winner
    ]
    return outlines, svg_face(in_ems) if in_ems else None, passed + left_out + replaced


def read_mapping(
    pictures: Mapping[str, Picture], content: Face, *, trusted: bool = False
) -> tuple[dict[str, Outline], list[Message]]:
    """The same for {character: picture}. Pictures that are `trusted` may show anything."""
    _check_count(len(pictures))
    singles = Singles(content)
    for key, picture in pictures.items():
        if not isinstance(key, str) or not (char := character_named(key)):
            raise InputError(f"{key!r} is not one character. Give references as {{'永': picture}}.")
        name = str(picture) if isinstance(picture, str | os.PathLike) else f"The picture of {char}"
        singles.add(char, picture, name, open_picture(picture, name))
    kept, left_out = (singles.found(), []) if trusted else sift(singles.found(), content)
    return place({one.char: one.drawing for one in kept}, content) if kept else {}, left_out


def _text_beside(path: Path, char: str | None) -> str:
    """What a picture of writing shows. Beside a picture of one hanzi, or without hanzi, a text is only a caption."""
    listed = path.with_suffix(".txt")
    text = read_text(listed) if not (char and is_hanzi(char)) and listed.is_file() and listed.stat().st_size else ""
    return text if sum(map(is_hanzi, text)) > 1 else ""


def _is_page(picture: Image.Image) -> bool:
    """Whether a picture is large, and shows far more marks than any one letter has."""
    if min(picture.size) < _SHEET_SIDE // 2:
        return False
    grey = np.asarray(picture.convert("L").resize((600, 600)))
    marks = cv2.adaptiveThreshold(grey, 1, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, 31, 25)
    return (cv2.connectedComponentsWithStats(marks)[2][:, 4] > 12).sum() > 60


def _open(path: Path, char: str | None) -> Image.Image | dict[str, np.ndarray] | None:
    """The cells in a file if it shows a sheet, or else its picture. An SVG is neither."""
    if path.suffix.lower() == ".svg":
        return None
    if path.suffix.lower() in UNREAD_SUFFIXES | ({".heic", ".heif"} - Image.registered_extensions().keys()):
        raise InputError(
            f"{path} is in a format that vqfont doesn't read. Export it as PNG or JPEG.",
            f"vqfont 无法读取 {path} 的格式。请导出为 PNG 或 JPEG。",
        )
    picture = None if path.suffix.lower() == ".pdf" else open_picture(path, str(path))
    if picture and min(picture.size) < _SHEET_SIDE and char and is_hanzi(char):
        return picture
    from vqfont.fonts.sheets.reading import MAX_PAGES, read_page, read_pdf

    if picture is None:
        return read_pdf(path)
    if (count := count_pages(path)) > MAX_PAGES:
        raise InputError(
            f"{path} has {count} pages, and the limit is {MAX_PAGES}. Split it.",
            f"{path} 有 {count} 页，而上限是 {MAX_PAGES} 页。请拆分文件。",
        )
    pages = [read_page(picture, str(path))]
    for page in range(1, count):
        name = page_name(path, page + 1)
        pages.append(read_page(open_picture(path, name, page), name))
    sheets = [cells for cells in pages if cells is not None]
    return {char: ink for cells in sheets for char, ink in cells.items()} if sheets else picture


def _check_count(count: int) -> None:
    if count > MAX_PICTURES:
        raise InputError(
            f"That is {count:,} pictures, and the limit is {MAX_PICTURES:,}. Use fewer.",
            f"共有 {count:,} 张图片，而上限是 {MAX_PICTURES:,} 张。请减少数量。",
        )
