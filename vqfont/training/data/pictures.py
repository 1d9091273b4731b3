"""Data sets as this field keeps them: a folder of pictures for each style, each picture named for its character."""

import json
from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from vqfont.errors import InputError
from vqfont.fonts import CONTENT_FRAME, Face, Frame, Outline, face_count, fit_frame, is_hanzi, trace
from vqfont.fonts.characters import distinct, read_text
from vqfont.fonts.face import FONT_SUFFIXES, built_in_face
from vqfont.fonts.outline import SIZE, Box
from vqfont.fonts.pictures.naming import name_characters
from vqfont.fonts.pictures.opening import open_picture
from vqfont.fonts.references.listing import PICTURE_SUFFIXES
from vqfont.fonts.references.sources import outline_face
from vqfont.training.data.splits import REFERENCE, UNSEEN


class PictureFolder:
    """One style's pictures, which answer as a `Face` does. Each shows the em just as CONTENT_FRAME does."""

    style_name = "Regular"

    def __init__(self, path: str | PathLike) -> None:
        self.path, self.family = Path(path), Path(path).resolve().name
        self._files = {char: file for file, char in name_characters(_pictures_in(self.path)).items() if is_hanzi(char)}
        self.chars = "".join(sorted(self._files))

    @cached_property
    def frame(self) -> Frame:
        return fit_frame(self, built_in_face(), self.chars)  # type: ignore[arg-type]

    def has(self, char: str) -> bool:
        return char in self._files

    def box(self, char: str) -> Box | None:
        left, top, width, height = cv2.boundingRect((self.draw(char, CONTENT_FRAME)[0] > 127).view(np.uint8))
        corners = CONTENT_FRAME.to_ems(np.array([(left, top + height), (left + width, top)]))
        return tuple(corners.ravel()) if width else None

    def draw(self, chars: Sequence[str], frame: Frame, size: int = SIZE) -> np.ndarray:
        """uint8 (n, size, size) with ink = 255. In CONTENT_FRAME, a picture of that size keeps its very pixels."""
        inks, zoom = np.zeros((len(chars), size, size), np.uint8), frame.pixels_per_em / CONTENT_FRAME.pixels_per_em
        shift = np.array([CONTENT_FRAME.x - frame.x, frame.y - CONTENT_FRAME.y]) * frame.pixels_per_em * size / SIZE
        matrix = np.column_stack([zoom * np.eye(2), shift + (size - 1) / 2 * (1 - zoom)])
        for char, ink in zip(chars, inks):
            if file := self._files.get(char):
                grey = np.asarray(open_picture(file, str(file)).convert("L"))
                grey = 255 - grey if np.median(np.append(grey[[0, -1]], grey[:, [0, -1]])) > 127 else grey
                grey = cv2.resize(
                    grey, ink.shape, interpolation=cv2.INTER_AREA if len(grey) > size else cv2.INTER_CUBIC
                )
                ink[:] = cv2.warpAffine(grey, matrix, ink.shape)
        return inks

    def traced(self, chars: str) -> Face:
        """A face of those of `chars` that it has."""
        chars, outlines = "".join(filter(self.has, chars)), list[Outline]()
        for start in range(0, len(chars), 64):
            outlines += trace(self.draw(chars[start : start + 64], CONTENT_FRAME), CONTENT_FRAME)
        return outline_face(self.path, dict(zip(chars, outlines)))


type Drawable = Face | PictureFolder


class Splits(NamedTuple):
    """The characters that a model is given, and those that it must make and may not train on."""

    reference: str = REFERENCE
    unseen: str = UNSEEN


def read_splits(path: Path | None) -> Splits:
    """From JSON with "reference" and "unseen", each a string or a list of characters. By default our own."""
    if path is None:
        return Splits()
    try:
        listed = json.loads(read_text(path))
        splits = Splits(*(distinct("".join(listed[name])) for name in Splits._fields))
    except (ValueError, KeyError, TypeError):
        splits = Splits("", "")
    if not all(splits) or set(splits.reference) & set(splits.unseen):
        raise InputError(f'{path} needs JSON with "reference" and "unseen" characters, none of them in both.')
    return splits


def style_files(folder: Path) -> list[Path]:
    """The font files in and below `folder`, and the folders that hold pictures."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give a folder of font files, or a file from `vqfont pack`.")
    paths = [path for path in (folder, *folder.rglob("*")) if path == folder or path.name[0] != "."]
    found = [path for path in paths if (_pictures_in(path) if path.is_dir() else path.suffix.lower() in FONT_SUFFIXES)]
    if not found:
        raise InputError(f"{folder} holds no font files. Add some, or a folder of pictures for each style.")
    return sorted(found)


def open_styles(path: Path) -> list[Drawable]:
    """Every face of a font file, or every style in a folder. Folders of other pictures are passed over."""
    styles: list[Drawable] = []
    for one in style_files(path) if path.is_dir() else [path]:
        styles += [PictureFolder(one)] if one.is_dir() else [Face(one, index) for index in range(face_count(one))]
    return [style for style in styles if style.chars]


def open_content(path: str | PathLike | None) -> Drawable:
    """The content font or folder at `path`, or else Noto Sans SC."""
    if not path:
        return built_in_face()
    if len(styles := open_styles(Path(path))) != 1:
        raise InputError(
            f"{path} holds {len(styles)} styles. Give one font, or one folder of pictures, as the content."
        )
    return styles[0]


def _pictures_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.suffix.lower() in PICTURE_SUFFIXES and path.name[0] != ".")
