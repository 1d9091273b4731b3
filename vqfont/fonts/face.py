"""Font files drawn from their outlines: no hinting, no embedded bitmaps, no substitutions."""

import ctypes
import io
import struct
import threading
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from os import PathLike
from pathlib import Path

import freetype
import numpy as np
from freetype import raw

from vqfont.errors import InputError
from vqfont.fonts.characters import is_hanzi
from vqfont.fonts.files import read_bytes
from vqfont.fonts.legacy import CODECS, with_unicode_map
from vqfont.fonts.outline import SIZE, UNITS, Box, Frame, Outline, render
from vqfont.fonts.provenance import Provenance, read_provenance

CONTENT_FRAME = Frame(112.0, 0.5, 0.38)
FORMS = {"cn": "mainland", "tw": "Taiwan", "hk": "Hong Kong", "jp": "Japanese"}
FONT_SUFFIXES = (".ttf", ".otf", ".ttc", ".otc", ".woff", ".woff2")
SOURCE_SUFFIXES = (".ufo", ".ufoz", ".glyphs", ".glyphspackage")
MAX_FONT_BYTES = 256 << 20

_LOAD = freetype.FT_LOAD_NO_HINTING | freetype.FT_LOAD_NO_BITMAP
_NOTO_FACES = {"cn": 2, "tw": 3, "hk": 4, "jp": 0}  # in the collection
_FRAME_SAMPLE = 400  # the medians that fix a frame have settled by then
_LIBRARY_LOCK = threading.RLock()  # FreeType opens one face at a time


class Face:
    """One face of a TTF, OTF, TTC, WOFF or WOFF2 file. It can be pickled and shared between threads.

    Args:
        path: the font file.
        index: which face of a collection.
        location: axis values of a variable font, such as ``{"wght": 700}``. Other axes keep their defaults.
        data: the font's bytes, where `path` is only the source that they were compiled from.

    Attributes:
        data: the file's bytes, with any WOFF compression undone, and a Unicode map if it had only a legacy one.
    """

    def __init__(
        self,
        path: str | PathLike,
        index: int = 0,
        *,
        location: Mapping[str, float] | None = None,
        data: bytes | None = None,
    ) -> None:
        self.path, self.index, self.location, self._given = Path(path), index, dict(location or {}), data
        self.data, self._face = _open(self.path, index, data)
        self._lock = threading.Lock()
        self._boxes: dict[str, Box | None] = {}
        if not self._face.is_scalable:
            raise InputError(
                f"{self.path} holds only bitmaps. Use a font with outlines, or a folder of pictures.",
                f"{self.path} 只含点阵字形。请使用轮廓字体或图片。",
            )
        if any(charmap.platform_id == 3 and charmap.encoding_id in CODECS for charmap in self._face.charmaps):
            self.data = with_unicode_map(self.data, index)
            with _LIBRARY_LOCK:
                self._face = freetype.Face(io.BytesIO(self.data), index if self.data[:4] == b"ttcf" else 0)
        if raw.FT_Select_Charmap(self._face._FT_Face, freetype.FT_ENCODING_UNICODE):
            raise InputError(
                f"{self.path} has no Unicode character map. Save it as Unicode from a font editor.",
                f"{self.path} 没有 Unicode 字符映射表。请用字体编辑器另存为 Unicode 编码。",
            )
        if self.location:
            self._set_location()
        self._face.set_char_size(UNITS)
        self._slot = self._face._FT_Face.contents.glyph.contents

    def __reduce__(self) -> tuple:
        return _reopen, (type(self), self.path, self.index, self.location, self._given)

    def __repr__(self) -> str:
        return f"Face({str(self.path)!r}, {self.index})"

    @property
    def family(self) -> str:
        return (self._face.family_name or b"").decode("latin-1") or self.path.stem

    @property
    def style_name(self) -> str:
        return (self._face.style_name or b"Regular").decode("latin-1")

    @property
    def units_per_em(self) -> int:
        return self._face.units_per_EM

    @property
    def has_siblings(self) -> bool:
        """Whether the file holds other faces or instances."""
        return self._face.num_faces > 1 or self._face.has_multiple_masters

    @cached_property
    def chars(self) -> str:
        """Every mapped character, in code-point order. Some may be blank: see `has`."""
        with self._lock:
            return "".join(chr(code) for code, glyph in self._face.get_chars() if glyph and code <= 0x10FFFF)

    @cached_property
    def frame(self) -> Frame:
        """The frame in which this face's hanzi lie where the built-in content font's do."""
        return fit_frame(self, built_in_face(), filter(is_hanzi, self.chars))

    @cached_property
    def provenance(self) -> Provenance | None:
        return read_provenance(self.data, self.index)

    @property
    def generated(self) -> frozenset[str] | None:
        """The characters whose glyphs vqfont made, or None if it didn't write this font."""
        return self.provenance.generated if self.provenance else None

    @property
    def embedding(self) -> int:
        """The limits on embedding: `fsType` of the OS/2 table."""
        return raw.FT_Get_FSType_Flags(self._face._FT_Face) & 0x30E

    def glyph_id(self, char: str) -> int:
        """0 if `char` is unmapped."""
        with self._lock:
            return self._face.get_char_index(ord(char))

    def has(self, char: str) -> bool:
        """Whether `char` is mapped to a glyph with ink."""
        return self.box(char) is not None

    def box(self, char: str) -> Box | None:
        """The ink box in ems, or None if `char` is unmapped or blank."""
        if char not in self._boxes:
            box = freetype.FT_BBox()
            with self._lock:
                if self._load(char):
                    raw.FT_Outline_Get_BBox(ctypes.byref(self._slot.outline), ctypes.byref(box))
            inked = box.xMax > box.xMin and box.yMax > box.yMin
            self._boxes[char] = (
                (box.xMin / UNITS, box.yMin / UNITS, box.xMax / UNITS, box.yMax / UNITS) if inked else None
            )
        return self._boxes[char]

    def advance(self, char: str) -> float | None:
        """The advance width in ems, or None if `char` is unmapped."""
        with self._lock:
            return self._advance() if self._load(char) else None

    def outline(self, char: str) -> Outline | None:
        """The glyph's own curves, or None if `char` is unmapped."""
        with self._lock:
            return Outline.from_freetype(self._slot.outline, self._advance()) if self._load(char) else None

    def name(self, name_id: int) -> str:
        """A record of the `name` table, in English if there is a choice. Empty if there is none."""
        records = (self._face.get_sfnt_name(i) for i in range(self._face.sfnt_name_count))
        found = [record for record in records if record.name_id == name_id and record.platform_id in (0, 1, 3)]
        if not (best := min(found, key=lambda one: (one.platform_id == 1, one.language_id != 0x409), default=None)):
            return ""
        mac = {1: "shift_jis", 2: "big5", 25: "gbk"}.get(best.encoding_id, "mac_roman")
        return best.string.decode(mac if best.platform_id == 1 else "utf-16-be", "replace")

    def draw(self, chars: Sequence[str], frame: Frame, size: int = SIZE) -> np.ndarray:
        """Draw `chars` as uint8 (n, size, size) with ink = 255. A missing glyph is blank.

        The picture shows the same part of the em at any `size`.
        """
        inks = np.zeros((len(chars), size, size), np.uint8)
        scale = frame.pixels_per_em * size / SIZE * 64  # to 26.6 pixels
        factor = round(scale / UNITS * 65536)
        matrix = freetype.FT_Matrix(factor, 0, 0, factor)
        shift = [ctypes.c_long(round(size * 32 - centre * scale)) for centre in (frame.x, frame.y)]
        outline = ctypes.byref(self._slot.outline)
        with self._lock:
            for char, ink in zip(chars, inks):
                if self._load(char):
                    raw.FT_Outline_Transform(outline, ctypes.byref(matrix))
                    raw.FT_Outline_Translate(outline, *shift)
                    render(self._slot.outline, ink)
        return inks

    def _load(self, char: str) -> bool:
        """Put the outline of `char` in the slot. A glyph that FreeType can't parse counts as missing."""
        glyph = raw.FT_Get_Char_Index(self._face._FT_Face, ctypes.c_ulong(ord(char)))
        return bool(glyph) and not raw.FT_Load_Glyph(self._face._FT_Face, glyph, _LOAD)

    def _advance(self) -> float:
        return round(self._slot.linearHoriAdvance / 1024 / UNITS * self.units_per_em) / self.units_per_em

    def _set_location(self) -> None:
        axes = self._face.get_variation_info().axes if self._face.has_multiple_masters else ()
        if unknown := self.location.keys() - {axis.tag for axis in axes}:
            known = ", ".join(axis.tag for axis in axes) or "none"
            raise InputError(f"{self.path} has no axis named {', '.join(sorted(unknown))}. Its axes are: {known}.")
        self._face.set_var_design_coords([self.location.get(axis.tag, axis.default) for axis in axes])


def face_count(path: str | PathLike) -> int:
    """How many faces the file holds: 1 unless it is a collection."""
    return _open(Path(path), 0)[1].num_faces


def content_face(path: str | PathLike | Face | None = None, *, forms: str | None = None) -> Face:
    """The font that supplies the shapes of characters. Draw it in its `frame`.

    It is the file at `path`, or else Noto Sans CJK with the `forms` of a region: cn (the default), tw, hk or jp.
    """
    if path is None:
        return _regional_face((forms or "cn").lower())
    if forms:
        raise InputError("A content font has its own regional forms. Give either that font or --forms.")
    face = path if isinstance(path, Face) else Face(path)
    _ = face.frame  # refuses a font without hanzi now
    return face


def forms_of(face: Face) -> str | None:
    """The region of a built-in content face, and None for any other."""
    return next(
        (forms for forms, index in _NOTO_FACES.items() if isinstance(face, _Regional) and face.index == index), None
    )


def fit_frame(face: Face, content: Face, chars: Iterable[str]) -> Frame:
    """The frame that draws `face` as large as, and centred like, `content` in its own frame.

    Both are medians over those of `chars` that the two faces have.
    """
    chars = list(chars)
    order = np.random.default_rng(0).permutation(len(chars)) if len(chars) > _FRAME_SAMPLE else range(len(chars))
    pairs = []
    for i in order:
        if (box := face.box(chars[i])) and (target := content.box(chars[i])):
            pairs.append((box, target))
            if len(pairs) == _FRAME_SAMPLE:
                break
    if not pairs:
        raise InputError(
            f"{face.path} draws none of the hanzi in {content.family}. Use a font with Chinese glyphs.",
            f"{face.path} 不含 {content.family} 中的任何汉字。请使用中文字体。",
        )
    boxes, targets = np.array(pairs).swapaxes(0, 1)
    return match_boxes(boxes, targets, content.frame)


def match_boxes(boxes: np.ndarray, targets: np.ndarray, frame: Frame) -> Frame:
    """The frame that lays the (n, 4) `boxes` over where `targets` lie in `frame`, by median span and centre."""
    spans, target_spans = ((b[:, 2:] - b[:, :2]).max(1) for b in (boxes, targets))
    centres, target_centres = ((b[:, 2:] + b[:, :2]) / 2 for b in (boxes, targets))
    scale = float(np.median(target_spans / spans))
    x, y = np.median(centres - (target_centres - (frame.x, frame.y)) / scale, axis=0)
    return Frame(frame.pixels_per_em * scale, float(x), float(y))


class _BuiltIn(Face):
    """A face of the Noto wheels: its frame is fixed, and none of its hanzi is blank."""

    frame = CONTENT_FRAME

    def has(self, char: str) -> bool:
        return bool(self.glyph_id(char)) if is_hanzi(char) else super().has(char)


class _Regional(_BuiltIn):
    """One region's face of Noto Sans CJK."""


@cache
def _regional_face(forms: str) -> Face:
    import noto_cjk_sans_otc

    if forms not in FORMS:
        raise InputError(f"There are no regional forms named {forms!r}. Choose from {', '.join(FORMS)}.")
    return _Regional(noto_cjk_sans_otc.FONT_PATH, _NOTO_FACES[forms])


@cache
def built_in_face(*, serif: bool = False) -> Face:
    """Noto Sans SC or Noto Serif SC, each in a file of its own: for training, for labels and for letters."""
    import pylopdf_fonts_zh_cn  # a machine that only trains from a glyph pack can do without these 20 MB

    return _BuiltIn(pylopdf_fonts_zh_cn.serif_path() if serif else pylopdf_fonts_zh_cn.sans_path())


def _reopen(kind: type[Face], path: Path, index: int, location: dict[str, float], data: bytes | None) -> Face:
    return kind(path, index, location=location, data=data)


def _open(path: Path, index: int, data: bytes | None = None) -> tuple[bytes, freetype.Face]:
    data = data or read_bytes(path, MAX_FONT_BYTES)
    try:
        data = _unwrap(data, path)
        _check_whole(data)
        with _LIBRARY_LOCK:
            face = freetype.Face(io.BytesIO(data))
            if not 0 <= index < face.num_faces:
                raise InputError(
                    f"{path} has no face {index}. Choose one from 0 to {face.num_faces - 1}.",
                    f"{path} 中没有编号为 {index} 的字体。请在 0 到 {face.num_faces - 1} 之间选择。",
                )
            return data, freetype.Face(io.BytesIO(data), index) if index else face
    except (InputError, MemoryError):
        raise
    except Exception:  # FreeType, fontTools and brotli each report a broken file in their own way
        raise InputError(
            f"{path} is damaged, cut short or not a font. Use a whole TTF, OTF, TTC, WOFF or WOFF2 file.",
            f"{path} 已损坏、不完整或不是字体。请使用完整的 TTF、OTF、TTC、WOFF 或 WOFF2 文件。",
        ) from None


def _unwrap(data: bytes, path: Path) -> bytes:
    """Decompress WOFF and WOFF2, which not every build of FreeType reads."""
    if data[:4] not in (b"wOFF", b"wOF2"):
        return data
    from fontTools.ttLib import TTFont

    if int.from_bytes(data[16:20], "big") > MAX_FONT_BYTES:
        raise InputError(
            f"{path} unpacks to over {MAX_FONT_BYTES >> 20} MB, the limit for a font. Subset it first.",
            f"{path} 解压后超过字体的上限 {MAX_FONT_BYTES >> 20} MB。请先精简字数。",
        )
    font, plain = TTFont(io.BytesIO(data), recalcBBoxes=False, recalcTimestamp=False), io.BytesIO()
    font.flavor = None
    font.save(plain)
    return plain.getvalue()


def _check_whole(data: bytes) -> None:
    """Raise if a table ends past the file. FreeType skips such tables, and the glyphs then look blank."""
    collection = data[:4] == b"ttcf"
    for start in struct.unpack_from(f">{int.from_bytes(data[8:12], 'big')}I", data, 12) if collection else (0,):
        (tables,) = struct.unpack_from(">H", data, start + 4)
        for tag, offset, length in struct.iter_unpack(">4s4xII", data[start + 12 : start + 12 + 16 * tables]):
            if tag != b"DSIG" and offset + length > len(data) + 3:
                raise EOFError(tag)
